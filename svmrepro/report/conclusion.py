"""Which solver is best on these data: the conclusion and its cautions."""

from svmrepro.analysis.summary import at_largest_size, scored
from svmrepro.analysis.sweep import Analysis
from svmrepro.columns.metrics import ACCURACY, Metric
from svmrepro.columns.ranking import TIE, winners
from svmrepro.common.text import listing
from svmrepro.report import wording
from svmrepro.report.choices import edge_caution, skipped_caution
from svmrepro.report.protocol import tuned_name
from svmrepro.report.wording import duration, fixed, setting, solver_name

# A score is about as good as the baseline if its lead is small in both senses: at most this many
# points, and at most this share of the way to a perfect score. Without the second limit, a real
# gain on very unequal classes would be dismissed.
_MOST_POINTS, _MOST_SHARE = 5, 1 / 3
# What each status of a setting means.
_STATUSES = {
    "failed": "some of its fits failed",
    "not_converged": "some of its fits did not converge",
    "inexact": "some of its fits were inexact",
    "saturated": "most of its fits saturated",
    "one_class": "most of its fits predicted one class",
}


def outcome(analysis: Analysis) -> str:
    """Say who leads, whether the lead is more than chance, and who trains fastest."""
    if analysis.best.empty:
        return "There is no result: all fits failed."
    best, score, metric = analysis.best.to_dict("records"), analysis.score, analysis.metric
    first, fastest = best[0], min(best, key=lambda row: row["seconds"])
    leaders = winners(analysis.best[score], analysis.best["n_failed"] > 0)
    tied = [solver_name(best[place]["solver"]) for place in leaders[1:]]
    shared = f", shared by {listing(tied)}" if tied else ""
    subject = f"setting is {setting(first)}"
    subject = f"solver is {tuned_name(analysis, first['solver'])}" if analysis.is_tuned else subject
    kind = "corrected" if first["solver"] in analysis.corrected else "mean"
    sentences = [
        f"The best {subject}, with a {kind} {metric.name} of {metric.text(first[score])}{shared}.",
        _reference(analysis),
        _leads(analysis, analysis.run.config.control or first["solver"]),
    ]
    if len(best) > 1:
        name = solver_name(fastest["solver"])
        who = f"Of the solvers' best settings, that of {name} trains"
        who = f"With any tuning counted, {name} trains" if analysis.is_tuned else who
        sentences.append(f"{who} fastest, in {duration(fastest['seconds'])}.")
    return " ".join(filter(None, sentences))


def cautions(analysis: Analysis) -> list[str]:
    """Say what a reader must know before adopting a best setting."""
    if analysis.best.empty:
        return []
    notes = [f"Warning: {leak}" for leak in analysis.data.leaks] if analysis.data else []
    notes += [
        baseline_caution(analysis),
        optimism_caution([analysis]),
        edge_caution({"": analysis}),
    ]
    notes += [skipped_caution(analysis), *_problems(analysis), _coverage(analysis)]
    return list(filter(None, notes))


def baseline_caution(analysis: Analysis) -> str:
    """Warn if a model that has learnt nothing scores about as well as the best setting."""
    if analysis.best.empty:
        return ""
    metric, score = analysis.metric, analysis.best[analysis.score].iloc[0]
    baseline = analysis.task.baseline(metric, analysis.run)
    if baseline is None or not is_about_as_good(metric, baseline, score):
        return ""
    way_out = analysis.task.remedies(metric, analysis.run)
    return (
        f"Warning: {analysis.task.baseline_name} scores about as well as the best "
        f"{'solver' if analysis.is_tuned else 'setting'}, at {metric.text(baseline)}. {way_out}"
    )


def is_about_as_good(metric: Metric, baseline: float, score: float) -> bool:
    room = metric.perfect - baseline
    return room > 0 and score - baseline <= min(
        _MOST_POINTS * metric.point_near(baseline), _MOST_SHARE * room
    )


def _reference(analysis: Analysis) -> str:
    if analysis.bayes is not None and analysis.score == ACCURACY:
        return f"The Bayes accuracy is {fixed(analysis.bayes)}%."
    if (baseline := analysis.task.baseline(analysis.metric, analysis.run)) is None:
        return ""
    name = wording.capitalised(analysis.task.baseline_name)
    return f"{name} scores {analysis.metric.text(baseline)}."


def _leads(analysis: Analysis, solver: str) -> str:
    """Compare the leader, or the control, with each other solver."""
    pairs, metric = analysis.differences.dropna(subset="low"), analysis.metric
    pairs = pairs[(pairs["solver"] == solver) & (pairs["quantity"] == metric.column)]
    ahead, behind = pairs["low"] > TIE, pairs["high"] < -TIE
    rivals, parts = pairs["rival"].map(solver_name), []
    for side, clear in (("ahead of", ahead), ("behind", behind)):
        if clear.any():
            # A clear lead may still be too small to matter, so it comes with its size.
            gaps = pairs.loc[clear, "difference"].abs()
            ends = dict.fromkeys(map(metric.amount, [gaps.min(), gaps.max()]))
            lead = f"{wording.span(gaps)} points" if metric.unit else "–".join(ends)
            parts.append(f"is clearly {side} {listing(rivals[clear])}, by {lead}")
    if (level := ~ahead & ~behind).any():
        parts.append(f"cannot be told apart from {listing(rivals[level])}")
    return f"In {metric.name}, {solver_name(solver)} {', and '.join(parts)}." if parts else ""


def optimism_caution(analyses: list[Analysis]) -> str:
    """Say whether the scores allow for the choice of the settings."""
    if names := dict.fromkeys(solver_name(s) for one in analyses for s in one.uncorrected):
        return (
            f"The score of {listing(names)} is optimistic: its setting was picked on the test rows "
            "that score it, and this run has too few folds to correct for that. Add tune=5."
        )
    if not any(one.corrected for one in analyses):
        return ""
    return (
        "A best setting's plain mean is optimistic, since the test rows picked it. These scores "
        "are corrected: the setting is picked on some test rows, and scored on the others."
    )


def _problems(analysis: Analysis) -> list[str]:
    """Name the best settings whose fits had problems, and higher scores skipped for failures."""
    best, score = {row["solver"]: row for row in analysis.best.to_dict("records")}, analysis.score
    notes = []
    for solver, settings in scored(at_largest_size(analysis.summary)).groupby("solver", sort=False):
        chosen, top = best[solver], settings.loc[settings[score].idxmax()].to_dict()
        if (status := chosen["status"]) != "ok":
            demoted = "ranks below any solver without failures, because"
            verdict = demoted if chosen["n_failed"] else "is ranked by its score, although"
            notes.append(f"{setting(chosen)} {verdict} {_STATUSES[status]}.")
        if top["n_failed"] and top[score] > settings[score][settings["n_failed"] == 0].max() + TIE:
            notes.append(
                f"{setting(top)} scores {analysis.metric.text(top[score])}, but is passed over "
                f"because {_STATUSES['failed']}."
            )
    if absent := [solver_name(solver) for solver in analysis.solvers if solver not in best]:
        notes.append(f"No best setting for {listing(absent)}: all fits failed.")
    return notes


def _coverage(analysis: Analysis) -> str:
    repeats, folds = analysis.repeats, analysis.folds
    if not analysis.has_intervals:
        reason = (
            analysis.protocol.no_intervals or "This run has one repeat, so there are no intervals."
        )
        return f"{reason} Any lead may be chance."
    if repeats < folds:
        return f"Only {repeats} of the {folds} folds were tested. Use repeats={folds}."
    return ""
