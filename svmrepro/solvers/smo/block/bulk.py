"""Many pair steps at once, straight from the rows of K.

After a change of C, hundreds of multipliers may have to go from one bound to the other, and their
order hardly matters. Taken together they share one search, and each row of K is read only once.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner, inlined
from svmrepro.solvers.smo.block.steps import BLOCKED, ordered_key
from svmrepro.solvers.smo.block.workspace import (
    CHANGE,
    MOVED,
    SCORES,
    STEPS,
    WORK,
    Workspace,
    update_whole,
)
from svmrepro.solvers.smo.pairs import State, clipped_step, index_mask, move
from svmrepro.solvers.smo.rows import Rows, fetch, sample_of

# Multiplier k is in group k modulo this, and each group offers its maximal violating pair.
_GROUPS = 32
# A pair takes part if its slope has this share of the steepest.
_LEAST_SLOPE = 0.3


@compiled_inner
def bulk_steps(
    rows: Rows,
    state: State,
    ridge: ndarray,
    space: Workspace,
    level: float,
    tol: float,
    max_steps: int,
    max_work: float,
) -> bool:
    """Go on while the pairs gain at least half of what they would alone. Returns whether any moved.

    `level` is near the intercept.
    """
    gradient, meters, n = state.gradient, space.meters, len(ridge)
    moved, change, before = space.indices[MOVED], space.vectors[CHANGE], space.vectors[SCORES]
    any_moved = False
    while meters[WORK] < max_work and meters[STEPS] + _GROUPS <= max_steps:
        count, expected = _choose_pairs(rows, state, ridge, space, level, tol)
        if count == 0:
            break
        for k in range(n):
            before[k] = gradient[k]
        gain = update_whole(gradient, rows, ridge, moved[:count], change, level)
        if not gain > 0:
            for k in range(n):
                gradient[k] = before[k]
            break
        level, any_moved = 0.0, True
        for at in range(count):
            move(state, moved[at], change[at])
            level += gradient[moved[at]] / count
        meters[STEPS] += count // 2
        meters[WORK] += n * (2 + count / 2)
        if gain < expected / 2:
            break
    return any_moved


@inlined
def _choose_pairs(
    rows: Rows, state: State, ridge: ndarray, space: Workspace, level: float, tol: float
) -> tuple[int, float]:
    """Fill in MOVED and CHANGE, and return their length and the sum of the pairs' own gains.

    The length is zero unless there are enough pairs, and most of them run to a bound.
    """
    gradient, moved, change = state.gradient, space.indices[MOVED], space.vectors[CHANGE]
    rising, falling, mask, least = space.tags[0], space.tags[1], index_mask(len(ridge)), tol
    matrix, diagonal, _ = rows
    _scan(state, level, rising, falling, mask)
    for group in range(_GROUPS):
        if min(rising[group], falling[group]) >= 0:
            slope = gradient[rising[group] & mask] - gradient[falling[group] & mask]
            least = max(least, _LEAST_SLOPE * slope)
    count, n_clipped, gain = 0, 0, 0.0
    for group in range(_GROUPS):
        i, j = rising[group] & mask, falling[group] & mask
        slope = gradient[i] - gradient[j] if min(rising[group], falling[group]) >= 0 else 0.0
        if slope > least:
            a, b = sample_of(i, len(diagonal)), sample_of(j, len(diagonal))
            between = matrix[fetch(rows, a), b]
            curvature = diagonal[a] + diagonal[b] - 2 * between + ridge[i] + ridge[j]
            step = clipped_step(state, i, j, curvature)
            gain += step * (slope - step * curvature / 2)
            n_clipped += step * curvature < 0.99 * slope
            moved[count], moved[count + 1], change[count], change[count + 1] = i, j, step, -step
            count += 2
    return count if 2 * count >= _GROUPS and 4 * n_clipped >= count else 0, gain


@compiled_inner
def _scan(state: State, level: float, rising: ndarray, falling: ndarray, mask: int) -> None:
    """Fill in the keys of each group's maximal violating pair."""
    beta, gradient, lower, upper = state
    for group in range(_GROUPS):
        rising[group] = falling[group] = BLOCKED
    for first in range(0, len(beta), _GROUPS):
        for group in range(min(_GROUPS, len(beta) - first)):
            k = np.uint64(first + group)
            key = ordered_key(gradient[k] - level, np.int32(k), mask)
            reverse = np.int32(key ^ (~BLOCKED & ~mask))
            rising[group] = max(rising[group], np.int32(key | -np.int32(beta[k] >= upper[k])))
            falling[group] = max(falling[group], np.int32(reverse | -np.int32(beta[k] <= lower[k])))
