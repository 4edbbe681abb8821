"""Runs trials on a Dask cluster: one started here, or an existing one.

joblib's backend for Dask would not do. It counts the workers once, so those that join later would
stay idle. With one worker it trains in this process, and with none it gives up. One trial that
kills its workers would also cancel all the others.
"""

import functools
import logging
import os
import time
import uuid
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from importlib import metadata

import dask.config
import joblib
from distributed import Client, KilledWorker, LocalCluster, Worker, WorkerPlugin

from svmrepro.datasets import Dataset
from svmrepro.errors import InputError
from svmrepro.harness.backends.batches import MAX_DEATHS, Batch, Finished, Notify, TrialQueue
from svmrepro.harness.backends.dask_plugin import (
    SweepPlugin,
    run_on_worker,
    running_on_worker,
    version_mismatch,
)
from svmrepro.harness.backends.processes import prepare_worker
from svmrepro.harness.plan import Trial
from svmrepro.harness.settings import Placement
from svmrepro.runtime.process import ONE_THREAD, TRIM_VARIABLE

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 5
_RECOUNT_SECONDS = 1
_POLL_SECONDS = 0.1


class Cluster:
    def __init__(self, client: Client, placement: Placement, n_local_workers: int) -> None:
        self._n_local_workers = n_local_workers
        self._client = client
        self._address = client.scheduler.address
        self._placement = placement
        self._plugin_name = ""
        self._counted = -float("inf")
        self._size: int | None = None
        self._warned = False

    def train(
        self, dataset: Dataset, trials: Sequence[Trial], notify: Notify
    ) -> Generator[Finished, None, None]:
        if self._n_local_workers:
            dataset.require_memory(processes=min(self._n_local_workers, len(trials)))
        plugin = SweepPlugin(dataset, trials, self._placement)
        self._plugin_name = name = f"svmrepro-{uuid.uuid4()}"
        try:
            self._client.register_plugin(plugin, name=name)
            for finished in self._dispatch(TrialQueue(trials, notify), notify):
                self._warn_of_trimming(finished, notify)
                yield finished
        except (OSError, CancelledError) as error:
            raise self._lost_error() from error
        finally:
            # The cluster outlives the sweep and should not keep its data, if it can be reached.
            with suppress(Exception):
                self._check_connected()
                self._client.unregister_worker_plugin(name)

    def running(self) -> dict[int, float]:
        # A lost scheduler is explained by `train`.
        with suppress(Exception):
            answers = self._client.run(running_on_worker, self._plugin_name, on_error="ignore")
            return {position: age for one in answers.values() for position, age in one.items()}
        return {}

    def _dispatch(self, queue: TrialQueue, notify: Notify) -> Iterator[Finished]:
        """Keep a batch on each worker, however many there are at the moment."""
        executor = self._client.get_executor(pure=False)
        running: dict[Future, Batch] = {}
        finished: Finished = []
        while queue or finished:
            while (queue.waiting or queue.suspects) and len(running) < self._count_workers(notify):
                self._check_connected()
                batch = (
                    queue.next_suspect() if queue.suspects else queue.next_batch(self._size or 1)
                )
                task = functools.partial(run_on_worker, self._plugin_name, batch)
                running[executor.submit(task)] = batch
            # The workers got new work first, so that they do not wait while the caller saves these.
            if finished:
                yield finished
            elif not running:
                time.sleep(_POLL_SECONDS)
            finished = []
            wait(running, _POLL_SECONDS, FIRST_COMPLETED)
            for future in [future for future in running if future.done()]:
                batch = running.pop(future)
                try:
                    finished += queue.record(batch, future.result())
                except KilledWorker:
                    # The scheduler has already retried the batch, so each trial gets one last try
                    # on its own.
                    deaths = MAX_DEATHS if len(batch) == 1 else MAX_DEATHS - 1
                    finished += queue.record(batch, dict.fromkeys(batch), deaths)

    def check_versions(self) -> None:
        """Ask each worker's version through the standard library, since it may lack svmrepro."""
        ours = metadata.version("svmrepro")
        answers = self._client.run(metadata.version, "svmrepro", on_error="return")
        for address, answer in answers.items():
            if isinstance(answer, ImportError):
                raise version_mismatch(address, "svmrepro", None, ours)
            if isinstance(answer, str) and answer != ours:
                raise version_mismatch(address, "svmrepro", answer, ours)

    def _warn_of_trimming(self, finished: Finished, notify: Notify) -> None:
        if not self._warned and any(TRIM_VARIABLE in str(found.machine) for _, found in finished):
            self._warned = True
            notify(
                f"Warning: the Dask workers have {TRIM_VARIABLE} set, which can double the time of "
                "some solvers and not of others. To compare times, set "
                f"distributed.nanny.pre-spawn-environ.{TRIM_VARIABLE} to null in their Dask config."
            )

    def _count_workers(self, notify: Notify) -> int:
        if self._size is None or time.monotonic() > self._counted + _RECOUNT_SECONDS:
            self._check_connected()
            size = len(self._client.nthreads())
            if size == 0 and self._size != 0:
                notify(f"Waiting for a worker to join {self._address}")
            self._size, self._counted = size, time.monotonic()
        return self._size

    def _check_connected(self) -> None:
        if self._client.status != "running":
            raise self._lost_error()

    def _lost_error(self) -> InputError:
        return InputError(
            f"Lost the Dask scheduler at {self._address}. The same command resumes a run."
        )


@contextmanager
def open_cluster(placement: Placement) -> Iterator[Cluster]:
    scheduler, n_jobs = placement.scheduler, placement.n_jobs
    n_workers = n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)
    with ExitStack() as stack:
        stack.enter_context(_configured())
        address = scheduler or stack.enter_context(_local_cluster(n_workers)).scheduler_address
        try:
            # A local scheduler needs no timeout: it exists, even if a busy machine delays its
            # answer.
            timeout = {"timeout": _CONNECT_SECONDS} if scheduler else {}
            client = stack.enter_context(Client(address, set_as_default=False, **timeout))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}: {error}. Check the address, and "
                "that the scheduler is running."
            ) from error
        cluster = Cluster(client, placement, 0 if scheduler else n_workers)
        cluster.check_versions()
        yield cluster


class _PrepareWorker(WorkerPlugin):
    def __init__(self) -> None:
        self._command_pid = os.getpid()

    def setup(self, worker: Worker) -> None:
        prepare_worker(self._command_pid)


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
        plugins=[_PrepareWorker()],
    )


@contextmanager
def _configured() -> Iterator[None]:
    """Silence Dask's tracebacks of faults that we explain, and keep it from slowing timed fits."""
    settings = {
        "distributed.worker.profile.enabled": False,
        "distributed.nanny.pre-spawn-environ": ONE_THREAD,  # and so without TRIM_VARIABLE
    }
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with dask.config.set(settings):
            yield
    finally:
        logging.disable(before)
