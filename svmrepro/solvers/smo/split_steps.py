"""Pair steps and Newton steps for the problem of `split.py`, whose multipliers have two sides.

Each side is a `State` of its own, and the two share one gradient.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_with_arrays
from svmrepro.solvers.smo.newton import _add, _delete, _dot, _factorise, _search, _solve
from svmrepro.solvers.smo.pairs import State, _update_and_scan, index_mask, move, violating_pair
from svmrepro.solvers.smo.slots import CacheArrays, fetch, with_names


@compiled
def _side(state: State, side: int) -> State:
    return State(state.beta[side], state.gradient, state.lower[side], state.upper[side])


@compiled
def extremes(state: State) -> tuple[int, int, int, int]:
    """The maximal violating pair of the positive side, then that of the negative side."""
    return violating_pair(_side(state, np.int64(0))) + violating_pair(_side(state, np.int64(1)))


@compiled
def ranges(
    gradient: ndarray, ends: tuple, epsilon: float, two_sums: bool
) -> tuple[float, float, float, float]:
    """The slopes at the `extremes`. With one sum, the two sides compete and share their ends."""
    top = gradient[ends[0]] - epsilon if ends[0] >= 0 else -np.inf
    bottom = gradient[ends[1]] - epsilon if ends[1] >= 0 else np.inf
    other_top = gradient[ends[2]] + epsilon if ends[2] >= 0 else -np.inf
    other_bottom = gradient[ends[3]] + epsilon if ends[3] >= 0 else np.inf
    if not two_sums:
        top = other_top = max(top, other_top)
        bottom = other_bottom = min(bottom, other_bottom)
    return top, bottom, other_top, other_bottom


@compiled
def _partner(
    side: State, top: float, own: float, column: ndarray, diagonal: ndarray, flat: float
) -> tuple[int, int]:
    """The multiplier to lower whose Newton step gains most, and an integer ordered as that gain."""
    beta, gradient, lower, _ = side
    mask = index_mask(len(beta))
    best = 0
    for k in range(len(beta)):
        slope = top - gradient[k]
        curvature = own + diagonal[k] - 2.0 * column[k]
        gain = slope * abs(slope) / (curvature if curvature > 0 else flat)
        key = (np.float64(gain).view(np.int64) & ~mask) | k
        best = max(best, key & -np.int64(beta[k] > lower[k]))
    return best & mask, best & ~mask


@compiled
def _choose_pair(
    state: State,
    cache: CacheArrays,
    ends: tuple,
    negative_top: float,
    epsilon: float,
    two_sums: bool,
    flat: float,
) -> tuple[int, int, int, int]:
    """The samples to raise and to lower, and their sides.

    If the second is −1, the first is a column that must be loaded, or −1 for no pair.
    """
    gradient, diagonal = state.gradient, cache.diagonal
    leader = np.int64(ends[2] >= 0 and gradient[ends[2]] + epsilon >= negative_top)
    chosen: tuple = (-1, -1, 0, 0)
    best = 0
    for side in range(2):
        source = side if two_sums else leader
        rising, falling = ends[2 * source], ends[2 * side + 1]
        top = gradient[rising] + 2 * epsilon * (source - side)
        if min(rising, falling) >= 0 and top > gradient[falling]:
            slot = fetch(cache, rising)
            if slot < 0:
                return rising, -1, 0, 0
            own, column = diagonal[rising], cache.columns[slot]
            partner, gain = _partner(_side(state, side), top, own, column, diagonal, flat)
            if gain >= best:
                # A gain of zero has underflowed, and names no partner.
                chosen, best = (rising, partner if gain else falling, source, side), gain
    return chosen


@compiled
def split_pair_steps(
    state: State,
    arrays: tuple,
    epsilon: float,
    two_sums: bool,
    flat: float,
    tol: float,
    max_steps: int,
) -> tuple[int, int]:
    """Take second-order steps, as `pair_steps` does. `flat` stands in for a curvature of 0 or less.

    Ties go to the negative side and then to the later sample, which is LIBSVM's order.
    """
    cache = with_names(arrays)
    beta, gradient, lower, upper = state
    columns, diagonal = cache.columns, cache.diagonal
    ends = extremes(state)
    for steps in range(max_steps):
        span = ranges(gradient, ends, epsilon, two_sums)
        if not max(span[0] - span[1], span[2] - span[3]) > tol:
            ends = extremes(state)  # the scan of a step is coarse if it began at a huge gradient
            span = ranges(gradient, ends, epsilon, two_sums)
            if not max(span[0] - span[1], span[2] - span[3]) > tol:
                return steps, -1
        i, j, up, down = _choose_pair(state, cache, ends, span[2], epsilon, two_sums, flat)
        if j < 0:
            return steps, i
        slot_i = fetch(cache, i)
        slot_j = fetch(cache, j) if slot_i >= 0 else -1
        if slot_j < 0:
            return steps, j if slot_i >= 0 else i
        slope = gradient[i] - gradient[j] + 2 * epsilon * (up - down)
        curvature = diagonal[i] + diagonal[j] - 2.0 * columns[slot_i, j]
        step = slope / (curvature if curvature > 0 else flat)
        step = min(step, upper[up, i] - beta[up, i], beta[down, j] - lower[down, j])
        move(_side(state, up), i, step)
        move(_side(state, down), j, -step)
        first, second = columns[slot_i], columns[slot_j]
        level, other_level = gradient[max(ends[0], ends[1])], gradient[max(ends[2], ends[3])]
        positive = _update_and_scan(_side(state, np.int64(0)), step, first, second, level)
        negative = _update_and_scan(_side(state, np.int64(1)), 0.0, first, first, other_level)
        ends = positive + negative
    return max_steps, -1


@compiled
def worst_sides(state: State, levels: ndarray, out: State) -> None:
    """Write, for each sample, the side that violates the optimality conditions more.

    Its gradient is measured from that side's level, so that the sides can be compared.
    """
    beta, gradient, lower, upper = state
    for k in range(len(gradient)):
        chosen, worst = 0, -np.inf
        for side in range(2):
            slope = gradient[k] - levels[side]
            rise = slope if beta[side, k] < upper[side, k] else -np.inf
            violation = max(rise, -slope if beta[side, k] > lower[side, k] else -np.inf)
            if violation > worst:
                chosen, worst = side, violation
        out.beta[k], out.gradient[k] = beta[chosen, k], gradient[k] - levels[chosen]
        out.lower[k], out.upper[k] = lower[chosen, k], upper[chosen, k]


@compiled_with_arrays
def grouped_newton_steps(free: State, hessian: ndarray, groups: ndarray, max_steps: int) -> int:
    """Like `newton_steps`, but keep the sum of each of two groups, which are rows of 0 and 1.

    `free` holds the free multipliers alone, and its gradient and `groups` are overwritten.
    """
    size, zero = len(hessian), np.int64(0)
    factor, positions, slopes = hessian.copy(), np.arange(size), free.gradient
    if not _factorise(factor):
        return 0
    direction, scratch, solved = np.empty(size), np.empty(size), np.empty((2, size))
    for steps in range(1, min(max_steps, size) + 1):
        _center(slopes, groups)
        for a in range(size):
            direction[a] = slopes[a] * (groups[0, a] + groups[1, a])
            solved[0, a], solved[1, a] = groups[0, a], groups[1, a]
        _solve(factor, direction)
        for group in range(2):
            if _dot(groups[group], groups[group], zero):
                own, member = solved[group], groups[group]
                _solve(factor, own)
                weight = _dot(solved[0], groups[0], zero)
                if group and weight:
                    _add(own, -_dot(own, groups[0], zero) / weight, solved[0], zero)
                _add(direction, -_dot(direction, member, zero) / _dot(own, member, zero), own, zero)
        _center(direction, groups)
        blocked = _search(free, positions, hessian, direction, slopes, scratch)
        if blocked < 0:
            return steps
        groups[0, blocked] = groups[1, blocked] = 0.0
        _delete(factor, blocked, scratch)
    return min(max_steps, size)


@compiled
def _center(values: ndarray, groups: ndarray) -> None:
    """Subtract each group's mean from its members."""
    zero = np.int64(0)
    for group in range(2):
        member = groups[group]
        _add(values, -_dot(values, member, zero) / max(_dot(member, member, zero), 1), member, zero)
