"""The UPSVM paper's claims, with our measurements and verdicts. docs/methods.md has the tests."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from svmrepro.analysis.summary import is_saturated, n_finished
from svmrepro.analysis.sweep import Analysis
from svmrepro.analysis.verdicts import CLOSE_POINTS, NOT_APPLICABLE
from svmrepro.common.text import listing
from svmrepro.report.wording import fixed, rounded, setting, solver_name, span, value

HOLDS = "holds"
DIRECTION_ONLY = "holds in direction only"
FAILS = "does not hold"
NOT_JUDGED = "not judged"
MAIN_CLAIM = "psvm_bias"

_CS = [1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0]
_PROXIMAL = ["psvm", "upsvm"]
# Where the paper has figures for SMO.
_LINEAR_SMO_CS, _KERNEL_SMO_CS = _CS[2:], _CS[3:]

_FASTER = 1.05  # a smaller ratio of times is a tie
_TIMING_SLACK = 0.2  # how far two runs may disagree on a ratio
_ABOUT_TIED = 1.5  # the paper calls a ratio of 1.34 "almost the same"
_VARIANCE_DIP = 0.9  # a variance that has levelled off may dip by chance
_NEAR_BAYES = 1.5  # the paper calls 0.93 points very close, and 1.90 not

Finding = tuple[str, str]  # what we measured, and the verdict


class _UnmeasuredError(Exception):
    """The run lacks something that a claim speaks of."""


@dataclass(frozen=True)
class _Claim:
    name: str
    preset: str
    statement: str
    test: Callable[[Analysis], Finding]


def judge_claims(analyses: dict[str, Analysis]) -> pd.DataFrame:
    rows = [
        (claim.name, claim.statement, *_judge(claim, analyses[claim.preset])) for claim in _CLAIMS
    ]
    return pd.DataFrame(rows, columns=["id", "claim", "measured", "verdict"])


def _judge(claim: _Claim, analysis: Analysis) -> Finding:
    if analysis.comparison is None:
        return "This run is not compared with the paper.", NOT_JUDGED
    try:
        return claim.test(analysis)
    except _UnmeasuredError as lacking:
        return f"Needs {lacking}.", NOT_JUDGED


def _verdict(holds: object, in_direction: object = False) -> str:
    return HOLDS if holds else DIRECTION_ONLY if in_direction else FAILS


def _settings(analysis: Analysis, solver: str, Cs: list[float]) -> pd.DataFrame:
    summary = analysis.summary
    settings = summary[(summary["solver"] == solver) & (n_finished(summary) >= 2)].set_index("C")
    if absent := [C for C in Cs if C not in settings.index]:
        raise _UnmeasuredError(f"{solver_name(solver)} at C = {listing(map(value, absent))}")
    return settings.loc[Cs]


def _measure(analysis: Analysis, column: str, solver: str, Cs: list[float]) -> np.ndarray:
    settings = _settings(analysis, solver, Cs)
    if saturated := list(settings.index[is_saturated(settings)]):
        first = setting({"solver": solver, "C": saturated[0]})
        raise _UnmeasuredError(f"fits of {first} that do not saturate")
    return settings[column].to_numpy()


def _variances(analysis: Analysis, solver: str, Cs: list[float]) -> np.ndarray:
    """Return a row for each C, and a column for each coefficient of the plane."""
    _measure(analysis, "accuracy", solver, Cs)
    variances = analysis.variances[analysis.variances["solver"] == solver]
    return variances.pivot(index="C", columns="quantity", values="variance").loc[Cs].to_numpy()


def _bayes(analysis: Analysis) -> float:
    if analysis.bayes is None:
        raise _UnmeasuredError("the Bayes accuracy")
    return analysis.bayes


def _bias(analysis: Analysis) -> Finding:
    Cs = _CS[:3]
    psvm, upsvm = (_measure(analysis, "accuracy", solver, Cs) for solver in _PROXIMAL)
    measured = (
        f"At C = {listing(map(value, Cs))}, PSVM scores {listing(map(fixed, psvm))}%; "
        f"UPSVM scores {listing(map(fixed, upsvm))}%."
    )
    unbiased = all(upsvm >= _bayes(analysis) - CLOSE_POINTS)
    return measured, _verdict(unbiased and all(upsvm - psvm > CLOSE_POINTS), all(upsvm > psvm))


def _saturation(analysis: Analysis) -> Finding:
    assert analysis.comparison is not None
    blank = analysis.comparison[analysis.comparison["paper"] == NOT_APPLICABLE]
    settings = _settings(analysis, "smo", _CS)
    ours = list(settings.index[is_saturated(settings)])
    if not ours:
        return "Most fits saturate at no C.", FAILS
    inside, outside = settings.loc[ours], settings.drop(index=ours)
    measured = (
        f"{inside['n_saturated'].sum()} of {n_finished(inside).sum()} fits saturate at "
        f"C = {listing(map(value, ours))}, and {outside['n_saturated'].sum()} of "
        f"{n_finished(outside).sum()} elsewhere."
    )
    return measured, _verdict(set(ours) == set(blank["C"]), ours == _CS[: len(ours)])


def _variance_grows(analysis: Analysis) -> Finding:
    ranges = {"smo": _LINEAR_SMO_CS, "psvm": _CS, "upsvm": _CS}
    series = {solver: _variances(analysis, solver, Cs) for solver, Cs in ranges.items()}
    changes = (
        f"from {rounded(v[-len(_LINEAR_SMO_CS)].sum())} to {rounded(v[-1].sum())} "
        f"for {solver_name(solver)}"
        for solver, v in series.items()
    )
    measured = f"From C = 0.01 to 100 the summed variance (× 10⁴) goes {listing(changes)}."
    grows = all((v[-1] > v[0]).all() for v in series.values())
    steadily = all((v[1:] >= _VARIANCE_DIP * v[:-1]).all() for v in series.values())
    return measured, _verdict(grows and steadily, grows)


def _smo_varies_most(analysis: Analysis) -> Finding:
    smo, *others = (_variances(analysis, s, _LINEAR_SMO_CS) for s in ["smo", *_PROXIMAL])
    ratios = smo / np.maximum(*others)
    largest = ratios > 1
    measured = (
        f"SMO's is the largest in {largest.sum()} of {largest.size} cells, "
        f"at {span(ratios.flat)} times the larger proximal one."
    )
    return measured, _verdict(largest.all(), largest.mean() > 0.5)


def _speed_up(analysis: Analysis, rival: str, Cs: list[float]) -> tuple[str, np.ndarray]:
    ratios = _measure(analysis, "seconds", rival, Cs) / _measure(analysis, "seconds", "upsvm", Cs)
    figures = listing(map(rounded, ratios)) if len(Cs) <= 2 else span(ratios)
    return f"{solver_name(rival)} takes {figures} times as long as UPSVM.", ratios


def _faster(
    rival: str, Cs: list[float], least: ArrayLike, most: ArrayLike, slack: float, analysis: Analysis
) -> Finding:
    """Test whether UPSVM's speed-up lies within the bounds, which may be given for each C."""
    measured, ratios = _speed_up(analysis, rival, Cs)
    if 1 <= ratios.min() <= _FASTER:
        measured += f" They tie at some C, where the lead is {_FASTER - 1:.0%} or less."
    within = (ratios >= np.multiply(least, 1 - slack)) & (ratios <= np.multiply(most, 1 + slack))
    return measured, _verdict(within.all(), all(ratios > _FASTER))


