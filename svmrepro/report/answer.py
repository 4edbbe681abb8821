"""Which solver is best on this data: the conclusion, its cautions, and the two tables behind it."""

import math
from typing import Any

from svmrepro.report import wording
from svmrepro.report.analysis import Analysis
from svmrepro.report.best import TIE
from svmrepro.report.document import Block, Row, Table
from svmrepro.report.summary import SCORES, margin, n_finished, usable
from svmrepro.report.tables import flag, legend
from svmrepro.report.wording import count, duration, fixed, listing, setting, solver_name, value

_SCORE_NAMES = ["Accuracy", "Balanced"]
_CLEAR = "*"
_TROUBLE = {
    "failed": "some fits failed",
    "not_converged": "some fits hit their cap",
    "one_class": "most fits predicted one class",
}
_EDGES = {
    "smallest C": "a smaller C",
    "largest C": "a larger C",
    "smallest sigma2": "a smaller σ²",
    "largest sigma2": "a larger σ²",
}


def outcome(analysis: Analysis) -> str:
    """Who leads, whether the lead is more than chance, and who is quickest."""
    if analysis.best.empty:
        return "There is no result: in every cell, all fits failed or most saturated."
    best = analysis.best.to_dict("records")
    first, fastest = best[0], min(best, key=lambda cell: cell["seconds"])
    equals = [cell for cell in best[1:] if abs(cell["accuracy"] - first["accuracy"]) <= TIE]
    shared = f", shared by {listing(solver_name(c['solver']) for c in equals)}" * bool(equals)
    sentences = [
        f"The best cell is {_name(first)}, with a mean accuracy of {fixed(first['accuracy'])}%"
        f"{shared}.",
        _yardstick(analysis),
        _leads(analysis, first["solver"]),
    ]
    if len(best) > 1:
        sentences.append(
            f"Of the solvers' best cells, {solver_name(fastest['solver'])}'s trains fastest, "
            f"in {duration(fastest['seconds'])}."
        )
    return " ".join(filter(None, sentences))


def cautions(analysis: Analysis) -> list[str]:
    """What a reader must know before adopting a best setting."""
    if analysis.best.empty:
        return []
    notes = [_optimism(analysis), _edges(analysis), *_troubled(analysis), _coverage(analysis)]
    return list(filter(None, notes))


def answer_tables(analysis: Analysis) -> list[Block]:
    if analysis.best.empty:
        return []
    differences = [_differences_table(analysis)] if len(analysis.differences) else []
    return [_best_table(analysis), *differences]


def _name(cell: Any) -> str:
    return setting(cell["solver"], cell["C"], cell["sigma2"])


def _yardstick(analysis: Analysis) -> str:
    if analysis.bayes is not None:
        return f"The Bayes accuracy is {fixed(analysis.bayes)}%."
    # A test file's classes are not counted, and may have other shares.
    if not analysis.data.get("folds"):
        return ""
    sizes = [size for _, size in analysis.data["classes"]]
    return f"Always naming the largest class scores {fixed(100 * max(sizes) / sum(sizes))}%."


def _leads(analysis: Analysis, leader: str) -> str:
    pairs = analysis.differences.dropna(subset="low")
    pairs = pairs[(pairs["solver"] == leader) & (pairs["quantity"] == "accuracy")]
    ahead, behind = pairs["low"] > TIE, pairs["high"] < -TIE
    # A clear lead may still be too small to matter, so it comes with its size.
    lead = wording.span(pairs.loc[ahead, "difference"]) if ahead.any() else ""
    rivals = {
        f"is clearly ahead, by {lead} points, of": pairs[ahead],
        "cannot be told apart from": pairs[~ahead & ~behind],
        "is behind the troubled cell of": pairs[behind],
    }
    parts = [
        f"{relation} {listing(map(solver_name, rows['rival']))}"
        for relation, rows in rivals.items()
        if len(rows)
    ]
    return f"In accuracy, {solver_name(leader)} {', and '.join(parts)}." if parts else ""


def _optimism(analysis: Analysis) -> str:
    if (choices := len(usable(analysis.summary))) < 2:
        return ""
    return (
        f"The best cell is optimistic: it was picked from {choices:,} on the same test data that "
        "score it. Expect less on new data."
    )


def _edges(analysis: Analysis) -> str:
    # No wider grid can improve on a perfect score.
    best = analysis.best[analysis.best["accuracy"] < 100].dropna(subset="edge")
    wishes = [
        f"{listing(_EDGES[end] for end in edge.split(', '))} for "
        f"{listing(map(solver_name, cells['solver']))}"
        for edge, cells in best.groupby("edge", sort=False)
    ]
    if not wishes:
        return ""
    return (
        "Warning: a best cell lies on the grid's edge, so a better one may lie outside. "
        f"Try {'; '.join(wishes)}."
    )


