"""The UPSVM paper's own figures: its times beside ours, and the ideas of its Figs. 1 and 2."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from svmrepro.analysis.sweep import Analysis
from svmrepro.analysis.variances import COEFFICIENTS
from svmrepro.papers.upsvm.judging import MODERN, PLATT, smo_kinds
from svmrepro.papers.upsvm.time_ratios import over_upsvm, paper_over_upsvm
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
_HOLLOW: dict[str, Any] = {"markerfacecolor": "none", "markersize": 7, "linestyle": ""}
_TIME_CAPTION = (
    "Median training time divided by UPSVM's at the same C, with intervals that allow for the "
    "noise between runs. Settings where most fits saturated are left out."
)
_PAPER_CAPTION = (
    " Hollow markers are the paper's times, divided by its UPSVM's; its SMO is Platt's. Our copy "
    "lacks two times in Table 4, so the ratios for SMO at C = 10 and 100 are from the paper's text."
)


@style.styled
def time_figure(analyses: list[Analysis]) -> list[Picture]:
    """Both sides are divided by UPSVM, so that a line and its markers meet only if they agree."""
    panels = [(one, ours) for one in analyses if len(ours := over_upsvm(one))]
    if not panels:
        return []
    figure, axes = style.panels(len(panels), 2, 2.6, share_y=True)
    legend: style.Looks = {}
    for ax, (analysis, ours) in zip(axes, panels, strict=True):
        legend |= _draw_ratios(ax, analysis, ours)
    axes[0].set(ylabel="Time ÷ UPSVM's time", yscale="log")
    axes[0].yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes[0].yaxis.set_major_formatter(FuncFormatter(lambda y, _: style.tick_label(y)))
    axes[0].yaxis.set_minor_locator(NullLocator())
    style.legend(figure, {}, legend)
    return [style.picture(figure, "time", _TIME_CAPTION + _PAPER_CAPTION * ("paper" in legend))]


def _draw_ratios(ax: Axes, analysis: Analysis, ours: pd.DataFrame) -> style.Looks:
    """Draw one example, and return its entries for the legend."""
    looks, kinds = (
        style.solver_looks([*analysis.solvers, "smo", "smo_platt", "psvm"]),
        smo_kinds(analysis),
    )
    by_kind = {PLATT: looks["smo_platt"], MODERN: looks["smo"]}
    legend: style.Looks = {}
    for solver, rows in ours.groupby("solver", sort=False):
        label = kinds.get(str(solver)) or wording.solver_name(str(solver))
        legend[label] = look = by_kind.get(label) or looks[str(solver)]
        x = np.log10(rows["C"])
        ax.plot(x, rows["ratio"], **look)
        ax.fill_between(x, rows["low"], rows["high"], color=look["color"], alpha=0.2, linewidth=0)
    legend["UPSVM"] = {"color": looks["upsvm"]["color"]}
    ax.axhline(1, zorder=1, **legend["UPSVM"])
    for solver, rows in paper_over_upsvm(analysis).groupby("solver"):
        look = by_kind[PLATT] if solver == "smo" else looks[str(solver)]
        ax.plot(np.log10(rows["C"]), rows["paper"], **look, **_HOLLOW)
        legend["paper"] = {"color": style.INK, "marker": "o", **_HOLLOW}
    Cs = sorted(set(ours["C"]))
    ticks = Cs[:: math.ceil(len(Cs) / 8)]
    ax.set_xticks(np.log10(ticks), [style.tick_label(float(C)) for C in ticks])
    ax.set(xlabel="C", title=style.short(analysis.title), axisbelow=True)
    ax.grid(axis="y")
    return legend


def margin_figures(analysis: Analysis) -> list[Picture]:
    drawn = set(saved_contours(analysis)["solver"])
    smo = "smo" if "smo" in drawn else "smo_platt"
    solvers = {"smo": smo, "psvm": "psvm"}
    return [_margin_figure(analysis, kind, name) for kind, name in solvers.items() if name in drawn]


@style.styled
def _margin_figure(analysis: Analysis, kind: str, solver: str) -> Picture:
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
    slacks = _draw_slacks(ax, scatter, plane, colour, one_sided=kind == "smo")
    ax.set_title(wording.setting(setting))
    style.legend(figure, {}, {"f = 0": solid, "f = ±1": dashed, **slacks, **classes})
    return style.picture(figure, *_FIGURES[kind])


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
