"""Newton steps on the free multipliers of a working set, with the factor of `factor.py`.

`place` gives each sample's position in the working set's `State`, or −1.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner, compiled_sum
from svmrepro.solvers.smo.pairs import State, move
from svmrepro.solvers.smo.path.factor import (
    CHANGES,
    DIRECTION,
    FALL,
    LENGTH,
    ONES,
    PIVOTS,
    RISE,
    SLOPES,
    Factor,
    divide_by_pivots,
    extent,
    remove,
    solve,
    solve_transposed,
)


@compiled_inner
def keep_free(factor: Factor, state: State, place: ndarray) -> None:
    """Remove the members that are not free."""
    beta, _, lower, upper = state
    for a in range(factor.counts[LENGTH] - 1, -1, -1):
        k = place[factor.members[a]]
        if factor.vectors[PIVOTS, a] and (k < 0 or not lower[k] < beta[k] < upper[k]):
            remove(factor, a)


@compiled_inner
def newton_steps(factor: Factor, state: State, place: ndarray) -> int:
    """Move the members to their optimum, removing each that meets a bound. Returns the steps.

    The gradient is left for the caller to update.
    """
    beta, gradient, lower, upper = state
    vectors, size, steps = factor.vectors, extent(factor), 0
    pivots, slopes, ones, changes = (
        vectors[PIVOTS],
        vectors[SLOPES],
        vectors[ONES],
        vectors[CHANGES],
    )
    for a in range(size):
        k = place[factor.members[a]] if pivots[a] else 0
        slopes[a], ones[a], changes[a] = gradient[k], 1.0, 0.0
        vectors[RISE, a], vectors[FALL, a] = upper[k] - beta[k], beta[k] - lower[k]
    # With both vectors kept multiplied by D⁻¹U⁻ᵀ, a step needs one triangular solve.
    for vector in slopes, ones:
        solve_transposed(factor.upper, vector, size)
        divide_by_pivots(vector, pivots, vector, size)
    while size and _find_direction(factor.upper, vectors, size):
        step, blocked = _longest_step(vectors, size)
        steps += 1
        for a in range(size):
            changes[a] += step * vectors[DIRECTION, a]
            slopes[a] *= 1 - step
        if blocked < 0:
            break
        k = place[factor.members[blocked]]
        beta[k] = upper[k] if vectors[DIRECTION, blocked] > 0 else lower[k]
        remove(factor, blocked)
        size = extent(factor)
    for a in range(size):
        if pivots[a]:
            move(state, place[factor.members[a]], changes[a])
    return steps


@compiled_sum
def _find_direction(upper: ndarray, vectors: ndarray, size: int) -> bool:
    """Fill in the Newton step that keeps Σβ. Returns whether it is finite."""
    pivots, slopes, ones = vectors[PIVOTS], vectors[SLOPES], vectors[ONES]
    direction, along, norm, total, count = vectors[DIRECTION], 0.0, 0.0, 0.0, 0.0
    for a in range(size):
        along += pivots[a] * ones[a] * slopes[a]
        norm += pivots[a] * ones[a] * ones[a]
    for a in range(size):
        slopes[a] = direction[a] = slopes[a] - along / norm * ones[a]
    solve(upper, direction, size)
    for a in range(size):
        total += direction[a]
        count += 1.0 if pivots[a] else 0.0
    mean = total / count
    for a in range(size):
        direction[a] -= mean if pivots[a] else 0.0
    return abs(total) < np.inf


@compiled_inner
def _longest_step(vectors: ndarray, size: int) -> tuple[float, int]:
    """The share of the step that stays within the bounds, and the member that limits it or −1."""
    direction, changes, rise, fall = (
        vectors[DIRECTION],
        vectors[CHANGES],
        vectors[RISE],
        vectors[FALL],
    )
    step, blocked = 1.0, -1
    for a in range(size):
        reached = changes[a] + step * direction[a]
        if ((reached > rise[a]) | (-reached > fall[a])) and direction[a]:
            room = (rise[a] if direction[a] > 0 else -fall[a]) - changes[a]
            if room / direction[a] < step:
                step, blocked = max(room / direction[a], 0.0), a
    return step, blocked
