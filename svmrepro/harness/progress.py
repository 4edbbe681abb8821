"""What a sweep says while it trains."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console
from rich.text import Text

from svmrepro.datasets import describe
from svmrepro.harness.plan import Trial

# Faults whose messages all differ must not flood the terminal; trials.csv has every one.
_MAX_FAULTS_SHOWN = 10
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Monitor:
    def __init__(self, bar: progress.Progress, name: str, total: int) -> None:
        self._bar = bar
        self._task = bar.add_task(name, total=total)
        self.faults: Counter[tuple[str, str]] = Counter()

    def finished(self, trial: Trial, error: str | None) -> None:
        """Count the trial, and report a fault the first time that a solver meets it."""
        self._bar.advance(self._task)
        if error is None:
            return
        setting = trial.setting
        self.faults[setting.solver, error] += 1
        if self.faults[setting.solver, error] == 1 and len(self.faults) <= _MAX_FAULTS_SHOWN:
            axes = {"C": setting.C, "sigma2": setting.sigma2}
            where = "".join(f"{axis}={value:g}, " for axis, value in axes.items() if value)
            say(
                self._bar.console,
                f"{setting.solver} failed at {where}repeat {trial.repeat}: {error.splitlines()[0]}",
            )


@contextmanager
def monitor(console: Console, name: str, total: int) -> Iterator[Monitor]:
    """A bar with the count and the time left. A log gets the closing line alone."""
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        # Drawing takes processor time from the trials that are being timed.
        refresh_per_second=2,
    )
    start = time.perf_counter()
    watcher = Monitor(bar, name, total)
    with bar:
        yield watcher
    failed = f", of which {watcher.faults.total()} failed" if watcher.faults else ""
    say(console, f"{name}: Trained {total} trials in {time.perf_counter() - start:.1f} s{failed}")


def introduce(console: Console, summary: dict | None) -> None:
    """Say what was read from real data."""
    if summary:
        for line in (*describe(summary), *(f"Warning: {text}" for text in summary["warnings"])):
            say(console, line)


def say(console: Console, message: str) -> None:
    """Print one unbroken line, in which nothing is taken for markup or a terminal's codes."""
    console.print(Text(_CONTROL_CHARACTER.sub(" ", message)), soft_wrap=True)
