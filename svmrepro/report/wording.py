"""How names, settings and numbers are written, the same in tables, figures and sentences."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from svmrepro.analysis.summary import axes_of
from svmrepro.columns.axes import Axis
from svmrepro.common.text import listing

MISSING = "–"
_MOST_VALUES = 25
_NAMES = {name: name.upper() for name in ("svm", "smo", "psvm", "upsvm", "l2svm", "libsvm")}
_NAMES |= {"svr": "SVR", "upsvr": "UPSVR"}
_NAMES["smo_platt"] = "Platt's SMO"


def solver_name(solver: str) -> str:
    return _NAMES.get(solver, solver)


def capitalised(text: str) -> str:
    """Unlike str.capitalize, this leaves the other letters alone, as in "Macro F1"."""
    return text[:1].upper() + text[1:]


def overlapping(folds: int) -> str:
    """What the intervals on one data set are corrected for."""
    return "overlapping folds" if folds else "overlapping training sets"


def value(axis_value: Any) -> str:
    """Write a value on an axis, which is NaN for a solver that does not take the axis."""
    if pd.isna(axis_value):
        return "none"
    if not isinstance(axis_value, float):
        return str(axis_value)
    return "∞" if math.isinf(axis_value) else f"{axis_value:g}"


def converted(axis: Axis, axis_value: float) -> str:
    """Write the value as the estimator takes it, such as the γ of a σ²."""
    return value(float(f"{axis.convert(axis_value):.4g}"))


def axis_values(axis: Axis, values: list[Any]) -> str:
    """For example "C = 1 and 10", or "σ² = 4 (γ = 0.125)"."""
    text = f"{axis.symbol} = {listing(map(value, values), _MOST_VALUES)}"
    if axis.converted:
        others = listing([converted(axis, one) for one in values], _MOST_VALUES)
        text += f" ({axis.converted[1]} = {others})"
    return text


def parameters(row: Mapping[str, Any], separator: str = ", ") -> str:
    """Write the row's values on all axes that it takes: "C = 1, σ² = 4 (γ = 0.125)"."""
    taken = [axis for axis in axes_of(row) if pd.notna(row[axis.column])]
    return separator.join(axis_values(axis, [row[axis.column]]) for axis in taken)


def setting(row: Mapping[str, Any]) -> str:
    """For example "SMO at C = 1"."""
    return " at ".join(filter(None, [solver_name(row["solver"]), parameters(row)]))


def fixed(number: float, decimals: int = 2) -> str:
    return f"{number:.{decimals}f}" if math.isfinite(number) else MISSING


def rounded(number: float) -> str:
    """Write three significant digits, for figures that span many powers of ten."""
    if 0 < number < 0.01:
        return "<0.01"
    return fixed(number, 0 if number >= 100 else 1 if number >= 10 else 2)


def span(numbers: Iterable[float]) -> str:
    """Write the least and the greatest number, or one of them if they read the same."""
    ordered = sorted(numbers)
    low, high = rounded(ordered[0]), rounded(ordered[-1])
    return low if low == high else f"{low}–{high}"


def duration(seconds: float) -> str:
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{rounded(seconds * scale)} {unit}"
