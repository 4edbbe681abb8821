"""Means, medians and intervals of each setting over its repeats.

A `setting` argument is one row of a summary, or the whole frame.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr, stdtrit

from svmrepro.columns.axes import TRAIN_SIZE, Axis, axis, axis_columns, setting_columns
from svmrepro.columns.cells import frame_of, holds_cells, in_order

# The statuses of a trial besides "ok", the gravest first.
PROBLEMS = ["failed", "not_converged", "inexact", "saturated", "one_class"]

_MUST_BE_THE_MAJORITY = {"saturated", "one_class"}


def axes_of(table: Iterable) -> list[Axis]:
    """Return the axes among a frame's columns, or among a row's keys."""
    return [axis(column) for column in axis_columns(table)]


def finished(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[trials["status"] != "failed"]


def by_setting(trials: pd.DataFrame) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Yield each setting and its trials. An axis that a solver does not take is NaN."""
    columns = setting_columns(trials)
    for _, group in trials.groupby(columns, dropna=False, sort=False):
        # In the group's key, a whole number may have become a float.
        yield {column: group[column].iloc[0] for column in columns}, group


def sort_by(frame: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Sort rows by columns of which some may be axes, where numbers and text can meet."""

    def places(column: pd.Series) -> pd.Series:
        if not holds_cells(str(column.name)):
            return column
        place_of = {cell: place for place, cell in enumerate(in_order(column))}
        return pd.Series([place_of.get(cell, np.inf) for cell in column], column.index, float)

    return frame.sort_values(columns, key=places, kind="stable")


def summarize(trials: pd.DataFrame, overlap: float, scores: Sequence[str]) -> pd.DataFrame:
    """Return one row for each setting. Failed trials are counted, and enter no mean or median."""
    # Solve times are used only if every solver reports one, since they exclude part of a fit.
    basis = "solve" if finished(trials)["solve_seconds"].notna().all() else "fit"
    rows = [key | _statistics(group, scores, basis, overlap) for key, group in by_setting(trials)]
    summary = frame_of(rows)
    axes = axes_of(trials)
    converted = {a.converted[0]: a.convert(summary[a.column]) for a in axes if a.converted}
    summary = summary.assign(**converted, time_normalized=summary["seconds"] / unit_time(summary))
    first = [*setting_columns(trials), scores[0], f"{scores[0]}_se", "seconds", "time_basis"]
    first += ["time_normalized", "status", *converted]
    last = [f"{score}{end}" for score in scores[2:] for end in ("", "_se")]
    last += [f"{score}_sd" for score in scores]
    return summary[[*first, *summary.columns.drop([*first, *last]), *last]]


def standard_error(scores: pd.Series, overlap: float) -> float:
    """Return the standard error of the mean score, with Nadeau and Bengio's correction.

    `overlap` is the number of test samples over that of training samples where the repeats share
    one data set, 0 where each repeat has fresh data, and NaN where all test on the same rows.
    """
    return scores.std() * np.sqrt(1 / len(scores) + overlap) if len(scores) > 1 else np.nan


def margin(error: Any, repeats: Any) -> Any:
    """Return half the width of a mean's 95% interval, from its standard error."""
    # This is Student's t quantile. scipy.stats has it too, but takes far longer to import.
    return error * stdtrit(repeats - 1, 0.975)


def score_margin(setting: Any, score: str) -> Any:
    return margin(setting[f"{score}_se"], n_finished(setting))


def n_finished(setting: Any) -> Any:
    return setting["n_trials"] - setting["n_failed"]


def is_saturated(setting: Any) -> Any:
    """Return whether most of the finished fits saturated."""
    return 2 * setting["n_saturated"] > n_finished(setting)


def scored(summary: pd.DataFrame) -> pd.DataFrame:
    """Keep the settings of which some fits finished."""
    return summary[n_finished(summary) > 0]


def at_largest_size(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows with the largest `train_size`, among which the best setting is chosen."""
    sizes = frame.get(TRAIN_SIZE.column)
    return frame if sizes is None else frame[sizes == sizes.max()]


def unit_time(summary: pd.DataFrame) -> float:
    """The shortest time in seconds, by which the others are divided.

    Saturated fits end early, so they count only if there are no others.
    """
    seconds = summary["seconds"]
    return np.nan_to_num(seconds[~is_saturated(summary)].min(), nan=seconds.min())


def median_interval(values: pd.Series) -> tuple[float, float]:
    """Two of the values that enclose the median with at least 95% confidence, in any distribution.

    These are the limits of the sign test. Fewer than six values have none.
    """
    ordered, n = np.sort(values.dropna()), values.count()
    rank = np.count_nonzero(bdtr(np.arange(n), n, 0.5) <= 0.025)
    return (ordered[rank - 1], ordered[-rank]) if rank else (np.nan, np.nan)


def score_statistics(done: pd.DataFrame, scores: Sequence[str], overlap: float) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for score in scores:
        row |= {score: done[score].mean(), f"{score}_se": standard_error(done[score], overlap)}
        row[f"{score}_sd"] = done[score].std()
    return row


def _statistics(
    trials: pd.DataFrame, scores: Sequence[str], basis: str, overlap: float
) -> dict[str, Any]:
    done = finished(trials)
    row = score_statistics(done, scores, overlap)
    seconds = done[f"{basis}_seconds"]
    median, (low, high) = seconds.median(), median_interval(seconds)
    statuses = trials["status"].tolist()
    marking = (
        problem
        for problem in PROBLEMS
        if statuses.count(problem) > (len(done) / 2 if problem in _MUST_BE_THE_MAJORITY else 0)
    )
    row |= {"seconds": median, "seconds_low": low, "seconds_high": high, "time_basis": basis}
    row |= {"status": next(marking, "ok"), "n_trials": len(trials)}
    return row | {f"n_{problem}": statuses.count(problem) for problem in PROBLEMS}
