"""The critical-difference diagram."""

import math
from typing import Any

from matplotlib.figure import Figure

from svmrepro.analysis.across_datasets import critical_difference, indistinguishable
from svmrepro.analysis.study import StudyAnalysis
from svmrepro.report.document import Picture
from svmrepro.report.figures.style import INK, PAGE_WIDTH, picture, short, solver_looks, styled
from svmrepro.report.wording import solver_name

_LINE_INCHES = 0.2


@styled
def critical_difference_figure(study: StudyAnalysis) -> Picture:
    """Draw the mean ranks on one axis, with the better half's names on the left."""
    ranks, n_datasets = study.mean_ranks, len(study.sweeps)
    n_solvers, means = len(ranks), ranks["mean_rank"].to_numpy()
    difference = critical_difference(n_solvers, n_datasets)
    groups, half = indistinguishable(means, difference), math.ceil(n_solvers / 2)
    # The vertical unit is one line of text, and the axis of ranks lies at 0.
    first_name = 0.5 * len(groups) + 1
    bottom, right = first_name + half, max(n_solvers, 1 + difference)
    figure = Figure(figsize=(PAGE_WIDTH, _LINE_INCHES * (bottom + 4)), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(1, right), ylim=(bottom, -3.5))
    axes.set_axis_off()
    line: dict[str, Any] = {"color": INK, "linewidth": 0.8, "clip_on": False, "marker": "|"}
    axes.plot(range(1, n_solvers + 1), [0] * n_solvers, **line)
    for rank in range(1, n_solvers + 1):
        axes.text(rank, -0.4, str(rank), ha="center")
    axes.plot([1, 1 + difference], [-2, -2], **line)
    axes.text(1 + difference / 2, -2.4, f"critical difference {difference:.2f}", ha="center")

    looks = solver_looks(study.solvers)
    for place, (solver, mean) in enumerate(zip(ranks["solver"], means, strict=True)):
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
    for row, (first, last) in enumerate(groups, start=1):
        axes.plot(means[[first, last]], [0.5 * row] * 2, color=INK, linewidth=3, clip_on=False)
    caption = (
        f"Mean ranks over {n_datasets} data sets; 1 is the best. A thick bar joins solvers whose "
        "ranks lie within Nemenyi's critical difference at the 5% level. The conclusion rests on "
        "Wilcoxon's test, which uses the sizes of the differences too, and so can disagree."
    )
    return picture(figure, "critical_difference", caption)
