"""Shares trials among workers of any kind, and tries again those whose worker died.

`joblib.Parallel` cannot do this: it aborts the whole call when one worker dies. Here the other
trials go on, and a trial that kills its worker is singled out and is the only one to fail.
"""

import gc
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple, Protocol

from svmrepro.datasets import Dataset
from svmrepro.harness.measure.outcome import FAILED, Outcome
from svmrepro.harness.plan import Trial

# A batch is much longer than a round trip to a worker, yet little is lost with it in a crash.
_BATCH_SECONDS = 0.25
_POLL_SECONDS = 0.1
_WORKER_DIED = "Its worker died each time that it was tried: out of memory, or a crash."

Finished = list[tuple[Trial, Outcome]]
Notify = Callable[[str], None]


class Workers(Protocol):
    """Where trials run. The same workers serve one sweep after another."""

    def train(
        self, dataset: Dataset, trials: Sequence[Trial], notify: Notify
    ) -> Generator[Finished, None, None]:
        """Yield every trial with its outcome, a few at a time. `notify` shows the user a line."""


class Pool(NamedTuple):
    """What `dispatch` needs to know about a backend's workers."""

    n_workers: Callable[[], int]  # those that can train at the moment, busy or idle
    submit: Callable[[list[Trial]], Future[list[Outcome]]]  # starts `run_batch` on an idle one
    worker_died: type[Exception]  # what a batch raises when its worker has died
    max_deaths: int  # a trial fails once this many workers have died while running it alone


def run_batch(dataset: Dataset, trials: Iterable[Trial]) -> list[Outcome]:
    """Run the trials in order, until one fails or the batch's time is up. At least one is run."""
    from svmrepro.harness.measure.trial import run_trial  # slow, and needed only where trials run

    deadline = time.monotonic() + _BATCH_SECONDS
    outcomes = []
    for trial in trials:
        outcomes.append(run_trial(dataset, trial))
        if outcomes[-1].status == FAILED or time.monotonic() > deadline:
            break
    gc.collect(1)  # `prepare_process` makes collections rare, and models can hold much memory
    return outcomes


def dispatch(
    pool: Pool, trials: Sequence[Trial], notify: Notify
) -> Generator[Finished, None, None]:
    """Yield the trials with their outcomes as they finish, each exactly once."""
    queue = _TrialQueue(trials, pool.max_deaths)
    running: dict[Future[list[Outcome]], list[Trial]] = {}
    finished: Finished = []
    while True:
        while queue and len(running) < (n_workers := pool.n_workers()):
            batch = queue.next_batch(n_workers)
            running[pool.submit(batch)] = batch
        # The workers got new work first, so that they do not wait while the caller saves these.
        if finished:
            yield finished
        if not running and not queue:
            return
        finished = []
        if not running:
            time.sleep(_POLL_SECONDS)
        wait(running, _POLL_SECONDS, FIRST_COMPLETED)
        for future in [future for future in running if future.done()]:
            batch = running.pop(future)
            try:
                finished += queue.complete(batch, future.result())
            except pool.worker_died:
                if queue.retry(batch):
                    notify("A worker died. Its trials are tried again.")
                else:
                    finished.append((batch[0], Outcome.failure(_WORKER_DIED)))


class _TrialQueue:
    """The unfinished trials that no worker has at the moment."""

    def __init__(self, trials: Sequence[Trial], max_deaths: int) -> None:
        self._waiting = deque(trials)
        # These run one at a time, so that a trial that kills its worker takes no other with it.
        self._retries: deque[Trial] = deque()
        self._deaths: Counter[Trial] = Counter()
        self._max_deaths = max_deaths
        self._batch_size = 1

    def __bool__(self) -> bool:
        return bool(self._waiting or self._retries)

    def next_batch(self, n_workers: int) -> list[Trial]:
        if self._retries:
            return [self._retries.popleft()]
        size = min(self._batch_size, math.ceil(len(self._waiting) / n_workers))
        return [self._waiting.popleft() for _ in range(size)]

    def complete(self, batch: list[Trial], outcomes: list[Outcome]) -> Finished:
        """Pair the outcomes with their trials, and queue those that the worker did not reach."""
        self._waiting.extendleft(reversed(batch[len(outcomes) :]))
        self._batch_size = max(1, 2 * len(outcomes))
        return list(zip(batch, outcomes, strict=False))

    def retry(self, batch: list[Trial]) -> bool:
        """Queue a dead worker's batch again, unless it is one trial that has had its last try."""
        if len(batch) == 1:
            self._deaths[batch[0]] += 1
            if self._deaths[batch[0]] == self._max_deaths:
                return False
        self._retries += batch
        return True
