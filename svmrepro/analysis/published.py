"""Judges any published figure against the trials of one setting, by the rule in docs/verdicts.md.

A `figure` is one row of the user's file, as text by column.
"""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from svmrepro.analysis.verdicts import CLOSE_POINTS, STANDARD_ERRORS
from svmrepro.columns.axes import PARAMETER_PREFIX, other_width
from svmrepro.columns.metrics import ACCURACY, BALANCED_ACCURACY
from svmrepro.datasets import DataSummary

PERCENTAGES = (ACCURACY, BALANCED_ACCURACY, "train_accuracy")
_TIMES = ("fit_seconds", "solve_seconds")
_NO_SCORE = re.compile(r"n_iter|n_support|b|w\d+|chosen_.+")
# A paper prints a setting such as 1/21 to a few digits.
_SAME_VALUE = 1e-3


class Judged(NamedTuple):
    """Our value, and the range in which a printed figure matches.

    `draws` counts the shuffles or random splits behind it, and is 0 where nothing is random.
    """

    ours: float = math.nan
    low: float = math.nan
    high: float = math.nan
    verdict: str = "not_run"
    draws: int = 0


def is_count_or_coefficient(quantity: str) -> bool:
    return bool(_NO_SCORE.fullmatch(quantity))


def printed_number(text: str) -> Decimal:
    """The figure with all its printed digits. Raises `ArithmeticError` for any other text."""
    number = Decimal(text.removesuffix("%").replace("−", "-"))
    if not math.isfinite(number) or abs(int(number.as_tuple().exponent)) > 300:
        raise ArithmeticError(text)
    return number


def setting_cells(setting: Mapping[str, Any]) -> dict[str, Any]:
    """A setting's values under every name that a figure may use for them."""
    cells = {column: None if pd.isna(cell) else cell for column, cell in setting.items()}
    for given, other in (("gamma", "sigma2"), ("sigma2", "gamma")):
        if cells.get(other) is None:
            cells[other] = cells.get(given) and other_width(cells[given])
    swept = {c.removeprefix(PARAMETER_PREFIX): v for c, v in cells.items() if v is not None}
    return dict.fromkeys(c.removeprefix(PARAMETER_PREFIX) for c in cells) | cells | swept


def picked(figure: Mapping[str, str], settings: list[dict[str, Any]]) -> list[int]:
    """The positions of the settings that agree with each cell that the figure fills."""
    for tolerance in (1e-12, _SAME_VALUE):
        found = [
            position
            for position, cells in enumerate(settings)
            if all(_agrees(figure[c], cells[c], tolerance) for c in cells if figure.get(c))
        ]
        if found:
            break
    return found


def judge(figure: Mapping[str, str], trials: pd.DataFrame, data: DataSummary | None) -> Judged:
    quantity, printed = figure.get("quantity") or ACCURACY, printed_number(figure["paper"])
    done = trials[trials["status"] != "failed"].set_index("repeat")
    values = pd.to_numeric(done.reindex(columns=[quantity])[quantity], errors="coerce").dropna()
    if values.empty:
        return Judged()
    if quantity in _TIMES:
        return Judged(values.median(), verdict="machine_dependent")
    rounding = 10.0 ** int(printed.as_tuple().exponent) / 2
    if data and (data.test_rows or data.leave_one_out):
        if data.leave_one_out and len(values) < data.rows:
            return Judged()
        ours, draws = values.mean(), 0
        low, high = ours - _one_row(quantity, data), ours + _one_row(quantity, data)
    else:
        means, pooled = _shuffles(values, data)
        ours, draws = means.mean() if len(means) else values.mean(), len(means)
        if draws < 2:
            return Judged(ours, draws=draws)
        spread = means.std() * math.sqrt(1 / draws + 1 / int(figure.get("repeats") or 1))
        centres = (ours, pooled) if quantity == ACCURACY else (ours,)
        low, high = min(centres) - STANDARD_ERRORS * spread, max(centres) + STANDARD_ERRORS * spread
    low, high, paper = low - rounding, high + rounding, float(printed)
    # A figure at the very end of the range must not lose to the last bit.
    slack = 1e-12 * abs(paper)
    if low - slack <= paper <= high + slack:
        return Judged(ours, low, high, "match", draws)
    is_score = not is_count_or_coefficient(quantity)
    close = is_score and abs(paper - ours) <= CLOSE_POINTS * _point(quantity) + slack
    return Judged(ours, low, high, "close" if close else "differs", draws)


def _agrees(text: str, cell: Any, tolerance: float) -> bool:
    if isinstance(cell, set):  # the names of one thing
        return text in cell
    try:
        return text == str(cell) or math.isclose(_number(text), float(cell), rel_tol=tolerance)
    except (ValueError, TypeError, ArithmeticError):
        return text.lower() == str(cell).lower()


def _number(text: str) -> float:
    """Read a number as papers print a setting: 0.05, 1/20 or 2^-3."""
    text = text.replace("−", "-").replace("∞", "inf")
    if parts := re.fullmatch(r"(.+)([/^])(.+)", text):
        left, right = float(parts[1]), float(parts[3])
        return left / right if parts[2] == "/" else math.pow(left, right)
    return float(text)


def _point(quantity: str) -> float:
    """One percentage point on a score's scale."""
    return 1 if quantity in PERCENTAGES else 0.01


def _one_row(quantity: str, data: DataSummary) -> float:
    """How far one changed prediction can move the quantity."""
    if is_count_or_coefficient(quantity):
        return 1 if quantity == "n_support" else 0
    rows = data.rows if quantity == "train_accuracy" else data.test_rows or data.rows
    if quantity in (ACCURACY, "train_accuracy"):
        return 100 / rows
    # A row of the rarest class counts most. The test rows are taken to have the training shares.
    rarest = max(1, rows * min(size for _, size in data.classes) / data.rows)
    return 100 * _point(quantity) / (len(data.classes) * rarest)


def _shuffles(values: pd.Series, data: DataSummary | None) -> tuple[pd.Series, float]:
    """The mean of each whole shuffle, and the mean of all with each fold weighted by its rows.

    Papers print either the mean over the folds or the share of all rows. Without folds, each repeat
    is a draw of its own.
    """
    if not (data and data.folds):
        return values, values.mean()
    shuffle = values.index // data.folds
    whole = values[values.groupby(shuffle).transform("size") == data.folds]
    if whole.empty:
        return whole, math.nan
    # The first folds take the rows that are left over.
    sizes = data.rows // data.folds + (whole.index % data.folds < data.rows % data.folds)
    return whole.groupby(whole.index // data.folds).mean(), float(np.average(whole, weights=sizes))
