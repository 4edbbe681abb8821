"""Judges a table of means over fresh samples against a sweep, by the rule in docs/verdicts.md."""

import math
from typing import Any, NamedTuple

import pandas as pd

from svmrepro.analysis.summary import is_saturated, n_finished, unit_time
from svmrepro.columns.axes import setting_columns
from svmrepro.columns.metrics import ACCURACIES

# What a published table may hold in place of a number.
NOT_APPLICABLE = "N/A"  # its fits saturated
LOST = "lost"  # our copy of the paper lacks the figure
VERDICTS = ["match", "close", "differs"]
CLOSE_POINTS = 0.5
STANDARD_ERRORS = 2.6

_CLOSE_FACTOR = 2  # for variances
_TIME = "time_normalized"

Interval = tuple[float, float]


class Precision(NamedTuple):
    """How many repeats a paper averaged, and how far its rounding may have moved a figure."""

    repeats: int
    score_rounding: float
    variance_rounding: float


class _Measured(NamedTuple):
    ours: float = math.nan
    low: float = math.nan
    high: float = math.nan


def compare(
    published: pd.DataFrame, precision: Precision, summary: pd.DataFrame, variances: pd.DataFrame
) -> pd.DataFrame:
    """Add our value (`ours`), its interval (`low`, `high`) and a `verdict` to each published row.

    `published` has the columns that pick one setting, a `quantity`, and the printed text `paper`.
    """
    key = setting_columns(published)
    matched = published.merge(summary, how="left", on=key, validate="many_to_one")
    if len(variances):
        columns = [*key, "quantity", "variance", "log_se"]
        matched = matched.merge(variances[columns], how="left")
    unit = unit_time(summary)
    rows = []
    for row in matched.to_dict("records"):
        measured = _measure(row, precision, unit)
        rows.append((*measured, _verdict(row, measured, precision)))
    judged = pd.DataFrame(rows, columns=[*_Measured._fields, "verdict"])
    return published.reset_index(drop=True).join(judged)


def numeric_cells(comparison: pd.DataFrame) -> pd.DataFrame:
    """Keep the scores and variances for which the paper prints a number."""
    has_number = ~comparison["paper"].isin([NOT_APPLICABLE, LOST])
    return comparison[has_number & (comparison["quantity"] != _TIME)]


def _measure(row: Any, precision: Precision, unit: float) -> _Measured:
    quantity = row["quantity"]
    if not n_finished(row) >= 2 or is_saturated(row):
        return _Measured()
    if quantity == _TIME:
        return _Measured(row[quantity], row["seconds_low"] / unit, row["seconds_high"] / unit)
    # The paper's mean has a sampling error too, which is estimated from our spread.
    errors = STANDARD_ERRORS * math.sqrt(1 + n_finished(row) / precision.repeats)
    if quantity in ACCURACIES:
        half = errors * row[f"{quantity}_se"] + precision.score_rounding
        return _Measured(row[quantity], row[quantity] - half, row[quantity] + half)
    if "variance" not in row:
        return _Measured()
    factor = math.exp(errors * row["log_se"])
    return _Measured(row["variance"], row["variance"] / factor, row["variance"] * factor)


def _verdict(row: Any, measured: _Measured, precision: Precision) -> str:
    paper, ours = row["paper"], measured.ours
    if paper == LOST:
        return "not_in_source"
    # A setting that the sweep lacks has NaN for its counts.
    if not n_finished(row) >= 2:
        return "not_run"
    if paper == NOT_APPLICABLE or is_saturated(row):
        return "match" if paper == NOT_APPLICABLE and is_saturated(row) else "differs"
    if math.isnan(ours):
        return "not_run"
    if row["quantity"] == _TIME:
        return "machine_dependent"
    if row["quantity"] in ACCURACIES:
        printed, close = _printed_range(paper, 0), (ours - CLOSE_POINTS, ours + CLOSE_POINTS)
    else:
        printed = _printed_range(paper, precision.variance_rounding)
        close = (ours / _CLOSE_FACTOR, ours * _CLOSE_FACTOR)
    if _intersect((measured.low, measured.high), printed):
        return "match"
    return "close" if _intersect(close, printed) else "differs"


def _printed_range(text: str, rounding: float) -> Interval:
    if text.startswith("<"):
        return 0, float(text[1:])
    return float(text) - rounding, float(text) + rounding


def _intersect(one: Interval, other: Interval) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]
