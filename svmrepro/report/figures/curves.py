"""Score, time and variance along the main axis, with intervals and any published values."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from svmrepro.analysis.summary import SCORES, Z95, score_margin, unit_time, usable
from svmrepro.analysis.sweep import Analysis
from svmrepro.common.text import listing
from svmrepro.harness.axes import axis as axis_named
from svmrepro.harness.axes import setting_columns
from svmrepro.report import wording
from svmrepro.report.document import Picture
from svmrepro.report.figures import style
from svmrepro.report.figures.slices import rows_at, spread_points
from svmrepro.report.tables import VARIANCE_LINES

_PAPER: dict[str, Any] = {"markerfacecolor": "none", "markersize": 6, "markeredgewidth": 0.7}
_MOST_TICKS, _MOST_PANELS = 8, 12


@dataclass(frozen=True)
class _Panel:
    title: str
    analysis: Analysis
    quantity: str
    settings: pd.DataFrame  # with the columns y, low and high

    @cached_property
    def published(self) -> pd.DataFrame:
        """The paper's numbers for the settings that are drawn, in the column y."""
        comparison = self.analysis.comparison
        if comparison is None:
            return self.settings.iloc[:0]
        rows = comparison[comparison["quantity"] == self.quantity]
        rows = rows.merge(self.settings[setting_columns(self.settings)])
        return rows.assign(y=pd.to_numeric(rows["paper"], errors="coerce")).dropna(subset="y")


@style.styled
def score_figure(analyses: list[Analysis], name: str = "accuracy") -> Picture:
    panels, score = [], analyses[0].score
    for analysis in analyses:
        settings = usable(analysis.summary)
        y, margin = settings[score], score_margin(settings, score)
        settings = settings.assign(y=y, low=y - margin, high=np.minimum(y + margin, 100))
        panels += _panels(analysis, score, settings)
    figure = _draw(panels, f"Test {wording.score_name(score)} (%)", share_y=len(analyses) == 1)
    caption = _caption(f"Mean test {wording.score_name(score)}", panels)
    if analyses[0].folds and analyses[0].repeats > 1:
        caption += " The intervals are corrected for overlapping folds."
    return style.picture(figure, name, caption)


@style.styled
def time_figure(analyses: list[Analysis]) -> Picture:
    panels = []
    for analysis in analyses:
        settings, unit = usable(analysis.summary), unit_time(analysis.summary)
        low, high = settings["seconds_low"] / unit, settings["seconds_high"] / unit
        settings = settings.assign(y=settings["time_normalized"], low=low, high=high)
        panels += _panels(analysis, "time_normalized", settings)
    figure = _draw(panels, "Time ÷ the table's smallest", share_y=len(analyses) == 1)
    return style.picture(figure, "time", _caption("Median training time", panels))


@style.styled
def variance_figure(analysis: Analysis) -> Picture | None:
    rows = analysis.only_usable(analysis.variances)
    if not (rows["variance"] > 0).any():
        return None
    rows = analysis.at_best(rows, [analysis.main_axis])
    y, factor = rows["variance"], np.exp(Z95 * rows["log_se"])
    rows = rows.assign(y=y, low=y / factor, high=y * factor)[y > 0]
    panels = [
        _Panel(line.label, analysis, line.column, rows[rows["quantity"] == line.column])
        for line in VARIANCE_LINES
    ]
    caption = _caption("Variance of the plane's parameters", panels)
    if analysis.comparison is not None:
        caption += " Those that it prints as a bound, such as <1, are not drawn."
    caption += style.AT_BEST * (len(analysis.swept_axes) > 1)
    return style.picture(_draw(panels, "Variance × 10⁴", share_y=True), "variance", caption)


def _panels(analysis: Analysis, quantity: str, settings: pd.DataFrame) -> list[_Panel]:
    """Make a panel for each point on the other swept axes, up to a page of them."""
    if not (others := analysis.swept_axes[1:]):
        return [_Panel(analysis.title, analysis, quantity, settings)]
    return [
        _Panel(wording.parameters(point), analysis, quantity, rows_at(settings, point))
        for point in spread_points(analysis.summary, others, _MOST_PANELS)
    ]


