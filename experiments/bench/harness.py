"""The harness

These rows time whole `svmrepro` commands on two cores, with their start-up and report. Those do not
shrink with more workers, so they limit the speed-up, which comes from one pair of runs. The
repeated study has data sets of 200 rows, with nine settings and ten repeats on each. The large
study's sets have 10,000 rows of 40 features.
"""

import math
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from experiments.bench.inputs import Inputs
from experiments.bench.race import Task
from experiments.bench.scripts import ENVIRONMENT

# A classifier that does next to nothing, so that what is left is the harness.
_IDLE_SOLVER = "idle:\n  _target_: sklearn.dummy.DummyClassifier\n  C_parameter: null\n"
# No key turns predictions off, so this patches private code to keep a trial from computing them.
_NO_PREDICTIONS = (
    "from svmrepro.harness.measure import scoring, trial; "
    "scoring.score_columns = lambda *_: {}; trial.pack = lambda _: b''; "
)
_START_UP = {
    "A sweep of two tiny fits": ("run solver=upsvm C=1 repeats=2", 0),
    "`--help`": ("--help", 0),
    "A mistyped key": ("run repets=3", 2),
}
_STUDY = (
    "run dataset=file dataset.path=sets solver=[svm,psvm,upsvm] C=[0.1,1,10] repeats=10 output=o"
)


class _Command(NamedTuple):
    seconds: float
    peak_mib: float  # of the parent process
    printed: str


class _Run(NamedTuple):
    seconds: float
    training_seconds: float
    peak_mib: float
    trials: int
    summary: pd.DataFrame


def tasks(inputs: Inputs) -> Iterator[Task]:
    parts = {
        "start-up": _start_up,
        "overhead": _overhead,
        "speed-up": _speed_up,
        "growth": _growth,
        "repeated study": _repeated_study,
        "large study": _large_study,
        "predictions": _predictions,
        "time ratios": _time_ratios,
    }
    return (Task(name, partial(part, inputs)) for name, part in parts.items())


def _row(work: str, value: float, at_least: float = math.nan, at_most: float = math.nan) -> dict:
    verdict = "missed" if value < at_least or value > at_most else "met"
    if math.isnan(at_least) and math.isnan(at_most):
        verdict = "no target"
    return {
        "work": work,
        "value": value,
        "target": at_least,
        "at_most": at_most,
        "verdict": verdict,
    }


def _start_up(inputs: Inputs) -> Iterator[dict]:
    for name, (line, exit_code) in _START_UP.items():
        times = []
        for _ in range(2 if inputs.quick else 4):
            with tempfile.TemporaryDirectory() as scratch:
                times.append(_command(scratch, line, exit_code).seconds)
        # The first round fills the caches of compiled code, and does not count.
        yield _row(f"{name}, in seconds", statistics.median(times[1:]))


def _repeated_study(inputs: Inputs) -> Iterator[dict]:
    n_sets = 2 if inputs.quick else 20
    with tempfile.TemporaryDirectory() as scratch:
        _write_data_sets(Path(scratch, "sets"), n_sets, (200, 8))
        _command(scratch, _STUDY)
        repeated = statistics.median(
            _command(scratch, _STUDY).seconds for _ in range(1 if inputs.quick else 3)
        )
        redrawn = _command(scratch, "report o").seconds
    yield _row(f"Seconds to repeat a finished study of {n_sets} data sets", repeated, at_most=4)
    yield _row("The same, as a share of drawing all its reports again", repeated / redrawn)


def _large_study(inputs: Inputs) -> Iterator[dict]:
    n_sets, runs = 1 if inputs.quick else 2, []
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            _write_data_sets(Path(scratch, "sets"), factor * n_sets, (inputs.rows(10_000), 40))
            runs.append(_command(scratch, f"{_STUDY} solver=[psvm,upsvm]"))
    (small, large), growth = runs, f"from {n_sets} to {10 * n_sets} data sets"
    yield _row(f"Factor in time {growth}", large.seconds / small.seconds, at_most=10)
    yield _row(f"Factor in peak memory {growth}", large.peak_mib / small.peak_mib, at_most=1.25)


def _predictions(inputs: Inputs) -> Iterator[dict]:
    path = inputs.path("spambase")
    line = "run dataset=file dataset.path=spambase.data solver=[svm,psvm,upsvm] C=[0.01,0.1,1]"
    line += f" repeats={_repeats(inputs) // 4} n_jobs=1 resume=false"
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(path, scratch)
        pairs = [
            [_command(scratch, line, patch=patch).seconds for patch in ("", _NO_PREDICTIONS)]
            for _ in range(1 if inputs.quick else 3)
        ]
    added = 100 * (statistics.median(kept / dropped for kept, dropped in pairs) - 1)
    yield _row("Time that predictions and their figures add on spambase (%)", added, at_most=10)


