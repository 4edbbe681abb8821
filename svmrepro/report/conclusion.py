"""Which solver is best on these data: the conclusion, its cautions and the tables behind it."""

import math
from typing import Any

from svmrepro.analysis.best import TIE
from svmrepro.analysis.summary import SCORES, axes_of, score_margin, usable
from svmrepro.analysis.sweep import Analysis
from svmrepro.common.text import count, listing
from svmrepro.harness.axes import axis as axis_named
from svmrepro.report import wording
from svmrepro.report.document import Block, Row, Table
from svmrepro.report.tables import SCORE_LINES, legend, problem_sign
from svmrepro.report.wording import duration, fixed, score_name, setting, solver_name

_SCORE_HEADERS = [line.label.capitalize() for line in SCORE_LINES]
_SIGNIFICANT = "*"
# What the status of a usable setting means.
_STATUSES = {
    "failed": "some of its fits failed",
    "not_converged": "some of its fits did not converge",
    "inexact": "some of its fits were inexact",
    "one_class": "most of its fits predicted one class",
}
_BEYOND = {"smallest": "a smaller", "largest": "a larger"}


def outcome(analysis: Analysis) -> str:
    """Say who leads, whether the lead is more than chance, and who trains fastest."""
    if analysis.best.empty:
        return "There is no result: at every setting, all fits failed or most saturated."
    best, score = analysis.best.to_dict("records"), analysis.score
    first, fastest = best[0], min(best, key=lambda row: row["seconds"])
    tied = [solver_name(row["solver"]) for row in best[1:] if abs(row[score] - first[score]) <= TIE]
    shared = f", shared by {listing(tied)}" if tied else ""
    sentences = [
        f"The best setting is {setting(first)}, with a mean {score_name(score)} of "
        f"{fixed(first[score])}%{shared}.",
        _baseline(analysis),
        *_leads(analysis, first["solver"]),
    ]
    if len(best) > 1:
        sentences.append(
            f"Of the solvers' best settings, {solver_name(fastest['solver'])}'s trains fastest, "
            f"in {duration(fastest['seconds'])}."
        )
    return " ".join(filter(None, sentences))


def cautions(analysis: Analysis) -> list[str]:
    """Say what a reader must know before adopting a best setting."""
    if analysis.best.empty:
        return []
    notes = [_optimism(analysis), _edges(analysis), *_passed_over(analysis), _coverage(analysis)]
    return list(filter(None, notes))


def best_tables(analysis: Analysis) -> list[Block]:
    if analysis.best.empty:
        return []
    differences = [_differences_table(analysis)] if len(analysis.differences) else []
    return [_best_table(analysis), *differences]


def _baseline(analysis: Analysis) -> str:
    if analysis.bayes is not None:
        return f"The Bayes accuracy is {fixed(analysis.bayes)}%."
    # A test file's classes are not counted, and may have other shares.
    if not (analysis.data and analysis.folds):
        return ""
    sizes = [size for _, size in analysis.data.classes]
    return f"Always naming the largest class scores {fixed(100 * max(sizes) / sum(sizes))}%."


def _leads(analysis: Analysis, leader: str) -> list[str]:
    pairs = analysis.differences.dropna(subset="low")
    pairs = pairs[(pairs["solver"] == leader) & (pairs["quantity"] == analysis.score)]
    ahead, behind = pairs["low"] > TIE, pairs["high"] < -TIE
    rivals, name, parts = pairs["rival"].map(solver_name), solver_name(leader), []
    if ahead.any():
        # A clear lead may still be too small to matter, so it comes with its size.
        lead = wording.span(pairs.loc[ahead, "difference"])
        parts.append(f"is clearly ahead of {listing(rivals[ahead])}, by {lead} points")
    if (level := ~ahead & ~behind).any():
        parts.append(f"cannot be told apart from {listing(rivals[level])}")
    statuses = analysis.best.set_index("solver")["status"]
    sentences = [
        f"{name} scores lower than {solver_name(rival)}, which ranks below it because "
        f"{_STATUSES[statuses[rival]]}."
        for rival in pairs.loc[behind, "rival"]
        if statuses[rival] != "ok"
    ]
    lead = f"In {score_name(analysis.score)}, {name} {', and '.join(parts)}." if parts else ""
    return [lead, *sentences]


def _optimism(analysis: Analysis) -> str:
    if (choices := len(usable(analysis.summary))) < 2:
        return ""
    return (
        f"The best score is optimistic: its setting was picked from {choices:,} on the same test "
        "data that score it. Expect less on new data."
    )


