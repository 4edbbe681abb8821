"""Times our solver and its peers in turns, and compares the times if their answers agree."""

import ctypes
import gc
import math
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from svmrepro.runtime.compiled import clock

COLUMNS = [
    *("ours", "work", "against", "group", "threads", "seconds", "peer_seconds"),
    *("ratio", "ratio_low", "ratio_high", "rounds", "peak_mib", "peer_peak_mib"),
    *("target", "target_mib", "verdict", "agreement"),
]
_STATUS = Path("/proc/self/status")


class DisagreementError(Exception):
    """Two solvers gave different answers, so their times say nothing."""


@dataclass(frozen=True)
class Match:
    """One row of the table. `agree` describes how two results agree, or raises."""

    ours: str
    peers: tuple[str, ...]  # the fastest of those that ran counts
    agree: Callable[[Any, Any], str]
    target: float  # the least acceptable peer's time ÷ ours, or NaN for none
    memory_mib: float = math.inf


@dataclass(frozen=True)
class Race:
    """Calls that do the same work on the same data."""

    work: str
    calls: dict[str, Callable[[], Any]]
    matches: list[Match]
    threads: int = 1
    group: str = ""  # rows of one group are also judged by their geometric mean
    once: tuple[str, ...] = ()  # slow calls, which are timed once, with no warm-up
    least_rounds: int = 3
    most_seconds: float = math.inf  # lowers the time for taking turns, where there are many races


@dataclass
class _Timings:
    seconds: list[float] = field(default_factory=list)
    peak_mib: float = math.nan
    result: Any = None


def require(agreed: bool, finding: str) -> str:
    if not agreed:
        raise DisagreementError(finding)
    return finding


def run_race(race: Race, budget: float) -> list[dict]:
    """Take turns for about `budget` seconds. A call that needs ten times that runs only once."""
    timings, budget = {name: _Timings() for name in race.calls}, min(budget, race.most_seconds)
    with threadpool_limits(race.threads):
        for name, call in race.calls.items():
            seconds = _first_call(call, timings[name])
            if name in race.once or seconds > 10 * budget:
                timings[name].seconds.append(seconds)
        quick = [name for name in race.calls if not timings[name].seconds]
        started, rounds = time.perf_counter(), 0
        while quick and (rounds < race.least_rounds or time.perf_counter() - started < budget):
            for name in quick if rounds % 2 else reversed(quick):
                timings[name].seconds.append(_timed(race.calls[name])[0])
            rounds += 1
    return [
        _compare(race, match, timings) for match in race.matches if timings.keys() & match.peers
    ]


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def _first_call(call: Callable[[], Any], timings: _Timings) -> float:
    """Time the first call, and on Linux note by how much it raises the resident memory."""
    gc.collect()
    if _STATUS.exists():
        # Memory that the allocator has kept from earlier calls would hide this one's.
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before, started = _high_water_mib(), clock()
    seconds, timings.result = _timed(call)
    timings.peak_mib = _high_water_mib() - before
    spent_compiling = seconds - (clock() - started) > 1e-3
    return _first_call(call, timings) if spent_compiling else seconds


def _high_water_mib() -> float:
    if not _STATUS.exists():
        return math.nan
    return int(re.findall(r"VmHWM:\s*(\d+)", _STATUS.read_text())[0]) / 1024


def _compare(race: Race, match: Match, timings: dict[str, _Timings]) -> dict:
    present = [name for name in match.peers if name in timings]
    against = min(present, key=lambda name: statistics.median(timings[name].seconds))
    ours, peer = timings[match.ours], timings[against]
    row = {
        "work": race.work,
        "group": race.group,
        "ours": match.ours,
        "against": against,
        "threads": race.threads,
    }
    try:
        agreement = match.agree(ours.result, peer.result)
    except DisagreementError as error:
        return {**row, "verdict": "answers differ", "agreement": str(error)}
    low, ratio, high = np.quantile(np.divide(peer.seconds, _paired(ours, peer)), [0.1, 0.5, 0.9])
    missed = ratio < match.target or ours.peak_mib > match.memory_mib
    return {
        **row,
        "seconds": statistics.median(ours.seconds),
        "peer_seconds": statistics.median(peer.seconds),
        "ratio": ratio,
        "ratio_low": low,
        "ratio_high": high,
        "rounds": min(len(ours.seconds), len(peer.seconds)),
        "peak_mib": ours.peak_mib,
        "peer_peak_mib": peer.peak_mib,
        "target": match.target,
        "target_mib": match.memory_mib if math.isfinite(match.memory_mib) else math.nan,
        "verdict": "no target" if math.isnan(match.target) else "missed" if missed else "met",
        "agreement": agreement,
    }


def _paired(ours: _Timings, peer: _Timings) -> np.ndarray:
    """Our times, round by round; a peer that ran once is set against each of them."""
    same_rounds = len(ours.seconds) == len(peer.seconds)
    return np.array(ours.seconds) if same_rounds else np.array(ours.seconds)[:, None]
