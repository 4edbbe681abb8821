"""The score over two axes, in a panel for each solver that was swept along the second."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle

from svmrepro.analysis.summary import axes_of, usable
from svmrepro.analysis.sweep import Analysis
from svmrepro.harness.axes import Axis
from svmrepro.report import tables, wording
from svmrepro.report.document import Picture
from svmrepro.report.figures import style

# Settings at chance level would otherwise leave all the good ones a single colour.
_RANGE_POINTS = 10
_COLOURS = colormaps["viridis"].with_extremes(bad="#eeeeee")
_CELL_HEIGHT, _TALLEST = 0.3, 3.6  # inches
_MOST_ROWS, _MOST_COLUMNS = 24, 11  # past these, the cells are too small for their numbers
_MOST_SIDE_BY_SIDE = 7
_SCORE = tables.Quantity("score", "", lambda score: wording.fixed(score, 1))


@style.styled
def heat_map_figure(analysis: Analysis) -> Picture | None:
    summary, name = analysis.summary, wording.score_name(analysis.score)
    # The first two swept axes. With only one, the first axis of all gives a single column.
    columns = analysis.swept_axes[:2]
    if len(columns) < 2:
        columns = list(dict.fromkeys([axes_of(summary)[0].column, *columns]))
    if len(columns) < 2:
        return None
    x_axis, y_axis = axes_of(summary[columns])
    is_best = summary.index.isin(analysis.best.index)
    settings = analysis.at_best(
        summary.assign(score=summary[analysis.score], best=is_best), columns
    )
    settings = settings[settings.groupby("solver")[y_axis.column].transform("nunique") > 1]
    if (scores := usable(settings)["score"]).empty:
        return None
    low = np.clip(scores.min(), scores.max() - _RANGE_POINTS, scores.max() - 0.1)
    scale = Normalize(low, scores.max())
    solvers = settings.groupby("solver", sort=False)
    n_columns, n_rows = settings[columns].nunique()
    per_row = 2 if n_columns <= _MOST_SIDE_BY_SIDE and len(solvers) != 3 else 1
    height = min(_CELL_HEIGHT * n_rows, _TALLEST) + 0.55
    figure, axes = style.panels(len(solvers), per_row, height, share_y=True)
    for ax, (solver, grid) in zip(axes, solvers, strict=True):
        _draw_grid(ax, grid, x_axis, y_axis, scale)
        ax.set_title(style.short(wording.solver_name(solver)))
    for ax in axes[::per_row]:
        converted = f" ({y_axis.converted[1]})" if y_axis.converted else ""
        ax.set_ylabel(style.short(y_axis.symbol + converted))
    extend = "min" if scores.min() < low else "neither"
    aspect = 12 * figure.get_figheight() / 2
    bar = ScalarMappable(scale, _COLOURS)
    figure.colorbar(bar, ax=axes, label=f"Test {name} (%)", extend=extend, aspect=aspect)
    caption = (
        f"Mean test {name} over {x_axis.symbol} and {y_axis.symbol}, with each solver's best "
        f"setting in a frame. The colours span at most {_RANGE_POINTS} points. A grey cell has no "
        "number, and the signs are those of the tables."
    )
    caption += style.AT_BEST * (len(analysis.swept_axes) > 2)
    return style.picture(figure, "heat_map", caption)


def _draw_grid(ax: Axes, grid: pd.DataFrame, x_axis: Axis, y_axis: Axis, scale: Normalize) -> None:
    columns, xs = pd.factorize(grid[x_axis.column], sort=True, use_na_sentinel=False)
    rows, ys = pd.factorize(grid[y_axis.column], sort=True, use_na_sentinel=False)
    scores = np.full((len(ys), len(xs)), np.nan)
    scores[rows, columns] = usable(grid)["score"].reindex(grid.index)
    ax.pcolormesh(scores, norm=scale, cmap=_COLOURS, edgecolors="white", linewidth=0.5)
    for row, column, setting in zip(rows, columns, grid.to_dict("records"), strict=True):
        if len(ys) <= _MOST_ROWS and len(xs) <= _MOST_COLUMNS:
            ink = "white" if scale(scores[row, column]) < 0.55 else style.INK
            look: dict[str, Any] = {"ha": "center", "va": "center", "color": ink, "size": 6}
            ax.text(
                column + 0.5, row + 0.5, tables.cell_text(setting, _SCORE), **look
            ).set_in_layout(False)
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
