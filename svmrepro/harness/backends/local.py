"""Runs trials on this machine's cores."""

import ctypes
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing import resource_tracker
from typing import Any

import loky
import psutil

from svmrepro.datasets import Dataset
from svmrepro.harness.backends.scheduler import Finished, Notify, Pool, dispatch, run_batch
from svmrepro.harness.measure.outcome import Outcome
from svmrepro.harness.plan import Trial
from svmrepro.runtime.process import ONE_THREAD, prepare_process

_MAX_DEATHS = 3
# These start before the number of trials is known, and a small sweep would waste more.
_MAX_EARLY_WORKERS = 4
_PARENT_POLL_SECONDS = 1
_PR_SET_PDEATHSIG = 1

# In a worker: the data set that it was last sent.
_dataset: Dataset | None = None


class InProcess:
    """Trains in the calling process, without workers."""

    def train(
        self, dataset: Dataset, trials: Sequence[Trial], notify: Notify
    ) -> Generator[Finished, None, None]:
        for trial in trials:
            yield [(trial, outcome) for outcome in run_batch(dataset, [trial])]


class Processes:
    """Worker processes. The first few start at once, and the others when there is work for them."""

    def __init__(self, n_workers: int) -> None:
        self._workers = [_Worker() for _ in range(n_workers)]

    def start_early(self) -> None:
        """Let some workers import while this process does, on the cores that it leaves free."""
        for worker in self._workers[: min(_MAX_EARLY_WORKERS, loky.cpu_count() - 1)]:
            worker.start()

    def train(
        self, dataset: Dataset, trials: Sequence[Trial], notify: Notify
    ) -> Generator[Finished, None, None]:
        workers = self._workers[: len(trials)]
        dataset.require_memory(processes=len(workers))
        for worker in workers:
            worker.start()

        def submit(batch: list[Trial]) -> Future[list[Outcome]]:
            return next(worker for worker in workers if worker.idle).submit(dataset, batch)

        def n_ready() -> int:
            return sum(worker.ready for worker in workers)

        return dispatch(Pool(n_ready, submit, loky.BrokenProcessPool, _MAX_DEATHS), trials, notify)

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()


class _Worker:
    """One process, in an executor of its own because a death breaks a whole executor."""

    def __init__(self) -> None:
        self._executor: loky.ProcessPoolExecutor | None = None
        self._imports: Future[None] | None = None
        self._batch: Future[list[Outcome]] | None = None
        self._fingerprint: str | None = None

    def start(self) -> None:
        self._imports = self._imports or self._call(_import_libraries)

    @property
    def ready(self) -> bool:
        return self._imports is not None and self._imports.done()

    @property
    def idle(self) -> bool:
        return self.ready and (self._batch is None or self._batch.done())

    def submit(self, dataset: Dataset, batch: list[Trial]) -> Future[list[Outcome]]:
        if self._batch and (self._batch.exception() or not self._batch.result()):
            self.stop()
        unsent = None if self._fingerprint == dataset.fingerprint else dataset
        try:
            self._batch = self._call(_run_in_worker, unsent, batch)
        except loky.BrokenProcessPool:  # it died while it was idle
            self.stop()
            return self.submit(dataset, batch)
        self._fingerprint = dataset.fingerprint
        return self._batch

    def stop(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
        self._executor = self._batch = self._fingerprint = None

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Future:
        self._executor = self._executor or loky.ProcessPoolExecutor(
            1, initializer=prepare_worker, initargs=(os.getpid(),), env=ONE_THREAD
        )
        with _ctrl_c_blocked():
            return self._executor.submit(function, *arguments)


def _import_libraries() -> None:
    for module in ("harness.measure.trial", "estimators.svm", "estimators.proximal"):
        import_module(f"svmrepro.{module}")
    gc.freeze()


def _run_in_worker(dataset: Dataset | None, batch: list[Trial]) -> list[Outcome]:
    """Return [] if this worker has no data set, so that the parent sends it again.

    That happens because loky restarts a worker whose memory has grown, without saying so.
    """
    global _dataset
    _dataset = dataset or _dataset
    return run_batch(_dataset, batch) if _dataset else []


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A process started here inherits a blocked SIGINT, and so leaves Ctrl-C to its parent."""
    if sys.platform == "win32":
        yield
        return
    # Starting the tracker unblocks the signal, so that comes first.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def prepare_worker(command_pid: int) -> None:
    """Set up a worker of our own. It leaves Ctrl-C to the command, and exits if that dies."""

    # The command need not be this process's parent: a fork server may stand between them.
    def exit_with_command() -> None:
        with suppress(psutil.NoSuchProcess):
            command = psutil.Process(command_pid)
            while command.is_running() and command.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    prepare_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_command, daemon=True).start()
    # That thread stalls while a fit holds the GIL. On Linux, the kernel ends the worker even then.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
