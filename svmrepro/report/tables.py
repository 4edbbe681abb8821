"""Tables in the paper's layout, solvers down and C across, and the same tables as tidy frames."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from svmrepro.report import wording
from svmrepro.report.analysis import Analysis
from svmrepro.report.comparison import LOST, NOT_APPLICABLE
from svmrepro.report.document import Row, Table
from svmrepro.report.summary import CELL, FLAGS, PLANE, is_saturated, n_finished, unit_seconds

_VERDICT_MARKS = {"close": "≈", "differs": "≠"}
_FLAGGED = "†"
_LEGEND = {
    NOT_APPLICABLE: "N/A: most fits saturated.",
    "≈": "≈: close to the paper's value.",
    "≠": "≠: differs from the paper's value.",
    _FLAGGED: "†: some fits failed, hit their cap, saturated or predicted one class.",
    LOST: "lost: missing in our copy of the paper.",
}


@dataclass(frozen=True)
class Quantity:
    """A line of each solver's group: a column of the cells, its label and how to print it."""

    column: str
    label: str
    text: Callable[[float], str]


ACCURACY = Quantity("accuracy", "accuracy", wording.fixed)
BALANCED = Quantity("balanced_accuracy", "balanced", wording.fixed)
TIME = Quantity("time_normalized", "time", wording.rounded)
VARIANCES = [Quantity(f"var_{name}", f"var({name})", wording.rounded) for name in PLANE]


def accuracy_table(analysis: Analysis, cells: pd.DataFrame | None = None) -> Table:
    """The paper's Table 2 or 4, for the summary or for those of its cells that share a σ²."""
    cells = analysis.summary if cells is None else cells
    quantities = [ACCURACY, BALANCED, TIME] if _shows_balanced(analysis) else [ACCURACY, TIME]
    caption = f"Mean test accuracy (%) and normalised training time{_width(analysis, cells)}"
    return layout(analysis, cells, quantities, caption, _units(analysis))


def accuracy_tables(analysis: Analysis) -> list[Table]:
    """A table for each σ². They share their unit of time, and one note below the last."""
    if len(analysis.widths) < 2:
        return [accuracy_table(analysis)]
    by_width = analysis.summary.groupby("sigma2", dropna=False)
    tables = [replace(accuracy_table(analysis, cells), note="") for _, cells in by_width]
    signs = legend((row for table in tables for rows in table.groups for row in rows), 2)
    return [*tables[:-1], replace(tables[-1], note=f"{_units(analysis)} {signs}".strip())]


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
    several_widths = cells["sigma2"].nunique() > 1
    groups = []
    for (solver, sigma2), series in cells.groupby(["solver", "sigma2"], dropna=False, sort=False):
        in_columns = cells[["C"]].drop_duplicates().sort_values("C").merge(series, how="left")
        label = wording.setting(solver, math.nan, sigma2 if several_widths else math.nan)
        groups.append(list(_rows(label, in_columns.to_dict("records"), quantities, paper)))
    signs = legend((row for rows in groups for row in rows), 2)
    return Table(caption, ["Solver", "C =", *values], groups, 2, f"{note} {signs}".strip())


def legend(rows: Iterable[Row], text_columns: int) -> str:
    """The meaning of each sign that stands among the rows' numbers."""
    shown = " ".join(cell for row in rows for cell in row.cells[text_columns:])
    return " ".join(meaning for sign, meaning in _LEGEND.items() if sign in shown)


def flag(cell: Any) -> str:
    return _FLAGGED if any(cell[f"n_{status}"] for status in FLAGS) else ""


def cell_text(cell: Any, quantity: Quantity) -> str:
    if pd.isna(cell["status"]):
        return ""
    if n_finished(cell) == 0:
        return "failed"
    if is_saturated(cell):
        return NOT_APPLICABLE
    return flag(cell) + quantity.text(cell[quantity.column])


def _shows_balanced(analysis: Analysis) -> bool:
    """With equal classes it is the accuracy again."""
    gaps = analysis.summary["accuracy"] - analysis.summary["balanced_accuracy"]
    return bool(analysis.data or gaps.abs().max() > 1e-6)


def _units(analysis: Analysis) -> str:
    unit, basis = unit_seconds(analysis.summary), analysis.summary["time_basis"].iloc[0]
    if math.isnan(unit):
        return ""
    balanced = "Balanced accuracy is the mean over the classes. " * _shows_balanced(analysis)
    return f"{balanced}Time 1 is a median {basis} of {wording.duration(unit)}."


def _width(analysis: Analysis, cells: pd.DataFrame) -> str:
    if not analysis.widths or cells["sigma2"].nunique() > 1:
        return ""
    width = wording.parameters(sigma2=cells["sigma2"].max())
    return f" at {width}" if width else ", without a kernel width"


def _rows(label: str, cells: list[Any], quantities: list[Quantity], paper: Any) -> Iterator[Row]:
    for quantity in quantities:
        printed = [paper.get((cell["solver"], cell["C"], quantity.column), {}) for cell in cells]
        ours = [
            _VERDICT_MARKS.get(entry.get("verdict"), "") + cell_text(cell, quantity)
            for cell, entry in zip(cells, printed, strict=True)
        ]
        yield Row([label, quantity.label, *ours])
        if any(printed):
            yield Row(["", "paper", *(entry.get("paper", "") for entry in printed)], quoted=True)
        label = ""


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
