"""Tables with the solvers down and the main axis across, and published figures under ours."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from svmrepro.analysis.summary import PROBLEMS, SCORES, is_saturated, n_finished, unit_time
from svmrepro.analysis.sweep import Analysis
from svmrepro.analysis.variances import COEFFICIENTS
from svmrepro.analysis.verdicts import LOST, NOT_APPLICABLE
from svmrepro.common.text import listing
from svmrepro.harness.axes import axis as axis_named
from svmrepro.harness.axes import axis_columns, setting_columns
from svmrepro.report import wording
from svmrepro.report.document import Row, Table

_VERDICT_SIGNS = {"close": "≈", "differs": "≠"}
_LEGEND = {
    NOT_APPLICABLE: "N/A: most fits saturated.",
    "≈": "≈: close to the paper's value.",
    "≠": "≠: differs from the paper's value.",
    "†": "†: some fits failed, did not converge, were inexact, saturated or predicted one class.",
    LOST: "lost: missing in our copy of the paper.",
}


class Quantity(NamedTuple):
    """One line of each solver's group: a column of the settings, its label and its format."""

    column: str
    label: str
    text: Callable[[float], str]


SCORE_LINES = [Quantity(score, score.removesuffix("_accuracy"), wording.fixed) for score in SCORES]
VARIANCE_LINES = [Quantity(f"var_{c}", f"var({c})", wording.rounded) for c in COEFFICIENTS]
_TIME_LINE = Quantity("time_normalized", "time", wording.rounded)


def score_table(analysis: Analysis, settings: pd.DataFrame | None = None) -> Table:
    """Tabulate the scores and times of the whole summary, or of some of its settings."""
    settings = analysis.summary if settings is None else settings
    caption = (
        f"Mean test {wording.score_name(analysis.score)} (%) and normalised training time"
        f"{_shared_values(analysis, settings)}"
    )
    lines = [*_shown_scores(analysis), _TIME_LINE]
    return _layout(analysis, settings, lines, caption, _units(analysis))


def score_tables(analysis: Analysis) -> list[Table]:
    """Make a table for each point on the other axes. They share a unit of time and one note."""
    if len(analysis.swept_axes) < 2:
        return [score_table(analysis)]
    parts = analysis.summary.groupby(analysis.swept_axes[1:], dropna=False)
    tables = [replace(score_table(analysis, settings), note="") for _, settings in parts]
    signs = legend((row for table in tables for rows in table.groups for row in rows), 2)
    return [*tables[:-1], replace(tables[-1], note=f"{_units(analysis)} {signs}".strip())]


def variance_table(analysis: Analysis) -> Table:
    settings = with_variances(analysis)
    linear = settings["solver"].isin(settings.dropna(subset="var_b")["solver"])
    caption = "Variance of the plane's parameters (× 10⁴)"
    return _layout(
        analysis, settings[linear] if linear.any() else settings, VARIANCE_LINES, caption
    )


def with_variances(analysis: Analysis) -> pd.DataFrame:
    """Return the summary with a column for the variance of each coefficient."""
    settings = analysis.summary.copy()
    for line in VARIANCE_LINES:
        # The variances come in the summary's order, or not at all.
        variances = analysis.variances[analysis.variances["quantity"] == line.column]
        settings[line.column] = variances["variance"].reset_index(drop=True).astype(float)
    return settings


def legend(rows: Iterable[Row], text_columns: int) -> str:
    """Explain each sign that stands among the rows' numbers."""
    shown = " ".join(cell for row in rows for cell in row.cells[text_columns:])
    return " ".join(meaning for sign, meaning in _LEGEND.items() if sign in shown)


def problem_sign(setting: Any) -> str:
    return "†" if any(setting[f"n_{problem}"] for problem in PROBLEMS) else ""


def cell_text(setting: Any, quantity: Quantity) -> str:
    if pd.isna(setting["status"]):
        return ""
    if n_finished(setting) == 0:
        return "failed"
    if is_saturated(setting):
        return NOT_APPLICABLE
    return problem_sign(setting) + quantity.text(setting[quantity.column])


def _layout(
    analysis: Analysis, settings: pd.DataFrame, lines: list[Quantity], caption: str, note: str = ""
) -> Table:
    """Make a group of rows for each solver at each point on the other axes."""
    across = analysis.main_axis
    columns = settings[[across]].drop_duplicates().sort_values(across)
    others = [column for column in setting_columns(settings) if column != across]
    named = [column for column in others if column == "solver" or settings[column].nunique() > 1]
    groups = []
    for _, group in settings.groupby(others, dropna=False, sort=False):
        label = wording.setting(group[named].to_dict("records")[0])
        groups.append(list(_rows(label, columns.merge(group, how="left"), lines, analysis)))
    header = ["Solver", f"{axis_named(across).symbol} =", *map(wording.value, columns[across])]
    signs = legend((row for rows in groups for row in rows), 2)
    return Table(caption, header, groups, 2, f"{note} {signs}".strip())


def _rows(
    label: str, settings: pd.DataFrame, lines: list[Quantity], analysis: Analysis
) -> Iterator[Row]:
    for line in lines:
        cells = settings.assign(paper="", verdict="")
        if (judged := analysis.comparison) is not None:
            judged = judged[judged["quantity"] == line.column]
            cells = settings.merge(judged, how="left", on=setting_columns(judged))
        ours = [
            _VERDICT_SIGNS.get(cell["verdict"], "") + cell_text(cell, line)
            for cell in cells.to_dict("records")
        ]
        yield Row([label, line.label, *ours])
        if any(printed := cells["paper"].fillna("").tolist()):
            yield Row(["", "paper", *printed], quoted=True)
        label = ""


def _shown_scores(analysis: Analysis) -> list[Quantity]:
    """On generated data with equal classes, the scores are all the same, and one is enough."""
    summary = analysis.summary
    gaps = summary[SCORES].sub(summary[analysis.score], axis=0).abs().max()
    return [
        line
        for line in SCORE_LINES
        if analysis.data or line.column == analysis.score or gaps[line.column] > 1e-6
    ]


def _units(analysis: Analysis) -> str:
    unit, basis = unit_time(analysis.summary), analysis.summary["time_basis"].iloc[0]
    if math.isnan(unit):
        return ""
    time = f"Time 1 is a median {basis} of {wording.duration(unit)}."
    balanced = "Balanced accuracy is the mean over the classes."
    return f"{balanced} {time}" if len(_shown_scores(analysis)) > 1 else time


def _shared_values(analysis: Analysis, settings: pd.DataFrame) -> str:
    """End a caption with the values on the other axes that hold for its whole table."""
    shared = [
        axis
        for axis in axis_columns(settings)
        if axis != analysis.main_axis
        and analysis.summary[axis].notna().any()
        and settings[axis].nunique() < 2
    ]
    if values := wording.parameters({axis: settings[axis].dropna().max() for axis in shared}):
        return f" at {values}"
    return f", without {listing(axis_named(axis).symbol for axis in shared)}" if shared else ""
