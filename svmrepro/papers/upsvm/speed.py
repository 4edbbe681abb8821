"""The UPSVM paper's claims of speed. Each is judged on the intervals of its ratios of times."""

import itertools
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from svmrepro.analysis.sweep import Analysis
from svmrepro.common.text import listing
from svmrepro.papers.upsvm.judging import (
    CS,
    DIRECTION_ONLY,
    FAILS,
    HOLDS,
    KERNEL_SMO_CS,
    LINEAR_SMO_CS,
    PROXIMAL,
    UNCLEAR,
    Claim,
    Finding,
    unsaturated,
)
from svmrepro.papers.upsvm.time_ratios import Ratios, ratios
from svmrepro.report.wording import rounded

_FASTER = 1.05  # a smaller ratio of times is a tie
_ABOUT = 0.2  # how far "approximately" and "almost constant" may be off
_ABOUT_TIED = 1.5  # the paper calls a ratio of 1.34 "almost the same"


class _Passed(NamedTuple):
    """Whether a test is passed all over the intervals, and whether somewhere in each."""

    surely: bool
    possibly: bool


def _at_least(found: Ratios, least: ArrayLike) -> _Passed:
    return _Passed(all(found.low >= np.asarray(least)), all(found.high >= np.asarray(least)))


def _at_most(found: Ratios, most: float) -> _Passed:
    return _Passed(all(found.high <= most), all(found.low <= most))


def _verdict(in_size: list[_Passed], in_direction: list[_Passed]) -> str:
    for tests, verdict in ((in_size, HOLDS), (in_direction, DIRECTION_ONLY)):
        if tests and all(test.possibly for test in tests):
            return verdict if all(test.surely for test in tests) else UNCLEAR
    return FAILS


def _written(found: Ratios) -> str:
    """Each ratio with its interval. Of more than three, the least and the greatest."""
    texts = [
        rounded(v) + f" ({rounded(low)}–{rounded(high)})" * bool(high < np.inf)
        for v, low, high in zip(*found, strict=True)
    ]
    if len(texts) <= 3:
        return listing(texts)
    return f"from {texts[found.value.argmin()]} to {texts[found.value.argmax()]}"


def _speed_up(analysis: Analysis, rival: str, Cs: list[float]) -> tuple[str, Ratios]:
    found = ratios(analysis, unsaturated(analysis, rival, Cs), unsaturated(analysis, "upsvm", Cs))
    name = "PSVM" if rival == "psvm" else "SMO"
    return f"{name} takes {_written(found)} times as long as UPSVM.", found


def _faster(rival: str, Cs: list[float], least: ArrayLike, analysis: Analysis, smo: str) -> Finding:
    """Test whether UPSVM's speed-up reaches `least`, which may be given for each C."""
    measured, found = _speed_up(analysis, smo if rival == "smo" else rival, Cs)
    if 1 <= found.value.min() <= _FASTER:
        measured += f" They tie at some C, where the lead is {_FASTER - 1:.0%} or less."
    return measured, _verdict([_at_least(found, least)], [_at_least(found, _FASTER)])


def _ties(analysis: Analysis, smo: str) -> Finding:
    measured, found = _speed_up(analysis, smo, KERNEL_SMO_CS[:2])
    return measured, _verdict([_at_least(found, 1 / _ABOUT_TIED), _at_most(found, _ABOUT_TIED)], [])


def _smo_slows(analysis: Analysis, smo: str) -> Finding:
    times = unsaturated(analysis, smo, KERNEL_SMO_CS)
    rises = ratios(analysis, times.iloc[1:], times.iloc[[0] * (len(times) - 1)])
    steps = ratios(analysis, times.iloc[1:], times.iloc[:-1])
    ones, others = map(list, zip(*itertools.permutations(range(len(CS)), 2), strict=True))
    proximal = (unsaturated(analysis, solver, CS) for solver in PROXIMAL)
    pairs = [ratios(analysis, rows.iloc[ones], rows.iloc[others]) for rows in proximal]
    drift = Ratios(*np.hstack(pairs).max(axis=1, keepdims=True, initial=1))
    measured = (
        f"At C = 1, 10 and 100, SMO takes {_written(rises)} times as long as at 0.1. "
        f"A proximal solver's longest time is {_written(drift)} times its shortest."
    )
    rise = Ratios(*np.array(rises)[:, -1:])
    slows = _Passed(
        rise.low[0] > max(drift.high[0], _FASTER), rise.high[0] > max(drift.low[0], _FASTER)
    )
    in_size = [slows, _at_least(steps, 1 / _FASTER), _at_most(drift, 1 + _ABOUT)]
    return measured, _verdict(in_size, [slows])


_CLAIMS = [
    Claim(
        "linear_speed_smo",
        "circles",
        "Linear UPSVM is 13–24 times faster than SMO.",
        partial(_faster, "smo", LINEAR_SMO_CS, 13),
    ),
    Claim(
        "linear_speed_psvm",
        "circles",
        "Linear UPSVM is a little faster than PSVM.",
        partial(_faster, "psvm", CS, _FASTER),
    ),
    Claim(
        "kernel_speed_psvm",
        "gaussians",
        "Kernel UPSVM is more than twice as fast as PSVM.",
        partial(_faster, "psvm", CS, 2),
    ),
    Claim(
        "kernel_time_growth",
        "gaussians",
        "Kernel SMO slows as C grows, while the proximal solvers stay flat.",
        _smo_slows,
    ),
    Claim("kernel_tie", "gaussians", "Kernel UPSVM about ties with SMO at C = 0.1 and 1.", _ties),
    Claim(
        "kernel_speed_smo",
        "gaussians",
        "Kernel UPSVM is 4 and 38 times faster than SMO at C = 10 and 100.",
        partial(_faster, "smo", KERNEL_SMO_CS[2:], np.multiply([4, 38], 1 - _ABOUT)),
    ),
]
SPEED_CLAIMS = {claim.name: claim for claim in _CLAIMS}
