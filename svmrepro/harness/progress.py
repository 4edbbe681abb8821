"""What a sweep prints while it trains."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import progress
from rich.console import Console
from rich.text import Text

from svmrepro.common.text import printable
from svmrepro.datasets import DataSummary, describe
from svmrepro.harness.plan import Trial

# Errors whose messages all differ must not flood the terminal. trials.csv has every one.
_MAX_ERRORS_SHOWN = 10
_SECONDS_BETWEEN_LOG_LINES = 60
# A trial is named once it has run this long, and again whenever its time has doubled.
_SLOW_SECONDS, _SECONDS_BETWEEN_LOOKS = 60, 10


class Monitor:
    """Counts finished trials on the progress bar, or in a log with a line now and then."""

    def __init__(self, bar: progress.Progress, name: str, total: int) -> None:
        self._bar = bar
        self._task = bar.add_task(printable(name), total=total)
        self._last_line = time.monotonic()
        self.errors: Counter[tuple[str, str]] = Counter()

    def finished(self, trial: Trial, error: str | None) -> None:
        """Count the trial, and print an error the first time that a solver meets it."""
        self._bar.advance(self._task)
        if self._bar.disable and time.monotonic() >= self._last_line + _SECONDS_BETWEEN_LOG_LINES:
            self._last_line, (task,) = time.monotonic(), self._bar.tasks
            done = f"{task.completed} of {task.total} trials done"
            say(self._bar.console, f"{task.description}: {done} after {task.elapsed:.0f} s")
        if error is None:
            return
        setting = trial.setting
        self.errors[setting.solver, error] += 1
        if self.errors[setting.solver, error] == 1 and len(self.errors) <= _MAX_ERRORS_SHOWN:
            message = f"{setting.solver} failed at {_where(trial)}: {error.splitlines()[0]}"
            say(self._bar.console, message)


def _where(trial: Trial) -> str:
    cells = (
        f"{axis}={value:{'g' if isinstance(value, float) else ''}}, "
        for axis, value in trial.setting.params.items()
        if value is not None
    )
    return f"{''.join(cells)}repeat {trial.repeat}"


@contextmanager
def monitor(
    console: Console, name: str, trials: Sequence[Trial], running: Callable[[], dict[int, float]]
) -> Iterator[Monitor]:
    """Show the trials' progress, and print their time at the end.

    `running` returns the seconds for which each unfinished trial has run.
    """
    total, done = len(trials), threading.Event()

    def name_slow_trials() -> None:
        next_mention: dict[int, float] = {}
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            for position, seconds in running().items():
                if seconds >= next_mention.get(position, _SLOW_SECONDS):
                    next_mention[position], trial = 2 * seconds, trials[position]
                    slow = f"{trial.setting.solver} at {_where(trial)}"
                    say(console, f"{name}: {slow} is still running after {seconds:.0f} s")

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_interactive,
        # Drawing takes processor time from the trials that are being timed.
        refresh_per_second=2,
    )
    start = time.perf_counter()
    watcher = Monitor(bar, name, total)
    threading.Thread(target=name_slow_trials, daemon=True).start()
    try:
        with bar:
            yield watcher
    finally:
        done.set()
    failed = f", of which {watcher.errors.total()} failed" if watcher.errors else ""
    say(console, f"{name}: Trained {total} trials in {time.perf_counter() - start:.1f} s{failed}")


def introduce(console: Console, summary: DataSummary | None) -> None:
    """Print what was read from real data, with the reader's warnings."""
    if summary:
        for line in (*describe(summary), *(f"Warning: {text}" for text in summary.warnings)):
            say(console, line)


def say(console: Console, message: str) -> None:
    """Print one unwrapped line, in which nothing acts as markup or as a control character."""
    console.print(Text(printable(message)), soft_wrap=True)
