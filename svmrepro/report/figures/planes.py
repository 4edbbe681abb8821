"""Classifiers drawn over the first repeat's training points, where there are two features."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from svmrepro.datasets import bayes_margin
from svmrepro.report import wording
from svmrepro.report.analysis import Analysis
from svmrepro.report.document import Picture
from svmrepro.report.figures import style
from svmrepro.report.summary import CELL, PLANE, finished, usable

_MOST_POINTS, _MOST_PLANES, _MOST_COLUMNS = 1000, 100, 4
_ILLUSTRATED_C = 0.1  # soft enough that patterns lie inside the margin
_GREYS, _CLASS_MARKERS = ["#444444", "#969696"], "ox^sv+D"
# Boundaries often coincide, and the gaps let the lower one show.
_DASHES = ["-", (0, (8, 1)), (0, (1.4, 1))]


def first_boundaries(analysis: Analysis) -> pd.DataFrame:
    """The saved contours of the cells that have numbers."""
    if analysis.run.points is None or analysis.run.boundaries is None:
        return pd.DataFrame(columns=[*CELL, "level", "line", "x1", "x2"])
    lines = analysis.run.boundaries.astype({"solver": str, "C": float, "sigma2": float})
    return lines.merge(usable(analysis.summary)[CELL])


@style.styled
def boundary_figure(analysis: Analysis) -> Picture:
    """All solvers' boundaries in one panel for each of a few C and σ²."""
    lines = first_boundaries(analysis).query("level == 0")
    Cs, widths = _spread(lines["C"]), _spread(lines["sigma2"])
    settings = [(C, width) for width in widths for C in Cs]
    height = _height(analysis, len(Cs)) + 0.15 * (len(widths) > 1)
    figure, axes = style.panels(len(settings), len(Cs), height)
    colours = style.solver_looks(analysis.solvers)
    drawn = [solver for solver in analysis.solvers if (lines["solver"] == solver).any()]
    looks = {
        solver: {"color": colours[solver]["color"], "linestyle": dashes}
        for solver, dashes in zip(drawn, cycle(_DASHES))
    }
    keys: style.Looks = {}
    for ax, (C, width) in zip(axes, settings, strict=True):
        keys = _draw_points(ax, analysis) | _draw_bayes(ax, analysis)
        here = lines[_at(lines["C"], C) & _at(lines["sigma2"], width)]
        for solver, look in looks.items():
            _draw_contour(ax, here[here["solver"] == solver], **look)
        title = [wording.parameters(C), wording.parameters(sigma2=width) * (len(widths) > 1)]
        ax.set_title("\n".join(filter(None, title)), fontsize=8)
    style.legend(figure, looks, keys)
    caption = (
        "Decision boundaries of the first repeat, over its training points. A solver has no line "
        "where it saturated or predicts one class throughout."
    )
    return style.picture(figure, "boundaries", caption)


@style.styled
def drift_figure(analysis: Analysis) -> Picture:
    """Every repeat's plane, in a row for each solver and a column for each of a few falling C."""
    planes = finished(analysis.trials).dropna(subset=PLANE)
    solvers, Cs = list(planes["solver"].unique()), _spread(planes["C"])[::-1]
    settings = [(solver, C) for solver in solvers for C in Cs]
    figure, axes = style.panels(len(settings), len(Cs), _height(analysis, len(Cs)))
    looks = style.solver_looks(analysis.solvers)
    keys: style.Looks = {}
    for ax, (solver, C) in zip(axes, settings, strict=True):
        keys = _draw_points(ax, analysis)
        here = planes[(planes["solver"] == solver) & _at(planes["C"], C)]
        drawn = here[here["status"] != "saturated"].head(_MOST_PLANES)
        _draw_planes(ax, drawn[PLANE].to_numpy(float), looks[solver]["color"])
        remark = ": saturated" if len(here) and drawn.empty else ""
        ax.set_title(wording.parameters(C) + remark, fontsize=8)
        if ax.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            ax.set_ylabel(f"{style.short(wording.solver_name(solver))}\nx₂")
    style.legend(figure, {}, keys)
    repeats = min(planes["repeat"].nunique(), _MOST_PLANES)
    caption = (
        f"The planes of {wording.count(repeats, 'classifier')} a panel as C falls, over the first "
        "repeat's training points. Saturated fits are left out."
    )
    return style.picture(figure, "planes", caption)


@style.styled
def margin_figure(analysis: Analysis, solver: str, name: str, subject: str) -> Picture:
    """One classifier's planes f = −1, 0 and 1, as in the paper's Figs. 1 and 2."""
    lines = first_boundaries(analysis)
    lines = lines[lines["solver"] == solver]
    C = min(lines["C"].unique(), key=lambda C: abs(np.log(C / _ILLUSTRATED_C)))
    figure, (ax,) = style.panels(1, 1, _height(analysis, 1))
    classes = _draw_points(ax, analysis)
    colour = style.solver_looks([solver])[solver]["color"]
    solid, dashed = {"color": colour}, {"color": colour, "linestyle": "--", "linewidth": 0.9}
    for level, contour in lines[_at(lines["C"], C)].groupby("level"):
        _draw_contour(ax, contour, **(dashed if level else solid))
    keys = {"f = 0": solid, "f = ±1": dashed, **_draw_slacks(ax, analysis, solver, C, colour)}
    ax.set_title(wording.setting(solver, C))
    style.legend(figure, {}, keys | classes)
    return style.picture(figure, name, subject)


