"""Runs trials on a Dask cluster: one started here, or an existing one."""

import functools
import logging
import os
import signal
import time
import uuid
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from importlib import metadata
from pathlib import Path

import dask.config
from distributed import Client, KilledWorker, LocalCluster, Worker, WorkerPlugin

from svmrepro.datasets import Dataset
from svmrepro.errors import InputError
from svmrepro.harness.backends.dask_plugin import Shipment, run_shipped, unlike_worker
from svmrepro.harness.backends.local import follow_parent
from svmrepro.harness.backends.scheduler import Crew, Finished, Tell, dispatch
from svmrepro.harness.plan import Trial
from svmrepro.harness.recipes import targets_of

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 5
_RECOUNT_SECONDS = 1
# The scheduler has tried a batch on several workers before it raises KilledWorker.
_TRIES = 1


class Cluster:
    def __init__(self, client: Client, config_dir: Path | None) -> None:
        self._client = client
        self._address = client.scheduler.address
        self._config_dir = config_dir
        self._counted = -float("inf")
        self._size: int | None = None

    def train(
        self, dataset: Dataset, trials: Sequence[Trial], tell: Tell
    ) -> Generator[Finished, None, None]:
        recipes = [setting.recipe for setting in {trial.setting for trial in trials}]
        shipment = Shipment(dataset, targets_of(recipes), self._config_dir)
        name = f"svmrepro-{uuid.uuid4()}"
        executor = self._client.get_executor(pure=False)

        def submit(batch: list[Trial]) -> Future[list[dict]]:
            self._check_connected()
            return executor.submit(functools.partial(run_shipped, name, batch))

        crew = Crew(lambda: self._count_workers(tell), submit, KilledWorker, _TRIES)
        try:
            self._client.register_plugin(shipment, name=name)
            yield from dispatch(crew, trials, tell)
        except (OSError, CancelledError) as error:
            raise self._lost() from error
        finally:
            # The cluster outlives the sweep and should not keep its data, if it can be reached.
            with suppress(Exception):
                self._check_connected()
                self._client.unregister_worker_plugin(name)

    def check_versions(self) -> None:
        """Ask through the standard library, which a worker with any svmrepro or none can answer."""
        ours = metadata.version("svmrepro")
        answers = self._client.run(metadata.version, "svmrepro", on_error="return")
        for address, answer in answers.items():
            if isinstance(answer, ImportError):
                raise unlike_worker(address, "svmrepro", None, ours)
            if isinstance(answer, str) and answer != ours:
                raise unlike_worker(address, "svmrepro", answer, ours)

    def _count_workers(self, tell: Tell) -> int:
        if self._size is None or time.monotonic() > self._counted + _RECOUNT_SECONDS:
            self._check_connected()
            size = len(self._client.nthreads())
            if size == 0 and self._size != 0:
                tell(f"Waiting for a worker to join {self._address}")
            self._size, self._counted = size, time.monotonic()
        return self._size

    def _check_connected(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> InputError:
        return InputError(
            f"Lost the Dask scheduler at {self._address}. The same command resumes a run."
        )


@contextmanager
def open_cluster(
    scheduler: str | None, n_workers: int, config_dir: Path | None
) -> Iterator[Cluster]:
    with ExitStack() as stack:
        stack.enter_context(_quiet())
        address = scheduler or stack.enter_context(_local_cluster(n_workers)).scheduler_address
        try:
            # A scheduler of our own is there for certain, however busy the machine is.
            patience = {"timeout": _CONNECT_SECONDS} if scheduler else {}
            client = stack.enter_context(Client(address, set_as_default=False, **patience))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}: {error}. Check the address, and "
                "that the scheduler is running."
            ) from error
        cluster = Cluster(client, config_dir)
        cluster.check_versions()
        yield cluster


class _FollowParent(WorkerPlugin):
    """Our own workers leave Ctrl-C to the command, and end with it."""

    def __init__(self, parent: int) -> None:
        self._parent = parent

    def setup(self, worker: Worker) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        follow_parent(self._parent)


def _local_cluster(n_workers: int) -> LocalCluster:
    # The scheduler and each worker serve HTTP even without a dashboard, by default to anyone.
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=f"{_LOOPBACK}:0",
        worker_dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        # The solvers check their own memory, against the machine's rather than an even share.
        memory_limit=0,
        silence_logs=logging.CRITICAL,
        plugins=[_FollowParent(os.getpid())],
    )


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs tracebacks of faults that we explain, and its profiler interrupts timed fits."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with dask.config.set({"distributed.worker.profile.enabled": False}):
            yield
    finally:
        logging.disable(before)
