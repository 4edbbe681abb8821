"""Shares trials among workers of any kind, and tries again those whose worker died."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Protocol

from svmrepro.datasets import Dataset
from svmrepro.harness.measure.trial import FAILED, run_trial
from svmrepro.harness.plan import Trial
from svmrepro.harness.storage.manifest import this_machine

# Long against a round trip to a worker, and short against what anyone would miss after a crash.
_BATCH_SECONDS = 0.25
_POLL_SECONDS = 1
_WORKER_DIED = "Its worker died each time that it was tried: out of memory, or a crash."

Finished = list[tuple[Trial, dict]]
Tell = Callable[[str], None]


@dataclass(frozen=True)
class Crew:
    """Workers that hold one data set.

    Attributes
    ----------
    size : callable
        How many workers there are now.
    submit : callable
        Starts `run_batch` on an idle worker.
    death : exception class
        What a batch raises when its worker died.
    tries : int
        How often a trial may meet `death` on its own before it counts as failed.
    """

    size: Callable[[], int]
    submit: Callable[[list[Trial]], Future[list[dict]]]
    death: type[Exception]
    tries: int


class Workers(Protocol):
    """Where trials run. They serve one sweep after another."""

    def train(
        self, dataset: Dataset, trials: Sequence[Trial], tell: Tell
    ) -> Generator[Finished, None, None]:
        """Yield every trial with its outcome, some at a time. `tell` gets news for the user."""


def run_batch(dataset: Dataset, trials: Iterable[Trial]) -> list[dict]:
    """The outcomes of the first trials: one at least, and none after a failure or the deadline."""
    deadline = time.monotonic() + _BATCH_SECONDS
    outcomes = []
    for trial in trials:
        outcomes.append(run_trial(dataset, trial) | this_machine())
        if outcomes[-1]["status"] == FAILED or time.monotonic() > deadline:
            break
    return outcomes


def dispatch(crew: Crew, trials: Sequence[Trial], tell: Tell) -> Generator[Finished, None, None]:
    """Yield the trials with their outcomes as they finish, each exactly once."""
    backlog = _Backlog(trials, crew.tries)
    running: dict[Future[list[dict]], list[Trial]] = {}
    finished: Finished = []
    while True:
        while backlog and len(running) < (size := crew.size()):
            batch = backlog.take(size)
            running[crew.submit(batch)] = batch
        # Only now that the workers have new work, so that they do not wait for the store.
        yield finished
        if not running and not backlog:
            return
        finished = []
        if not running:
            time.sleep(_POLL_SECONDS)
        wait(running, _POLL_SECONDS, FIRST_COMPLETED)
        for future in [future for future in running if future.done()]:
            batch = running.pop(future)
            try:
                finished += backlog.settle(batch, future.result())
            except crew.death:
                given_up = backlog.bury(batch)
                finished += given_up
                if not given_up:
                    tell("A worker died. Its trials are tried again.")


class _Backlog:
    """The trials that no worker has at the moment."""

    def __init__(self, trials: Sequence[Trial], tries: int) -> None:
        self._waiting = deque(trials)
        # These run one at a time, so that a trial that kills its worker takes no other with it.
        self._suspects: deque[Trial] = deque()
        self._deaths: Counter[Trial] = Counter()
        self._tries = tries
        self._batch_size = 1

    def __bool__(self) -> bool:
        return bool(self._waiting or self._suspects)

    def take(self, n_workers: int) -> list[Trial]:
        if self._suspects:
            return [self._suspects.popleft()]
        size = min(self._batch_size, math.ceil(len(self._waiting) / n_workers))
        return [self._waiting.popleft() for _ in range(size)]

    def settle(self, batch: list[Trial], outcomes: list[dict]) -> Finished:
        """Pair the outcomes with their trials, and take back those that there was no time for."""
        self._waiting.extendleft(reversed(batch[len(outcomes) :]))
        self._batch_size = max(1, 2 * len(outcomes))
        return list(zip(batch, outcomes, strict=False))

    def bury(self, batch: list[Trial]) -> Finished:
        """Take back a dead worker's batch. Returns the trial that has had its last try, if any."""
        if len(batch) == 1:
            self._deaths[batch[0]] += 1
            if self._deaths[batch[0]] == self._tries:
                return [(batch[0], {"status": FAILED, "error": _WORKER_DIED})]
        self._suspects += batch
        return []
