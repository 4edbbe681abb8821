"""SMO steps: raise one multiplier and lower another by the same amount.

The first is the worst violator, and its partner is chosen as in "Working Set Selection Using
Second Order Information for Training Support Vector Machines" by Fan, Chen and Lin.

LLVM does not vectorise an argmax, but it does an integer maximum. So each candidate's score
becomes an integer of the same order, whose lowest bits are replaced by its index.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import float64
from numba.extending import intrinsic
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_inner, compiled_sum, inlined
from svmrepro.solvers.smo.rows import FINISHED, PAUSED, Rows, fetch

Terms = tuple[float, bool]  # a problem's ε, and whether it keeps two sums

_NONE = np.iinfo(np.int64).min
_MAGNITUDE = np.iinfo(np.int64).max
# Keys lie within ± this, so adding it makes them positive, and zero can stand for no candidate.
_SHIFT = 2**62
# Stands in for a curvature of zero, so that the step runs to the bound.
FLAT = 1e-150
# Stands in for an infinite slope, in a scan that must not meet infinities.
FAR = 1e300
# A repeated sample has no curvature, so a slope of mere rounding errors would make it the best
# partner, again and again. With two sides, a partner's slope must exceed this share of the gap.
_LEAST_SLOPE = 1e-6
# The loops choose a pair exactly to about nine digits, so they aim at this share of `tol`.
_AIM = 1 - 1e-6


class State(NamedTuple):
    """The vectors that the compiled loops work on. The first two are changed in place."""

    beta: ndarray
    gradient: ndarray
    lower: ndarray
    upper: ndarray


def _maximum(typing_context: Any, left: Any, right: Any) -> Any:
    """The maximum of numbers that are not NaN. Unlike numba's `max`, LLVM vectorises it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double, double])
        maximum = builder.module.declare_intrinsic("llvm.maxnum", [double], kind)
        return builder.call(maximum, arguments, fastmath=("nnan", "nsz", "reassoc"))

    return float64(float64, float64), generate


larger: Any = intrinsic(_maximum)


@inlined
def side_of(state: State, side: int) -> State:
    """The multipliers of one side, with the gradient that both share."""
    beta, gradient, lower, upper = state
    start, stop = side * len(gradient), (side + 1) * len(gradient)
    return State(beta[start:stop], gradient, lower[start:stop], upper[start:stop])


@compiled_sum
def survey(side: State) -> tuple[float, float, float, int]:
    """The highest gradient that can rise, the lowest that can fall, and the free ones' sum, count.

    The first is NaN if the gradient has overflowed.
    """
    beta, gradient, lower, upper = side
    top = bottom = -FAR
    total, everything, n_free = 0.0, 0.0, 0
    for k in range(len(beta)):
        value, can_rise, can_fall = gradient[k], beta[k] < upper[k], beta[k] > lower[k]
        top = larger(top, value if can_rise else -FAR)
        bottom = larger(bottom, -value if can_fall else -FAR)
        total += value if can_rise & can_fall else 0.0
        everything += value
        n_free += can_rise & can_fall
    return top if abs(everything) < np.inf else np.nan, -bottom, total, n_free


