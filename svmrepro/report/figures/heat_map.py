"""Accuracy over C and σ², in a panel for each solver that was given several widths."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle

from svmrepro.report import tables, wording
from svmrepro.report.analysis import Analysis
from svmrepro.report.document import Picture
from svmrepro.report.figures import style
from svmrepro.report.summary import usable

# Cells at chance level would otherwise leave all the good ones a single colour.
_RANGE_POINTS = 10
_COLOURS = colormaps["viridis"].with_extremes(bad="#eeeeee")
_CELL_HEIGHT, _TALLEST = 0.3, 3.6  # inches
_MOST_ROWS, _MOST_COLUMNS = 24, 11  # past these, the cells are too small for their numbers
_MOST_SIDE_BY_SIDE = 7
_ACCURACY = tables.Quantity("accuracy", "", lambda accuracy: wording.fixed(accuracy, 1))


def mapped_cells(analysis: Analysis) -> pd.DataFrame:
    summary = analysis.summary
    return summary[summary.groupby("solver")["sigma2"].transform("nunique") > 1]


@style.styled
def heat_map_figure(analysis: Analysis) -> Picture:
    cells = mapped_cells(analysis)
    accuracy = usable(cells)["accuracy"]
    low = np.clip(accuracy.min(), accuracy.max() - _RANGE_POINTS, accuracy.max() - 0.1)
    scale = Normalize(low, accuracy.max())
    solvers = cells.groupby("solver", sort=False)
    per_row = 2 if cells["C"].nunique() <= _MOST_SIDE_BY_SIDE and len(solvers) != 3 else 1
    height = min(_CELL_HEIGHT * len(analysis.widths), _TALLEST) + 0.55
    figure, axes = style.panels(len(solvers), per_row, height, share_y=True)
    for ax, (solver, grid) in zip(axes, solvers, strict=True):
        _draw_grid(ax, grid.reset_index(names="cell"), scale, analysis.best.index)
        ax.set_title(style.short(wording.solver_name(solver)))
    for ax in axes[::per_row]:
        ax.set_ylabel("σ² (γ)")
    extend = "min" if accuracy.min() < low else "neither"
    aspect = 12 * figure.get_figheight() / 2
    bar = ScalarMappable(scale, _COLOURS)
    figure.colorbar(bar, ax=axes, label="Test accuracy (%)", extend=extend, aspect=aspect)
    caption = (
        "Mean test accuracy over C and σ², with each solver's best cell in a frame. The colours "
        f"span at most {_RANGE_POINTS} points. A grey cell has no number, and the signs are "
        "those of the tables."
    )
    return style.picture(figure, "heat_map", caption)


def _draw_grid(ax: Axes, cells: pd.DataFrame, scale: Normalize, best: pd.Index) -> None:
    columns, Cs = pd.factorize(cells["C"], sort=True, use_na_sentinel=False)
    rows, widths = pd.factorize(cells["sigma2"], sort=True)
    accuracy = np.full((len(widths), len(Cs)), np.nan)
    accuracy[rows, columns] = usable(cells)["accuracy"].reindex(cells.index)
    ax.pcolormesh(accuracy, norm=scale, cmap=_COLOURS, edgecolors="white", linewidth=0.5)
    for row, column, cell in zip(rows, columns, cells.to_dict("records"), strict=True):
        if len(widths) <= _MOST_ROWS and len(Cs) <= _MOST_COLUMNS:
            ink = "white" if scale(accuracy[row, column]) < 0.55 else style.INK
            look: dict[str, Any] = {"ha": "center", "va": "center", "color": ink, "size": 6}
            ax.text(column + 0.5, row + 0.5, tables.cell_text(cell, _ACCURACY), **look)
        if cell["cell"] in best:
            frame = Rectangle((column, row), 1, 1, fill=False, edgecolor=style.INK, linewidth=1.4)
            ax.add_patch(frame).set(clip_on=False, zorder=3)
    ax.set_xticks(*_ticks(list(map(style.tick_label, Cs)), _MOST_COLUMNS))
    labels = [f"{wording.value(width)} ({wording.gamma(width)})" for width in widths]
    ax.set_yticks(*_ticks(labels, _MOST_ROWS))
    ax.set_xlabel("C")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _ticks(labels: list[str], most: int) -> tuple[np.ndarray, list[str]]:
    step = -(-len(labels) // most)
    return np.arange(0.5, len(labels), step), labels[::step]
