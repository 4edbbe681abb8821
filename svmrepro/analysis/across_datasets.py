"""Ranks and tests over many data sets.

The methods are those of Demšar's "Statistical Comparisons of Classifiers over Multiple Data Sets".
A `scores` frame has a row for each data set and a column for each solver. Higher is better.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

ALPHA = 0.05
# Equal scores and equal differences must tie, although they were summed in another order.
_DECIMALS = 9


class Friedman(NamedTuple):
    statistic: float  # corrected for ties
    p: float


def ranks(scores: pd.DataFrame) -> pd.DataFrame:
    """Rank the solvers on each data set from 1, the best. Tied solvers share their mean rank."""
    return scores.round(_DECIMALS).rank(axis=1, ascending=False)


def mean_ranks(scores: pd.DataFrame) -> pd.DataFrame:
    """Return `solver` and `mean_rank`, the best first."""
    means = ranks(scores).mean().sort_values(kind="stable")
    return pd.DataFrame({"solver": means.index, "mean_rank": means.to_numpy()})


def friedman(scores: pd.DataFrame) -> Friedman | None:
    """Test whether all solvers rank alike. That takes three solvers and two data sets."""
    if scores.shape[1] < 3 or len(scores) < 2:
        return None
    ranked = ranks(scores).to_numpy()
    if np.ptp(ranked) == 0:  # SciPy's correction for ties would divide by zero
        return Friedman(0.0, 1.0)
    return Friedman(*map(float, stats.friedmanchisquare(*ranked.T)))


def pairs(scores: pd.DataFrame) -> pd.DataFrame:
    """Test each solver against each lower-ranked one, by Wilcoxon's signed ranks."""
    rows = []
    for solver, other in combinations(mean_ranks(scores)["solver"], 2):
        gaps = (scores[solver] - scores[other]).round(_DECIMALS).to_numpy()
        testable = len(gaps) > 1 and gaps.any()
        p = float(stats.wilcoxon(gaps, zero_method="zsplit").pvalue) if testable else 1.0
        rows.append((solver, other, (gaps > 0).sum(), (gaps == 0).sum(), (gaps < 0).sum(), p))
    table = pd.DataFrame(rows, columns=["solver", "other", "wins", "ties", "losses", "p"])
    return table.assign(p_holm=holm(table["p"].to_numpy(dtype=float)))


def holm(p: np.ndarray) -> np.ndarray:
    """Adjust p-values for the number of tests, by Holm's step-down method."""
    order, adjusted = p.argsort(), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def datasets_needed(n_solvers: int) -> int:
    """The fewest data sets on which a solver that wins them all passes the adjusted test."""
    # Winning on all of n data sets has a two-sided p of 2 / 2ⁿ.
    return math.ceil(math.log2(2 * math.comb(n_solvers, 2) / ALPHA))


def critical_difference(n_solvers: int, n_datasets: int) -> float:
    """The least difference between two mean ranks that Nemenyi's test finds significant."""
    quantile = stats.studentized_range.ppf(1 - ALPHA, n_solvers, math.inf)
    return float(quantile * math.sqrt(n_solvers * (n_solvers + 1) / (12 * n_datasets)))


def indistinguishable(sorted_ranks: np.ndarray, difference: float) -> list[tuple[int, int]]:
    """The first and last position of each longest run whose ranks lie within `difference`."""
    lasts = np.searchsorted(sorted_ranks, sorted_ranks + difference) - 1
    return [
        (first, int(last))
        for first, last in enumerate(lasts)
        if last > first and (first == 0 or last > lasts[first - 1])
    ]
