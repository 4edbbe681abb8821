"""Ranks and tests over many data sets.

The methods are those of Demšar's "Statistical Comparisons of Classifiers over Multiple Data Sets".
A `scores` frame has a row for each data set and a column for each solver. `failed` has the same
shape, and says where some of a solver's fits failed.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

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
    if np.ptp(ranked.to_numpy()) == 0:
        return Friedman(0.0, 1.0)
    values, k = ranked.to_numpy(), ranked.shape[1]
    centred = values - (k + 1) / 2
    statistic = float((k - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum())
    return Friedman(statistic, float(chdtrc(k - 1, statistic)))


def compared(solvers: Iterable[str], control: str | None) -> list[tuple[str, str]]:
    """Each solver with each later one, or the `control` with each other."""
    names = list(solvers)
    if control is None:
        return list(combinations(names, 2))
    return [(control, other) for other in names if other != control and control in names]


def pairs(scores: pd.DataFrame, failed: pd.DataFrame, control: str | None = None) -> pd.DataFrame:
    """Test each solver against each lower-ranked one, or `control` against each, by signed ranks.

    `ahead` says whether the test favours `solver`. It weighs the sizes of the differences, and so
    may favour the lower-ranked one.
    """
    rows = []
    for pair in map(list, compared(mean_ranks(ranks(scores, failed))["solver"], control)):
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
    doubled = (2 * pd.Series(abs(gaps)).rank().to_numpy()).astype(int)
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


def datasets_needed(n_pairs: int) -> int:
    """The fewest data sets on which a solver that wins them all passes the adjusted test."""
    # Winning on all of n data sets has a two-sided p of 2 / 2ⁿ.
    return math.ceil(math.log2(2 * n_pairs / ALPHA))


def indistinguishable(solvers: Sequence[str], tested: pd.DataFrame) -> list[list[str]]:
    """Group the solvers so that no two in a group differ significantly.

    Every tested pair without a significant difference is together in some group.
    """
    same = tested["p_holm"] >= ALPHA
    alike, apart = (
        [set(p) for p in tested.loc[own, ["solver", "other"]].values] for own in (same, ~same)
    )
    groups: list[set[str]] = []
    for pair in alike:
        if not any(pair <= group for group in groups):
            groups.append(group := set(pair))
            for solver in solvers:
                if not any({solver, member} in apart for member in group):
                    group.add(solver)
    return [[solver for solver in solvers if solver in group] for group in groups]
