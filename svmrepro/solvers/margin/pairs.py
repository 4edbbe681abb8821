"""SMO: the direction search along eᵢ − eⱼ, with first- or second-order choice of the pair.

LLVM does not vectorise an argmax, but it does an integer maximum. So each candidate's score
becomes an integer of the same order, whose lowest bits are replaced by its index.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled

_NONE = np.iinfo(np.int64).min
_MAGNITUDE = np.iinfo(np.int64).max
# Stands in for a curvature of zero, so that the step runs to the bound.
FLAT = 1e-150


@compiled
def _index_mask(size: int) -> int:
    mask = 1
    while mask < size:
        mask = 2 * mask + 1
    return mask


@compiled
def _key(score: float, index: int, mask: int) -> int:
    bits = np.float64(score).view(np.int64)
    return ((bits ^ ((bits >> 63) & _MAGNITUDE)) & ~mask) | index


@compiled
def _update_and_scan(
    state: tuple, step: float, column_i: ndarray, column_j: ndarray, level: float
) -> tuple[int, int]:
    """Move the gradient and find the maximal violating pair in one pass.

    Scores are taken from `level`, near the intercept, so the bits given up do not matter.
    """
    beta, gradient, lower, upper = state
    mask = _index_mask(len(beta))
    highest, lowest = _NONE, _MAGNITUDE
    for k in range(len(beta)):
        value = gradient[k] - step * (column_i[k] - column_j[k])
        gradient[k] = value
        key = _key(value - level, k, mask)
        highest = max(highest, key if beta[k] < upper[k] else _NONE)
        lowest = min(lowest, key if beta[k] > lower[k] else _MAGNITUDE)
    return -1 if highest == _NONE else highest & mask, -1 if lowest == _MAGNITUDE else lowest & mask


@compiled
def extremes(state: tuple) -> tuple[int, int]:
    """The maximal violating pair, with −1 where no multiplier can rise, or none can fall."""
    beta, gradient = state[:2]
    i, _ = _update_and_scan(state, 0.0, beta, beta, 0.0)
    return _update_and_scan(state, 0.0, beta, beta, gradient[i])


@compiled
def _best_partner(state: tuple, i: int, column: ndarray, diagonal: ndarray) -> int:
    """The j whose unclipped Newton step with i gains most."""
    beta, gradient, lower, _ = state
    mask = _index_mask(len(beta))
    top, own = gradient[i], diagonal[i]
    best = _NONE
    for k in range(len(beta)):
        slope = top - gradient[k]
        curvature = own + diagonal[k] - 2.0 * column[k]
        gain = slope * abs(slope) / (curvature if curvature > FLAT else FLAT)
        key = (np.float64(gain).view(np.int64) & ~mask) | k
        best = max(best, key if beta[k] > lower[k] else _NONE)
    return best & mask


@compiled
def clipped_step(state: tuple, i: int, j: int, curvature: float) -> float:
    """Newton's step along eᵢ − eⱼ, cut short at the bounds."""
    beta, gradient, lower, upper = state
    newton = (gradient[i] - gradient[j]) / max(curvature, FLAT)
    return min(newton, upper[i] - beta[i], beta[j] - lower[j])


@compiled
def move(state: tuple, k: int, change: float) -> None:
    """Change one multiplier, landing exactly on a bound that it misses by rounding alone."""
    beta, _, lower, upper = state
    value = beta[k] + change
    slack = 1e-15 * (abs(beta[k]) + abs(change))
    if change > 0 and value >= upper[k] - slack:
        value = upper[k]
    elif change < 0 and value <= lower[k] + slack:
        value = lower[k]
    beta[k] = value


@compiled
def take_step(
    state: tuple, i: int, j: int, step: float, column_i: ndarray, column_j: ndarray
) -> tuple[int, int]:
    """Raise βᵢ and lower βⱼ by `step`, and return the next maximal violating pair."""
    move(state, i, step)
    move(state, j, -step)
    return _update_and_scan(state, step, column_i, column_j, state[1][i])


@compiled
def pair_steps(
    state: tuple, cache: tuple, second_order: bool, tol: float, clock: int, max_steps: int
) -> tuple[int, int, int]:
    """Step until the gap is within `tol`, `max_steps` are taken or a column is not cached.

    Returns the steps taken, the missing column and the column to keep beside it (or −1, −1).
    """
    gradient = state[1]
    columns, slots, last_used, diagonal = cache
    i, j = extremes(state)
    for steps in range(max_steps):
        if min(i, j) < 0 or not gradient[i] - gradient[j] > tol:
            return steps, -1, -1
        if slots[i] < 0:
            return steps, i, -1
        column = columns[slots[i]]
        if second_order:
            j = _best_partner(state, i, column, diagonal)
        if slots[j] < 0:
            return steps, j, i
        last_used[slots[i]] = last_used[slots[j]] = clock + steps + 1
        step = clipped_step(state, i, j, diagonal[i] + diagonal[j] - 2.0 * column[j])
        i, j = take_step(state, i, j, step, column, columns[slots[j]])
    return max_steps, -1, -1