def _ties(analysis: Analysis) -> Finding:
    measured, ratios = _speed_up(analysis, "smo", _KERNEL_SMO_CS[:2])
    return measured, _verdict(all(np.maximum(ratios, 1 / ratios) <= _ABOUT_TIED))


def _smo_slows(analysis: Analysis) -> Finding:
    smo = _measure(analysis, "seconds", "smo", _KERNEL_SMO_CS)
    proximal = [_measure(analysis, "seconds", solver, _CS) for solver in _PROXIMAL]
    rise, drift = smo[-1] / smo[0], max(times.max() / times.min() for times in proximal)
    measured = (
        f"At C = 1, 10 and 100, SMO takes {listing(map(rounded, smo[1:] / smo[0]))} times as long "
        "as at 0.1. "
        f"A proximal solver's times differ by at most {drift - 1:.0%}."
    )
    slows = rise > max(drift, _FASTER)
    steadily = all(smo[1:] * _FASTER > smo[:-1])
    return measured, _verdict(slows and steadily and drift <= 1 + _TIMING_SLACK, slows)


def _near_bayes(analysis: Analysis) -> Finding:
    bayes = _bayes(analysis)
    ranges = {"smo": _KERNEL_SMO_CS, "psvm": _CS[2:], "upsvm": _CS}
    near = bayes - np.concatenate([_measure(analysis, "accuracy", *r) for r in ranges.items()])
    far = bayes - _measure(analysis, "accuracy", "psvm", _CS[:2])
    measured = (
        f"The Bayes accuracy is {fixed(bayes)}%. Those two cells are {listing(map(fixed, far))} "
        f"points below it, and the others at most {fixed(near.max())}."
    )
    return measured, _verdict(near.max() <= _NEAR_BAYES < far.min(), near.max() < far.min())


_CLAIMS = [
    _Claim(MAIN_CLAIM, "circles", "PSVM is biased at small C, and UPSVM is not.", _bias),
    _Claim("linear_saturation", "circles", "Linear SMO saturates at C ≤ 0.001.", _saturation),
    _Claim("kernel_saturation", "gaussians", "Kernel SMO saturates at C ≤ 0.01.", _saturation),
    _Claim("variance_grows", "circles", "The plane's variance grows with C.", _variance_grows),
    _Claim("smo_variance", "circles", "The variance is largest for SMO.", _smo_varies_most),
    _Claim(
        "near_bayes",
        "gaussians",
        "All solvers come near the Bayes accuracy, except PSVM at C ≤ 0.001.",
        _near_bayes,
    ),
    _Claim(
        "linear_speed_smo",
        "circles",
        "Linear UPSVM is 13–24 times faster than SMO.",
        partial(_faster, "smo", _LINEAR_SMO_CS, 13, 24, _TIMING_SLACK),
    ),
    _Claim(
        "linear_speed_psvm",
        "circles",
        "Linear UPSVM is a little faster than PSVM.",
        partial(_faster, "psvm", _CS, _FASTER, 2, 0),
    ),
    _Claim(
        "kernel_speed_psvm",
        "gaussians",
        "Kernel UPSVM is more than twice as fast as PSVM.",
        partial(_faster, "psvm", _CS, 2, math.inf, 0),
    ),
    _Claim(
        "kernel_time_growth",
        "gaussians",
        "Kernel SMO slows as C grows, while the proximal solvers stay flat.",
        _smo_slows,
    ),
    _Claim("kernel_tie", "gaussians", "Kernel UPSVM about ties with SMO at C = 0.1 and 1.", _ties),
    _Claim(
        "kernel_speed_smo",
        "gaussians",
        "Kernel UPSVM is 4 and 38 times faster than SMO at C = 10 and 100.",
        partial(_faster, "smo", _KERNEL_SMO_CS[2:], [4, 38], [4, 38], _TIMING_SLACK),
    ),
]
