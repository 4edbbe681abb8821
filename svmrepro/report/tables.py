"""Tables in the paper's layout, solvers down and C across, and the same tables as tidy frames."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from svmrepro.report import wording
from svmrepro.report.analysis import Analysis
from svmrepro.report.comparison import LOST, NOT_APPLICABLE
from svmrepro.report.page import Row, Table
from svmrepro.report.summary import CELL, PLANE, is_saturated, n_finished, unit_seconds

_VERDICT_MARKS = {"close": "≈", "differs": "≠"}
_FLAGGED = "†"
_LEGEND = {
    NOT_APPLICABLE: "N/A: most fits saturated.",
    "≈": "≈: close to the paper's value.",
    "≠": "≠: differs from the paper's value.",
    _FLAGGED: "†: some fits failed, hit their cap or saturated.",
    LOST: "lost: missing in our copy of the paper.",
}


@dataclass(frozen=True)
class Quantity:
    """A line of each solver's group: a column of the cells, its label and how to print it."""

    column: str
    label: str
    text: Callable[[float], str]


ACCURACY = Quantity("accuracy", "accuracy", wording.fixed)
TIME = Quantity("time_normalized", "time", wording.rounded)
VARIANCES = [Quantity(f"var_{name}", f"var({name})", wording.rounded) for name in PLANE]


def accuracy_table(analysis: Analysis) -> Table:
    """The paper's Table 2 or 4."""
    unit = unit_seconds(analysis.summary)
    basis = analysis.summary["time_basis"].iloc[0]
    note = "" if math.isnan(unit) else f"Time 1 is a median {basis} of {wording.duration(unit)}."
    caption = "Mean test accuracy (%) and normalised training time"
    return layout(analysis, analysis.summary, [ACCURACY, TIME], caption, note)


def variance_table(analysis: Analysis) -> Table:
    """The paper's Table 3."""
    caption = "Variance of the plane's parameters (× 10⁴)"
    cells = _with_variances(analysis)
    linear = cells["solver"].isin(cells.dropna(subset="var_b")["solver"])
    return layout(analysis, cells[linear] if linear.any() else cells, VARIANCES, caption)


def tidy_accuracy(analysis: Analysis) -> pd.DataFrame:
    numbers = ["accuracy", "accuracy_se", "seconds", "time_normalized"]
    columns = [*CELL, *numbers[:3], "time_basis", numbers[3], "status"]
    return _blank_saturated(analysis.summary, numbers)[columns]


def tidy_variance(analysis: Analysis) -> pd.DataFrame:
    numbers = [quantity.column for quantity in VARIANCES]
    return _blank_saturated(_with_variances(analysis), numbers)[["solver", "C", *numbers, "status"]]


def layout(
    analysis: Analysis,
    cells: pd.DataFrame,
    quantities: list[Quantity],
    caption: str,
    note: str = "",
) -> Table:
    """One group of rows for each solver and σ², with the paper's value under each of ours."""
    values = [wording.value(C) for C in cells["C"].drop_duplicates().sort_values()]
    paper = {} if analysis.comparison is None else _by_cell(analysis.comparison)
    groups = []
    for (solver, sigma2), series in cells.groupby(["solver", "sigma2"], dropna=False, sort=False):
        label = wording.solver_name(solver)
        if len(analysis.widths) > 1 and not math.isnan(sigma2):
            label += f", σ² = {wording.value(sigma2)}"
        in_columns = cells[["C"]].drop_duplicates().sort_values("C").merge(series, how="left")
        groups.append(list(_rows(label, in_columns.to_dict("records"), quantities, paper)))
    shown = " ".join(cell for rows in groups for row in rows for cell in row.cells[2:])
    legend = [meaning for sign, meaning in _LEGEND.items() if sign in shown]
    return Table(caption, ["Solver", "C =", *values], groups, 2, " ".join([note, *legend]).strip())


def _rows(label: str, cells: list[Any], quantities: list[Quantity], paper: Any) -> Iterator[Row]:
    for quantity in quantities:
        printed = [paper.get((cell["solver"], cell["C"], quantity.column), {}) for cell in cells]
        ours = [
            _VERDICT_MARKS.get(entry.get("verdict"), "") + _text(cell, quantity)
            for cell, entry in zip(cells, printed, strict=True)
        ]
        yield Row([label, quantity.label, *ours])
        if any(printed):
            yield Row(["", "paper", *(entry.get("paper", "") for entry in printed)], quoted=True)
        label = ""


def _text(cell: Any, quantity: Quantity) -> str:
    if pd.isna(cell["status"]):
        return ""
    if n_finished(cell) == 0:
        return "failed"
    if is_saturated(cell):
        return NOT_APPLICABLE
    flagged = cell["n_failed"] + cell["n_not_converged"] + cell["n_saturated"]
    return (_FLAGGED if flagged else "") + quantity.text(cell[quantity.column])


def _by_cell(comparison: pd.DataFrame) -> dict[tuple[str, float, str], Any]:
    return comparison.set_index(["solver", "C", "quantity"]).to_dict("index")


def _with_variances(analysis: Analysis) -> pd.DataFrame:
    cells = analysis.summary.copy()
    for quantity in VARIANCES:
        # The variances come in the summary's order, or not at all.
        variances = analysis.variances[analysis.variances["quantity"] == quantity.column]
        cells[quantity.column] = variances["variance"].reset_index(drop=True).astype(float)
    return cells


def _blank_saturated(cells: pd.DataFrame, numbers: list[str]) -> pd.DataFrame:
    blanked = cells.copy()
    blanked.loc[is_saturated(cells), numbers] = math.nan
    return blanked
