"""Each solver's best setting, and the paired differences between those settings."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from svmrepro.analysis.choices import chosen_column
from svmrepro.analysis.summary import (
    axes_of,
    finished,
    margin,
    scored,
    sort_by,
    standard_error,
)
from svmrepro.columns.ranking import ranks, winners
from svmrepro.harness.grids import Grid

_DIFFERENCE_COLUMNS = ["solver", "rival", "quantity", "difference", "low", "high", "n_pairs"]


def best_settings(
    summary: pd.DataFrame, score: str, trials: pd.DataFrame, grids: Mapping[str, Grid]
) -> pd.DataFrame:
    """Return the summary's best row for each solver that has a score.

    A tie goes to a setting whose status is "ok", then to one inside the grid, and then to the
    smallest values of the estimator's parameters, which for C and γ give the smoothest classifier.
    """
    summary = summary.assign(edge=_edges(summary, trials, grids), marked=summary["status"] != "ok")
    parameters = [a.converted[0] if a.converted else a.column for a in axes_of(summary)]
    chosen = []
    for _, settings in scored(summary).groupby("solver", sort=False):
        tied = settings.iloc[winners(settings[score], settings["n_failed"] > 0)]
        tied = tied.assign(on_edge=tied["edge"].notna())
        chosen.append(sort_by(tied, ["marked", "on_edge", *parameters]).index[0])
    return summary.loc[chosen].drop(columns="marked")


def in_order_of_rank(best: pd.DataFrame, score: str) -> pd.DataFrame:
    ranked = ranks(best[score], best["n_failed"] > 0)
    return best.iloc[np.lexsort([best["status"] != "ok", ranked])]


def paired_differences(
    trials: pd.DataFrame, pairs: Iterable[tuple[str, str]], overlap: float, scores: Sequence[str]
) -> pd.DataFrame:
    """Subtract the second solver's scores from the first's. Each has one setting in `trials`."""
    by_solver = {s: own.set_index("repeat") for s, own in finished(trials).groupby("solver")}
    if math.isnan(overlap):
        # The repeats differ only in the solver's seed, so they are not paired. Compare the means.
        by_solver = {s: own[list(scores)].mean().to_frame().T for s, own in by_solver.items()}
    rows = []
    for solver, rival in pairs:
        for score in scores:
            gaps = (by_solver[solver][score] - by_solver[rival][score]).dropna()
            mean, half = gaps.mean(), margin(standard_error(gaps, overlap), len(gaps))
            rows.append((solver, rival, score, mean, mean - half, mean + half, len(gaps)))
    return pd.DataFrame(rows, columns=_DIFFERENCE_COLUMNS)


def _edges(
    summary: pd.DataFrame, trials: pd.DataFrame, grids: Mapping[str, Grid]
) -> list[str | None]:
    """For each setting, name the edges of the grid on which it lies, such as "largest C".

    Only edges past which the grid could go on count. A tuned solver lies on an edge if tuning chose
    that value in most repeats.
    """
    ends, edges = {solver: grid.open_ends() for solver, grid in grids.items()}, []
    for setting in summary.to_dict("records"):
        found = []
        for end, column, value in ends[setting["solver"]]:
            if pd.notna(setting.get(column)):
                is_at_end = setting[column] == value
            else:
                own = finished(trials[trials["solver"] == setting["solver"]])
                is_at_end = np.mean(own.get(chosen_column(column)) == value) > 0.5
            found += [f"{end} {column}"] * bool(is_at_end)
        edges.append(", ".join(found) or None)
    return edges
