"""The first repeat's training samples of two features, as the background of a panel."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from svmrepro.analysis.sweep import Analysis
from svmrepro.report.figures import style

_MOST_SAMPLES = 1000
_GREYS, _MARKERS = ["#444444", "#969696"], "ox^sv+D"


class Scatter:
    """The samples that are drawn, and the window that holds them, the same in every panel."""

    def __init__(self, analysis: Analysis) -> None:
        samples = analysis.run.points
        assert samples is not None
        self.samples: pd.DataFrame = samples.iloc[:: -(-len(samples) // _MOST_SAMPLES)]
        self.X = self.samples[["x1", "x2"]].to_numpy(float)
        self.names = (analysis.data and analysis.data.axes) or ["x₁", "x₂"]
        low, high = np.nanmin(self.X, axis=0), np.nanmax(self.X, axis=0)
        margin = np.where(high > low, 0.04 * (high - low), 1)
        self.window = np.array([low - margin, high + margin])
        # A panel is true to scale, unless that would make it very flat or very tall.
        width, height = self.window[1] - self.window[0]
        self.aspect = height / width if 0.4 <= height / width <= 1.5 else 0.8

    def panel_height(self, columns: int) -> float:
        width = style.PAGE_WIDTH if columns > 1 else style.COLUMN_WIDTH
        return (width - 0.5) / columns * self.aspect + 0.25

    def draw(self, ax: Axes) -> style.Looks:
        """Draw the classes in grey, since colour means a solver. Return their legend entries."""
        entries = {}
        inches = ax.figure.bbox_inches.width * ax.get_position().width  # type: ignore[union-attr]
        size = np.clip(25 * inches / np.sqrt(len(self.X)), 1.6, 3)
        classes = self.samples.groupby("label").indices.items()
        for (label, rows), grey, marker in zip(classes, cycle(_GREYS), cycle(_MARKERS)):
            look: dict[str, Any] = {"color": grey, "marker": marker, "linestyle": ""}
            look |= {"markerfacecolor": "none", "markeredgewidth": size / 5}
            ax.plot(*self.X[rows].T, markersize=size, zorder=1, **look)
            entries[f"class {label}"] = look | {"markeredgewidth": 0.8}
        ax.set(xlim=self.window[:, 0], ylim=self.window[:, 1], box_aspect=self.aspect)
        ax.set(xlabel=style.short(self.names[0]), ylabel=style.short(self.names[1]))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        ax.label_outer(remove_inner_ticks=True)
        return entries