def _troubled(analysis: Analysis) -> list[str]:
    """Solvers whose best cell is troubled or missing, or that score higher in a troubled one."""
    best = {cell["solver"]: cell for cell in analysis.best.to_dict("records")}
    notes = []
    for solver, cells in usable(analysis.summary).groupby("solver", sort=False):
        chosen, top = best[solver], cells.loc[cells["accuracy"].idxmax()]
        if chosen["status"] != "ok":
            notes.append(
                f"{solver_name(solver)} has no sound cell, and ranks below any solver that has. "
                f"In its best, {_TROUBLE[chosen['status']]}."
            )
        elif top["accuracy"] > chosen["accuracy"] + TIE:
            notes.append(
                f"{_name(top)} scores {fixed(top['accuracy'])}%, but is passed over because "
                f"{_TROUBLE[top['status']]}."
            )
    if absent := [solver_name(solver) for solver in analysis.solvers if solver not in best]:
        notes.append(f"No best cell for {listing(absent)}: all fits failed, or most saturated.")
    return notes


def _coverage(analysis: Analysis) -> str:
    folds = analysis.data.get("folds") or 0
    if analysis.repeats == 1:
        cause = "A test file gives" if analysis.data.get("test_source") else "This run has"
        return f"{cause} one repeat, so there are no intervals, and any lead may be chance."
    if analysis.repeats < folds:
        return f"Only {analysis.repeats} of the {folds} folds were tested. Use repeats={folds}."
    return ""


def _best_table(analysis: Analysis) -> Table:
    axes = {"C": "C", "sigma2": "σ²", "gamma": "γ"}
    axes = {axis: name for axis, name in axes.items() if analysis.best[axis].notna().any()}
    rows = []
    for cell in analysis.best.to_dict("records"):
        margins = (margin(cell[f"{score}_se"], n_finished(cell)) for score in SCORES)
        scores = [
            flag(cell) + fixed(cell[score]) + _give_or_take(half)
            for score, half in zip(SCORES, margins, strict=True)
        ]
        place = [wording.gamma(cell["sigma2"]) if a == "gamma" else value(cell[a]) for a in axes]
        rows.append(Row([solver_name(cell["solver"]), *place, *scores, duration(cell["seconds"])]))
    note = f"{_intervals(analysis, rows)} {legend(rows, 1)}".strip()
    header = ["Solver", *axes.values(), *_SCORE_NAMES, "Time"]
    return Table("Each solver's best setting, by mean accuracy (%)", header, [rows], note=note)


def _differences_table(analysis: Analysis) -> Table:
    pairs = analysis.differences.groupby(["solver", "rival"], sort=False)
    rows = [
        Row([" − ".join(map(solver_name, names)), *map(_difference, scores.to_dict("records"))])
        for names, scores in pairs
    ]
    notes = [_intervals(analysis, rows)]
    if any(_CLEAR in cell for row in rows for cell in row.cells[1:]):
        notes.append(f"{_CLEAR}: the interval excludes 0.")
    if analysis.repeats > 1:
        notes.append("The intervals do not allow for the choice of the best settings.")
    if (fewest := analysis.differences["n_pairs"].min()) < analysis.repeats:
        notes.append(f"Failed fits leave a pair only {count(fewest, 'repeat')} in common.")
    caption = "Paired differences between the best settings (points)"
    return Table(caption, ["Solvers", *_SCORE_NAMES], [rows], note=" ".join(notes).strip())


def _difference(pair: Any) -> str:
    mean = round(pair["difference"], 2) + 0.0  # never "-0.00"
    clear = pair["low"] > TIE or pair["high"] < -TIE
    text = f"{_CLEAR} " * clear + "+" * (mean > 0) + fixed(mean)
    return text + _give_or_take(pair["high"] - pair["difference"])


def _give_or_take(half: float) -> str:
    return "" if math.isnan(half) else f" ± {fixed(half)}"


def _intervals(analysis: Analysis, rows: list[Row]) -> str:
    if analysis.repeats == 1:
        return ""
    corrected = ", corrected for overlapping folds" if analysis.data else ""
    note = f"±: the 95% interval{corrected}."
    if any(cell.endswith(_give_or_take(0)) for row in rows for cell in row.cells):
        note += " A width of 0 says only that the repeats agreed."
    return note
