"""The two passes of a second-order pair step, for sets whose bounds are kept as barriers.

A barrier is 0 where a multiplier can move that way, and huge where it cannot. Added to a score it
replaces the tests of `pairs.py`, and lets the processor's own floating-point maximum find the
best. As there, a score carries its index in its lowest bits.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import float64
from numba.extending import intrinsic
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner
from svmrepro.solvers.smo.pairs import State

BARRIER = 1e300
_INDEX = 2**20 - 1
# Stands in for a curvature of zero. A gain stays far below the barrier.
_FLAT = 1e-100
# Less the bits of x, this gives 1/x within 13%: enough to choose by, and quicker than dividing.
_RECIPROCAL = 0x7FE0 << 48


def _maximum(typing_context: Any, left: Any, right: Any) -> Any:
    """The maximum of numbers that are not NaN. Unlike numba's `max`, LLVM vectorises it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double, double])
        maximum = builder.module.declare_intrinsic("llvm.maxnum", [double], kind)
        return builder.call(maximum, arguments, fastmath=("nnan", "nsz", "reassoc"))

    return float64(float64, float64), generate


_larger: Any = intrinsic(_maximum)


@compiled_inner
def _key(score: float, index: int) -> float:
    return np.int64((np.float64(score).view(np.int64) & ~_INDEX) | index).view(np.float64)


@compiled_inner
def _index(key: float, size: int) -> int:
    """The index in a key, or −1 if it stands behind a barrier or is NaN."""
    index = np.float64(key).view(np.int64) & _INDEX
    return int(index) if key > -BARRIER / 2 and index < size else -1


@compiled_inner
def set_barriers(state: State, k: int, no_rise: ndarray, no_fall: ndarray) -> None:
    """Bring the barriers of one multiplier up to date."""
    no_rise[k] = 0.0 if state.beta[k] < state.upper[k] else BARRIER
    no_fall[k] = 0.0 if state.beta[k] > state.lower[k] else BARRIER


@compiled_inner
def update_and_scan(
    gradient: ndarray,
    step: float,
    row_i: ndarray,
    row_j: ndarray,
    level: float,
    no_rise: ndarray,
    no_fall: ndarray,
) -> tuple[int, int]:
    """Update the gradient and find the maximal violating pair. `level` is near the intercept."""
    highest = lowest = -BARRIER
    for k in range(len(gradient)):
        value = gradient[k] - step * (row_i[k] - row_j[k])
        gradient[k] = value
        highest = _larger(highest, _key(value - level - no_rise[k], k))
        lowest = _larger(lowest, _key(level - value - no_fall[k], k))
    return _index(highest, len(gradient)), _index(lowest, len(gradient))


@compiled_inner
def best_partner(
    gradient: ndarray, i: int, row: ndarray, diagonal: ndarray, no_fall: ndarray
) -> int:
    """The j whose unclipped Newton step with i gains most, or −1 if that overflows."""
    top, own, best = gradient[i], diagonal[i], -BARRIER
    for k in range(len(gradient)):
        slope = top - gradient[k]
        curvature = _larger(own + diagonal[k] - 2.0 * row[k], _FLAT)
        inverse = np.int64(_RECIPROCAL - np.float64(curvature).view(np.int64)).view(np.float64)
        best = _larger(best, _key(slope * abs(slope) * inverse - no_fall[k], k))
    return _index(best, len(gradient))
