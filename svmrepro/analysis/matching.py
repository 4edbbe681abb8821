"""Finds the setting to which a published figure refers. A `figure` is a row of text."""

import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from svmrepro.columns.axes import PARAMETER_PREFIX, other_width

# A paper prints a setting such as 1/21 to a few digits.
_SAME_VALUE = 1e-3


def setting_cells(setting: Mapping[str, Any]) -> dict[str, Any]:
    """A setting's values under every name that a figure may use for them."""
    cells = {column: None if pd.isna(cell) else cell for column, cell in setting.items()}
    for given, other in (("gamma", "sigma2"), ("sigma2", "gamma")):
        if cells.get(other) is None:
            cells[other] = cells.get(given) and other_width(cells[given])
    swept = {c.removeprefix(PARAMETER_PREFIX): v for c, v in cells.items() if v is not None}
    return dict.fromkeys(c.removeprefix(PARAMETER_PREFIX) for c in cells) | cells | swept


def picked(figure: Mapping[str, str], settings: list[dict[str, Any]]) -> list[int]:
    """The positions of the settings that agree with each cell that the figure fills."""
    for tolerance in (1e-12, _SAME_VALUE):
        found = [
            position
            for position, cells in enumerate(settings)
            if all(_agrees(figure[c], cells[c], tolerance) for c in cells if figure.get(c))
        ]
        if found:
            break
    return found


def _agrees(text: str, cell: Any, tolerance: float) -> bool:
    if isinstance(cell, set):  # alternative names, as a data set has
        return text in cell
    try:
        return text == str(cell) or math.isclose(_number(text), float(cell), rel_tol=tolerance)
    except (ValueError, TypeError, ArithmeticError):
        return text.lower() == str(cell).lower()


def _number(text: str) -> float:
    """Read a number as papers print a setting: 0.05, 1/20 or 2^-3."""
    text = text.replace("−", "-").replace("∞", "inf")
    if parts := re.fullmatch(r"(.+)([/^])(.+)", text):
        left, right = float(parts[1]), float(parts[3])
        return left / right if parts[2] == "/" else math.pow(left, right)
    return float(text)
