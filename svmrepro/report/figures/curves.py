"""Accuracy, time and variance against C, with intervals and the paper's values."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from svmrepro.report import wording
from svmrepro.report.analysis import Analysis
from svmrepro.report.document import Picture
from svmrepro.report.figures import style
from svmrepro.report.summary import PLANE, Z95, accuracy_margin, unit_seconds, usable

_PAPER: dict[str, Any] = {"markerfacecolor": "none", "markersize": 6, "markeredgewidth": 0.7}
_MOST_TICKS, _MOST_WIDTHS = 8, 12


@dataclass(frozen=True)
class _Panel:
    title: str
    analysis: Analysis
    quantity: str
    cells: pd.DataFrame  # solver, C, y, low, high

    @property
    def paper(self) -> pd.DataFrame:
        """The paper's numbers for the cells that are drawn."""
        comparison = self.analysis.comparison
        if comparison is None:
            return self.cells.iloc[:0]
        rows = comparison[comparison["quantity"] == self.quantity]
        rows = rows.merge(self.cells[["solver", "C"]])
        return rows.assign(y=pd.to_numeric(rows["paper"], errors="coerce")).dropna(subset="y")


@style.styled
def accuracy_figure(analyses: list[Analysis], name: str = "accuracy") -> Picture:
    panels = []
    for analysis in analyses:
        cells = usable(analysis.summary)
        y, margin = cells["accuracy"], accuracy_margin(cells)
        cells = cells.assign(y=y, low=y - margin, high=np.minimum(y + margin, 100))
        panels += _by_width(analysis, "accuracy", cells)
    figure = _draw(panels, "Test accuracy (%)", share_y=len(analyses) == 1)
    caption = _caption("Mean test accuracy", panels)
    if analyses[0].data and analyses[0].repeats > 1:
        caption += " The intervals are corrected for overlapping folds."
    return style.picture(figure, name, caption)


@style.styled
def time_figure(analyses: list[Analysis]) -> Picture:
    panels = []
    for analysis in analyses:
        cells, unit = usable(analysis.summary), unit_seconds(analysis.summary)
        low, high = cells["seconds_low"] / unit, cells["seconds_high"] / unit
        cells = cells.assign(y=cells["time_normalized"], low=low, high=high)
        panels += _by_width(analysis, "time_normalized", cells)
    figure = _draw(panels, "Time ÷ the table's smallest", share_y=len(analyses) == 1)
    return style.picture(figure, "time", _caption("Median training time", panels))


@style.styled
def variance_figure(analysis: Analysis) -> Picture:
    cells = analysis.usable_variances
    y, factor = cells["variance"], np.exp(Z95 * cells["log_se"])
    cells = cells.assign(y=y, low=y / factor, high=y * factor)[y > 0]
    panels = [
        _Panel(f"var({name})", analysis, f"var_{name}", cells[cells["quantity"] == f"var_{name}"])
        for name in PLANE
    ]
    figure = _draw(panels, "Variance × 10⁴", share_y=True)
    caption = _caption("Variance of the plane's parameters", panels)
    if analysis.comparison is not None:
        caption += " Its values of <1 are not drawn."
    return style.picture(figure, "variance", caption)


def _by_width(analysis: Analysis, quantity: str, cells: pd.DataFrame) -> list[_Panel]:
    """A panel for each σ², up to a page of them. A solver without a width stands in all of them."""
    if len(analysis.widths) < 2:
        return [_Panel(analysis.title, analysis, quantity, cells)]
    return [
        _Panel(
            wording.parameters(sigma2=width),
            analysis,
            quantity,
            cells[cells["sigma2"].fillna(width) == width],
        )
        for width in analysis.widths[:: math.ceil(len(analysis.widths) / _MOST_WIDTHS)]
    ]


def _caption(subject: str, panels: list[_Panel]) -> str:
    intervals = ", with 95% intervals" if panels[0].analysis.repeats > 1 else ""
    caption = f"{subject} against C{intervals}."
    if any(panel.analysis.summary["n_saturated"].any() for panel in panels):
        caption += " Cells where most fits saturated are left out."
    if len(panels[0].analysis.widths) > _MOST_WIDTHS:
        caption += " Only some values of σ² are drawn."
    if any(panel.cells["C"].isna().any() for panel in panels):
        caption += " A solver that takes no C is a level line."
    if len(panels[0].analysis.solvers) > 1:
        caption += " Solvers are set slightly apart along C."
    if any(len(panel.paper) for panel in panels):
        caption += " Hollow markers are the paper's values."
    return caption


