"""The harness's start-up, cost, speed-up and growth, and how well its time ratios repeat."""

import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from experiments.bench.inputs import Inputs
from svmrepro.common.files import read_csv

# A classifier that does next to nothing, so that what is left is the harness.
_IDLE_SOLVER = "idle:\n  _target_: sklearn.dummy.DummyClassifier\n  C_parameter: null\n"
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


@dataclass(frozen=True)
class _Run:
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
                times.append(_command_seconds(scratch, line, exit_code))
        # The first round fills the caches of compiled code, and does not count.
        yield _Row(f"{name}, in seconds", statistics.median(times[1:]))


def _repeated_study(inputs: Inputs) -> Iterator[_Row]:
    n_sets = 2 if inputs.quick else 20
    with tempfile.TemporaryDirectory() as scratch:
        _write_data_sets(Path(scratch, "sets"), n_sets)
        _command_seconds(scratch, _STUDY)
        repeated = statistics.median(
            _command_seconds(scratch, _STUDY) for _ in range(1 if inputs.quick else 3)
        )
        redrawn = _command_seconds(scratch, "report o")
    yield _Row(f"Seconds to repeat a finished study of {n_sets} data sets", repeated, at_most=4)
    yield _Row("The same, as a share of drawing all its reports again", repeated / redrawn)


def _write_data_sets(folder: Path, n_sets: int) -> None:
    folder.mkdir()
    for seed in range(n_sets):
        y = np.arange(200) % 2
        X = np.random.default_rng(seed).normal(size=(len(y), 8)) + y[:, None] / 2
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(folder / f"{seed}.csv", index=False)


def _command_seconds(folder: str, line: str, exit_code: int = 0) -> float:
    command = [sys.executable, "-m", "svmrepro", *line.split()]
    # An installed package has its bytecode cached, so this one may write its own.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    ended = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
    if ended.returncode != exit_code:
        raise RuntimeError(f"svmrepro {line} failed: {ended.stderr.decode()}")
    return time.perf_counter() - started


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
        folder, log = Path(scratch), Path(scratch, "log")
        (folder / "solver").mkdir()
        (folder / "solver" / "idle.yaml").write_text(_IDLE_SOLVER)
        command = [sys.executable, "-m", "svmrepro", "run", "--config-dir", scratch, *overrides]
        command.append("output=out")
        started, peak = time.perf_counter(), 0
        with log.open("wb") as out, psutil.Popen(command, cwd=folder, stdout=out) as child:
            while child.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, child.memory_info().rss)
                time.sleep(0.05)
            if child.returncode:
                raise subprocess.CalledProcessError(child.returncode, command)
        seconds = time.perf_counter() - started
        trials = len(read_csv(folder / "out" / "trials.csv"))
        (training,) = re.findall(rb"Trained \d+ trials in ([\d.]+) s", log.read_bytes())
        summary = read_csv(folder / "out" / "summary.csv")
        return _Run(seconds, float(training), peak / 2**20, trials, summary)
