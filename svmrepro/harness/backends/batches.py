"""What all backends share: batches of trials, and the rule for those whose worker died.

A trial is known here by its position in the sweep's list.
"""

import gc
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, Protocol

from svmrepro.datasets import Dataset
from svmrepro.harness.measure.outcome import FAILED, Outcome
from svmrepro.harness.plan import Trial

MAX_DEATHS = 3
# A batch takes much longer than a round trip to a worker, but a crash loses little work.
_BATCH_SECONDS = 0.25
# Batches shrink towards the end of a sweep, so that the workers finish together.
_LAST_BATCHES_A_WORKER = 4
_WORKER_DIED = "Its worker died each time that it was tried: out of memory, or a crash."

Batch = dict[int, Trial]
# The outcome of a trial whose process died is None.
Results = dict[int, Outcome | None]
Finished = list[tuple[Trial, Outcome]]
Notify = Callable[[str], None]


class Workers(Protocol):
    """Where trials run. The same workers serve one sweep after another."""

    def train(
        self, dataset: Dataset, trials: Sequence[Trial], notify: Notify
    ) -> Generator[Finished, None, None]:
        """Yield every trial with its outcome, a few at a time. `notify` shows the user a line."""

    def running(self) -> dict[int, float]:
        """For how many seconds each trial under way has run. Another thread asks this."""


def run_batch(train: Callable[[Trial], Outcome | None], batch: Batch, started: Any) -> Results:
    """Run the trials in order, until one fails or the batch's time is up. At least one is run.

    The array `started` holds the time at which a trial started while it runs, and otherwise 0.
    """
    deadline, results = time.monotonic() + _BATCH_SECONDS, Results()
    for position, trial in batch.items():
        started[position] = time.time()
        results[position] = outcome = train(trial)
        started[position] = 0
        if outcome is None or outcome.status == FAILED or time.monotonic() > deadline:
            break
    gc.collect(1)  # `prepare_process` makes collections rare, and models can hold much memory
    return results


def seconds_since(started: Any) -> dict[int, float]:
    times = started.copy()
    return {int(position): time.time() - float(times[position]) for position in times.nonzero()[0]}


class TrialQueue:
    """The unfinished trials. One thread may take batches while another records their results."""

    def __init__(self, trials: Sequence[Trial], notify: Notify) -> None:
        self._trials, self._notify = trials, notify
        self._deaths: Counter[int] = Counter()
        self._batch_size = 1
        self.waiting = deque(range(len(trials)))
        self.suspects: deque[int] = deque()  # those that have one try left
        self.handed_out: set[int] = set()

    def __bool__(self) -> bool:
        return bool(self.waiting or self.suspects or self.handed_out)

    def next_batch(self, n_workers: int) -> Batch:
        share = math.ceil(len(self.waiting) / (_LAST_BATCHES_A_WORKER * n_workers))
        return self._hand_out([self.waiting.popleft() for _ in range(min(self._batch_size, share))])

    def next_suspect(self) -> Batch:
        return self._hand_out([self.suspects.popleft()])

    def record(self, batch: Iterable[int], results: Results, deaths: int = 1) -> Finished:
        """Return the batch's finished trials, and queue the others again.

        A result of None adds `deaths` to that trial's count. At `MAX_DEATHS` the trial fails.
        """
        finished, again = Finished(), False
        for position in sorted(batch, reverse=True):
            self.handed_out.remove(position)
            if position not in results:
                self.waiting.appendleft(position)
            elif outcome := results[position] or self._after_death(position, deaths):
                finished.append((self._trials[position], outcome))
            else:
                again = True
        if again:
            self._notify("A worker died. Its trials are tried again.")
        self._batch_size = max(1, 2 * len(finished))
        return finished[::-1]

    def _after_death(self, position: int, deaths: int) -> Outcome | None:
        self._deaths[position] += deaths
        if (left := MAX_DEATHS - self._deaths[position]) <= 0:
            return Outcome.failure(_WORKER_DIED)
        (self.suspects if left == 1 else self.waiting).appendleft(position)
        return None

    def _hand_out(self, positions: list[int]) -> Batch:
        self.handed_out.update(positions)
        return {position: self._trials[position] for position in positions}
