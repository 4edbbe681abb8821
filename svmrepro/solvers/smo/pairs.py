"""SMO steps: raise one multiplier and lower another by the same amount.

LLVM does not vectorise an argmax, but it does an integer maximum. So each candidate's score
becomes an integer of the same order, whose lowest bits are replaced by its index.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, inlined
from svmrepro.solvers.smo.slots import fetch, with_names

_NONE = np.iinfo(np.int64).min
_MAGNITUDE = np.iinfo(np.int64).max
# Keys lie within ± this, so adding it makes them positive, and zero can stand for no candidate.
_SHIFT = 2**62
# Stands in for a curvature of zero, so that the step runs to the bound.
FLAT = 1e-150


class State(NamedTuple):
    """The vectors that the compiled loops work on. The first two are changed in place."""

    beta: ndarray
    gradient: ndarray
    lower: ndarray
    upper: ndarray


@compiled
def index_mask(size: int) -> int:
    """The low bits of a key, enough to hold any index below `size`."""
    mask = 1
    while mask < size:
        mask = 2 * mask + 1
    return mask


@compiled
def _key(score: float, index: int, mask: int) -> np.int64:
    bits = np.float64(score).view(np.int64)
    return (((bits ^ ((bits >> 63) & _MAGNITUDE)) >> 1) & ~mask) | index


@compiled
def _update_and_scan(
    state: State, step: float, column_i: ndarray, column_j: ndarray, level: float
) -> tuple[int, int]:
    """Update the gradient and find the maximal violating pair in one pass.

    A score is the gradient less `level`. With `level` near the intercept the scores that matter
    are small, so little is lost with the bits that the index replaces.
    """
    beta, gradient, lower, upper = state
    mask = index_mask(len(beta))
    highest = lowest = 0
    for k in range(len(beta)):
        value = gradient[k] - step * (column_i[k] - column_j[k])
        gradient[k] = value
        key = _key(value - level, k, mask)
        # Bit masks rather than conditions, which LLVM would turn into branches.
        highest = max(highest, (key + _SHIFT) & -np.int64(beta[k] < upper[k]))
        lowest = max(lowest, (_SHIFT + ~key) & -np.int64(beta[k] > lower[k]))
    return highest & mask if highest else -1, ~lowest & mask if lowest else -1


@compiled
def violating_pair(state: State) -> tuple[int, int]:
    """The maximal violating pair, with −1 where no multiplier can rise, or none can fall."""
    # A step of zero only scans. The first scan finds the level for the second.
    i, _ = _update_and_scan(state, 0.0, state.beta, state.beta, 0.0)
    return _update_and_scan(state, 0.0, state.beta, state.beta, state.gradient[i])


@compiled
def best_partner(state: State, i: int, column: ndarray, diagonal: ndarray) -> int:
    """The j whose unclipped Newton step with i gains most."""
    beta, gradient, lower, _ = state
    mask = index_mask(len(beta))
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
def clipped_step(state: State, i: int, j: int, curvature: float) -> float:
    """Newton's step along eᵢ − eⱼ, cut short at the bounds."""
    beta, gradient, lower, upper = state
    newton = (gradient[i] - gradient[j]) / max(curvature, FLAT)
    return min(newton, upper[i] - beta[i], beta[j] - lower[j])


@compiled
def move(state: State, k: int, change: float) -> None:
    """Change one multiplier, landing exactly on a bound that it misses by rounding alone."""
    beta, _, lower, upper = state
    value = beta[k] + change
    slack = 1e-15 * (abs(beta[k]) + abs(change))
    if change > 0 and value >= upper[k] - slack:
        value = upper[k]
    elif change < 0 and value <= lower[k] + slack:
        value = lower[k]
    beta[k] = value


@inlined
def take_step(
    state: State, i: int, j: int, step: float, column_i: ndarray, column_j: ndarray
) -> tuple[int, int]:
    """Raise βᵢ and lower βⱼ by `step`, and return the next maximal violating pair."""
    move(state, i, step)
    move(state, j, -step)
    return _update_and_scan(state, step, column_i, column_j, state.gradient[i])


@compiled
def pair_steps(
    state: State, arrays: tuple, second_order: bool, tol: float, max_steps: int
) -> tuple[int, int]:
    """Step until the gap is within `tol`, `max_steps` are taken or a column must be loaded.

    Returns the steps taken, and that column or −1.
    """
    cache = with_names(arrays)
    gradient, columns, diagonal = state.gradient, cache.columns, cache.diagonal
    i, j = violating_pair(state)
    for steps in range(max_steps):
        if min(i, j) < 0 or not gradient[i] - gradient[j] > tol:
            # The last scan was coarse if the step began at a huge gradient, as a far sample has.
            i, j = violating_pair(state)
            if min(i, j) < 0 or not gradient[i] - gradient[j] > tol:
                return steps, -1
        slot_i = fetch(cache, i)
        if slot_i < 0:
            return steps, i
        if second_order:
            j = best_partner(state, i, columns[slot_i], diagonal)
        slot_j = fetch(cache, j)
        if slot_j < 0:
            return steps, j
        step = clipped_step(state, i, j, diagonal[i] + diagonal[j] - 2.0 * columns[slot_i, j])
        i, j = take_step(state, i, j, step, columns[slot_i], columns[slot_j])
    return max_steps, -1