def _caption(subject: str, panels: list[_Panel]) -> str:
    analysis = panels[0].analysis
    axis, others = axis_named(analysis.main_axis), analysis.swept_axes[1:]
    intervals = ", with 95% intervals" if analysis.repeats > 1 else ""
    caption = f"{subject} against {axis.symbol}{intervals}."
    if any(panel.analysis.summary["n_saturated"].any() for panel in panels):
        caption += " Settings where most fits saturated are left out."
    if len(spread_points(analysis.summary, others, _MOST_PANELS + 1)) > _MOST_PANELS:
        caption += (
            f" Only some values of {listing(axis_named(a).symbol for a in others)} are drawn."
        )
    if any(panel.settings[axis.column].isna().any() for panel in panels):
        caption += f" A solver that takes no {axis.symbol} is a level line."
    if len(analysis.solvers) > 1:
        caption += f" Solvers are set slightly apart along {axis.symbol}."
    if any(len(panel.published) for panel in panels):
        caption += " Hollow markers are the paper's values."
    return caption


def _draw(panels: list[_Panel], y_label: str, share_y: bool) -> Figure:
    per_row = 2 if len(panels) in (2, 4) else 3
    figure, axes = style.panels(len(panels), per_row, 2.2, share_y)
    drawn = {solver for panel in panels for solver in panel.settings["solver"]}
    looks = style.solver_looks(panels[0].analysis.solvers)
    looks = {solver: look for solver, look in looks.items() if solver in drawn}
    others: style.Looks = {}
    for number, (ax, panel) in enumerate(zip(axes, panels, strict=True)):
        _draw_panel(ax, panel, looks)
        ax.set_ylabel(y_label if number % per_row == 0 else "")
        if len(panel.published):
            others["paper"] = {"color": style.INK, "marker": "o", "linestyle": "", **_PAPER}
        if panel.quantity == "accuracy" and panel.analysis.bayes is not None:
            ax.axhline(panel.analysis.bayes, zorder=1, **style.BAYES)
            others["Bayes"] = style.BAYES
    # Panels may share their y axis, whose limits are known only once all are drawn.
    for ax, panel in zip(axes, panels, strict=True):
        (_percent_axis if panel.quantity in SCORES else _log_axis)(ax)
    style.legend(figure, looks, others)
    return figure


def _draw_panel(ax: Axes, panel: _Panel, looks: style.Looks) -> None:
    across = panel.analysis.main_axis
    places = _x_axis(ax, panel.analysis.summary[across])
    gap = min([np.ptp(ax.get_xlim()) / _MOST_TICKS, *np.diff(list(places.values()))])
    for number, (solver, look) in enumerate(looks.items()):
        # Solvers often tie, so each is moved a little along the axis.
        shift = gap * min(0.2, 0.6 / len(looks)) * (number - (len(looks) - 1) / 2)
        ours, paper = (rows[rows["solver"] == solver] for rows in (panel.settings, panel.published))
        for level in ours[ours[across].isna()].to_dict("records"):
            ax.axhline(level["y"], color=look["color"])
            ax.axhspan(level["low"], level["high"], color=look["color"], alpha=0.12, linewidth=0)
        ours = ours.dropna(subset=across)
        x = [places[value] + shift for value in ours[across]]
        ax.plot(x, ours["y"].to_numpy(), **look)
        ax.vlines(x, ours["low"], ours["high"], color=look["color"], linewidth=0.8)
        if len(paper):
            ax.plot(paper[across].map(places) + shift, paper["y"], linestyle="", **look, **_PAPER)
    ax.set_title(style.short(panel.title))
    ax.grid(axis="y")
    ax.set_axisbelow(True)


def _x_axis(ax: Axes, column: pd.Series) -> dict[Any, float]:
    """Label the axis and return each value's place on it.

    A logarithmic axis has ∞ one step past its end. Any other spaces its values evenly.
    """
    axis, values = axis_named(str(column.name)), sorted(column.dropna().unique())
    places = {value: float(place) for place, value in enumerate(values)}
    if axis.logarithmic:
        places = {value: math.log10(value) for value in values if value < math.inf}
        if math.inf in values:
            places[math.inf] = max(places.values(), default=0) + 1
    low, high = min(places.values(), default=0), max(places.values(), default=0)
    ticks: list[Any] = []
    for value in reversed(values):
        if not ticks or places[ticks[-1]] - places[value] >= (high - low) / _MOST_TICKS:
            ticks.append(value)
    ax.set_xticks([places[tick] for tick in ticks], map(style.tick_label, ticks))
    margin = 0.07 * (high - low) + 0.25 if len(values) > 2 else 0.5
    ax.set(xlim=(low - margin, high + margin), xlabel=style.short(axis.symbol) if values else "")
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
