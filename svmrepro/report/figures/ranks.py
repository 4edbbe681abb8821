"""The diagram of the solvers' mean ranks over many data sets."""

import math
from typing import Any

from matplotlib.figure import Figure

from svmrepro.analysis.across_datasets import indistinguishable
from svmrepro.analysis.study import StudyAnalysis
from svmrepro.common.text import count
from svmrepro.report.document import Picture
from svmrepro.report.figures import style
from svmrepro.report.figures.style import INK, PAGE_WIDTH, short, solver_looks, styled
from svmrepro.report.wording import solver_name

_LINE_INCHES = 0.2


@styled
def rank_figure(study: StudyAnalysis) -> Picture:
    """Draw the mean ranks on one axis, with the better half's names on the left."""
    ranks, n_datasets = study.mean_ranks, len(study.sweeps)
    n_solvers, means = len(ranks), ranks["mean_rank"].to_numpy()
    rank_of = dict(zip(ranks["solver"], means, strict=True))
    groups, half = indistinguishable(list(rank_of), study.pairs), math.ceil(n_solvers / 2)
    # The vertical unit is one line of text, and the axis of ranks lies at 0.
    first_name = 0.5 * len(groups) + 1
    bottom = first_name + half
    figure = Figure(figsize=(PAGE_WIDTH, _LINE_INCHES * (bottom + 2)), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(1, n_solvers), ylim=(bottom, -1.5))
    axes.set_axis_off()
    line: dict[str, Any] = {"color": INK, "linewidth": 0.8, "clip_on": False, "marker": "|"}
    axes.plot(range(1, n_solvers + 1), [0] * n_solvers, **line)
    for rank in range(1, n_solvers + 1):
        axes.text(rank, -0.4, str(rank), ha="center")

    looks = solver_looks(study.solvers)
    for place, (solver, mean) in enumerate(rank_of.items()):
        on_left = place < half
        depth = first_name + (place if on_left else n_solvers - 1 - place)
        end, colour = 1 if on_left else n_solvers, looks[solver]["color"]
        axes.plot([mean, mean, end], [0, depth, depth], color=colour, clip_on=False)
        axes.plot(mean, 0, clip_on=False, **looks[solver])
        axes.annotate(
            f"{short(solver_name(solver))} ({mean:.2f})",
            (end, depth),
            (-4 if on_left else 4, 0),
            textcoords="offset points",
            ha="right" if on_left else "left",
            va="center",
        )
    for row, group in enumerate(groups, start=1):
        places = [rank_of[solver] for solver in group]
        axes.plot(places, [0.5 * row] * len(group), "o-", color=INK, linewidth=2, clip_on=False)
    rival = f" from {solver_name(study.control)}" if study.control else ""
    caption = (
        f"Mean ranks over {count(n_datasets, 'data set')}; 1 is the best. The dots of a black bar "
        f"mark solvers that cannot be told apart{rival} by the conclusion's test: Wilcoxon's with "
        "Holm's adjustment, at the 5% level."
    )
    return style.picture(figure, "critical_difference", caption)
