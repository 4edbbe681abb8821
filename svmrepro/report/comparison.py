"""Our cells against the paper's, under the fixed rule that docs/methods.md states."""

import math
from typing import Any

import pandas as pd

from svmrepro.locations import CONF_DIR
from svmrepro.report.summary import is_saturated, n_finished, unit_seconds

NOT_APPLICABLE = "N/A"
LOST = "lost"
BELOW_ONE = "<1"

PAPER_REPEATS = 100
_STANDARD_ERRORS = 2.6
_ACCURACY_ROUNDING = 0.005
_VARIANCE_ROUNDING = 0.5
CLOSE_POINTS = 0.5
_CLOSE_FACTOR = 2

Interval = tuple[float, float]
_NO_FIGURES = (math.nan, math.nan, math.nan)


def published() -> pd.DataFrame:
    """Tables 2–4, with each value as the text that the paper prints."""
    path = CONF_DIR / "published.csv"
    return pd.read_csv(path, dtype={"C": float, "paper": str}, keep_default_na=False)


def compare(summary: pd.DataFrame, variances: pd.DataFrame, tables: list[int]) -> pd.DataFrame:
    """Every published cell of these tables, with our value, its interval and the verdict."""
    ours = {(cell["solver"], cell["C"]): cell for cell in summary.to_dict("records")}
    spreads = {(v["solver"], v["C"], v["quantity"]): v for v in variances.to_dict("records")}
    unit = unit_seconds(summary)
    paper = published()
    rows = []
    for row in paper[paper["table"].isin(tables)].to_dict("records"):
        cell = ours.get((row["solver"], row["C"]))
        spread = spreads.get((row["solver"], row["C"], row["quantity"]))
        figures = _our_figures(row["quantity"], cell, spread, unit)
        verdict = _verdict(row["quantity"], row["paper"], cell, *figures)
        rows.append(row | dict(zip(("ours", "low", "high"), figures, strict=True), verdict=verdict))
    return pd.DataFrame(rows)


def numeric_cells(comparison: pd.DataFrame) -> pd.DataFrame:
    """The accuracies and variances that the paper gives a figure for."""
    has_figure = ~comparison["paper"].isin([NOT_APPLICABLE, LOST])
    return comparison[has_figure & (comparison["quantity"] != "time_normalized")]


def _our_figures(quantity: str, cell: Any, spread: Any, unit: float) -> tuple[float, float, float]:
    if cell is None or n_finished(cell) < 2 or is_saturated(cell):
        return _NO_FIGURES
    if quantity == "time_normalized":
        return cell[quantity], cell["seconds_low"] / unit, cell["seconds_high"] / unit
    # The rule's k·sd, written with our standard error, sd/√R.
    widening = _STANDARD_ERRORS * math.sqrt(1 + n_finished(cell) / PAPER_REPEATS)
    if quantity == "accuracy":
        margin = widening * cell["accuracy_se"] + _ACCURACY_ROUNDING
        return cell[quantity], cell[quantity] - margin, cell[quantity] + margin
    if spread is None:
        return _NO_FIGURES
    factor = math.exp(widening * spread["log_se"])
    return spread["variance"], spread["variance"] / factor, spread["variance"] * factor


def _verdict(quantity: str, paper: str, cell: Any, ours: float, low: float, high: float) -> str:
    if paper == LOST:
        return "not_in_source"
    if cell is None or n_finished(cell) < 2:
        return "not_run"
    if paper == NOT_APPLICABLE or is_saturated(cell):
        return "match" if paper == NOT_APPLICABLE and is_saturated(cell) else "differs"
    if math.isnan(ours):
        return "not_run"
    if quantity == "time_normalized":
        return "machine_dependent"
    if quantity == "accuracy":
        printed = (float(paper), float(paper))
        close = (ours - CLOSE_POINTS, ours + CLOSE_POINTS)
    else:
        printed = _printed_variance(paper)
        close = (ours / _CLOSE_FACTOR, ours * _CLOSE_FACTOR)
    if _meet((low, high), printed):
        return "match"
    return "close" if _meet(close, printed) else "differs"


def _printed_variance(paper: str) -> Interval:
    if paper == BELOW_ONE:
        return 0, 1
    return float(paper) - _VARIANCE_ROUNDING, float(paper) + _VARIANCE_ROUNDING


def _meet(one: Interval, other: Interval) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]
