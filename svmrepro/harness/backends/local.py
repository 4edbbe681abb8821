"""Runs trials on this machine's cores, through `joblib.Parallel`."""

import functools
import os
import pickle
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from joblib.externals import loky
from joblib.parallel import LokyBackend

from svmrepro.datasets import Dataset
from svmrepro.harness.backends import batches, processes
from svmrepro.harness.backends.batches import Batch, Finished, Notify, Results, TrialQueue
from svmrepro.harness.backends.processes import Child, PickledData
from svmrepro.harness.plan import Trial

# These start before the number of trials is known, and a small sweep would waste more.
_MAX_EARLY_WORKERS = 4
_IDLE_WORKER_SECONDS = 10**6
# What joblib says when we stop it on purpose, and when it replaces a worker that has grown.
_EXPECTED_WARNINGS = r"\d+ tasks (which|have)|A worker stopped while"

# joblib has one pool of workers for the whole process, so threads take turns with it.
_pool_lock = threading.RLock()

# In a worker: its child process, and the data set that it was last sent, by fingerprint.
_child = Child()
_datasets: dict[str, Dataset] = {}


class LocalWorkers(ExitStack):
    """joblib's workers, or with `n_jobs=1` this process. They stop when the block ends.

    One death breaks joblib's whole pool. So with a `timeout`, and once a worker has died, each
    worker hands its trials one at a time to a `Child`, whose end leaves the others at work.
    """

    def __init__(self, n_jobs: int = 1, timeout: float | None = None) -> None:
        super().__init__()
        self._n_workers = LokyBackend(nesting_level=0).effective_n_jobs(n_jobs)
        self._timeout = timeout
        # With one worker, joblib runs the tasks in this process, where a fit that crashes would end
        # the command. So a child process trains, unless the user asked for n_jobs=1.
        self._uses_children = bool(timeout) or (self._n_workers == 1 and n_jobs != 1)
        self._child = Child()
        self.callback(self._child.stop)
        self._pool_size = 0
        self._starting: Iterable[object] = ()
        self._started = np.zeros(0)

    def start_early(self) -> None:
        """Let some workers import while this process does."""
        if self._n_workers == 1:
            if self._uses_children:
                self._child.start()
        elif _pool_lock.acquire(blocking=False):
            self.callback(_pool_lock.release)
            self._starting = self._call(_MAX_EARLY_WORKERS, [delayed(os.getpid)()])

    def train(
        self, dataset: Dataset, trials: Sequence[Trial], notify: Notify
    ) -> Generator[Finished, None, None]:
        dataset.require_memory(processes=min(self._n_workers, len(trials)))
        queue = TrialQueue(trials, notify)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, _quiet():
            # joblib hands a memory map to its workers as a reference, so they all write to this.
            self._started = np.memmap(f"{scratch}/started", float, "w+", shape=len(trials))
            run = self._batch_runner(dataset)
            with suppress(BrokenExecutor):
                list(self._starting)
            while queue:
                tasks = (run(batch) for batch in self._batches(queue))
                try:
                    with closing(self._call(len(trials), tasks)) as answers:
                        for positions, results in answers:
                            yield queue.record(positions, results)
                except BrokenExecutor:
                    yield self._after_death(queue)

    def running(self) -> dict[int, float]:
        return batches.seconds_since(self._started)

    def _batches(self, queue: TrialQueue) -> Iterator[Batch]:
        """The batches of one call to joblib. A trial's last try runs alone, with all the memory."""
        if not queue.waiting:
            yield queue.next_suspect()
            return
        # In this process, where a batch saves no time, each trial is stored as soon as it ends.
        sharing = self._n_workers if self._n_workers > 1 else sys.maxsize
        while queue.waiting:
            yield queue.next_batch(sharing)

    def _batch_runner(self, dataset: Dataset) -> Any:
        """A function from a batch to the task that joblib is given."""
        if self._n_workers == 1 and not self._uses_children:
            from svmrepro.harness.measure.trial import run_trial

            train = functools.partial(run_trial, dataset)
            return functools.partial(delayed(_run), train, self._started)
        # joblib writes an array to shared memory once, however many tasks have it.
        data = PickledData(dataset.cache_key, np.frombuffer(pickle.dumps(dataset), np.uint8))
        if self._n_workers == 1:
            train_in_child = functools.partial(self._child.train, data, self._timeout)
            return functools.partial(delayed(_run), train_in_child, self._started)
        return lambda batch: delayed(_run_in_worker)(
            data, self._uses_children, self._timeout, self._started, batch
        )

    def _after_death(self, queue: TrialQueue) -> Finished:
        """Queue the pool's trials again, and count the death against those that were running."""
        lost, self._uses_children = sorted(queue.handed_out), True
        # Blame at least one trial, so that workers that cannot start are not retried for ever.
        charged = self.running().keys() & lost or lost[:1]
        self._started[:] = 0
        return queue.record(lost, dict.fromkeys(charged))

    def _call(self, n_wanted: int, tasks: Iterable[Any]) -> Generator[Any, None, None]:
        if self._n_workers == 1:
            return Parallel(1, "sequential", "generator", batch_size=1)(tasks)
        if not self._pool_size:
            self.enter_context(_pool_lock)
            self.callback(self._stop_pool)
        self._pool_size = max(2, self._pool_size, min(n_wanted, self._n_workers))
        parallel = Parallel(
            self._pool_size,
            LokyBackend(nesting_level=0, inner_max_num_threads=1),
            return_as="generator_unordered",
            batch_size=1,
            max_nbytes=0,
            idle_worker_timeout=_IDLE_WORKER_SECONDS,
            initializer=_prepare,
            initargs=(os.getpid(), self._uses_children),
        )
        with _quiet(), _ctrl_c_blocked():
            return parallel(tasks)

    def _stop_pool(self) -> None:
        with _quiet():
            self._starting = ()
            loky.get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _prepare(command_pid: int, uses_child: bool) -> None:
    processes.prepare_worker(command_pid)
    _child.start() if uses_child else processes.import_libraries()


def _run(train: Any, started: np.ndarray, batch: Batch) -> tuple[list[int], Results]:
    return list(batch), batches.run_batch(train, batch, started)


def _run_in_worker(
    data: PickledData, uses_child: bool, timeout: float | None, started: np.ndarray, batch: Batch
) -> tuple[list[int], Results]:
    if uses_child:
        return _run(functools.partial(_child.train, data, timeout), started, batch)
    from svmrepro.harness.measure.trial import run_trial

    if data.fingerprint not in _datasets:
        _datasets.clear()
        _datasets[data.fingerprint] = pickle.loads(data.content)
    return _run(functools.partial(run_trial, _datasets[data.fingerprint]), started, batch)


@contextmanager
def _quiet() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _EXPECTED_WARNINGS, UserWarning)
        yield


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
