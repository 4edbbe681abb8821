"""Runs trials on this machine's cores."""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from multiprocessing import resource_tracker

from joblib.externals import loky

from svmrepro.datasets import Dataset
from svmrepro.harness.backends.scheduler import Crew, Finished, Tell, dispatch, run_batch
from svmrepro.harness.plan import Trial

_TRIES = 3
_PARENT_POLL_SECONDS = 1
_PR_SET_PDEATHSIG = 1
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# In a worker: the data set that it was last sent.
_dataset: Dataset | None = None


class InProcess:
    """No workers: the command's own process trains."""

    def train(
        self, dataset: Dataset, trials: Sequence[Trial], tell: Tell
    ) -> Generator[Finished, None, None]:
        for trial in trials:
            yield [(trial, outcome) for outcome in run_batch(dataset, [trial])]


class Processes:
    """Worker processes, each started when it first has work."""

    def __init__(self, n_workers: int) -> None:
        self._workers = [_Worker() for _ in range(n_workers)]

    def train(
        self, dataset: Dataset, trials: Sequence[Trial], tell: Tell
    ) -> Generator[Finished, None, None]:
        def submit(batch: list[Trial]) -> Future[list[dict]]:
            return next(worker for worker in self._workers if worker.idle).submit(dataset, batch)

        crew = Crew(lambda: len(self._workers), submit, loky.BrokenProcessPool, _TRIES)
        return dispatch(crew, trials, tell)

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()


class _Worker:
    """One process in a pool of its own, since a death breaks a whole pool and all its batches."""

    def __init__(self) -> None:
        self._pool: loky.ProcessPoolExecutor | None = None
        self._last: Future[list[dict]] | None = None
        self._fingerprint: str | None = None

    @property
    def idle(self) -> bool:
        return self._last is None or self._last.done()

    def submit(self, dataset: Dataset, batch: list[Trial]) -> Future[list[dict]]:
        if self._last and (self._last.exception() or not self._last.result()):
            self.stop()
        if self._pool is None:
            self._pool = loky.ProcessPoolExecutor(
                1, initializer=follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD
            )
        news = None if self._fingerprint == dataset.fingerprint else dataset
        try:
            with _hidden_from_ctrl_c():
                self._last = self._pool.submit(_run_in_worker, news, batch)
        except loky.BrokenProcessPool:  # it died while it was idle
            self.stop()
            return self.submit(dataset, batch)
        self._fingerprint = dataset.fingerprint
        return self._last

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = self._last = self._fingerprint = None


def _run_in_worker(news: Dataset | None, batch: list[Trial]) -> list[dict]:
    """No outcomes at all ask for the data: loky replaces a process that has grown, unannounced."""
    global _dataset
    _dataset = news or _dataset
    return run_batch(_dataset, batch) if _dataset else []


@contextmanager
def _hidden_from_ctrl_c() -> Iterator[None]:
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


def follow_parent(parent: int) -> None:
    """Exit when the parent dies, which a worker does not do by itself."""

    def exit_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=exit_when_orphaned, daemon=True).start()
    # The kernel can also end a worker whose fit holds the GIL, which stalls that thread.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
