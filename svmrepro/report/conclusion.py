"""Which solver is best on these data: the conclusion and its cautions."""

from svmrepro.analysis.baseline import baseline_score, is_about_as_good
from svmrepro.analysis.best import TIE
from svmrepro.analysis.summary import usable
from svmrepro.analysis.sweep import Analysis
from svmrepro.columns.axes import axis as axis_named
from svmrepro.columns.metrics import ACCURACY, BALANCED_ACCURACY
from svmrepro.common.text import listing
from svmrepro.report import wording
from svmrepro.report.choices import tuning_cautions
from svmrepro.report.wording import duration, fixed, setting, solver_name

# The classes count as unequal where the largest has this many times the samples of the smallest.
_UNEQUAL = 1.5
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
    best, score, metric = analysis.best.to_dict("records"), analysis.score, analysis.metric
    first, fastest = best[0], min(best, key=lambda row: row["seconds"])
    tied = [solver_name(row["solver"]) for row in best[1:] if abs(row[score] - first[score]) <= TIE]
    shared = f", shared by {listing(tied)}" if tied else ""
    subject = "solver after tuning" if analysis.is_tuned else "setting"
    sentences = [
        f"The best {subject} is {setting(first)}, with a mean {metric.name} of "
        f"{metric.text(first[score])}{shared}.",
        _reference(analysis),
        *_leads(analysis, first["solver"]),
    ]
    if len(best) > 1:
        name = solver_name(fastest["solver"])
        who = f"Of the solvers' best settings, that of {name} trains"
        who = f"{name} is tuned and trained" if analysis.is_tuned else who
        sentences.append(f"{who} fastest, in {duration(fastest['seconds'])}.")
    return " ".join(filter(None, sentences))


def cautions(analysis: Analysis) -> list[str]:
    """Say what a reader must know before adopting a best setting."""
    if analysis.best.empty:
        return []
    notes = [f"Warning: {leak}" for leak in analysis.data.leaks] if analysis.data else []
    notes += [majority_caution(analysis), _optimism(analysis), _edges(analysis)]
    notes += [*tuning_cautions(analysis), *_passed_over(analysis), _coverage(analysis)]
    return list(filter(None, notes))


def majority_caution(analysis: Analysis) -> str:
    """Warn if always naming the largest class scores about as well as the best setting."""
    if analysis.best.empty:
        return ""
    baseline, metric, config = _baseline(analysis), analysis.metric, analysis.run.config
    if baseline is None or not is_about_as_good(
        metric, baseline, analysis.best[metric.column].max()
    ):
        return ""
    sizes = _test_sizes(analysis).values()
    remedies = []
    if max(sizes) >= _UNEQUAL * min(sizes):
        # Leave-one-out has no balanced accuracy.
        has_balanced = analysis.summary[BALANCED_ACCURACY].notna().any()
        remedies += ["dataset.folds=10"] * (not has_balanced)
        remedies += ["metric=balanced_accuracy"] * (metric.column == ACCURACY)
        remedies += ["class_weight=balanced"] * (not config.class_weight)
    way_out = (
        f"The classes are unequal, so run again with {listing(remedies)}."
        if remedies
        else "Try another kernel or a wider grid. If that does not help, the features may say "
        "little about the labels."
    )
    return (
        f"Warning: always naming the largest class scores about as well as the best "
        f"{'solver' if analysis.is_tuned else 'setting'}, at {metric.text(baseline)}. {way_out}"
    )


def _reference(analysis: Analysis) -> str:
    if analysis.bayes is not None and analysis.score == ACCURACY:
        return f"The Bayes accuracy is {fixed(analysis.bayes)}%."
    if (baseline := _baseline(analysis)) is None:
        return ""
    return f"Always naming the largest class scores {analysis.metric.text(baseline)}."


def _baseline(analysis: Analysis) -> float | None:
    if not (tested := _test_sizes(analysis)):
        return None
    trained = dict(analysis.data.classes) if analysis.data else tested
    return baseline_score(analysis.metric, tested, max(trained, key=trained.__getitem__))


def _test_sizes(analysis: Analysis) -> dict[str, int]:
    """The test samples of each class, up to a common factor. An older run may not tell them."""
    if analysis.data and analysis.folds:
        return dict(analysis.data.classes)
    if (confusions := analysis.best_confusions) is None:
        return {}
    return {str(label): int(n) for label, n in confusions.groupby("label")["count"].sum().items()}


def _leads(analysis: Analysis, leader: str) -> list[str]:
    pairs = analysis.differences.dropna(subset="low")
    pairs = pairs[(pairs["solver"] == leader) & (pairs["quantity"] == analysis.score)]
    ahead, behind = pairs["low"] > TIE, pairs["high"] < -TIE
    rivals, name, parts = pairs["rival"].map(solver_name), solver_name(leader), []
    if ahead.any():
        # A clear lead may still be too small to matter, so it comes with its size.
        gaps = pairs.loc[ahead, "difference"]
        ends = dict.fromkeys(map(analysis.metric.number, [gaps.min(), gaps.max()]))
        lead = f"{wording.span(gaps)} points" if analysis.metric.unit else "–".join(ends)
        parts.append(f"is clearly ahead of {listing(rivals[ahead])}, by {lead}")
    if (level := ~ahead & ~behind).any():
        parts.append(f"cannot be told apart from {listing(rivals[level])}")
    statuses = analysis.best.set_index("solver")["status"]
    sentences = [
        f"{name} scores lower than {solver_name(rival)}, which ranks below it because "
        f"{_STATUSES[statuses[rival]]}."
        for rival in pairs.loc[behind, "rival"]
        if statuses[rival] != "ok"
    ]
    lead = f"In {analysis.metric.name}, {name} {', and '.join(parts)}." if parts else ""
    return [lead, *sentences]


def _optimism(analysis: Analysis) -> str:
    if analysis.is_tuned or (choices := len(usable(analysis.summary))) < 2:
        return ""
    has_grid = analysis.summary["solver"].duplicated().any()
    way_out = " For a score without that bias, add tune=5." if has_grid else ""
    return (
        f"The best score is optimistic: its setting was picked from {choices:,} on the same test "
        f"data that score it. Expect less on new data.{way_out}"
    )


def _edges(analysis: Analysis) -> str:
    # No wider grid can improve on a perfect score.
    best = analysis.best[analysis.best[analysis.score] < analysis.metric.perfect].dropna(
        subset="edge"
    )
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
                f"{setting(top)} scores {analysis.metric.text(top[score])}, but is passed over "
                f"because {_STATUSES[top['status']]}."
            )
    if absent := [solver_name(solver) for solver in analysis.solvers if solver not in best]:
        notes.append(f"No best setting for {listing(absent)}: all fits failed, or most saturated.")
    return notes


def _coverage(analysis: Analysis) -> str:
    repeats, folds = analysis.repeats, analysis.folds
    if repeats == 1:
        cause = "A test file gives" if analysis.data and analysis.data.test_rows else "This run has"
        return f"{cause} one repeat, so there are no intervals, and any lead may be chance."
    if repeats < folds:
        return f"Only {repeats} of the {folds} folds were tested. Use repeats={folds}."
    return ""
