"""Dask, with a real scheduler and real worker processes. Every address is on 127.0.0.1."""

import json
import os
import signal
import socket
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest
from distributed import Client
from sklearn.datasets import load_wine

from svmrepro.datasets.synthetic.circles import Circles
from svmrepro.errors import InputError
from svmrepro.harness import code_versions, progress
from svmrepro.harness.storage.run_folder import read_run
from tests.processes import (
    PATIENCE_SECONDS,
    Process,
    assert_same_numbers,
    have_ended,
    held,
    hold_after,
    release,
    wait_until,
)

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


class Cluster:
    """Its processes run in a folder of their own, and cannot import the user's modules."""

    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)

        def address():
            with suppress(OSError, ValueError):
                return json.loads(file.read_text())["address"]

        self.address = self.scheduler.until(address)

    def add_workers(self, count, **environment):
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self._folder]
        env = os.environ | environment
        with self.client() as client:
            expected = len(client.nthreads()) + count
            added = [self._start("worker", self.address, *options, env=env) for _ in range(count)]
            client.wait_for_workers(expected, PATIENCE_SECONDS)
        return added

    def client(self):
        return Client(self.address, set_as_default=False, timeout=PATIENCE_SECONDS)

    def _start(self, *words, **options):
        command = ["dask", *words, *LOOPBACK]
        return self._stack.enter_context(Process(command, self._folder, **options))


@pytest.fixture
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


def test_a_run_outlives_a_worker_and_equals_the_local_one(
    cluster, launch, sweep, user_dir, tmp_path, monkeypatch
):
    workers = cluster.add_workers(2)
    table = load_wine(as_frame=True).frame
    table.to_csv(tmp_path / "wine.csv", index=False)
    words = ["dataset=file", "~dataset.n_train", "~dataset.n_test", "dataset.path=wine.csv"]
    words += ["solver=[probe,smo,upsvm]", "repeats=20"]
    monkeypatch.chdir(tmp_path)
    local, _ = sweep(*words, output="local", config_dir=user_dir)

    hold_after(user_dir, 12)
    command = launch("-cd", user_dir, *words, f"scheduler={cluster.address}")
    victim = command.until(lambda: held(user_dir, 2))[0]
    assert victim in [worker.pid for worker in workers]
    os.kill(victim, signal.SIGKILL)
    release(user_dir)
    assert command.exit_code() == 0, command.printed
    assert_same_numbers(read_run(tmp_path / "run"), local)
    with cluster.client() as client:
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert "svmrepro" not in str(plugins)


def test_a_cluster_serves_sweep_after_sweep_but_not_other_code(
    cluster, sweep, user_dir, monkeypatch
):
    cluster.add_workers(1, MALLOC_TRIM_THRESHOLD_="65536")
    there = f"scheduler={cluster.address}"
    sent = []
    monkeypatch.setattr(Circles, "__getstate__", lambda self: sent.append(1) or vars(self))
    run, printed = sweep(there, "solver=probe", "repeats=20", config_dir=user_dir)
    assert (len(run.trials), set(run.trials["status"]), len(sent)) == (40, {"ok"}, 1)
    assert printed.count("have MALLOC_TRIM_THRESHOLD_ set") == 1
    assert run.manifest.machines[0].endswith(" with MALLOC_TRIM_THRESHOLD_=65536")

    (module,) = user_dir.glob("*.py")
    module.write_text(module.read_text().replace("boom", "edited"))
    (user_dir / "fault").touch()
    assert "edited" in sweep(there, "solver=probe", config_dir=user_dir)[1]

    other = code_versions.code_versions([]) | {"numpy": "0.1"}
    monkeypatch.setattr(code_versions, "own_code", lambda: other)
    with pytest.raises(InputError, match=r"has numpy [\d.]+, but this machine has numpy 0\.1"):
        sweep(there)


def test_a_slow_trial_is_named_and_its_timeout_costs_no_worker(
    cluster, sweep, user_dir, monkeypatch
):
    (worker,) = cluster.add_workers(1)
    monkeypatch.setattr(progress, "_SLOW_SECONDS", 1)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOOKS", 0.2)
    (user_dir / "hang").touch()
    words = [f"scheduler={cluster.address}", "solver=[probe,upsvm]", "repeats=1", "timeout=3"]
    run, printed = sweep(*words, config_dir=user_dir)
    assert run.trials["status"].tolist() == ["ok", "failed", "ok", "ok"]
    assert "probe at C=1, repeat 0 is still running" in printed
    assert "probe failed at C=1, repeat 0: It ran longer than timeout=3" in printed
    assert worker.popen.poll() is None
    wait_until(lambda: have_ended(worker.children()), seconds=30)


def test_no_workers_another_version_and_a_lost_scheduler_are_explained(
    cluster, launch, sweep, tmp_path
):
    there = f"scheduler={cluster.address}"
    record = tmp_path / "other" / "svmrepro-9.9.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: svmrepro\nVersion: 9.9\n")
    (worker,) = cluster.add_workers(1, PYTHONPATH=str(record.parent))
    with pytest.raises(InputError, match=r"127\.0\.0\.1:\d+ has svmrepro 9\.9, but this machine"):
        sweep(there)
    os.kill(worker.pid, signal.SIGKILL)

    command = launch(there)
    command.until(lambda: "Waiting for a worker" in command.printed)
    os.kill(cluster.scheduler.pid, signal.SIGKILL)
    assert command.exit_code() == 2
    assert command.printed.splitlines()[1:] == [
        f"svmrepro: error: Lost the Dask scheduler at {cluster.address}. "
        "The same command resumes a run."
    ]


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_local_cluster_listens_on_loopback_only_and_dies_with_the_command(
    launch, sweep, user_dir, method
):
    hold_after(user_dir, 20)
    words = ["solver=probe", "repeats=20"]
    env = os.environ | {"DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD": method}
    command = launch("-cd", user_dir, *words, "backend=dask", "n_jobs=2", env=env)
    command.until(lambda: held(user_dir, 2))
    workers = command.children()
    hosts = {
        connection.laddr.ip
        for process in (psutil.Process(command.pid), *workers)
        for connection in process.net_connections()
    }
    assert hosts == {"127.0.0.1"}
    assert not any("MALLOC_TRIM_THRESHOLD_" in worker.environ() for worker in workers)
    os.kill(command.pid, signal.SIGKILL)
    wait_until(lambda: have_ended(workers), seconds=30)
    release(user_dir)
    assert "Reused" in sweep(*words, config_dir=user_dir)[1]


def test_an_unreachable_scheduler_is_named(sweep, monkeypatch):
    monkeypatch.setattr("svmrepro.harness.backends.dask._CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {address}"):
            sweep(f"scheduler={address}")


def test_a_missing_extra_is_named(sweep, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install '\.\[dask\]'"):
        sweep("backend=dask")
