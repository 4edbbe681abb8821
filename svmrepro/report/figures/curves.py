"""Score, time and variance along the main axis, with intervals and any published values."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from svmrepro.analysis.summary import score_margin, unit_time
from svmrepro.analysis.sweep import Analysis, Family
from svmrepro.analysis.variances import interval_factor
from svmrepro.columns.axes import TRAIN_SIZE, setting_columns
from svmrepro.columns.axes import axis as axis_named
from svmrepro.columns.cells import in_order
from svmrepro.columns.metrics import ACCURACY, Metric
from svmrepro.common.text import listing
from svmrepro.report import wording
from svmrepro.report.document import Picture
from svmrepro.report.figures import style
from svmrepro.report.figures.slices import rows_at, spread_points
from svmrepro.report.tables import VARIANCE_LINES

_PAPER: dict[str, Any] = {"markerfacecolor": "none", "markersize": 6, "markeredgewidth": 0.7}
_MOST_TICKS, _MOST_PANELS = 8, 12
_LETTER_INCHES = 0.065
_TIME = "time_normalized"


@dataclass(frozen=True)
class _Panel:
    title: str
    analysis: Analysis
    family: Family
    quantity: str
    settings: pd.DataFrame  # with the columns y, low and high

    @cached_property
    def published(self) -> pd.DataFrame:
        """The paper's numbers for the settings that are drawn, in the column y."""
        comparison = self.analysis.comparison
        # A paper's times have another unit than ours, so on one scale they would mislead.
        if comparison is None or self.quantity == _TIME:
            return self.settings.iloc[:0]
        rows = comparison[comparison["quantity"] == self.quantity]
        rows = rows.merge(self.settings[setting_columns(self.settings)])
        return rows.assign(y=pd.to_numeric(rows["paper"], errors="coerce")).dropna(subset="y")


def sweep_score_figure(analysis: Analysis) -> Picture | None:
    if analysis.swept_axes == [TRAIN_SIZE.column]:  # this would repeat the learning curve
        return None
    return score_figure([analysis], "accuracy" if analysis.metric.unit else "score")


@style.styled
def score_figure(analyses: list[Analysis], name: str = "accuracy") -> Picture:
    score, metric = analyses[0].score, analyses[0].metric
    panels = [panel for one in analyses for panel in _panels(one, score, _scores(one))]
    figure = _draw(panels, f"Test {metric.label}", share_y=len(analyses) == 1)
    caption = _caption(f"Mean test {metric.name}", panels)
    if analyses[0].overlaps and analyses[0].repeats > 1:
        caption += f" The intervals are corrected for {wording.overlapping(analyses[0].folds)}."
    return style.picture(figure, name, caption)


@style.styled
def time_figure(analysis: Analysis) -> Picture | None:
    # Times are divided by the smallest, so a single setting would always show 1.
    if analysis.swept_axes == [TRAIN_SIZE.column] or len(analysis.shown) == 1:
        return None
    panels = _panels(analysis, _TIME, _times(analysis, unit_time(analysis.summary)))
    figure = _draw(panels, "Time ÷ the smallest", share_y=True)
    subject = "time of tuning and training" if analysis.is_tuned else "training time"
    return style.picture(figure, "time", _caption(f"Median {subject}", panels))


@style.styled
def learning_figure(analysis: Analysis) -> Picture | None:
    if TRAIN_SIZE.column not in analysis.swept_axes or analysis.best.empty:
        return None
    family = Family(TRAIN_SIZE.column, [], analysis.solvers)
    curves = {
        f"Test {analysis.metric.label}": (analysis.score, _scores(analysis)),
        "Training time (s)": (_TIME, _times(analysis, unit=1)),
    }
    panels = [
        _Panel(title, analysis, family, quantity, analysis.at_best(rows, [family.across]))
        for title, (quantity, rows) in curves.items()
    ]
    caption = (
        f"Mean test {analysis.metric.name} and median time against the share of the training rows."
    )
    caption += " Bars are 95% intervals." * analysis.has_intervals
    caption += style.AT_BEST * (len(analysis.swept_axes) > 1)
    return style.picture(_draw(panels, "", share_y=False), "learning_curve", caption)


@style.styled
def variance_figure(analysis: Analysis) -> Picture | None:
    rows = analysis.only_shown(analysis.variances)
    if not (rows["variance"] > 0).any():
        return None
    family = analysis.family_of(rows.loc[rows["variance"] > 0, "solver"].iloc[0])
    rows = analysis.at_best(rows, [family.across])
    y, factor = rows["variance"], interval_factor(rows["log_se"], analysis.repeats)
    rows = rows.assign(y=y, low=y / factor, high=y * factor)[y > 0]
    panels = [
        _Panel(line.label, analysis, family, line.column, rows[rows["quantity"] == line.column])
        for line in VARIANCE_LINES
    ]
    caption = _caption("Variance of the plane's parameters", panels)
    if analysis.comparison is not None:
        caption += " Those that it prints as a bound, such as <1, are not drawn."
    caption += style.AT_BEST * (len(analysis.swept_axes) > 1)
    # The variances span many powers of ten, so only tall panels and small marks show the intervals.
    with matplotlib.rc_context({"lines.markersize": 2, "lines.linewidth": 0.8}):
        figure = _draw(panels, "Variance × 10⁴", share_y=True, height=3.6)
    return style.picture(figure, "variance", caption)