def _spread(values: pd.Series) -> list[float]:
    """A few of the values, evenly from the least to the greatest; NaN where there are none."""
    distinct = sorted(values.dropna().unique()) or [np.nan]
    picks = np.linspace(0, len(distinct) - 1, min(len(distinct), _MOST_COLUMNS))
    return [distinct[round(pick)] for pick in picks]


def _at(values: pd.Series, wanted: float) -> pd.Series:
    """A solver that lacks the parameter belongs to every panel."""
    return values.isna() | (values == wanted)


def _points(analysis: Analysis) -> pd.DataFrame:
    points = analysis.run.points
    assert points is not None
    return points.iloc[:: -(-len(points) // _MOST_POINTS)]


def _window(analysis: Analysis) -> np.ndarray:
    """The rows (low, high) of the columns (x1, x2)."""
    points = _points(analysis)[["x1", "x2"]].to_numpy(float)
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = np.where(high > low, 0.04 * (high - low), 1)
    return np.array([low - margin, high + margin])


def _shape(analysis: Analysis) -> float:
    """A panel's height over its width: true to scale, unless that would make it a sliver."""
    width, height = np.diff(_window(analysis), axis=0)[0]
    return height / width if 0.4 <= height / width <= 1.5 else 0.8


def _height(analysis: Analysis, columns: int) -> float:
    width = style.PAGE_WIDTH if columns > 1 else style.COLUMN_WIDTH
    return (width - 0.5) / columns * _shape(analysis) + 0.25


def _draw_points(ax: Axes, analysis: Analysis) -> style.Looks:
    """Draw the classes in grey, since colour means a solver, and return their legend entries."""
    keys = {}
    inches = ax.figure.bbox_inches.width * ax.get_position().width  # type: ignore[union-attr]
    size = np.clip(25 * inches / np.sqrt(len(_points(analysis))), 1.6, 3)
    marks = zip(cycle(_GREYS), cycle(_CLASS_MARKERS))
    for (label, points), (grey, marker) in zip(
        _points(analysis).groupby("label"), marks, strict=False
    ):
        look: dict[str, Any] = {"color": grey, "marker": marker, "linestyle": ""}
        look |= {"markerfacecolor": "none", "markeredgewidth": size / 5}
        ax.plot(points["x1"], points["x2"], markersize=size, zorder=1, **look)
        keys[f"class {label}"] = look | {"markeredgewidth": 0.8}
    window = _window(analysis)
    ax.set(xlim=window[:, 0], ylim=window[:, 1], box_aspect=_shape(analysis))
    x_name, y_name = map(style.short, analysis.data.get("axes") or ["x₁", "x₂"])
    ax.set(xlabel=x_name, ylabel=y_name)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.label_outer(remove_inner_ticks=True)
    return keys


def _draw_bayes(ax: Axes, analysis: Analysis) -> style.Looks:
    low, high = _window(analysis)
    x1, x2 = np.meshgrid(*np.linspace(low, high, 150).T)
    margin = bayes_margin(analysis.run.config["dataset"], np.column_stack([x1.flat, x2.flat]))
    if margin is None or not margin.min() < 0 < margin.max():
        return {}
    contour = ax.contour(x1, x2, margin.reshape(x1.shape), levels=[0], colors=style.INK, zorder=3)
    contour.set(linestyle=style.BAYES["linestyle"], linewidth=style.BAYES["linewidth"])
    return {"Bayes": style.BAYES}


def _draw_contour(ax: Axes, contour: pd.DataFrame, **look: Any) -> None:
    for _, line in contour.groupby("line"):
        ax.plot(line["x1"], line["x2"], **look)


def _draw_slacks(ax: Axes, analysis: Analysis, solver: str, C: float, colour: str) -> style.Looks:
    """Join each point that the solver pays for to its class's plane."""
    trials = analysis.trials
    fit = trials[(trials["solver"] == solver) & _at(trials["C"], C)].reindex(columns=PLANE).iloc[0]
    w, b, points = fit.to_numpy(float)[:2], fit["b"], _points(analysis)
    if not w @ w > 0:
        return {}
    x = points[["x1", "x2"]].to_numpy(float)
    y = np.where(points["label"] == points["label"].max(), 1, -1)
    shortfall = y - (x @ w + b)
    # A bounding plane charges only the points on its wrong side, and a proximal plane all of them.
    charged = y * shortfall > 0 if solver == "smo" else np.ones(len(y), bool)
    segments = np.stack([x, x + np.outer(shortfall, w) / (w @ w)], axis=1)[charged]
    look: dict[str, Any] = {"color": colour, "linewidth": 0.5, "alpha": 0.5}
    ax.add_collection(LineCollection(list(segments), zorder=0, **look), autolim=False)
    return {"slack": look}


def _draw_planes(ax: Axes, planes: np.ndarray, colour: str) -> None:
    planes = planes[planes[:, :2].any(axis=1)]
    w, b = planes[:, :2], planes[:, 2:]
    corners = np.array([ax.get_xlim(), ax.get_ylim()]).T
    centre, reach = corners.mean(axis=0), np.linalg.norm(corners[1] - corners[0])
    length = np.linalg.norm(w, axis=1, keepdims=True)
    nearest = centre - (w @ centre[:, None] + b) * w / length**2
    along = reach * w[:, ::-1] * [1, -1] / length
    segments = np.stack([nearest - along, nearest + along], axis=1)
    opacity = max(0.2, 1 / np.sqrt(max(len(planes), 1)))
    lines = LineCollection(list(segments), colors=colour, linewidths=0.6, alpha=opacity)
    ax.add_collection(lines, autolim=False)
