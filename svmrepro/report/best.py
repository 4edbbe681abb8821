"""Each solver's best setting, and the paired differences between those settings."""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from svmrepro.report.summary import CELL, SCORES, finished, margin, standard_error, usable

_BEST_COLUMNS = [*CELL, "gamma", "accuracy", "accuracy_se", "balanced_accuracy"]
_BEST_COLUMNS += ["balanced_accuracy_se", "seconds", "status", "edge"]
_DIFFERENCE_COLUMNS = ["solver", "rival", "quantity", "difference", "low", "high", "n_pairs"]
TIE = 1e-9  # equal counts of right answers, summed in another order


def best_cells(summary: pd.DataFrame) -> pd.DataFrame:
    """A row of the summary for each solver that has numbers, the most accurate first.

    A troubled cell is taken only where the solver has no sound one. A tie goes to a cell inside
    the grid, and then to the smoothest classifier: the smallest C and the widest kernel.
    """
    summary = summary.assign(edge=_edges(summary))
    chosen = []
    for _, cells in usable(summary).groupby("solver", sort=False):
        sound = cells[cells["status"] == "ok"]
        cells = sound if len(sound) else cells
        tied = cells[cells["accuracy"] >= cells["accuracy"].max() - TIE]
        tied = tied.assign(on_edge=tied["edge"].notna())
        chosen.append(tied.sort_values(["on_edge", "C", "gamma"]).index[0])
    best = summary.loc[chosen]
    order = best.assign(troubled=best["status"] != "ok", behind=-best["accuracy"].round(9))
    return best.loc[order.sort_values(["troubled", "behind"], kind="stable").index]


def tidy_best(best: pd.DataFrame) -> pd.DataFrame:
    return best[_BEST_COLUMNS].reset_index(drop=True)


def paired_differences(trials: pd.DataFrame, best: pd.DataFrame, overlap: float) -> pd.DataFrame:
    """Each solver less each one ranked below it, over the repeats that both finished."""
    chosen = finished(trials).merge(best[CELL]).set_index("repeat")
    by_solver = {solver: chosen[chosen["solver"] == solver] for solver in best["solver"]}
    rows = []
    for solver, rival in combinations(by_solver, 2):
        for score in SCORES:
            gaps = (by_solver[solver][score] - by_solver[rival][score]).dropna()
            mean, half = gaps.mean(), margin(standard_error(gaps, overlap), len(gaps))
            rows.append((solver, rival, score, mean, mean - half, mean + half, len(gaps)))
    return pd.DataFrame(rows, columns=_DIFFERENCE_COLUMNS)


def _edges(summary: pd.DataFrame) -> list[str | None]:
    """Which ends of its solver's grid each cell lies at, such as "largest C, smallest sigma2"."""
    ends = []
    for axis in ("C", "sigma2"):
        values, grids = summary[axis], summary.groupby("solver")[axis]
        low, high = grids.transform("min"), grids.transform("max")
        # One value is no grid, and nothing lies past the hard margin.
        swept = (low < high) & (values < math.inf)
        at_ends = [swept & (values == low), swept & (values == high)]
        ends.append(np.select(at_ends, [f"smallest {axis}", f"largest {axis}"], ""))
    return [", ".join(filter(None, pair)) or None for pair in zip(*ends, strict=True)]
