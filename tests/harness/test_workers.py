import os
import platform
import subprocess
import sys

import psutil
import pytest

from svmrepro.harness import progress
from svmrepro.harness.backends.workers import SharedWorkers
from svmrepro.harness.settings import Placement
from tests.processes import assert_same_numbers, have_ended, hold_after, release, wait_until


def local(n_jobs):
    return Placement(n_jobs=n_jobs, backend="local", scheduler=None)


@pytest.mark.parametrize(("n_jobs", "trains_here"), [(1, True), (-1, False), (-5, False)])
def test_even_on_one_core_the_command_trains_only_on_request(
    monkeypatch, sweep, user_dir, n_jobs, trains_here
):
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 1)
    (module,) = user_dir.glob("*.py")
    module.write_text(module.read_text().replace('"[bold]boom"', "os.getpid()"))
    (user_dir / "fault").touch()
    run, _ = sweep("solver=probe", "C=1", "repeats=1", f"n_jobs={n_jobs}", config_dir=user_dir)
    assert (run.trials["error"][0] == f"RuntimeError: {os.getpid()}") == trains_here


def test_few_workers_start_early_and_last_until_the_placement_changes():
    before, environment = set(psutil.Process().children()), dict(os.environ)
    with SharedWorkers() as shared:
        shared.start_early(local(9))
        new = set(psutil.Process().children()) - before
        started = [child for child in new if "resource_tracker" not in str(child.cmdline())]
        assert len(started) == 4
        assert shared.get(local(9)) is shared.get(local(9))
        assert not have_ended(started)
        shared.get(local(1))
        wait_until(lambda: have_ended(started))
    assert dict(os.environ) == environment


def test_a_fit_that_exits_with_code_0_is_a_failure(sweep, user_dir):
    (module,) = user_dir.glob("*.py")
    source = module.read_text().replace("os.kill(os.getpid(), signal.SIGKILL)", "os._exit(0)")
    module.write_text(source)
    (user_dir / "crash").touch()
    run, _ = sweep("solver=probe", "C=1", "repeats=1", "n_jobs=2", config_dir=user_dir)
    assert run.trials["status"].tolist() == ["failed"]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="glibc's allocator")
def test_a_prepared_process_reuses_freed_memory_whatever_its_environment():
    code = """
from resource import RUSAGE_SELF, getrusage
from svmrepro.runtime.process import prepare_process
prepare_process()
bytearray(2**20)
before = getrusage(RUSAGE_SELF).ru_minflt
for _ in range(100):
    bytearray(2**20)
print(getrusage(RUSAGE_SELF).ru_minflt - before)
"""
    env = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    assert int(subprocess.check_output([sys.executable, "-c", code], env=env)) < 1000


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_trial_past_its_timeout_fails_alone_though_it_holds_the_gil(sweep, user_dir, n_jobs):
    (user_dir / "hang").touch()
    before = set(psutil.Process().children(recursive=True))
    words = ["solver=[probe,smo]", "repeats=1"]
    run, printed = sweep(*words, f"n_jobs={n_jobs}", "timeout=3", config_dir=user_dir)
    assert run.trials["status"].tolist() == ["ok", "failed", "ok", "ok"]
    assert "probe failed at C=1, repeat 0: It ran longer than timeout=3 seconds." in printed
    assert "died" not in printed
    new = set(psutil.Process().children(recursive=True)) - before
    assert all(have_ended([one]) or "resource_tracker" in str(one.cmdline()) for one in new)
    (user_dir / "hang").unlink()
    resumed, printed = sweep(*words, config_dir=user_dir)
    assert "Reused 3 of 4" in printed
    assert_same_numbers(resumed, sweep(*words, output="plain", config_dir=user_dir)[0])


def test_a_timeout_counts_neither_the_warm_up_nor_numbas_compiler(sweep, user_dir):
    (module,) = user_dir.glob("*.py")
    slow_fit = """from numba.core.compiler_lock import global_compiler_lock
        with global_compiler_lock:
            time.sleep(1)
        time.sleep(1.2)
        print("A solver's text is no outcome.")
        self.alpha ="""
    module.write_text(module.read_text().replace("self.alpha =", slow_fit))
    run, _ = sweep("solver=probe", "C=1", "repeats=1", "timeout=2", config_dir=user_dir)
    assert run.trials["status"].tolist() == ["ok"]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_slow_trial_is_named_while_it_runs(sweep, user_dir, monkeypatch, n_jobs):
    def release_once_named(console, message):
        if "still running" in message:
            named.append(message)
            release(user_dir)

    named = []
    monkeypatch.setattr(progress, "_SLOW_SECONDS", 0.5)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOOKS", 0.05)
    monkeypatch.setattr(progress, "say", release_once_named)
    hold_after(user_dir, 0)
    sweep("solver=probe", "C=1", "repeats=1", f"n_jobs={n_jobs}", config_dir=user_dir)
    assert named[0].startswith("circles: probe at C=1, repeat 0 is still running after")