def _scores(analysis: Analysis) -> pd.DataFrame:
    settings, metric = analysis.shown, analysis.metric
    y, margin = settings[metric.column], score_margin(settings, metric.column)
    ends = {"y": y, "low": y - margin, "high": np.minimum(y + margin, metric.perfect)}
    return settings.assign(**{name: metric.sign * end for name, end in ends.items()})


def _times(analysis: Analysis, unit: float) -> pd.DataFrame:
    ends = {"y": "seconds", "low": "seconds_low", "high": "seconds_high"}
    return analysis.shown.assign(**{name: analysis.shown[end] / unit for name, end in ends.items()})


def _panels(analysis: Analysis, quantity: str, settings: pd.DataFrame) -> list[_Panel]:
    """Make a panel for each family at each point on its other axes, up to a page of them."""
    panels = []
    for family in analysis.families:
        names = listing(map(wording.solver_name, family.solvers))
        title = analysis.title if len(analysis.families) == 1 else names
        for point in spread_points(family.rows(analysis.summary), family.others, _share(analysis)):
            rows = rows_at(family.rows(settings), point)
            panels.append(_Panel(_title(point) or title, analysis, family, quantity, rows))
    return panels


def _title(point: dict[str, Any]) -> str:
    text = wording.parameters(point)
    return text if style.short(text) == text else wording.parameters(point, "\n")