def _edges(analysis: Analysis) -> str:
    # No wider grid can improve on a perfect score.
    best = analysis.best[analysis.best[analysis.score] < 100].dropna(subset="edge")
    advice = []
    for edge, settings in best.groupby("edge", sort=False):
        ends = (end.split(" ", 1) for end in edge.split(", "))
        values = listing(f"{_BEYOND[end]} {axis_named(column).symbol}" for end, column in ends)
        advice.append(f"{values} for {listing(map(solver_name, settings['solver']))}")
    if not advice:
        return ""
    return (
        "Warning: a best setting lies on the grid's edge, so a better one may lie outside. "
        f"Try {'; '.join(advice)}."
    )


def _passed_over(analysis: Analysis) -> list[str]:
    """Name the solvers and settings that rank below their score because of their fits."""
    best, score = {row["solver"]: row for row in analysis.best.to_dict("records")}, analysis.score
    notes = []
    for solver, settings in usable(analysis.summary).groupby("solver", sort=False):
        chosen, top = best[solver], settings.loc[settings[score].idxmax()].to_dict()
        if chosen["status"] != "ok":
            notes.append(
                f"{solver_name(solver)} has problems at every setting, so it ranks below any "
                f"solver without them. At its best setting, {_STATUSES[chosen['status']]}."
            )
        elif top[score] > chosen[score] + TIE:
            notes.append(
                f"{setting(top)} scores {fixed(top[score])}%, but is passed over because "
                f"{_STATUSES[top['status']]}."
            )
    if absent := [solver_name(solver) for solver in analysis.solvers if solver not in best]:
        notes.append(f"No best setting for {listing(absent)}: all fits failed, or most saturated.")
    return notes


def _coverage(analysis: Analysis) -> str:
    repeats, folds = analysis.repeats, analysis.folds
    if repeats == 1:
        cause = "A test file gives" if analysis.data and not folds else "This run has"
        return f"{cause} one repeat, so there are no intervals, and any lead may be chance."
    if repeats < folds:
        return f"Only {repeats} of the {folds} folds were tested. Use repeats={folds}."
    return ""


def _best_table(analysis: Analysis) -> Table:
    best = analysis.best
    columns = {"Solver": [solver_name(solver) for solver in best["solver"]]}
    for axis in axes_of(best.dropna(axis=1, how="all")):
        columns[axis.symbol] = [wording.value(value) for value in best[axis.column]]
        if axis.converted:
            columns[axis.converted[1]] = [wording.converted(axis, v) for v in best[axis.column]]
    for score, header in zip(SCORES, _SCORE_HEADERS, strict=True):
        columns[header] = [
            problem_sign(row) + fixed(row[score]) + _plus_minus(score_margin(row, score))
            for row in best.to_dict("records")
        ]
    columns["Time"] = [duration(seconds) for seconds in best["seconds"]]
    rows = [Row(cells) for cells in zip(*columns.values(), strict=True)]
    caption = f"Each solver's best setting, by mean {score_name(analysis.score)} (%)"
    note = f"{_interval_note(analysis, rows)} {legend(rows, 1)}".strip()
    return Table(caption, list(columns), [rows], note=note)


def _differences_table(analysis: Analysis) -> Table:
    pairs = analysis.differences.groupby(["solver", "rival"], sort=False)
    rows = [
        Row([" − ".join(map(solver_name, names)), *map(_difference, scores.to_dict("records"))])
        for names, scores in pairs
    ]
    notes = [_interval_note(analysis, rows)]
    if any(_SIGNIFICANT in cell for row in rows for cell in row.cells[1:]):
        notes.append(f"{_SIGNIFICANT}: the interval excludes 0.")
    if analysis.repeats > 1:
        notes.append("The intervals do not allow for the choice of the best settings.")
    if (fewest := analysis.differences["n_pairs"].min()) < analysis.repeats:
        notes.append(f"Failed fits leave a pair only {count(fewest, 'repeat')} in common.")
    caption = "Paired differences between the best settings (points)"
    return Table(caption, ["Solvers", *_SCORE_HEADERS], [rows], note=" ".join(notes).strip())


def _difference(pair: Any) -> str:
    mean = round(pair["difference"], 2) + 0.0  # never "-0.00"
    significant = pair["low"] > TIE or pair["high"] < -TIE
    text = f"{_SIGNIFICANT} " * significant + "+" * (mean > 0) + fixed(mean)
    return text + _plus_minus(pair["high"] - pair["difference"])


def _plus_minus(half_width: float) -> str:
    return "" if math.isnan(half_width) else f" ± {fixed(half_width)}"


def _interval_note(analysis: Analysis, rows: list[Row]) -> str:
    if analysis.repeats == 1:
        return ""
    note = f"±: the 95% interval{', corrected for overlapping folds' if analysis.folds else ''}."
    if any(cell.endswith(_plus_minus(0)) for row in rows for cell in row.cells):
        note += " A width of 0 says only that the repeats agreed."
    return note