def _draw(panels: list[_Panel], y_label: str, share_y: bool) -> Figure:
    per_row = 2 if len(panels) in (2, 4) else 3
    figure, axes = style.panels(len(panels), per_row, 2.2, share_y)
    drawn = {solver for panel in panels for solver in panel.cells["solver"]}
    looks = style.solver_looks(panels[0].analysis.solvers)
    looks = {solver: look for solver, look in looks.items() if solver in drawn}
    others: style.Looks = {}
    for number, (ax, panel) in enumerate(zip(axes, panels, strict=True)):
        _draw_panel(ax, panel, looks)
        ax.set_ylabel(y_label if number % per_row == 0 else "")
        if len(panel.paper):
            others["paper"] = {"color": style.INK, "marker": "o", "linestyle": "", **_PAPER}
        if panel.quantity == "accuracy" and panel.analysis.bayes is not None:
            ax.axhline(panel.analysis.bayes, zorder=1, **style.BAYES)
            others["Bayes"] = style.BAYES
    for ax, panel in zip(axes, panels, strict=True):
        if panel.quantity == "accuracy":
            _percent_axis(ax)
        else:
            _log_axis(ax)
    style.legend(figure, looks, others)
    return figure


def _draw_panel(ax: Axes, panel: _Panel, looks: style.Looks) -> None:
    places = _c_axis(ax, panel.analysis.summary["C"])
    gap = min([np.ptp(ax.get_xlim()) / _MOST_TICKS, *np.diff(list(places.values()))])
    paper = panel.paper
    for number, (solver, look) in enumerate(looks.items()):
        # Solvers often tie, so each is moved a little along the axis.
        shift = gap * min(0.2, 0.6 / len(looks)) * (number - (len(looks) - 1) / 2)
        cells = panel.cells[panel.cells["solver"] == solver]
        for level in cells[cells["C"].isna()].itertuples():
            ax.axhline(level.y, color=look["color"])
            ax.axhspan(level.low, level.high, color=look["color"], alpha=0.12, linewidth=0)
        cells, printed = cells.dropna(subset="C"), paper[paper["solver"] == solver]
        x = cells["C"].map(places) + shift
        ax.plot(x, cells["y"], **look)
        ax.vlines(x, cells["low"], cells["high"], color=look["color"], linewidth=0.8)
        ax.plot(printed["C"].map(places) + shift, printed["y"], linestyle="", **look, **_PAPER)
    ax.set_title(style.short(panel.title))
    ax.grid(axis="y")
    ax.set_axisbelow(True)


def _c_axis(ax: Axes, values: pd.Series) -> dict[float, float]:
    """Label a logarithmic axis of C, with ∞ one step past the end, and return each C's place."""
    Cs = sorted(values.dropna().unique())
    places = {C: math.log10(C) for C in Cs if math.isfinite(C)}
    if math.inf in Cs:
        places[math.inf] = max(places.values(), default=0) + 1
    low, high = min(places.values(), default=0), max(places.values(), default=0)
    ticks: list[float] = []
    for C in reversed(Cs):
        if not ticks or places[ticks[-1]] - places[C] >= (high - low) / _MOST_TICKS:
            ticks.append(C)
    ax.set_xticks([places[C] for C in ticks], map(style.tick_label, ticks))
    margin = 0.07 * (high - low) + 0.25 if len(Cs) > 2 else 0.5
    ax.set(xlim=(low - margin, high + margin), xlabel="C" if Cs else "")
    return places


def _percent_axis(ax: Axes) -> None:
    low, high = ax.get_ylim()
    ax.set_ylim(top=min(high, 100 + 0.05 * (100 - low)))


def _log_axis(ax: Axes) -> None:
    low, high = ax.dataLim.intervaly
    if not 0 < low <= high < math.inf:
        return
    ax.set_yscale("log")
    ax.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda y, _: style.tick_label(y)))
    ax.yaxis.set_minor_locator(NullLocator())