def _share(analysis: Analysis) -> int:
    """The most panels that one family gets."""
    return max(2, _MOST_PANELS // len(analysis.families))


def _caption(subject: str, panels: list[_Panel]) -> str:
    analysis = panels[0].analysis
    symbols = dict.fromkeys(axis_named(panel.family.across).symbol for panel in panels)
    across = " or ".join(symbols)
    intervals = (
        ", with 95% intervals" if any(p.settings["low"].notna().any() for p in panels) else ""
    )
    caption = f"{subject} {f'against {across}' if analysis.swept_axes else 'by solver'}{intervals}."
    if any(p.analysis.hides_saturated and p.analysis.summary["n_saturated"].any() for p in panels):
        caption += " Settings where most fits saturated are left out."
    most = _share(analysis)
    for family in analysis.families:
        if len(spread_points(family.rows(analysis.summary), family.others, most + 1)) > most:
            names = listing(axis_named(column).symbol for column in family.others)
            caption += f" Only some values of {names} are drawn."
    if analysis.swept_axes:
        if any(panel.settings[panel.family.across].isna().any() for panel in panels):
            caption += f" A solver that takes no {next(iter(symbols))} is a point on the right."
        if any(len(panel.family.solvers) > 1 for panel in panels):
            caption += f" Solvers are set slightly apart along {across}."
    if any(len(panel.published) for panel in panels):
        caption += " Hollow markers are the paper's values."
    return caption


def _draw(panels: list[_Panel], y_label: str, share_y: bool, height: float = 2.2) -> Figure:
    per_row = 2 if len(panels) in (2, 4) else 3
    figure, axes = style.panels(len(panels), per_row, height, share_y)
    drawn = {solver for panel in panels for solver in panel.settings["solver"]}
    looks = style.solver_looks(panels[0].analysis.solvers)
    looks = {solver: look for solver, look in looks.items() if solver in drawn}
    others: style.Looks = {}
    for number, (ax, panel) in enumerate(zip(axes, panels, strict=True)):
        (_draw_curves if panel.analysis.swept_axes else _draw_points)(ax, panel, looks)
        ax.set_title("\n".join(map(style.short, panel.title.split("\n"))))
        ax.grid(axis="y")
        ax.set_axisbelow(True)
        ax.set_ylabel(y_label if number % per_row == 0 else "")
        if len(panel.published):
            others["paper"] = {"color": style.INK, "marker": "o", "linestyle": "", **_PAPER}
        if panel.quantity == ACCURACY and panel.analysis.bayes is not None:
            ax.axhline(panel.analysis.bayes, zorder=1, **style.BAYES)
            others["Bayes"] = style.BAYES
    # The limits of a shared y axis are known only once all panels are drawn.
    for ax, panel in zip(axes, panels, strict=True):
        if panel.quantity == panel.analysis.score:
            _score_axis(ax, panel.analysis.metric)
        else:
            _log_axis(ax)
    # Without an axis, the solvers' names stand under their points.
    style.legend(figure, looks if panels[0].analysis.swept_axes else {}, others)
    return figure


def _draw_curves(ax: Axes, panel: _Panel, looks: style.Looks) -> None:
    across, settings = panel.family.across, panel.settings
    looks = {solver: look for solver, look in looks.items() if solver in set(settings["solver"])}
    apart = [
        solver for solver in looks if settings[across][settings["solver"] == solver].isna().all()
    ]
    along = [solver for solver in looks if solver not in apart]
    places = _x_axis(ax, panel.family.rows(panel.analysis.summary)[across])
    gap = min([np.ptp(ax.get_xlim()) / _MOST_TICKS, *np.diff(list(places.values()))])
    # No line joins words, since nothing lies between them.
    joined = "" if any(isinstance(value, str) for value in places) else "-"
    for number, solver in enumerate(along):
        # Solvers often tie, so each is moved a little along the axis.
        shift = gap * min(0.2, 0.6 / len(along)) * (number - (len(along) - 1) / 2)
        ours, paper = (rows[rows["solver"] == solver] for rows in (settings, panel.published))
        ours, look = ours.dropna(subset=across), looks[solver]
        _draw_marks(ax, [places[value] + shift for value in ours[across]], ours, look, joined)
        if len(paper):
            ax.plot(paper[across].map(places) + shift, paper["y"], linestyle="", **look, **_PAPER)
    if apart:
        xs = _room_on_the_right(ax, len(apart), f"no {axis_named(across).symbol}")
        for x, solver in zip(xs, apart, strict=True):
            ours = settings[settings["solver"] == solver]
            _draw_marks(ax, [x] * len(ours), ours, looks[solver])


def _draw_points(ax: Axes, panel: _Panel, looks: style.Looks) -> None:
    for x, (solver, look) in enumerate(looks.items()):
        ours, paper = (rows[rows["solver"] == solver] for rows in (panel.settings, panel.published))
        _draw_marks(ax, [x] * len(ours), ours, look)
        ax.plot([x] * len(paper), paper["y"], linestyle="", **look, **_PAPER)
    names = [style.short(wording.solver_name(solver)) for solver in looks]
    ax.set_xticks(range(len(names)), names, **_slant(ax, names))
    ax.set_xlim(-0.6, max(len(names), 1) - 0.4)


def _draw_marks(
    ax: Axes, x: list[float], rows: pd.DataFrame, look: dict[str, Any], line: str = ""
) -> None:
    ax.plot(x, rows["y"].to_numpy(), linestyle=line, **look)
    ax.vlines(x, rows["low"], rows["high"], color=look["color"], linewidth=0.8)
    caps = [*rows["low"], *rows["high"]]
    ax.plot(x * 2, caps, "_", color=look["color"], markersize=4, markeredgewidth=0.7)


def _x_axis(ax: Axes, column: pd.Series) -> dict[Any, float]:
    """Label the axis and return each value's place on it.

    A logarithmic axis has ∞ one step past its end. Any other spaces its values evenly.
    """
    axis, values = axis_named(str(column.name)), in_order(column)
    places = {value: float(place) for place, value in enumerate(values)}
    # Shares of the rows mostly grow by a factor too.
    if axis.logarithmic or axis == TRAIN_SIZE:
        places = {value: math.log10(value) for value in values if value < math.inf}
        if math.inf in values:
            places[math.inf] = max(places.values(), default=0) + 1
    low, high = min(places.values(), default=0), max(places.values(), default=0)
    has_words = any(isinstance(value, str) for value in values)
    step = 0 if has_words else (high - low) / _MOST_TICKS
    ticks: list[Any] = []
    for value in reversed(values):
        if not ticks or places[ticks[-1]] - places[value] >= step:
            ticks.append(value)
    labels = [style.tick_label(tick) for tick in ticks]
    ax.set_xticks(
        [places[tick] for tick in ticks], labels, **(_slant(ax, labels) if has_words else {})
    )
    margin = 0.07 * (high - low) + 0.25 * (axis != TRAIN_SIZE) if len(values) > 2 else 0.5
    ax.set(xlim=(low - margin, high + margin), xlabel=style.short(axis.symbol) if values else "")
    return places


def _slant(ax: Axes, labels: list[str]) -> dict[str, Any]:
    """The look of tick labels, which are slanted if they would touch."""
    inches = ax.bbox.width / ax.figure.dpi
    if max(map(len, labels), default=0) * len(labels) * _LETTER_INCHES <= inches:
        return {}
    return {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}


def _room_on_the_right(ax: Axes, n_points: int, label: str) -> np.ndarray:
    """Add a strip to the right of a dotted line, and return the x of each point in it."""
    low, high = ax.get_xlim()
    end = high + (high - low) * min(0.5, 0.14 + 0.06 * n_points)
    labels = [tick.get_text() for tick in ax.get_xticklabels()]
    ax.axvline(high, color="#bbbbbb", linewidth=0.6, linestyle=":")
    ax.set_xticks([*ax.get_xticks(), (high + end) / 2], [*labels, label if len(label) < 7 else "–"])
    ax.set_xlim(low, end)
    return np.linspace(high, end, n_points + 2)[1:-1]


def _score_axis(ax: Axes, metric: Metric) -> None:
    low, high = ax.get_ylim()
    if metric.sign > 0:
        ax.set_ylim(top=min(high, metric.perfect + 0.05 * (metric.perfect - low)))


def _log_axis(ax: Axes) -> None:
    low, high = ax.dataLim.intervaly
    if not 0 < low <= high < math.inf:
        return
    ax.set_yscale("log")
    ax.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda y, _: style.tick_label(y)))
    ax.yaxis.set_minor_locator(NullLocator())
