"""How often tuning, or a solver's own search, chose each setting."""

from collections import defaultdict

from svmrepro.analysis.choices import choice_counts
from svmrepro.analysis.sweep import Analysis
from svmrepro.columns.axes import axis
from svmrepro.common.text import count, listing
from svmrepro.harness.grids import LARGEST, SMALLEST
from svmrepro.report import wording
from svmrepro.report.document import Block, Row, Table
from svmrepro.report.protocol import is_untuned

_BEYOND = {SMALLEST: "a smaller", LARGEST: "a larger"}
_MOST_SETTINGS = 8


def choice_tables(analysis: Analysis) -> list[Block]:
    trials = analysis.at_best(analysis.trials, [])
    searched = [solver for solver in analysis.solvers if not is_untuned(analysis, solver)]
    if (counts := choice_counts(trials[trials["solver"].isin(searched)])).empty:
        return []
    groups = []
    for solver, choices in counts.groupby("solver", sort=False):
        lines = [(wording.parameters(row), row["count"]) for row in choices.to_dict("records")]
        if len(lines) > _MOST_SETTINGS:
            lines, rest = lines[: _MOST_SETTINGS - 1], lines[_MOST_SETTINGS - 1 :]
            lines.append((count(len(rest), "other setting"), sum(n for _, n in rest)))
        name, total = wording.solver_name(str(solver)), choices["count"].sum()
        groups.append(
            [
                Row([name * (place == 0), text, f"{n:,}", wording.fixed(100 * n / total, 0)])
                for place, (text, n) in enumerate(lines)
            ]
        )
    header = ["Solver", "Setting", "Repeats", "Share (%)"]
    return [Table("How often each setting was chosen", header, groups, 2)]


def edge_caution(sweeps: dict[str, Analysis]) -> str:
    """Say in one sentence how to widen the grids, for one sweep or for a study's by data set."""
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, sweep in sweeps.items():
        # No wider grid can improve on a perfect score.
        best = sweep.best[sweep.best[sweep.score] < sweep.metric.perfect].dropna(subset="edge")
        for solver, edge in zip(best["solver"], best["edge"], strict=True):
            for end, column in (part.split(" ", 1) for part in edge.split(", ")):
                found[solver, f"{_BEYOND[end]} {axis(column).symbol}"].append(name)
    steps: dict[str, list[str]] = defaultdict(list)
    for (solver, step), names in found.items():
        where = "every data set" if len(names) == len(sweeps) else listing(names, 4)
        steps[solver].append(step + f" (on {where})" * (len(sweeps) > 1))
    solvers: dict[str, list[str]] = defaultdict(list)
    for solver, own in steps.items():
        solvers[listing(own)].append(wording.solver_name(solver))
    if not solvers:
        return ""
    is_tuned = any(sweep.is_tuned for sweep in sweeps.values())
    subject = "tuning mostly chose a value" if is_tuned else "a best setting lies"
    advice = "; ".join(f"{own} for {listing(names)}" for own, names in solvers.items())
    return f"Warning: {subject} on the grid's edge, so a better one may lie outside. Try {advice}."


def skipped_caution(analysis: Analysis) -> str:
    if "n_skipped" not in analysis.trials:
        return ""
    most = analysis.trials.dropna(subset="n_skipped").groupby("solver", sort=False)["n_skipped"]
    parts = [
        f"{count(int(n), 'setting')} of {wording.solver_name(str(solver))}"
        for solver, n in most.max().items()
    ]
    return (
        f"Warning: in a repeat, tuning left out up to {listing(parts)}, whose fits failed on an "
        "inner fold. Run without tune to see their errors."
    )