@compiled
def survey_sum(state: State, terms: Terms, side: int) -> tuple[float, float, float, int]:
    """Like `survey`, for the slopes of all the multipliers that share a sum with this side."""
    epsilon, two_sums = terms
    top, bottom, total, n_free = -FAR, FAR, 0.0, 0
    for other in range(len(state.beta) // len(state.gradient)):
        if other == side or not two_sums:
            high, low, added, count = survey(side_of(state, other))
            shift = epsilon * (2 * other - 1)
            top, bottom = top if top > high + shift else high + shift, min(bottom, low + shift)
            total, n_free = total + added + count * shift, n_free + count
    return top, bottom, total, n_free


@compiled
def kkt_gap(state: State, terms: Terms) -> float:
    """The largest violation of the optimality conditions, or NaN if the gradient has overflowed."""
    gap = -np.inf
    for side in range(1 + terms[1]):
        top, bottom, _, _ = survey_sum(state, terms, side)
        gap = gap if gap > top - bottom else top - bottom
    return gap


@compiled_inner
def index_mask(size: int) -> int:
    """The low bits of a key, enough to hold any index below `size`."""
    mask = 1
    while mask < size:
        mask = 2 * mask + 1
    return mask


@compiled_inner
def _key(score: float, index: int, mask: int) -> np.int64:
    bits = np.float64(score).view(np.int64)
    return (((bits ^ ((bits >> 63) & _MAGNITUDE)) >> 1) & ~mask) | index


@compiled_inner
def _update_and_scan(
    state: State, step: float, row_i: ndarray, row_j: ndarray, level: float
) -> tuple[int, int]:
    """Update the gradient and find the maximal violating pair in one pass.

    A score is the gradient less `level`. With `level` near the intercept the scores that matter
    are small, so little is lost with the bits that the index replaces.
    """
    beta, gradient, lower, upper = state
    mask = index_mask(len(beta))
    highest = lowest = 0
    for k in range(len(beta)):
        value = gradient[k] - step * (row_i[k] - row_j[k])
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


@compiled_inner
def _best_partner(state: State, i: int, row: ndarray, diagonal: ndarray) -> int:
    """The j whose unclipped Newton step with i gains most."""
    beta, gradient, lower, _ = state
    mask = index_mask(len(beta))
    top, own = gradient[i], diagonal[i]
    best = _NONE
    for k in range(len(beta)):
        slope = top - gradient[k]
        curvature = own + diagonal[k] - 2.0 * row[k]
        gain = slope * abs(slope) / (curvature if curvature > FLAT else FLAT)
        key = (np.float64(gain).view(np.int64) & ~mask) | k
        best = max(best, key if beta[k] > lower[k] else _NONE)
    return best & mask


@compiled_inner
def clipped_step(state: State, i: int, j: int, curvature: float) -> float:
    """Newton's step along eᵢ − eⱼ, cut short at the bounds."""
    beta, gradient, lower, upper = state
    newton = (gradient[i] - gradient[j]) / max(curvature, FLAT)
    return min(newton, upper[i] - beta[i], beta[j] - lower[j])


@compiled_inner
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
    state: State, i: int, j: int, step: float, row_i: ndarray, row_j: ndarray
) -> tuple[int, int]:
    """Raise βᵢ and lower βⱼ by `step`, and return the next maximal violating pair."""
    move(state, i, step)
    move(state, j, -step)
    return _update_and_scan(state, step, row_i, row_j, state.gradient[i])


@compiled
def one_sided_steps(
    state: State, rows: Rows, second_order: bool, tol: float, max_steps: int
) -> tuple[int, int]:
    """Step until the gap is within `tol`, `max_steps` are taken or a row must be loaded.

    Returns the steps taken, and FINISHED, PAUSED or that row.
    """
    (matrix, diagonal, _), gradient, aim = rows, state.gradient, tol * _AIM
    i, j = violating_pair(state)
    for steps in range(max_steps):
        if min(i, j) < 0 or not gradient[i] - gradient[j] > aim:
            # The last scan was coarse if the step began at a huge gradient, as a far sample has.
            i, j = violating_pair(state)
            if min(i, j) < 0 or not gradient[i] - gradient[j] > aim:
                return steps, FINISHED
        slot_i = fetch(rows, i)
        if slot_i < 0:
            return steps, i
        if second_order:
            j = _best_partner(state, i, matrix[slot_i], diagonal)
        slot_j = fetch(rows, j)
        if slot_j < 0:
            return steps, j
        step = clipped_step(state, i, j, diagonal[i] + diagonal[j] - 2.0 * matrix[slot_i, j])
        i, j = take_step(state, i, j, step, matrix[slot_i], matrix[slot_j])
    return max_steps, PAUSED


@compiled
def ends_of_sides(state: State) -> tuple[int, int, int, int]:
    """The maximal violating pair of the positive side, then that of the negative side."""
    return violating_pair(side_of(state, np.int64(0))) + violating_pair(side_of(state, np.int64(1)))


