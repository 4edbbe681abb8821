"""The score over two axes, in a panel for each solver that was swept along both."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter

from svmrepro.analysis.sweep import Analysis
from svmrepro.columns.axes import GAMMA, PENALTY, SIGMA2, Axis, axis
from svmrepro.columns.cells import in_order
from svmrepro.report import tables, wording
from svmrepro.report.document import Picture
from svmrepro.report.figures import style

# The colours span at most this range, or settings at chance level would make all the good ones look
# alike.
_RANGE_POINTS = 10
_COLOURS = colormaps["viridis"].with_extremes(bad="#eeeeee")
_CELL_HEIGHT, _TALLEST = 0.3, 3.6  # inches
_MOST_ROWS, _MOST_COLUMNS = 24, 11  # past these, the cells are too small for their numbers
_MOST_SIDE_BY_SIDE = 7


class _Grid(NamedTuple):
    solver: str
    x_axis: Axis
    y_axis: Axis
    settings: pd.DataFrame  # with the columns `score` and `best`
    is_slice: bool  # whether the solver has further axes


@style.styled
def heat_map_figure(analysis: Analysis) -> Picture | None:
    metric = analysis.metric
    grids = [grid for solver in analysis.solvers if (grid := _grid(analysis, solver))]
    if not grids or (scores := pd.concat(g.settings for g in grids)["score"].dropna()).empty:
        return None
    top = scores.max()
    point = metric.point_near(top) or 1
    widest, decimals = _RANGE_POINTS * point, max(metric.decimals(top) - 1, 0)
    scale = Normalize(np.clip(scores.min(), top - widest, top - 0.1 * point), top)
    n_columns = max(grid.settings[grid.x_axis.column].nunique() for grid in grids)
    n_rows = max(grid.settings[grid.y_axis.column].nunique() for grid in grids)
    per_row = 2 if n_columns <= _MOST_SIDE_BY_SIDE and len(grids) != 3 else 1
    # Two solvers may sweep a parameter of one name over other values.
    alike = len({(grid.y_axis, *_values(grid, grid.y_axis)) for grid in grids}) == 1
    height = min(_CELL_HEIGHT * n_rows, _TALLEST) + 0.55
    figure, axes = style.panels(len(grids), per_row, height, share_y=alike)
    cell = tables.Quantity("score", "", lambda score: metric.amount(metric.sign * score, decimals))
    for number, (ax, grid) in enumerate(zip(axes, grids, strict=True)):
        _draw_grid(ax, grid, scale, partial(tables.cell_text, analysis, quantity=cell))
        ax.set_title(style.short(wording.solver_name(grid.solver)))
        if number % per_row == 0 or not alike:
            converted = f" ({grid.y_axis.converted[1]})" if grid.y_axis.converted else ""
            ax.set_ylabel(style.short(grid.y_axis.symbol + converted))
    extend = "min" if scores.min() < top - widest else "neither"
    aspect = 12 * figure.get_figheight() / 2
    ticks = FuncFormatter(lambda score, _: f"{metric.sign * score + 0.0:g}")
    bar = ScalarMappable(scale, _COLOURS)
    figure.colorbar(
        bar, ax=axes, label=f"Test {metric.label}", extend=extend, aspect=aspect, format=ticks
    )
    pairs = dict.fromkeys(f"over {grid.x_axis.symbol} and {grid.y_axis.symbol}" for grid in grids)
    caption = (
        f"Mean test {metric.name} {', or '.join(pairs)}, with each solver's best setting in a "
        f"frame. The colours span at most {widest:.3g}{' points' * bool(metric.unit)}. A grey cell "
        "has no number, and the signs are those of the tables."
    )
    caption += style.AT_BEST * any(grid.is_slice for grid in grids)
    return style.picture(figure, "heat_map", caption)


def _grid(analysis: Analysis, solver: str) -> _Grid | None:
    """The solver's settings on its first two swept axes. A width alone gives a single column."""
    summary = analysis.summary
    settings = summary.assign(
        score=analysis.shown[analysis.score], best=summary.index.isin(analysis.best.index)
    )[summary["solver"] == solver]
    swept = [column for column in analysis.swept_axes if settings[column].nunique() > 1]
    columns = [PENALTY.column, *swept] if swept in ([SIGMA2.column], [GAMMA.column]) else swept[:2]
    if len(columns) < 2 or (settings := analysis.at_best(settings, columns)).empty:
        return None
    return _Grid(solver, axis(columns[0]), axis(columns[1]), settings, len(swept) > 2)


def _values(grid: _Grid, along: Axis) -> list[Any]:
    return in_order(grid.settings[along.column]) or [np.nan]


def _draw_grid(ax: Axes, grid: _Grid, scale: Normalize, text: Callable[[Any], str]) -> None:
    _, x_axis, y_axis, settings, _ = grid
    xs, ys = _values(grid, x_axis), _values(grid, y_axis)
    columns = [xs.index(x) if pd.notna(x) else 0 for x in settings[x_axis.column]]
    rows = [ys.index(y) for y in settings[y_axis.column]]
    scores = np.full((len(ys), len(xs)), np.nan)
    scores[rows, columns] = settings["score"]
    ax.pcolormesh(scores, norm=scale, cmap=_COLOURS, edgecolors="white", linewidth=0.5)
    for row, column, setting in zip(rows, columns, settings.to_dict("records"), strict=True):
        if len(ys) <= _MOST_ROWS and len(xs) <= _MOST_COLUMNS:
            ink = "white" if scale(scores[row, column]) < 0.55 else style.INK
            look: dict[str, Any] = {"ha": "center", "va": "center", "color": ink, "size": 6}
            ax.text(column + 0.5, row + 0.5, text(setting), **look).set_in_layout(False)
        if setting["best"]:
            frame = Rectangle((column, row), 1, 1, fill=False, edgecolor=style.INK, linewidth=1.4)
            ax.add_patch(frame).set(clip_on=False, zorder=3)
    ax.set_xticks(*_ticks(list(map(style.tick_label, xs)), _MOST_COLUMNS))
    labels = [style.short(wording.value(y)) for y in ys]
    if y_axis.converted:
        labels = [f"{wording.value(y)} ({wording.converted(y_axis, y)})" for y in ys]
    ax.set_yticks(*_ticks(labels, _MOST_ROWS))
    ax.set_xlabel(style.short(x_axis.symbol))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _ticks(labels: list[str], most: int) -> tuple[np.ndarray, list[str]]:
    step = -(-len(labels) // most)
    return np.arange(0.5, len(labels), step), labels[::step]
