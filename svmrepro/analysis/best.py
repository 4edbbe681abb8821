"""Each solver's best setting, and the paired differences between those settings."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from svmrepro.analysis.summary import (
    SCORES,
    axes_of,
    finished,
    margin,
    sort_by,
    standard_error,
    usable,
)
from svmrepro.columns.axes import axis_columns, setting_columns

TIE = 1e-9  # equal scores may differ by this much when they are summed in another order
_DIFFERENCE_COLUMNS = ["solver", "rival", "quantity", "difference", "low", "high", "n_pairs"]


def best_settings(summary: pd.DataFrame, score: str) -> pd.DataFrame:
    """Return the summary's best row for each solver that has a usable one, the highest score first.

    A setting whose status is not "ok" is taken only if the solver has no other, and ranks last.
    A tie goes to a setting inside the grid, and then to the smallest values of the estimator's
    parameters, which for C and γ give the smoothest classifier.
    """
    summary = summary.assign(edge=_edges(summary))
    parameters = [a.converted[0] if a.converted else a.column for a in axes_of(summary)]
    chosen = []
    for _, settings in usable(summary).groupby("solver", sort=False):
        ok = settings[settings["status"] == "ok"]
        settings = ok if len(ok) else settings
        tied = settings[settings[score] >= settings[score].max() - TIE]
        tied = tied.assign(on_edge=tied["edge"].notna())
        chosen.append(sort_by(tied, ["on_edge", *parameters]).index[0])
    best = summary.loc[chosen]
    order = best.assign(not_ok=best["status"] != "ok", behind=-best[score].round(9))
    return best.loc[order.sort_values(["not_ok", "behind"], kind="stable").index]


def paired_differences(
    trials: pd.DataFrame, best: pd.DataFrame, overlap: float, scores: Sequence[str] = SCORES
) -> pd.DataFrame:
    """Subtract from each solver's scores those of each lower-ranked one, repeat by repeat."""
    chosen = finished(trials).merge(best[setting_columns(best)]).set_index("repeat")
    by_solver = {solver: chosen[chosen["solver"] == solver] for solver in best["solver"]}
    rows = []
    for solver, rival in combinations(by_solver, 2):
        for score in scores:
            gaps = (by_solver[solver][score] - by_solver[rival][score]).dropna()
            mean, half = gaps.mean(), margin(standard_error(gaps, overlap), len(gaps))
            rows.append((solver, rival, score, mean, mean - half, mean + half, len(gaps)))
    return pd.DataFrame(rows, columns=_DIFFERENCE_COLUMNS)


def _edges(summary: pd.DataFrame) -> list[str | None]:
    """Name the ends of its solver's grid at which each setting lies, such as "largest C"."""
    ends = [np.full(len(summary), "")]
    for column in axis_columns(summary):
        # An axis with words, such as None for no limit, has no edge.
        is_word = summary[column].map(lambda cell: isinstance(cell, str))
        values = summary[column].mask(is_word.groupby(summary["solver"]).transform("any"))
        values = values.astype(float)
        grids = values.groupby(summary["solver"])
        low, high = grids.transform("min"), grids.transform("max")
        # A single value has no edge, and nothing lies beyond infinity.
        swept = (low < high) & (values < math.inf)
        at_ends = [swept & (values == low), swept & (values == high)]
        ends.append(np.select(at_ends, [f"smallest {column}", f"largest {column}"], ""))
    return [", ".join(filter(None, row)) or None for row in zip(*ends, strict=True)]
