"""The ideas of the UPSVM paper's Figs. 1 and 2, drawn from classifiers trained on its Example 1."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from svmrepro.analysis.sweep import Analysis
from svmrepro.analysis.variances import COEFFICIENTS
from svmrepro.report import wording
from svmrepro.report.document import Picture
from svmrepro.report.figures import style
from svmrepro.report.figures.boundaries import draw_contour, saved_contours
from svmrepro.report.figures.samples import Scatter
from svmrepro.report.figures.slices import rows_at

_ILLUSTRATED_C = 0.1  # small enough that samples lie inside the margin
_FIGURES = {
    "smo": (
        "bounding_planes",
        "After the paper's Fig. 1, on Example 1: a large-margin classifier's planes bound the "
        "classes, and only a sample beyond its class's plane has a slack. The paper draws classes "
        "that overlap; here a small C gives the slacks.",
    ),
    "psvm": (
        "proximal_planes",
        "After the paper's Fig. 2, on the same samples: each class clusters around its proximal "
        "plane, and every sample has a slack, on either side.",
    ),
}


def margin_figures(analysis: Analysis) -> list[Picture]:
    drawn = set(saved_contours(analysis)["solver"])
    return [_margin_figure(analysis, solver) for solver in _FIGURES if solver in drawn]


@style.styled
def _margin_figure(analysis: Analysis, solver: str) -> Picture:
    """Draw one classifier's planes f = −1, 0 and 1, and its slacks."""
    contours = rows_at(saved_contours(analysis), {"solver": solver})
    C = min(contours["C"].unique(), key=lambda C: abs(np.log(C / _ILLUSTRATED_C)))
    setting, scatter = {"solver": solver, "C": C}, Scatter(analysis)
    figure, (ax,) = style.panels(1, 1, scatter.panel_height(1))
    classes = scatter.draw(ax)
    colour = style.solver_looks([solver])[solver]["color"]
    solid, dashed = {"color": colour}, {"color": colour, "linestyle": "--", "linewidth": 0.9}
    for level, contour in rows_at(contours, setting).groupby("level"):
        draw_contour(ax, contour, **(dashed if level else solid))
    plane = rows_at(analysis.trials, setting).reindex(columns=COEFFICIENTS).to_numpy(float)[0]
    slacks = _draw_slacks(ax, scatter, plane, colour, one_sided=solver == "smo")
    ax.set_title(wording.setting(setting))
    style.legend(figure, {}, {"f = 0": solid, "f = ±1": dashed, **slacks, **classes})
    return style.picture(figure, *_FIGURES[solver])


def _draw_slacks(
    ax: Axes, scatter: Scatter, plane: np.ndarray, colour: str, one_sided: bool
) -> style.Looks:
    """Join each sample that has a slack to its class's plane."""
    w, b, X, labels = plane[:2], plane[2], scatter.X, scatter.samples["label"]
    if not w @ w > 0:
        return {}
    y = np.where(labels == labels.max(), 1, -1)
    residual = y - (X @ w + b)
    segments = np.stack([X, X + np.outer(residual, w) / (w @ w)], axis=1)
    segments = segments[y * residual > 0] if one_sided else segments
    look: dict[str, Any] = {"color": colour, "linewidth": 0.5, "alpha": 0.5}
    ax.add_collection(LineCollection(list(segments), zorder=0, **look), autolim=False)
    return {"slack": look}
