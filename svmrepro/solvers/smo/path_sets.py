"""The choice of a working set on a stored kernel matrix. Each rule marks its members with 1."""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner
from svmrepro.solvers.smo.pairs import State

# The largest working set that repays its copy, as a share of the samples. Where most support
# vectors are free, the solve takes more steps, and so repays a larger one.
_SHARE, LARGEST_SHARE = 0.45, 0.62


@compiled_inner
def near_margin(
    state: State, guide: ndarray, level: float, most: int, slack: ndarray, marks: ndarray
) -> bool:
    """Mark the free multipliers, the violators, and others next in line by the gradient `guide`.

    Returns False, with none marked, if they are too many. `level` serves as the intercept if no
    multiplier is free.
    """
    beta, _, lower, upper = state
    n_free = n_support = 0
    for k in range(len(beta)):
        n_free += (lower[k] < beta[k]) & (beta[k] < upper[k])
        n_support += beta[k] != 0
    if n_free:
        level = 0.0
        for k in range(len(beta)):
            level += guide[k] * ((lower[k] < beta[k]) & (beta[k] < upper[k]))
        level /= n_free
    for k in range(len(beta)):
        excess = guide[k] - level
        rising = -excess if beta[k] < upper[k] else np.inf
        falling = excess if beta[k] > lower[k] else np.inf
        slack[k] = rising if rising < falling else falling
    needed = _count_up_to(slack, 0.0)
    limit = min(most, len(beta) * (LARGEST_SHARE if 2 * n_free > n_support else _SHARE))
    if 1.2 * needed + 32 > limit:
        return False
    _mark_smallest(slack, 2.0, min(needed + n_free / 4 + n_support / 6 + 32, limit), marks)
    return True


@compiled_inner
def lately_moved(times: ndarray, now: float, count: float, ages: ndarray, marks: ndarray) -> None:
    """Mark up to `count` multipliers that moved last. A time of zero stands for never."""
    for k in range(len(times)):
        ages[k] = now - times[k]
    _mark_smallest(ages, now - 0.5, count, marks)


@compiled_inner
def _mark_smallest(values: ndarray, high: float, count: float, marks: ndarray) -> None:
    """Mark the values up to a limit between 0 and `high`, so that nearly `count` are marked."""
    low = 0.0
    for _ in range(16):
        middle = (low + high) / 2
        found = _count_up_to(values, middle)
        low, high = (middle, high) if found <= count else (low, middle)
        if 0.9 * count <= found <= count:
            break
    for k in range(len(values)):
        marks[k] |= values[k] <= low


@compiled_inner
def _count_up_to(values: ndarray, limit: float) -> int:
    count = 0
    for k in range(len(values)):
        count += values[k] <= limit
    return count
