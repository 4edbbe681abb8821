"""Decision boundaries over the first repeat's training samples, where there are two features."""

from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from svmrepro.analysis.summary import at_largest_size, finished
from svmrepro.analysis.sweep import Analysis, with_setting_types
from svmrepro.analysis.variances import COEFFICIENTS
from svmrepro.columns.axes import axis as axis_named
from svmrepro.common.text import count
from svmrepro.datasets import bayes_margin
from svmrepro.report import wording
from svmrepro.report.document import Picture
from svmrepro.report.figures import style
from svmrepro.report.figures.samples import Scatter
from svmrepro.report.figures.slices import rows_at, spread_points

_MOST_PLANES, _MOST_PANELS_A_SIDE = 100, 4
# Boundaries often coincide, and the gaps let the lower one show.
_DASHES = ["-", (0, (8, 1)), (0, (1.4, 1))]


def saved_contours(analysis: Analysis) -> pd.DataFrame:
    """Return the first repeat's contours of the settings that are shown."""
    if analysis.run.points is None or analysis.run.boundaries is None:
        return pd.DataFrame(columns=["solver", "level"])
    return at_largest_size(analysis.only_shown(with_setting_types(analysis.run.boundaries)))


def draw_contour(ax: Axes, contour: pd.DataFrame, **look: Any) -> None:
    for _, line in contour.groupby("line"):
        ax.plot(*line[["x1", "x2"]].to_numpy().T, **look)


@style.styled
def boundary_figure(analysis: Analysis) -> Picture | None:
    """Draw all solvers' boundaries in one panel for each of a few points on the axes."""
    contours = saved_contours(analysis)
    if (contours := contours[contours["level"] == 0]).empty:
        return None
    rows, scatter = _boundary_panels(analysis, contours), Scatter(analysis)
    n_columns = max(map(len, rows))
    title_lines = max(len(title) for row in rows for title, _ in row)
    height = scatter.panel_height(n_columns) + 0.15 * max(0, title_lines - 1)
    figure, slots = style.panels(len(rows) * n_columns, n_columns, height)
    colours = style.solver_looks(analysis.solvers)
    drawn = [solver for solver in analysis.solvers if (contours["solver"] == solver).any()]
    looks = {
        solver: {"color": colours[solver]["color"], "linestyle": dashes}
        for solver, dashes in zip(drawn, cycle(_DASHES))
    }
    entries: style.Looks = {}
    axes = []
    for ax, (row, place) in zip(slots, product(rows, range(n_columns)), strict=True):
        if place >= len(row):
            ax.set_visible(False)
            continue
        title, here = row[place]
        entries = scatter.draw(ax)
        for solver, look in looks.items():
            draw_contour(ax, here[here["solver"] == solver], **look)
        ax.set_title("\n".join(map(style.short, title)), fontsize=8)
        axes.append(ax)
    style.legend(figure, looks, entries | _draw_bayes(axes, analysis, scatter))
    caption = (
        "Decision boundaries of the first repeat, over its training samples. A solver has no line "
        f"where it {'saturated or ' * analysis.hides_saturated}predicts one class throughout."
    )
    return style.picture(figure, "boundaries", caption)


@style.styled
def planes_figure(analysis: Analysis) -> Picture | None:
    """Draw every repeat's plane, with the solvers down and the main axis across."""
    if analysis.variances.empty or analysis.run.points is None:
        return None
    fits = finished(analysis.trials).dropna(subset=COEFFICIENTS)
    if (fits := analysis.at_best(fits, [analysis.main_axis])).empty:
        return None
    solvers, scatter = list(fits["solver"].unique()), Scatter(analysis)
    columns = spread_points(fits, [analysis.main_axis], _MOST_PANELS_A_SIDE)
    falling, axis = "", axis_named(analysis.main_axis)
    if axis.logarithmic and len(columns) > 1:
        columns, falling = columns[::-1], f" as {axis.symbol} falls"
    height = scatter.panel_height(len(columns))
    figure, axes = style.panels(len(solvers) * len(columns), len(columns), height)
    looks = style.solver_looks(analysis.solvers)
    entries: style.Looks = {}
    for ax, (solver, point) in zip(axes, product(solvers, columns), strict=True):
        entries = scatter.draw(ax)
        here = rows_at(fits, {"solver": solver, **point})
        drawn = here[(here["status"] != "saturated") | (not analysis.hides_saturated)].head(
            _MOST_PLANES
        )
        _draw_planes(ax, drawn[COEFFICIENTS].to_numpy(float), looks[solver]["color"])
        remark = ": saturated" if len(here) and drawn.empty else ""
        ax.set_title(style.short(wording.parameters(point)) + remark, fontsize=8)
        if point is columns[0]:
            ax.set_ylabel(f"{style.short(wording.solver_name(solver))}\nx₂")
    style.legend(figure, {}, entries)
    planes = count(min(fits["repeat"].nunique(), _MOST_PLANES), "classifier")
    caption = (
        f"The planes of {planes} in each panel{falling}, over the first repeat's training samples."
    )
    caption += " Saturated fits are left out." * analysis.hides_saturated
    return style.picture(figure, "planes", caption + style.AT_BEST * (len(analysis.swept_axes) > 1))


def _boundary_panels(
    analysis: Analysis, contours: pd.DataFrame
) -> list[list[tuple[list[str], pd.DataFrame]]]:
    """Return rows of panels, each as the lines of its title and its contours."""
    rows = []
    most_rows = max(1, _MOST_PANELS_A_SIDE // len(analysis.families))
    for family in analysis.families:
        if len(own := family.rows(contours)):
            columns = spread_points(own, [family.across], _MOST_PANELS_A_SIDE)
            for row in spread_points(own, family.others, most_rows):
                points = [column | row for column in columns]
                rows.append(
                    [(wording.parameters(p, "\n").splitlines(), rows_at(own, p)) for p in points]
                )
    return rows


def _draw_bayes(axes: list[Axes], analysis: Analysis, scatter: Scatter) -> style.Looks:
    low, high = scatter.window
    x1, x2 = np.meshgrid(*np.linspace(low, high, 150).T)
    margin = bayes_margin(analysis.run.config.dataset, np.column_stack([x1.flat, x2.flat]))
    if margin is None or not margin.min() < 0 < margin.max():
        return {}
    for ax in axes:
        line = ax.contour(x1, x2, margin.reshape(x1.shape), levels=[0], colors=style.INK, zorder=3)
        line.set(linestyle=style.BAYES["linestyle"], linewidth=style.BAYES["linewidth"])
    return {"Bayes": style.BAYES}


def _draw_planes(ax: Axes, planes: np.ndarray, colour: str) -> None:
    """Draw each row (w1, w2, b) as a line that crosses the whole panel."""
    planes = planes[planes[:, :2].any(axis=1)]
    w, b = planes[:, :2], planes[:, 2:]
    corners = np.array([ax.get_xlim(), ax.get_ylim()]).T
    centre, diagonal = corners.mean(axis=0), np.linalg.norm(corners[1] - corners[0])
    length = np.linalg.norm(w, axis=1, keepdims=True)
    nearest = centre - (w @ centre[:, None] + b) * w / length**2
    along = diagonal * w[:, ::-1] * [1, -1] / length
    segments = np.stack([nearest - along, nearest + along], axis=1)
    opacity = max(0.2, 1 / np.sqrt(max(len(planes), 1)))
    lines = LineCollection(list(segments), colors=colour, linewidths=0.6, alpha=opacity)
    ax.add_collection(lines, autolim=False)
