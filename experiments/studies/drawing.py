"""Curves and logarithmic axes, in the report's style."""

import math
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MARKERS = "osD^vP"


def shades(values: pd.Series) -> dict[Any, dict]:
    """Give each value of a quantity a marker and a colour, from dark to light."""
    ordered = sorted(values.unique())
    return {
        value: {"color": colormaps["viridis"](0.85 * index / max(1, len(ordered) - 1)), "marker": m}
        for index, (value, m) in enumerate(zip(ordered, _MARKERS, strict=False))
    }


def curves(axes: Axes, table: pd.DataFrame, x: str, y: str, by: str, looks: dict) -> None:
    """Draw a line for each value of the column `by` that has a style in `looks`."""
    for key, look in looks.items():
        line = table[table[by] == key].sort_values(x)
        axes.plot(line[x], line[y], **look)


def label(axes: Axes, x: str, y: str, log: str = "", title: str = "") -> None:
    """Name the axes once all is drawn. `log` holds the letters of the logarithmic ones."""
    axes.set(xlabel=x, ylabel=y, title=title)
    axes.grid(True)
    for letter in log:
        axes.set(**{f"{letter}scale": "log"})
        axis = getattr(axes, f"{letter}axis")
        low, high = sorted(axis.get_view_interval())
        axis.set_major_locator(LogLocator(subs=(1, 3) if high < 150 * low else (1,), numticks=7))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter("{x:g}" if low > 0.001 and high < 30_000 else _power_of_ten)


def _power_of_ten(value: float, _position: int) -> str:
    power = math.floor(math.log10(value) + 1e-9)
    factor = f"{value / 10**power:g}×".removeprefix("1×")
    return f"{factor}10{str(power).translate(_SUPERSCRIPTS)}"
