"""Tables with the solvers down and the main axis across, and published figures under ours."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from svmrepro.analysis.summary import PROBLEMS, is_saturated, n_finished, sort_by, unit_time
from svmrepro.analysis.sweep import Analysis, Family
from svmrepro.analysis.variances import COEFFICIENTS
from svmrepro.analysis.verdicts import LOST, NOT_APPLICABLE
from svmrepro.columns.axes import axis as axis_named
from svmrepro.columns.axes import axis_columns, setting_columns
from svmrepro.columns.metrics import ACCURACY, BALANCED_ACCURACY, Metric
from svmrepro.common.text import listing
from svmrepro.report import wording
from svmrepro.report.document import Row, Table

_VERDICT_SIGNS = {"close": "≈", "differs": "≠"}
_LEGEND = {
    NOT_APPLICABLE: "N/A: most fits saturated.",
    "≈": "≈: close to the paper's value.",
    "≠": "≠: differs from the paper's value.",
    "†": "†: some fits failed, did not converge, were inexact, saturated or predicted one class.",
    "(": "A score in parentheses leaves out fits that failed, and ranks below those without any.",
    LOST: "lost: missing in our copy of the paper.",
}


class Quantity(NamedTuple):
    """One line of each solver's group: a column of the settings, its label and its format."""

    column: str
    label: str
    text: Callable[[float], str]


VARIANCE_LINES = [Quantity(f"var_{c}", f"var({c})", wording.rounded) for c in COEFFICIENTS]
_TIME_LINE = Quantity("time_normalized", "time", wording.rounded)


def score_line(metric: Metric) -> Quantity:
    return Quantity(
        metric.column,
        "balanced" if metric.column == BALANCED_ACCURACY else metric.name,
        metric.number,
    )


def score_table(analysis: Analysis, settings: pd.DataFrame | None = None, place: int = 0) -> Table:
    """Tabulate the scores and times of the whole summary, or of some settings of one family.

    `place` picks one of the run's metrics. The first shares its table with the task's own scores
    and the time. Each other metric has a table to itself.
    """
    family = (
        analysis.families[0] if settings is None else analysis.family_of(settings["solver"].iloc[0])
    )
    settings = analysis.summary if settings is None else settings
    asked = analysis.run.metrics
    lines = [score_line(m) for m in _shown_scores(analysis) if m not in asked[1:]] + [_TIME_LINE]
    lines = [score_line(asked[place])] if place else lines
    time = " and normalised training time" * (not place)
    caption = f"Mean test {asked[place].label}{time}{_shared_values(analysis, family, settings)}"
    return _layout(analysis, family.across, settings, lines, caption, _units(analysis))


def score_tables(analysis: Analysis) -> list[Table]:
    """Make a table for each metric and each family, at each point on the family's other axes.

    They share a unit of time and one note.
    """
    parts = []
    for family in analysis.families:
        settings = sort_by(family.rows(analysis.summary), family.others)
        groups = settings.groupby(family.others or (lambda _: 0), dropna=False, sort=False)
        parts += [group for _, group in groups]
    tables = [
        replace(score_table(analysis, settings, place), note="")
        for place in range(len(analysis.run.metrics))
        for settings in parts
    ]
    signs = legend((row for table in tables for rows in table.groups for row in rows), 2)
    return [*tables[:-1], replace(tables[-1], note=f"{_units(analysis)} {signs}".strip())]


def variance_table(analysis: Analysis) -> Table:
    settings = with_variances(analysis)
    linear = settings["solver"].isin(settings.dropna(subset="var_b")["solver"])
    caption = "Variance of the plane's parameters (× 10⁴)"
    settings = settings[linear] if linear.any() else settings
    across = analysis.family_of(settings["solver"].iloc[0]).across
    return _layout(analysis, across, settings, VARIANCE_LINES, caption)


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


def ranked_text(setting: Any, text: str) -> str:
    """A best setting's score with its marks. Without a score, the setting is all NaN."""
    if pd.isna(setting["status"]):
        return "failed"
    return problem_sign(setting) + (f"({text})" if setting["n_failed"] else text)


def cell_text(analysis: Analysis, setting: Any, quantity: Quantity) -> str:
    if pd.isna(setting["status"]):
        return ""
    if n_finished(setting) == 0:
        return "failed"
    if analysis.hides_saturated and is_saturated(setting):
        return NOT_APPLICABLE
    return problem_sign(setting) + quantity.text(setting[quantity.column])


def _layout(
    analysis: Analysis,
    across: str,
    settings: pd.DataFrame,
    lines: list[Quantity],
    caption: str,
    note: str = "",
) -> Table:
    """Make a group of rows for each solver at each point on the other axes."""
    columns = sort_by(settings[[across]].drop_duplicates(), [across])
    others = [column for column in setting_columns(settings) if column != across]
    named = [column for column in others if column == "solver" or settings[column].nunique() > 1]
    groups = []
    for _, group in settings.groupby(others, dropna=False, sort=False):
        label = wording.setting(group[named].to_dict("records")[0])
        groups.append(list(_rows(label, columns.merge(group, how="left"), lines, analysis)))
    axis = axis_named(across)
    # A parameter of the grid may have None as a value.
    absent = "none" if axis.logarithmic else "not taken"
    values = [absent if pd.isna(value) else wording.value(value) for value in columns[across]]
    header = ["Solver", f"{axis.symbol} =", *values]
    if analysis.summary[across].isna().all():
        header = ["Solver", "", "Value"]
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
            _VERDICT_SIGNS.get(cell["verdict"], "") + cell_text(analysis, cell, line)
            for cell in cells.to_dict("records")
        ]
        yield Row([label, line.label, *ours])
        if any(printed := cells["paper"].fillna("").tolist()):
            yield Row(["", "paper", *printed], quoted=True)
        label = ""


def _shown_scores(analysis: Analysis) -> list[Metric]:
    """On generated data with equal classes, the two accuracies are the same, and one is enough."""
    summary = analysis.summary
    if analysis.data or (summary[ACCURACY] - summary[BALANCED_ACCURACY]).abs().max() > 1e-6:
        return analysis.metrics
    redundant = ACCURACY if analysis.score == BALANCED_ACCURACY else BALANCED_ACCURACY
    return [metric for metric in analysis.metrics if metric.column != redundant]


def _units(analysis: Analysis) -> str:
    unit, basis = unit_time(analysis.summary), analysis.summary["time_basis"].iloc[0]
    if math.isnan(unit):
        return ""
    shown = [metric.column for metric in _shown_scores(analysis)]
    notes = ["Accuracies are in per cent."] * (not analysis.metric.unit and ACCURACY in shown)
    notes += ["Balanced accuracy is the mean over the classes."] * (BALANCED_ACCURACY in shown)
    return " ".join([*notes, f"Time 1 is a median {basis} of {wording.duration(unit)}."])


def _shared_values(analysis: Analysis, family: Family, settings: pd.DataFrame) -> str:
    """End a caption with the values on the other axes that hold for its whole table."""
    shared = [
        axis
        for axis in axis_columns(settings)
        if axis != family.across
        and family.rows(analysis.summary)[axis].notna().any()
        and settings[axis].nunique() < 2
    ]
    point = {axis: next(iter(settings[axis].dropna()), None) for axis in shared}
    if values := wording.parameters(point):
        return f" at {values}"
    return f", without {listing(axis_named(axis).symbol for axis in shared)}" if shared else ""
