"""The harness's start-up, cost, speed-up and growth, and how well its time ratios repeat."""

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
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from experiments.bench.inputs import Inputs
from svmrepro.common.files import read_csv
from svmrepro.runtime.process import ONE_THREAD

# A classifier that does next to nothing, so that what is left is the harness.
_IDLE_SOLVER = "idle:\n  _target_: sklearn.dummy.DummyClassifier\n  C_parameter: null\n"
# No key turns predictions off, so this keeps a trial from computing and returning them.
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


class _Row(NamedTuple):
    measure: str
    value: float
    at_least: float = math.nan
    at_most: float = math.nan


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


def measure(inputs: Inputs) -> Iterator[pd.DataFrame]:
    """Time whole `svmrepro` commands, and yield the rows of one part after another."""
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
    for name, part in parts.items():
        if inputs.wants(name):
            table = pd.DataFrame(list(part(inputs)), columns=_Row._fields)
            missed = (table.value < table.at_least) | (table.value > table.at_most)
            judged = table.at_least.notna() | table.at_most.notna()
            yield table.assign(verdict=missed.map({True: "missed", False: "met"}).where(judged, ""))


def _start_up(inputs: Inputs) -> Iterator[_Row]:
    for name, (line, exit_code) in _START_UP.items():
        times = []
        for _ in range(2 if inputs.quick else 6):
            with tempfile.TemporaryDirectory() as scratch:
                times.append(_command(scratch, line, exit_code).seconds)
        # The first round fills the caches of compiled code, and does not count.
        yield _Row(f"{name}, in seconds", statistics.median(times[1:]))


def _repeated_study(inputs: Inputs) -> Iterator[_Row]:
    n_sets = 2 if inputs.quick else 20
    with tempfile.TemporaryDirectory() as scratch:
        _write_data_sets(Path(scratch, "sets"), n_sets, (200, 8))
        _command(scratch, _STUDY)
        repeated = statistics.median(
            _command(scratch, _STUDY).seconds for _ in range(1 if inputs.quick else 3)
        )
        redrawn = _command(scratch, "report o").seconds
    yield _Row(f"Seconds to repeat a finished study of {n_sets} data sets", repeated, at_most=4)
    yield _Row("The same, as a share of drawing all its reports again", repeated / redrawn)


def _large_study(inputs: Inputs) -> Iterator[_Row]:
    n_sets, runs = 1 if inputs.quick else 4, []
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            _write_data_sets(Path(scratch, "sets"), factor * n_sets, (inputs.rows(10_000), 40))
            runs.append(_command(scratch, f"{_STUDY} solver=[psvm,upsvm]"))
    (small, large), growth = runs, f"from {n_sets} to {10 * n_sets} data sets"
    yield _Row(f"Factor in time {growth}", large.seconds / small.seconds, at_most=10)
    yield _Row(f"Factor in peak memory {growth}", large.peak_mib / small.peak_mib, at_most=1.25)


def _predictions(inputs: Inputs) -> Iterator[_Row]:
    if not (inputs.folder and (path := inputs.folder / "spambase.data").is_file()):
        inputs.left_out["spambase.data"] = "pass --data with a folder that holds it"
        return
    line = "run dataset=file dataset.path=spambase.data solver=[svm,psvm,upsvm] C=[0.01,0.1,1]"
    line += f" repeats={_repeats(inputs) // 4} n_jobs=1 resume=false"
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(path, scratch)
        pairs = [
            [_command(scratch, line, patch=patch).seconds for patch in ("", _NO_PREDICTIONS)]
            for _ in range(1 if inputs.quick else 3)
        ]
    added = 100 * (statistics.median(kept / dropped for kept, dropped in pairs) - 1)
    yield _Row("Time that predictions and their figures add on spambase (%)", added, at_most=10)


def _write_data_sets(folder: Path, n_sets: int, shape: tuple[int, int]) -> None:
    folder.mkdir()
    for seed in range(n_sets):
        y = np.arange(shape[0]) % 2
        X = np.random.default_rng(seed).normal(size=shape) + y[:, None] / 2
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(folder / f"{seed}.csv", index=False)


def _repeats(inputs: Inputs) -> int:
    return 10 if inputs.quick else 200


def _overhead(inputs: Inputs) -> Iterator[_Row]:
    few, many = (
        _run("solver=idle", "n_jobs=1", f"repeats={n * _repeats(inputs)}") for n in (5, 55)
    )
    per_trial = (many.seconds - few.seconds) / (many.trials - few.trials)
    yield _Row("Milliseconds a trial of a classifier that does nothing", 1e3 * per_trial)


def _speed_up(inputs: Inputs) -> Iterator[_Row]:
    repeats = _repeats(inputs) // 2
    if not inputs.quick:
        sample = _run("experiment=gaussians", f"repeats={repeats}", "n_jobs=1")
        left_of_a_minute = 60 - (sample.seconds - sample.training_seconds)
        repeats = max(2, round(repeats * left_of_a_minute / sample.training_seconds))
    pairs = [
        [_run("experiment=gaussians", f"repeats={repeats}", f"n_jobs={n}") for n in (1, 2)]
        for _ in range(1 if inputs.quick else 3)
    ]
    yield _Row(
        "Speed-up on two workers, of a sweep of about a minute",
        statistics.median(one.seconds / two.seconds for one, two in pairs),
        at_least=1.7,
    )
    yield _Row(
        "Speed-up of its training alone",
        statistics.median(one.training_seconds / two.training_seconds for one, two in pairs),
    )
    yield _Row("Its seconds on one worker", statistics.median(one.seconds for one, _ in pairs))
    yield _Row(
        "Seconds of start-up and report among those",
        statistics.median(one.seconds - one.training_seconds for one, _ in pairs),
    )


def _growth(inputs: Inputs) -> Iterator[_Row]:
    small, large = (_run(f"repeats={n * _repeats(inputs)}") for n in (1, 10))
    growth = f"from {small.trials:,} to {large.trials:,} trials"
    yield _Row(f"Factor in time {growth}", large.seconds / small.seconds, at_most=10)
    yield _Row(f"Factor in peak memory {growth}", large.peak_mib / small.peak_mib, at_most=10)
    yield _Row(f"Peak MiB of the parent process at {large.trials:,} trials", large.peak_mib)


def _time_ratios(inputs: Inputs) -> Iterator[_Row]:
    repeats = f"repeats={_repeats(inputs) // 2}"
    runs = [
        [_run(f"experiment={name}", repeats, f"n_jobs={n}") for n in (2, 2, 1)]
        for name in ("circles", "gaussians")
    ]
    yield _Row(
        "Largest change in a time ratio of Tables 2 and 4 between two runs (%)",
        max(_change(first, second) for first, second, _ in runs),
        at_most=20,
    )
    yield _Row(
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
        trials = len(read_csv(folder / "out" / "trials.csv"))
        (training,) = re.findall(r"Trained \d+ trials in ([\d.]+) s", timed.printed)
        summary = read_csv(folder / "out" / "summary.csv")
        return _Run(timed.seconds, float(training), timed.peak_mib, trials, summary)


def _command(folder: str, line: str, exit_code: int = 0, patch: str = "") -> _Command:
    """Run `svmrepro LINE` in the folder, after the Python statements `patch`."""
    program = f"import sys, svmrepro.cli; {patch}sys.exit(svmrepro.cli.main())"
    command = [sys.executable, "-P", "-c", program, *line.split()]
    # An installed package has its bytecode cached, so this one may write its own.
    env = os.environ | ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": ""}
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
