"""Ranks and tests over many data sets.

The methods are those of Demšar's "Statistical Comparisons of Classifiers over Multiple Data Sets".
A `scores` frame has a row for each data set and a column for each solver. `failed` has the same
shape, and says where some of a solver's fits failed.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from svmrepro.columns import ranking

ALPHA = 0.05


class Friedman(NamedTuple):
    statistic: float  # corrected for ties
    p: float


def ranks(scores: pd.DataFrame, failed: pd.DataFrame) -> pd.DataFrame:
    """Rank the solvers on each data set."""
    rows = list(map(ranking.ranks, scores.to_numpy(), failed.to_numpy()))
    return pd.DataFrame(rows, scores.index, scores.columns)


def mean_ranks(ranked: pd.DataFrame) -> pd.DataFrame:
    """Return `solver` and `mean_rank`, the best first."""
    means = ranked.mean().sort_values(kind="stable")
    return pd.DataFrame({"solver": means.index, "mean_rank": means.to_numpy()})


def friedman(ranked: pd.DataFrame) -> Friedman | None:
    """Test whether all solvers rank alike. That takes three solvers and two data sets."""
    if ranked.shape[1] < 3 or len(ranked) < 2:
        return None
    if np.ptp(ranked.to_numpy()) == 0:  # SciPy's correction for ties would divide by zero
        return Friedman(0.0, 1.0)
    return Friedman(*map(float, stats.friedmanchisquare(*ranked.to_numpy().T)))


def pairs(scores: pd.DataFrame, failed: pd.DataFrame) -> pd.DataFrame:
    """Test each solver against each lower-ranked one, by Wilcoxon's signed ranks.

    `ahead` says whether the test favours `solver`. It weighs the sizes of the differences, and so
    may favour the lower-ranked one.
    """
    rows = []
    for pair in map(list, combinations(mean_ranks(ranks(scores, failed))["solver"], 2)):
        gaps = ranking.leads(scores[pair].T, failed[pair].T)
        counts = (gaps > 0).sum(), (gaps == 0).sum(), (gaps < 0).sum()
        rows.append((*pair, *counts, *wilcoxon(gaps)))
    table = pd.DataFrame(rows, columns=["solver", "other", "wins", "ties", "losses", "p", "ahead"])
    return table.assign(p_holm=holm(table["p"].to_numpy(dtype=float)))


def wilcoxon(gaps: np.ndarray) -> tuple[float, bool]:
    """The exact two-sided p of the signed ranks, and whether the positive gaps outweigh the rest.

    Gaps of zero take the lowest ranks, and count for neither side. SciPy's value is exact only
    without ties, and depends on its version.
    """
    # Tied gaps share a mean rank, which is whole when it is doubled.
    doubled = (2 * stats.rankdata(abs(gaps))).astype(int)
    above, below = doubled[gaps > 0].sum(), doubled[gaps < 0].sum()
    # The chance of each sum up to the smaller one, if every gap had a random sign.
    chances = np.zeros(min(above, below) + 1)
    chances[0] = 1
    for rank in doubled[gaps != 0]:
        chances[rank:] += chances[:-rank]
        chances /= 2
    return min(1.0, 2 * float(chances.sum())), bool(above > below)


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
