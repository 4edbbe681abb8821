"""Times our solver and its peers in turns, and compares the times if their answers agree."""

import ctypes
import gc
import math
import re
import statistics
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from experiments.internals import clock

INTELEX = "scikit-learn-intelex"
_SLOW_SECONDS, _LEAST_ROUNDS = 1.0, 3
_STATUS = Path("/proc/self/status")


class DisagreementError(Exception):
    """Two solvers gave different answers, so their times say nothing."""


class ShortfallError(Exception):
    """An approximate method was less accurate than its target allows. Its time still counts."""


class MissingInputError(Exception):
    """A data file or an optional package is not there."""


class Match(NamedTuple):
    """One row of the table. `agree` describes how two results agree, or raises."""

    ours: str
    peer: str
    agree: Callable[[Any, Any], str]
    target: float = math.nan  # the least acceptable peer's time ÷ ours
    memory_mib: float = math.nan


class Race(NamedTuple):
    """Calls that do the same work. One named `INTELEX` is shown unchecked, if it is faster."""

    calls: dict[str, Callable[[], Any]]
    matches: list[Match]
    threads: int = 1
    seconds: float = 0.5  # the least time for taking turns
    repeats_slow_calls: bool = False  # for a ratio so near its target that noise would decide


class Group(NamedTuple):
    """Rows that are summed up by their geometric mean, with the least acceptable mean."""

    name: str
    target: float = math.nan


class Task(NamedTuple):
    """`build` loads the data, and returns a `Race`, a context that gives one, or finished rows."""

    work: str
    build: Callable[[], Any]
    group: Group = Group("")


@dataclass
class _Timings:
    seconds: list[float] = field(default_factory=list)
    peak_mib: float = math.nan
    result: Any = None

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def require(holds: bool, finding: str, error: type[Exception] = DisagreementError) -> str:
    if not holds:
        raise error(finding)
    return finding


def run_task(task: Task, quick: bool) -> list[dict]:
    """The task's rows. Whatever goes wrong becomes a row too, so that a long run goes on."""
    # The races provoke many warnings on purpose, and `agree` judges the answers.
    with warnings.catch_warnings(action="ignore"):
        try:
            built = task.build()
            with built if isinstance(built, AbstractContextManager) else nullcontext(built) as race:
                return run_race(race, quick) if isinstance(race, Race) else list(race)
        except MissingInputError as error:
            return [{"verdict": "left out", "finding": str(error)}]
        except Exception as error:
            traceback.print_exc()
            return [{"verdict": "failed", "finding": f"{type(error).__name__}: {error}"}]


def run_race(race: Race, quick: bool = False) -> list[dict]:
    """Warm up and take turns. A slow call is timed once, and so is every call of a quick run."""
    timings = {name: _Timings() for name in race.calls}
    with threadpool_limits(race.threads):
        for name, call in race.calls.items():
            seconds = _first_call(call, timings[name], quick)
            if quick or (seconds > _SLOW_SECONDS and not race.repeats_slow_calls):
                timings[name].seconds.append(seconds)
        repeated = [name for name in race.calls if not timings[name].seconds]
        end, rounds = time.perf_counter() + race.seconds, 0
        while repeated and (rounds < _LEAST_ROUNDS or time.perf_counter() < end):
            for name in repeated if rounds % 2 else reversed(repeated):
                timings[name].seconds.append(_timed(race.calls[name])[0])
            rounds += 1
    return [{"threads": race.threads, **_compare(match, timings)} for match in race.matches]


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    started = clock()
    result = call()
    return clock() - started, result


def _first_call(call: Callable[[], Any], timings: _Timings, quick: bool) -> float:
    """Time the first call, and on Linux note by how much it raises the resident memory."""
    if _STATUS.exists() and not quick:
        # Garbage, and memory that the allocator has kept from earlier calls, would hide this one's.
        gc.collect()
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before, started = high_water_mib(), time.perf_counter()
    seconds, timings.result = _timed(call)
    timings.peak_mib = high_water_mib() - before
    # Loading machine code takes memory too, which would show beside that of a short call.
    has_compiled = time.perf_counter() - started - seconds > 0.01
    return _first_call(call, timings, quick) if has_compiled and seconds < 5 else seconds


def high_water_mib() -> float:
    if not _STATUS.exists():
        return math.nan
    return int(re.findall(r"VmHWM:\s*(\d+)", _STATUS.read_text())[0]) / 1024


def _compare(match: Match, timings: dict[str, _Timings]) -> dict:
    ours, peer = timings[match.ours], timings[match.peer]
    row: dict[str, Any] = {"ours": match.ours, "against": match.peer, "target": match.target}
    try:
        row["finding"], missed = match.agree(ours.result, peer.result), False
    except ShortfallError as error:
        row["finding"], missed = str(error), True
    except DisagreementError as error:
        return row | {"verdict": "answers differ", "finding": str(error)}
    if (intelex := timings.get(INTELEX)) and intelex.median < peer.median:
        row["intelex_ratio"] = intelex.median / ours.median
    # Times are paired round by round. One that was taken once is set against each of the other's.
    low, ratio, high = np.quantile(np.divide(peer.seconds, ours.seconds), [0.1, 0.5, 0.9])
    missed = missed or ratio < match.target or ours.peak_mib > match.memory_mib
    has_target = not np.isnan([match.target, match.memory_mib]).all()
    return row | {
        "seconds": ours.median,
        "peer_seconds": peer.median,
        "ratio": ratio,
        "ratio_low": low,
        "ratio_high": high,
        "rounds": min(len(ours.seconds), len(peer.seconds)),
        "peak_mib": ours.peak_mib,
        "peer_peak_mib": peer.peak_mib,
        "target_mib": match.memory_mib,
        "verdict": ("missed" if missed else "met") if has_target else "no target",
    }