def _write_data_sets(folder: Path, n_sets: int, shape: tuple[int, int]) -> None:
    folder.mkdir()
    for seed in range(n_sets):
        y = np.arange(shape[0]) % 2
        X = np.random.default_rng(seed).normal(size=shape) + y[:, None] / 2
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(folder / f"{seed}.csv", index=False)


def _repeats(inputs: Inputs) -> int:
    return 10 if inputs.quick else 200


def _overhead(inputs: Inputs) -> Iterator[dict]:
    few, many = (
        _run("solver=idle", "n_jobs=1", f"repeats={n * _repeats(inputs)}") for n in (1, 21)
    )
    per_trial = (many.seconds - few.seconds) / (many.trials - few.trials)
    yield _row("Milliseconds a trial of a classifier that does nothing", 1e3 * per_trial)


def _speed_up(inputs: Inputs) -> Iterator[dict]:
    repeats = _repeats(inputs) // 2
    if not inputs.quick:
        sample = _run("experiment=gaussians", f"repeats={repeats}", "n_jobs=1")
        left_of_a_minute = 60 - (sample.seconds - sample.training_seconds)
        repeats = max(2, round(repeats * left_of_a_minute / sample.training_seconds))
    one, two = (_run("experiment=gaussians", f"repeats={repeats}", f"n_jobs={n}") for n in (1, 2))
    speed_up = one.seconds / two.seconds
    yield _row("Speed-up on two workers, of a sweep of about a minute", speed_up, at_least=1.7)
    yield _row("Speed-up of its training alone", one.training_seconds / two.training_seconds)
    yield _row("Its seconds on one worker", one.seconds)
    yield _row("Seconds of start-up and report among those", one.seconds - one.training_seconds)


def _growth(inputs: Inputs) -> Iterator[dict]:
    small, large = (_run(f"repeats={n * _repeats(inputs)}") for n in (1, 10))
    growth = f"from {small.trials:,} to {large.trials:,} trials"
    yield _row(f"Factor in time {growth}", large.seconds / small.seconds, at_most=10)
    yield _row(f"Factor in peak memory {growth}", large.peak_mib / small.peak_mib, at_most=10)
    yield _row(f"Peak MiB of the parent process at {large.trials:,} trials", large.peak_mib)


def _time_ratios(inputs: Inputs) -> Iterator[dict]:
    repeats = f"repeats={_repeats(inputs) // 2}"
    runs = [
        [_run(f"experiment={name}", repeats, f"n_jobs={n}") for n in (2, 2, 1)]
        for name in ("circles", "gaussians")
    ]
    yield _row(
        "Largest change in a time ratio of Tables 2 and 4 between two runs (%)",
        max(_change(first, second) for first, second, _ in runs),
        at_most=20,
    )
    yield _row(
        "The same, between one worker and two (%)",
        max(_change(first, alone) for first, _, alone in runs),
        at_most=20,
    )


def _change(first: _Run, second: _Run) -> float:
    ratios = (first.summary.time_normalized / second.summary.time_normalized).dropna()
    return 100 * (math.exp(ratios.map(math.log).abs().max()) - 1)


def _run(*overrides: str) -> _Run:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "solver").mkdir()
        (folder / "solver" / "idle.yaml").write_text(_IDLE_SOLVER)
        timed = _command(scratch, f"run --config-dir . {' '.join(overrides)} output=out")
        trials = len(pd.read_csv(folder / "out" / "trials.csv"))
        (training,) = re.findall(r"Trained \d+ trials in ([\d.]+) s", timed.printed)
        summary = pd.read_csv(folder / "out" / "summary.csv")
        return _Run(timed.seconds, float(training), timed.peak_mib, trials, summary)


def _command(folder: str, line: str, exit_code: int = 0, patch: str = "") -> _Command:
    """Run `svmrepro LINE` in the folder, after the Python statements `patch`."""
    program = f"import sys, svmrepro.cli; {patch}sys.exit(svmrepro.cli.main())"
    command = [sys.executable, "-P", "-c", program, *line.split()]
    env = os.environ | ENVIRONMENT
    log, started, peak = Path(folder, "log"), time.perf_counter(), 0
    with (
        log.open("wb") as out,
        psutil.Popen(command, cwd=folder, env=env, stdout=out, stderr=out) as child,
    ):
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, child.memory_info().rss)
            # Often at first, for a short command, and then seldom, so as not to slow a long one.
            time.sleep(min(0.05, (time.perf_counter() - started) / 100))
        timed = _Command(time.perf_counter() - started, peak / 2**20, log.read_text())
        if child.returncode != exit_code:
            raise RuntimeError(f"svmrepro {line} failed: {timed.printed}")
    return timed