@compiled
def two_sided_steps(
    state: State, rows: Rows, terms: Terms, flat: float, tol: float, max_steps: int
) -> tuple[int, int]:
    """Like `one_sided_steps`, by the second-order rule. `flat` stands in for a curvature ≤ 0.

    Ties go to the negative side and then to the later sample, which is LIBSVM's order.
    """
    (matrix, diagonal, _), gradient, aim = rows, state.gradient, tol * _AIM
    sides = side_of(state, np.int64(0)), side_of(state, np.int64(1))
    ends = ends_of_sides(state)
    for steps in range(max_steps):
        gap = _gap_between(gradient, ends, terms)
        if not gap > aim:
            ends = ends_of_sides(state)
            gap = _gap_between(gradient, ends, terms)
            if not gap > aim:
                return steps, FINISHED
        i, j, up, down = _choose_pair(sides, rows, ends, terms, _LEAST_SLOPE * gap, flat)
        if j < 0:
            return steps, i
        slot_i = fetch(rows, i)
        slot_j = fetch(rows, j) if slot_i >= 0 else -1
        if slot_j < 0:
            return steps, j if slot_i >= 0 else i
        rising, falling, first, second = sides[up], sides[down], matrix[slot_i], matrix[slot_j]
        slope = gradient[i] + 2 * terms[0] * (up - down) - gradient[j]
        curvature = diagonal[i] + diagonal[j] - 2.0 * first[j]
        step = slope / (curvature if curvature > 0 else flat)
        step = min(step, rising.upper[i] - rising.beta[i], falling.beta[j] - falling.lower[j])
        move(rising, i, step)
        move(falling, j, -step)
        level, other_level = gradient[max(ends[0], ends[1])], gradient[max(ends[2], ends[3])]
        positive = _update_and_scan(sides[0], step, first, second, level)
        ends = positive + _update_and_scan(sides[1], 0.0, first, first, other_level)
    return max_steps, PAUSED


@compiled_inner
def _gap_between(gradient: ndarray, ends: tuple, terms: Terms) -> float:
    """The KKT gap, from the maximal violating pair of the positive side and of the negative."""
    epsilon, two_sums = terms
    top = gradient[ends[0]] - epsilon if ends[0] >= 0 else -np.inf
    bottom = gradient[ends[1]] - epsilon if ends[1] >= 0 else np.inf
    other_top = gradient[ends[2]] + epsilon if ends[2] >= 0 else -np.inf
    other_bottom = gradient[ends[3]] + epsilon if ends[3] >= 0 else np.inf
    if two_sums:
        return max(top - bottom, other_top - other_bottom)
    return max(top, other_top) - min(bottom, other_bottom)


@inlined
def _choose_pair(
    sides: tuple, rows: Rows, ends: tuple, terms: Terms, least: float, flat: float
) -> tuple[int, int, int, int]:
    """The samples to raise and to lower, and their sides.

    If the second is −1, the first is a row that must be loaded, or FINISHED for no pair.
    """
    (matrix, diagonal, _), (epsilon, two_sums), gradient = rows, terms, sides[0].gradient
    first_top = gradient[ends[0]] - epsilon if ends[0] >= 0 else -np.inf
    leader = np.int64(ends[2] >= 0 and gradient[ends[2]] + epsilon >= first_top)
    chosen: tuple = (FINISHED, -1, 0, 0)
    best = 0
    for side in range(2):
        source = side if two_sums else leader
        rising, falling = ends[2 * source], ends[2 * side + 1]
        top = gradient[rising] + 2 * epsilon * (source - side)
        if min(rising, falling) >= 0 and top - gradient[falling] > least:
            slot = fetch(rows, rising)
            if slot < 0:
                return rising, -1, 0, 0
            own = diagonal[rising]
            partner, gain = _partner(sides[side], top, least, own, matrix[slot], diagonal, flat)
            if gain >= best:
                # A gain of zero has underflowed, and names no partner.
                chosen, best = (rising, partner if gain else falling, source, side), gain
    return chosen


@compiled_inner
def _partner(
    side: State, top: float, least: float, own: float, row: ndarray, diagonal: ndarray, flat: float
) -> tuple[int, int]:
    """The multiplier to lower whose Newton step gains most, and an integer ordered as that gain."""
    beta, gradient, lower, _ = side
    mask = index_mask(len(beta))
    best = 0
    for k in range(len(beta)):
        slope = top - gradient[k]
        curvature = own + diagonal[k] - 2.0 * row[k]
        gain = slope * slope / (curvature if curvature > 0 else flat)
        key = (np.float64(gain).view(np.int64) & ~mask) | k
        best = max(best, key & -np.int64((beta[k] > lower[k]) & (slope > least)))
    return best & mask, best & ~mask
