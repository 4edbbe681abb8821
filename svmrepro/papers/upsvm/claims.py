"""The UPSVM paper's claims, measured and judged by the tests in docs/reproduction.md."""

import numpy as np
import pandas as pd

from svmrepro.analysis.summary import is_saturated, n_finished
from svmrepro.analysis.sweep import Analysis
from svmrepro.analysis.verdicts import CLOSE_POINTS, NOT_APPLICABLE
from svmrepro.common.text import listing
from svmrepro.papers.upsvm.judging import (
    CS,
    DIRECTION_ONLY,
    FAILS,
    HOLDS,
    KERNEL_SMO_CS,
    LINEAR_SMO_CS,
    MODERN,
    PLATT,
    PROXIMAL,
    Claim,
    Finding,
    UnmeasuredError,
    accuracies,
    smo_of_kind,
    trained,
    unsaturated,
)
from svmrepro.papers.upsvm.speed import SPEED_CLAIMS
from svmrepro.report.wording import fixed, rounded, solver_name, span, value

MAIN_CLAIM = "psvm_bias"

_VARIANCE_DIP = 0.9  # a variance that has levelled off may dip by chance
_NEAR_BAYES = 1.5  # the paper calls 0.93 points very close, and 1.90 not


def judge_claims(analyses: dict[str, Analysis]) -> pd.DataFrame:
    """Judge each claim on Platt's SMO, which the paper used, and then on today's."""
    rows = []
    for claim in CLAIMS:
        smos = (smo_of_kind(analyses[claim.preset], kind) for kind in (PLATT, MODERN))
        then, today = (claim.judge(analyses, smo) for smo in smos)
        rows.append((claim.name, claim.statement, *then, *today))
    columns = ["id", "claim", "measured", "verdict", "measured_modern", "verdict_modern"]
    return pd.DataFrame(rows, columns=columns)


def _verdict(holds: object, in_direction: object = False) -> str:
    return HOLDS if holds else DIRECTION_ONLY if in_direction else FAILS


def _variances(analysis: Analysis, solver: str, Cs: list[float]) -> np.ndarray:
    """Return a row for each C, and a column for each coefficient of the plane."""
    unsaturated(analysis, solver, Cs)
    variances = analysis.variances[analysis.variances["solver"] == solver]
    return variances.pivot(index="C", columns="quantity", values="variance").loc[Cs].to_numpy()


def _bayes(analysis: Analysis) -> float:
    if analysis.bayes is None:
        raise UnmeasuredError("the Bayes accuracy")
    return analysis.bayes


def _bias(analysis: Analysis, _smo: str) -> Finding:
    Cs = CS[:3]
    psvm, upsvm = (accuracies(analysis, solver, Cs) for solver in PROXIMAL)
    measured = (
        f"At C = {listing(map(value, Cs))}, PSVM scores {listing(map(fixed, psvm))}%; "
        f"UPSVM scores {listing(map(fixed, upsvm))}%."
    )
    unbiased = all(upsvm >= _bayes(analysis) - CLOSE_POINTS)
    return measured, _verdict(unbiased and all(upsvm - psvm > CLOSE_POINTS), all(upsvm > psvm))


def _saturation(analysis: Analysis, smo: str) -> Finding:
    assert analysis.comparison is not None
    blank = analysis.comparison[analysis.comparison["paper"] == NOT_APPLICABLE]
    settings = trained(analysis, smo, CS)
    ours = list(settings.index[is_saturated(settings)])
    if not ours:
        return "Most fits saturate at no C.", FAILS
    inside, outside = settings.loc[ours], settings.drop(index=ours)
    measured = (
        f"{inside['n_saturated'].sum()} of {n_finished(inside).sum()} fits saturate at "
        f"C = {listing(map(value, ours))}, and {outside['n_saturated'].sum()} of "
        f"{n_finished(outside).sum()} elsewhere."
    )
    return measured, _verdict(set(ours) == set(blank["C"]), ours == CS[: len(ours)])


def _variance_grows(analysis: Analysis, smo: str) -> Finding:
    ranges = {smo: LINEAR_SMO_CS, "psvm": CS, "upsvm": CS}
    series = {solver: _variances(analysis, solver, Cs) for solver, Cs in ranges.items()}
    changes = (
        f"from {rounded(v[-len(LINEAR_SMO_CS)].sum())} to {rounded(v[-1].sum())} "
        f"for {solver_name(solver)}"
        for solver, v in series.items()
    )
    measured = f"From C = 0.01 to 100 the summed variance (× 10⁴) goes {listing(changes)}."
    grows = all((v[-1] > v[0]).all() for v in series.values())
    steadily = all((v[1:] >= _VARIANCE_DIP * v[:-1]).all() for v in series.values())
    return measured, _verdict(grows and steadily, grows)


def _smo_varies_most(analysis: Analysis, smo: str) -> Finding:
    own, *others = (_variances(analysis, s, LINEAR_SMO_CS) for s in [smo, *PROXIMAL])
    ratios = own / np.maximum(*others)
    largest = ratios > 1
    measured = (
        f"SMO's is the largest in {largest.sum()} of {largest.size} cells, "
        f"at {span(ratios.flat)} times the larger proximal one."
    )
    return measured, _verdict(largest.all(), largest.mean() > 0.5)


def _near_bayes(analysis: Analysis, smo: str) -> Finding:
    bayes = _bayes(analysis)
    ranges = {smo: KERNEL_SMO_CS, "psvm": CS[2:], "upsvm": CS}
    near = bayes - np.concatenate([accuracies(analysis, *r) for r in ranges.items()])
    far = bayes - accuracies(analysis, "psvm", CS[:2])
    measured = (
        f"The Bayes accuracy is {fixed(bayes)}%. Those two cells are {listing(map(fixed, far))} "
        f"points below it, and the others at most {fixed(near.max())}."
    )
    return measured, _verdict(near.max() <= _NEAR_BAYES < far.min(), near.max() < far.min())


CLAIMS = [
    Claim(MAIN_CLAIM, "circles", "PSVM is biased at small C, and UPSVM is not.", _bias),
    Claim("linear_saturation", "circles", "Linear SMO saturates at C ≤ 0.001.", _saturation),
    Claim("kernel_saturation", "gaussians", "Kernel SMO saturates at C ≤ 0.01.", _saturation),
    Claim("variance_grows", "circles", "The plane's variance grows with C.", _variance_grows),
    Claim("smo_variance", "circles", "The variance is largest for SMO.", _smo_varies_most),
    Claim(
        "near_bayes",
        "gaussians",
        "All solvers come near the Bayes accuracy, except PSVM at C ≤ 0.001.",
        _near_bayes,
    ),
    *SPEED_CLAIMS.values(),
]
