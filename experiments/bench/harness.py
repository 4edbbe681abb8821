"""The harness's own cost, its speed-up and growth, and how far its time ratios repeat."""

import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

from svmrepro.common.files import read_csv

# A classifier that does next to nothing, so that what is left is the harness.
_IDLE_SOLVER = "idle:\n  _target_: sklearn.dummy.DummyClassifier\n  C_parameter: null\n"


@dataclass(frozen=True)
class _Run:
    seconds: float
    training_seconds: float
    peak_mib: float
    trials: int
    summary: pd.DataFrame


def measure(quick: bool) -> pd.DataFrame:
    """Whole `svmrepro run` commands, with their start-up and report."""
    few = 10 if quick else 200
    small, large = _run(f"repeats={few}"), _run(f"repeats={10 * few}")
    idle = [_run("solver=idle", "n_jobs=1", f"repeats={n * few}") for n in (5, 55)]
    tables = [
        [_run(f"experiment={name}", f"repeats={few // 2}", f"n_jobs={n}") for n in (2, 2, 1)]
        for name in ("circles", "gaussians")
    ]
    minute = few if quick else _repeats_in_a_minute(tables[1][2], few // 2)
    pairs = [
        [_run("experiment=gaussians", f"repeats={minute}", f"n_jobs={n}") for n in (1, 2)]
        for _ in range(1 if quick else 3)
    ]
    serial_seconds = statistics.median(one.seconds for one, _ in pairs)
    growth = f"from {small.trials:,} to {large.trials:,} trials"
    per_trial = (idle[1].seconds - idle[0].seconds) / (idle[1].trials - idle[0].trials)
    rows = [
        ("Milliseconds a trial of a classifier that does nothing", 1e3 * per_trial, None, None),
        (
            f"Speed-up on two workers, of a sweep of {serial_seconds:.0f} s",
            statistics.median(one.seconds / two.seconds for one, two in pairs),
            1.8,
            None,
        ),
        (
            "Speed-up of its training alone, with the workers' start",
            statistics.median(one.training_seconds / two.training_seconds for one, two in pairs),
            None,
            None,
        ),
        (
            "Seconds of start-up and report, which one process does alone",
            statistics.median(one.seconds - one.training_seconds for one, _ in pairs),
            None,
            None,
        ),
        (f"Factor in time {growth}", large.seconds / small.seconds, None, 10),
        (f"Factor in peak memory {growth}", large.peak_mib / small.peak_mib, None, 10),
        (f"Peak MiB of the parent process at {large.trials:,} trials", large.peak_mib, None, None),
        (
            "Largest change in a time ratio of Tables 2 and 4 between two runs (%)",
            max(_change(first, second) for first, second, _ in tables),
            None,
            20,
        ),
        (
            "The same, between one worker and two (%)",
            max(_change(first, alone) for first, _, alone in tables),
            None,
            20,
        ),
    ]
    table = pd.DataFrame(rows, columns=["measure", "value", "at_least", "at_most"])
    missed = (table.value < table.at_least) | (table.value > table.at_most)
    judged = table.at_least.notna() | table.at_most.notna()
    return table.assign(verdict=missed.map({True: "missed", False: "met"}).where(judged, ""))


def _repeats_in_a_minute(run: _Run, repeats: int) -> int:
    left = 60 - (run.seconds - run.training_seconds)
    return max(2, round(repeats * left / run.training_seconds))


def _change(first: _Run, second: _Run) -> float:
    ratios = (first.summary.time_normalized / second.summary.time_normalized).dropna()
    return 100 * (math.exp(ratios.map(math.log).abs().max()) - 1)


def _run(*overrides: str) -> _Run:
    with tempfile.TemporaryDirectory() as scratch:
        folder, log = Path(scratch), Path(scratch, "log")
        (folder / "solver").mkdir()
        (folder / "solver" / "idle.yaml").write_text(_IDLE_SOLVER)
        command = [sys.executable, "-m", "svmrepro", "run", "--config-dir", scratch, *overrides]
        command.append("output=out")
        started, peak = time.perf_counter(), 0
        with log.open("wb") as out, psutil.Popen(command, cwd=folder, stdout=out) as child:
            while child.poll() is None:
                peak = max(peak, child.memory_info().rss)
                time.sleep(0.05)
            if child.returncode:
                raise subprocess.CalledProcessError(child.returncode, command)
        seconds = time.perf_counter() - started
        trials = len(read_csv(folder / "out" / "trials.csv"))
        (training,) = re.findall(rb"Trained \d+ trials in ([\d.]+) s", log.read_bytes())
        summary = read_csv(folder / "out" / "summary.csv")
        return _Run(seconds, float(training), peak / 2**20, trials, summary)
