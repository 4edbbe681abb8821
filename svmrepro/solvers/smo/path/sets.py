"""Passes over the whole problem, which measure its gap and choose a working set."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import float64
from numba.extending import intrinsic
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner, compiled_sum
from svmrepro.solvers.smo.pairs import State

_FAR = 1e300


def _maximum(typing_context: Any, left: Any, right: Any) -> Any:
    """The maximum of numbers that are not NaN. Unlike numba's `max`, LLVM vectorises it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double, double])
        maximum = builder.module.declare_intrinsic("llvm.maxnum", [double], kind)
        return builder.call(maximum, arguments, fastmath=("nnan", "nsz", "reassoc"))

    return float64(float64, float64), generate


larger: Any = intrinsic(_maximum)


@compiled_sum
def survey(state: State, gradient: ndarray) -> tuple[float, float, int, int]:
    """The KKT gap, an estimate of the intercept, and the counts of free and of all support vectors.

    The gap is NaN if the gradient has overflowed.
    """
    beta, _, lower, upper = state
    top = bottom = -_FAR
    total, everything, n_free, n_support = 0.0, 0.0, 0, 0
    for k in range(len(beta)):
        value, can_rise, can_fall = gradient[k], beta[k] < upper[k], beta[k] > lower[k]
        top = larger(top, value if can_rise else -_FAR)
        bottom = larger(bottom, -value if can_fall else -_FAR)
        total += value if can_rise & can_fall else 0.0
        everything += value
        n_free += can_rise & can_fall
        n_support += beta[k] != 0
    gap = top + bottom if abs(everything) < np.inf else np.nan
    return gap, total / n_free if n_free else (top - bottom) / 2, n_free, n_support


@compiled_inner
def measure_slack(state: State, gradient: ndarray, level: float, slack: ndarray) -> int:
    """Fill in how far each multiplier is from wanting to move. Returns how many want to."""
    beta, _, lower, upper = state
    count = 0
    for k in range(len(beta)):
        excess = gradient[k] - level
        rising = -excess if beta[k] < upper[k] else np.inf
        falling = excess if beta[k] > lower[k] else np.inf
        slack[k] = rising if rising < falling else falling
        count += slack[k] <= 0
    return count


@compiled_inner
def near_margin(slack: ndarray, count: int, chosen: ndarray) -> int:
    """List the free multipliers, the violators, and the next in line up to nearly `count`."""
    # A set of nearly all that can move takes them all, and so never has to change.
    low, high = _FAR if _count_up_to(slack, _FAR) <= 1.3 * count else 0.0, 2.0
    for _ in range(0 if low else 16):
        middle = (low + high) / 2
        found = _count_up_to(slack, middle)
        low, high = (middle, high) if found <= count else (low, middle)
        if 0.9 * count <= found <= count:
            break
    size = 0
    for k in range(len(slack)):
        chosen[size] = k
        size += slack[k] <= low
    return size


@compiled_inner
def _count_up_to(values: ndarray, limit: float) -> int:
    count = 0
    for k in range(len(values)):
        count += values[k] <= limit
    return count
