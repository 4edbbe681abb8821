"""Judges a published figure against the trials of one setting, by the rule in docs/verdicts.md."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from svmrepro.analysis.summary import finished
from svmrepro.analysis.variances import variance_of
from svmrepro.columns.metrics import ACCURACY, BALANCED_ACCURACY, ERRORS
from svmrepro.datasets import DataSummary

# What a published table may hold in place of a number.
NOT_APPLICABLE = "N/A"  # its fits saturated
LOST = "lost"  # our copy of the paper lacks the figure
VERDICTS = ["match", "close", "differs"]
CLOSE_POINTS = 0.5

_STANDARD_ERRORS = 2.6
_CLOSE_FACTOR = 2  # for variances
_ACCURACIES = {"": ACCURACY, "balanced_": BALANCED_ACCURACY, "train_": "train_accuracy"}
# Quantities such as the error rate, which are a constant minus a column of trials.csv.
COMPLEMENTS = {
    **{f"{k}error{end}": (100, c) for k, c in _ACCURACIES.items() for end in ("", "_rate")},
    **{name: (0, column) for name, column in ERRORS.items()},
}
PERCENTAGES = (*_ACCURACIES.values(), *(name for name, (top, _) in COMPLEMENTS.items() if top))
_TIMES = ("fit_seconds", "solve_seconds", "time_normalized")
_NO_SCORE = re.compile(r"n_iter|n_support|b|w\d+|chosen_.+")


class Figure(NamedTuple):
    """One cell of a published table.

    Attributes
    ----------
    paper : str
        The text that is printed.
    repeats : int
        The shuffles or random splits that the paper averaged.
    decimals : int or None
        The decimals that the paper rounds to, if it drops final zeros.
    blanks_saturated : bool
        Whether the paper prints N/A wherever its fits saturated.
    """

    paper: str
    quantity: str = ACCURACY
    repeats: int = 1
    decimals: int | None = None
    blanks_saturated: bool = False

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Figure":
        """From a row of a file of figures, whose empty cells take their defaults."""
        return cls(row["paper"], row.get("quantity") or ACCURACY, int(row.get("repeats") or 1))

    @property
    def column(self) -> str:
        """The column of trials.csv from which our value comes."""
        return COMPLEMENTS.get(self.quantity, (0, self.quantity.removeprefix("var_")))[1]

    @property
    def rounding(self) -> float:
        digits = int(printed_number(self.paper.removeprefix("<")).as_tuple().exponent)
        return 10.0 ** (digits if self.decimals is None else -self.decimals) / 2


class Judged(NamedTuple):
    """Our value, and the range in which a printed figure matches.

    `draws` counts the shuffles, splits or seeds behind it, and is 0 where nothing is random.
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


def judge(figure: Figure, trials: pd.DataFrame, data: DataSummary | None) -> Judged:
    done = finished(trials).set_index("repeat")
    column = done.reindex(columns=[figure.column])[figure.column]
    values = pd.to_numeric(column, errors="coerce").dropna()
    if figure.quantity in COMPLEMENTS:
        values = COMPLEMENTS[figure.quantity][0] - values
    is_blank = figure.paper == NOT_APPLICABLE
    if figure.blanks_saturated and (done["status"] == "saturated").mean() > 0.5:
        judged = Judged(verdict="match" if is_blank else "differs")
    elif values.empty:
        judged = Judged(verdict="differs" if is_blank and len(done) else "not_run")
    elif figure.quantity in _TIMES:
        judged = Judged(values.median(), verdict="machine_dependent")
    else:
        # A cell without a number still gets our value and its range.
        numeric = figure._replace(paper="0") if figure.paper in (NOT_APPLICABLE, LOST) else figure
        is_variance = figure.quantity.startswith("var_")
        judged = (
            _judge_variance(numeric, values) if is_variance else _judge_mean(numeric, values, data)
        )
    if figure.paper == LOST:
        return judged._replace(verdict="not_in_source")
    return judged._replace(verdict="differs") if is_blank and pd.notna(judged.ours) else judged


def _judge_mean(figure: Figure, values: pd.Series, data: DataSummary | None) -> Judged:
    if fixed_repeats := data and data.protocol.fixed_repeats:
        if len(values) < fixed_repeats:
            return Judged()
        values = pd.Series([values.mean()])
    has_fixed_rows = bool(fixed_repeats or (data and data.test_rows))
    means, pooled = (values, values.mean()) if has_fixed_rows else _shuffles(values, data)
    ours, draws = means.mean() if len(means) else values.mean(), len(means)
    if draws < 2 and not has_fixed_rows:
        return Judged(ours, draws=draws)
    half = figure.rounding + (_one_row(figure.column, ours, data) if data and has_fixed_rows else 0)
    if draws > 1:
        half += _errors(figure, draws) * means.std()
    centres = (ours, pooled) if figure.column == ACCURACY else (ours,)
    low, high, paper = min(centres) - half, max(centres) + half, float(printed_number(figure.paper))
    # A rounding error must not reject a figure that lies exactly at the end of the range.
    slack = 1e-12 * abs(paper)
    is_close = abs(paper - ours) <= CLOSE_POINTS * _point(figure.column) + slack
    is_close = is_close and not is_count_or_coefficient(figure.quantity)
    verdict = _verdict(low - slack <= paper <= high + slack, is_close)
    return Judged(ours, low, high, verdict, draws if draws > 1 else 0)


def _judge_variance(figure: Figure, values: pd.Series) -> Judged:
    if (draws := len(values)) < 2:
        return Judged()
    ours, log_se = variance_of(values.to_numpy(float))
    paper = float(figure.paper.removeprefix("<"))
    is_bound = figure.paper.startswith("<")
    least, most = (0, paper) if is_bound else (paper - figure.rounding, paper + figure.rounding)
    factor = math.exp(_errors(figure, draws) * log_se * math.sqrt(draws))
    meets = (ours / by <= most and least <= ours * by for by in (factor, _CLOSE_FACTOR))
    return Judged(ours, ours / factor, ours * factor, _verdict(*meets), draws)


def _errors(figure: Figure, draws: int) -> float:
    """By how many standard deviations our mean and the paper's may differ. Both have an error."""
    return _STANDARD_ERRORS * math.sqrt(1 / draws + 1 / figure.repeats)


def _verdict(matches: bool, is_close: bool) -> str:
    return "match" if matches else "close" if is_close else "differs"


def _point(column: str) -> float:
    """One percentage point on a score's scale."""
    return 1 if column in PERCENTAGES else 0.01


def _one_row(column: str, ours: float, data: DataSummary) -> float:
    """How far one changed prediction can move the quantity."""
    if is_count_or_coefficient(column):
        return 1 if column == "n_support" else 0
    rows = data.rows if column == "train_accuracy" else data.test_rows or data.rows
    if column in (ACCURACY, "train_accuracy"):
        return 100 / rows
    if not data.classes:
        return abs(ours) / rows
    # A row of the rarest class counts most. The test rows are taken to have the training shares.
    rarest = max(1, rows * min(size for _, size in data.classes) / data.rows)
    return 100 * _point(column) / (len(data.classes) * rarest)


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
