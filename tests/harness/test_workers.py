import os
import platform
import subprocess
import sys

import psutil
import pytest

from svmrepro.harness.backends.local import InProcess, Processes
from svmrepro.harness.backends.workers import SharedWorkers, open_workers
from svmrepro.harness.settings import Placement
from tests.processes import have_ended, wait_until


def local(n_jobs):
    return Placement(n_jobs=n_jobs, backend="local", scheduler=None)


@pytest.mark.parametrize(("n_jobs", "kind"), [(1, InProcess), (-1, Processes), (-5, Processes)])
def test_even_on_one_core_the_command_trains_only_on_request(monkeypatch, n_jobs, kind):
    monkeypatch.setattr("loky.cpu_count", lambda: 1)
    before = dict(os.environ)
    with open_workers(local(n_jobs)) as workers:
        assert isinstance(workers, kind)
    assert dict(os.environ) == before


def test_early_workers_leave_a_core_free_and_last_until_the_placement_changes(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    before = set(psutil.Process().children())
    with SharedWorkers() as shared:
        shared.start_early(local(3))
        new = set(psutil.Process().children()) - before
        started = [child for child in new if "resource_tracker" not in str(child.cmdline())]
        assert len(started) == 1
        assert shared.get(local(3)) is shared.get(local(3))
        assert not have_ended(started)
        shared.get(local(1))
        wait_until(lambda: have_ended(started))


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
