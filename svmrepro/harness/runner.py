"""Runs trials on this machine's cores."""

import os
import signal
import threading
import time
from collections.abc import Generator, Sequence

import joblib

from svmrepro.datasets import Dataset
from svmrepro.harness.plan import Trial
from svmrepro.harness.trial import run_trial

_PARENT_POLL_SECONDS = 1


def run_locally(
    dataset: Dataset, trials: Sequence[Trial], n_jobs: int
) -> Generator[tuple[int, dict], None, None]:
    """Yield each trial's position and outcome as it finishes. Closing this stops the workers.

    joblib sends short trials in batches, and keeps the workers for the next sweep.
    """
    parallel = joblib.Parallel(
        n_jobs=n_jobs,
        backend="loky",
        return_as="generator_unordered",
        initializer=_follow_parent,
        initargs=(os.getpid(),),
    )
    task = joblib.delayed(_run_numbered)
    yield from parallel(task(index, dataset, trial) for index, trial in enumerate(trials))


def _run_numbered(index: int, dataset: Dataset, trial: Trial) -> tuple[int, dict]:
    return index, run_trial(dataset, trial)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit if it dies: loky's workers would linger for minutes."""

    def exit_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_when_orphaned, daemon=True).start()
