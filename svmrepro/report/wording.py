"""How names, numbers and lists read, the same in tables, figures and sentences."""

import math
from collections.abc import Iterable

from svmrepro.common.text import count as count
from svmrepro.common.text import listing as listing
from svmrepro.report import summary

MISSING = "–"
_ACRONYMS = {"smo", "psvm", "upsvm", "l2svm", "libsvm"}


def solver_name(solver: str) -> str:
    return solver.upper() if solver in _ACRONYMS else solver


def value(setting: float) -> str:
    """A value of C or σ². It is NaN for a solver that takes none."""
    if math.isnan(setting):
        return "none"
    return "∞" if math.isinf(setting) else f"{setting:g}"


def gamma(sigma2: float) -> str:
    """The width as scikit-learn takes it."""
    return value(float(f"{summary.gamma(sigma2):.4g}"))


def parameters(C: float = math.nan, sigma2: float = math.nan) -> str:
    """For example "C = 1, σ² = 4 (γ = 0.125)", less whichever is NaN."""
    named = ((C, f"C = {value(C)}"), (sigma2, f"σ² = {value(sigma2)} (γ = {gamma(sigma2)})"))
    return ", ".join(text for number, text in named if not math.isnan(number))


def setting(solver: str, C: float, sigma2: float = math.nan) -> str:
    return " at ".join(filter(None, [solver_name(solver), parameters(C, sigma2)]))


def fixed(number: float, decimals: int = 2) -> str:
    return f"{number:.{decimals}f}" if math.isfinite(number) else MISSING


def rounded(number: float) -> str:
    """Three significant digits, for figures that span many powers of ten."""
    if 0 < number < 0.01:
        return "<0.01"
    return fixed(number, 0 if number >= 100 else 1 if number >= 10 else 2)


def span(numbers: Iterable[float]) -> str:
    """The least and the greatest, or one figure where they read the same."""
    ordered = sorted(numbers)
    low, high = rounded(ordered[0]), rounded(ordered[-1])
    return low if low == high else f"{low}–{high}"


def duration(seconds: float) -> str:
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{rounded(seconds * scale)} {unit}"
