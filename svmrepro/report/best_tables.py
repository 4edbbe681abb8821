"""Tables of each solver's best setting, and of the differences between those settings."""

import re
from typing import Any

from svmrepro.analysis.summary import axes_of, score_margin
from svmrepro.analysis.sweep import Analysis
from svmrepro.columns.metrics import Metric
from svmrepro.columns.ranking import TIE
from svmrepro.common.text import count, listing
from svmrepro.report import wording
from svmrepro.report.document import Block, Row, Table
from svmrepro.report.protocol import tuned_name
from svmrepro.report.tables import legend, ranked_text, score_line
from svmrepro.report.wording import duration, solver_name

_SIGNIFICANT = "*"


def best_tables(analysis: Analysis) -> list[Block]:
    if analysis.best.empty:
        return []
    differences = [_differences_table(analysis)] if len(analysis.differences) else []
    return [_best_table(analysis), *differences]


def _best_table(analysis: Analysis) -> Table:
    best, settings = analysis.best, analysis.best.to_dict("records")
    columns = {"Solver": [tuned_name(analysis, solver) for solver in best["solver"]]}
    axes = axes_of(best.dropna(axis=1, how="all"))
    # Each solver may have parameters of its own, and a column for each would be mostly empty.
    if in_words := any(not axis.logarithmic for axis in axes):
        columns["Setting"] = [wording.parameters(row) or wording.MISSING for row in settings]
    for axis in [] if in_words else axes:
        columns[axis.symbol] = [wording.value(value) for value in best[axis.column]]
        if axis.converted:
            columns[axis.converted[1]] = [wording.converted(axis, v) for v in best[axis.column]]
    for metric in analysis.metrics:
        columns[_header(metric)] = [
            ranked_text(row, metric.number(row[metric.column], score_margin(row, metric.column)))
            for row in settings
        ]
    columns["Time"] = [duration(seconds) for seconds in best["seconds"]]
    rows = [Row(cells) for cells in zip(*columns.values(), strict=True)]
    subject = "The solvers" if analysis.is_tuned else "Each solver's best setting"
    text_columns = 1 + in_words
    notes = [_interval_note(analysis, rows), legend(rows, text_columns)]
    notes += ["Accuracies are in per cent."] * _has_other_units(analysis)
    if errors := [metric.name for metric in analysis.metrics if metric.sign < 0]:
        notes.append(f"For {listing(errors)}, less is better.")
    caption = (
        f"{subject}, by {'corrected' if analysis.corrected else 'mean'} {analysis.metric.label}"
    )
    return Table(caption, list(columns), [rows], text_columns, " ".join(filter(None, notes)))


def _differences_table(analysis: Analysis) -> Table:
    rows, metrics = [], analysis.metrics
    for names, pairs in analysis.differences.groupby(["solver", "rival"], sort=False):
        by_metric = pairs.set_index("quantity")
        cells = [_difference(metric, by_metric.loc[metric.column]) for metric in metrics]
        rows.append(Row([" − ".join(map(solver_name, names)), *cells]))
    notes = [_interval_note(analysis, rows)]
    if any(_SIGNIFICANT in cell for row in rows for cell in row.cells[1:]):
        notes.append(f"{_SIGNIFICANT}: the interval excludes 0.")
    ranked = analysis.differences[analysis.differences["quantity"] == analysis.score]
    if analysis.has_intervals and (fewest := ranked["n_pairs"].min()) < analysis.repeats:
        notes.append(f"Some fits failed, so one pair shares only {count(fewest, 'repeat')}.")
    subject = "solvers" if analysis.is_tuned else "best settings"
    unit = (
        " (accuracies in points)"
        if _has_other_units(analysis)
        else " (points)" * bool(analysis.metric.unit)
    )
    caption = f"Paired differences between the {subject}{unit}"
    header = ["Solvers", *map(_header, metrics)]
    return Table(caption, header, [rows], note=" ".join(notes).strip())


def _has_other_units(analysis: Analysis) -> bool:
    return len({metric.unit for metric in analysis.metrics}) > 1


def _header(metric: Metric) -> str:
    return wording.capitalised(score_line(metric).label)


def _difference(metric: Metric, pair: Any) -> str:
    significant = pair["low"] > TIE or pair["high"] < -TIE
    text = metric.number(pair["difference"], pair["high"] - pair["difference"])
    sign = "+" * (text[0].isdecimal() and float(text.split()[0]) > 0)
    return f"{_SIGNIFICANT} " * int(significant) + sign + text


def _interval_note(analysis: Analysis, rows: list[Row]) -> str:
    if not analysis.has_intervals:
        return ""
    corrected = f", corrected for {wording.overlapping(analysis.folds)}" * analysis.overlaps
    note = f"±: the 95% interval{corrected}."
    if any(re.search(r"± 0\.?0*$", cell) for row in rows for cell in row.cells):
        note += " A width of 0 says only that the repeats agreed."
    return note
