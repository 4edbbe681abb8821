"""The steps within a working set: pair steps, and Newton steps as often as they pay.

A `part` is the members' `State`. Its gradient is padded, and is known only up to a constant.

Each candidate's score is rounded to single precision and read as an integer, whose lowest bits are
replaced by its tag, so that an integer maximum finds the best. A tag is the member's index, with
the sign bit set if its multiplier cannot move that way, or belongs to another sum.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner, inlined
from svmrepro.solvers.smo.block.workspace import (
    CHANGE,
    CHOSEN,
    CREDIT,
    CREDIT_RATE,
    IN_SECOND,
    IS_FREE,
    MOVED,
    PAIR_GAIN,
    PAIR_WORK,
    RIDGE,
    STEPS,
    TYPICAL_ENTRY,
    WORK,
    Workspace,
    add_member_rows,
    load,
    make_room,
)
from svmrepro.solvers.smo.newton import (
    CHANGES,
    GAPS,
    LENGTH,
    PIVOTS,
    append,
    close_gaps,
    newton_steps,
    pose,
    remove,
)
from svmrepro.solvers.smo.pairs import State, clipped_step, index_mask, move
from svmrepro.solvers.smo.rows import Rows, fetch

BLOCKED = -(2**31)
# The constant of the fast inverse square root, which is accurate to 4%: enough to choose by.
_INVERSE_ROOT = 0x5F375A86
LEAST_RATE, _HIGHEST_RATE = 2.0, 16.0
_STEPS_BETWEEN_CHECKS = 12


@inlined
def set_tags(state: State, k: int, tags: ndarray) -> None:
    """Bring one member's tags for rising and for falling up to date."""
    can_rise, can_fall = state.beta[k] < state.upper[k], state.beta[k] > state.lower[k]
    row = 2 * tags[IN_SECOND, k]
    tags[row, k], tags[row + 1, k] = k | (BLOCKED * (not can_rise)), k | (BLOCKED * (not can_fall))
    tags[IS_FREE, k] = can_rise & can_fall


@inlined
def ordered_key(score: float, tag: np.int32, mask: int) -> np.int32:
    """A key that keeps the order of negative scores too, and is negative only if blocked."""
    bits = np.float32(score).view(np.int32)
    ordered = np.int32(bits ^ np.int32((bits >> 31) & ~BLOCKED))
    return np.int32((np.int32((ordered >> 1) + 2**30) & ~mask) | tag)


@inlined
def _key(score: float, tag: np.int32, mask: int) -> np.int32:
    return np.int32((np.float32(score).view(np.int32) & ~mask) | tag)


@compiled_inner
def update_and_choose(
    gradient: ndarray,
    step: float,
    row_i: ndarray,
    row_j: ndarray,
    level: float,
    rise_tags: ndarray,
    mask: int,
) -> int:
    """Take account of a step and subtract `level`, which keeps the entries that matter small.

    Returns the member with the highest gradient that can rise, or −1 if that is negative.
    """
    own_step, own_level = gradient.dtype.type(step), gradient.dtype.type(level)
    best = np.int32(-1)
    for k in range(len(gradient)):
        value = gradient[k] - own_level + own_step * (row_i[k] - row_j[k])
        gradient[k] = value
        best = max(best, _key(value, rise_tags[k], mask))
    return int(best & mask) if best >= 0 else -1


@compiled_inner
def best_partner(
    gradient: ndarray, top: float, row: ndarray, ridge: float, fall_tags: ndarray, mask: int
) -> int:
    """The member whose unclipped Newton step with the owner of `row` gains most, or −1."""
    own_top, own_ridge, best = gradient.dtype.type(top), np.float32(ridge), np.int32(-1)
    for k in range(len(gradient)):
        curvature = np.float32(abs(np.float32(row[k]) + own_ridge))
        inverse_root = np.int32(_INVERSE_ROOT - (curvature.view(np.int32) >> 1)).view(np.float32)
        best = max(best, _key(np.float32(own_top - gradient[k]) * inverse_root, fall_tags[k], mask))
    return int(best & mask) if best >= 0 else -1


@compiled_inner
def extreme(gradient: ndarray, sign: float, tags: ndarray, mask: int) -> int:
    """The member that is not blocked and has the largest sign × gradient, or −1."""
    own_sign, best = gradient.dtype.type(sign), np.int32(-1)
    for k in range(len(gradient)):
        best = max(best, ordered_key(own_sign * gradient[k], tags[k], mask))
    return int(best & mask) if best >= 0 else -1


@compiled_inner
def solve_part(
    part: State,
    rows: Rows,
    space: Workspace,
    two_sums: bool,
    tol: float,
    max_steps: int,
    max_work: float,
) -> None:
    """Step until the members' gap is within `tol`, or a limit is reached."""
    members, meters, ridge, tags = space.members, space.meters, space.vectors[RIDGE], space.tags
    gradient, own_sum = part.gradient, 0
    step_cost, mask, i = 0.7 * len(gradient) + 80, index_mask(len(gradient)), -1
    while True:
        if (meters[CREDIT] > 0 and _newton(part, rows, space, two_sums, max_steps)) or i < 0:
            i = extreme(gradient, 1.0, tags[2 * own_sum], mask)
        lowest = extreme(gradient, -1.0, tags[2 * own_sum + 1], mask)
        gap = gradient[i] - gradient[lowest] if min(i, lowest) >= 0 else 0.0
        if two_sums:  # the next steps go to the sum with the wider gap
            rising = extreme(gradient, 1.0, tags[2 - 2 * own_sum], mask)
            falling = extreme(gradient, -1.0, tags[3 - 2 * own_sum], mask)
            if min(rising, falling) >= 0 and gradient[rising] - gradient[falling] > gap:
                i, lowest, own_sum = rising, falling, 1 - own_sum
                gap = gradient[i] - gradient[lowest]
        if not gap > tol:
            return
        rise_tags, fall_tags = tags[2 * own_sum], tags[2 * own_sum + 1]
        for _ in range(_STEPS_BETWEEN_CHECKS):
            if meters[STEPS] >= max_steps:
                return
            meters[STEPS] += 1
            meters[WORK] += step_cost
            meters[PAIR_WORK] += step_cost
            meters[CREDIT] += step_cost * meters[CREDIT_RATE]
            make_room(members)
            row_i = members.block[load(members, rows, i) :]
            j = best_partner(gradient, gradient[i], row_i, ridge[i], fall_tags, mask)
            j = j if j >= 0 and gradient[j] < gradient[i] else lowest
            slope = np.float64(gradient[i] - gradient[j])
            if not slope > 0:
                break
            row_j = members.block[load(members, rows, j) :]
            curvature = 2.0 * row_i[j] + ridge[i] + ridge[j]
            step = clipped_step(part, i, j, curvature)
            meters[PAIR_GAIN] += step * (slope - step * curvature / 2)
            for k, change in ((i, step), (j, -step)):
                move(part, k, change)
                set_tags(part, k, tags)
                gradient[k] -= change * ridge[k]
            # j has fallen, and so can rise. A level just below its gradient leaves a candidate.
            level = gradient[j] + step * row_i[j] - slope / 1000
            i = update_and_choose(gradient, step, row_i, row_j, level, rise_tags, mask)
            if i < 0:
                break
        if meters[WORK] >= max_work:
            return


@compiled_inner
def _newton(part: State, rows: Rows, space: Workspace, two_sums: bool, max_steps: int) -> bool:
    """Bring the factor up to date and take Newton steps, if the credit covers that."""
    factor, place, meters = space.factor, space.members.place, space.meters
    is_free, n_free = space.tags[IS_FREE], np.int64(0)
    for a in range(len(part.beta)):
        n_free += is_free[a]
    change_cost = n_free * (0.12 * n_free + 20)
    cost = 0.12 * n_free * len(part.beta) + 3 * change_cost
    if not 2 < n_free <= len(factor.members) or cost > meters[CREDIT]:
        return False
    n_kept, length = 0, factor.counts[LENGTH]
    for at in range(length):
        a = place[factor.members[at]]
        n_kept += (factor.vectors[PIVOTS, at] > 0) & (a >= 0) & is_free[a]
    updating, renewing = n_free + length - factor.counts[GAPS] - 2 * n_kept, 0.4 * n_free
    cost += min(updating, renewing) * change_cost
    if cost > meters[CREDIT]:
        return False
    if renewing < updating:
        factor.counts[LENGTH] = factor.counts[GAPS] = 0
    _update_factor(part, rows, space, n_free)
    moved, change, count = space.indices[MOVED], space.vectors[CHANGE], 0
    length = factor.counts[LENGTH]
    for at in range(length):
        if factor.vectors[PIVOTS, at]:
            a = place[factor.members[at]]
            pose(factor, at, part, a, np.float64(part.gradient[a]), space.tags[IN_SECOND, a] > 0)
    steps = newton_steps(factor, two_sums, max_steps - int(meters[STEPS]))
    for at in range(length):
        if factor.vectors[CHANGES, at]:
            moved[count] = a = place[factor.members[at]]
            before = part.beta[a]
            move(part, a, factor.vectors[CHANGES, at])
            change[count], count = part.beta[a] - before, count + 1
    gain = _apply(part, rows, space, moved[:count]) if count else 0.0
    _charge(meters, steps, cost + 2 * steps * change_cost, gain)
    return True


@inlined
def _update_factor(part: State, rows: Rows, space: Workspace, n_free: int) -> None:
    """Make the free multipliers the factor's members."""
    factor, members, is_free = space.factor, space.members, space.tags[IS_FREE]
    known = space.indices[CHOSEN]
    for at in range(factor.counts[LENGTH] - 1, -1, -1):
        a = members.place[factor.members[at]]
        if factor.vectors[PIVOTS, at] and (a < 0 or not is_free[a]):
            remove(factor, at)
    if factor.counts[GAPS] > min(n_free // 6 + 3, len(factor.members) - n_free):
        close_gaps(factor, known)
    for a in range(len(part.beta)):
        known[a] = False
    for at in range(factor.counts[LENGTH]):
        if factor.vectors[PIVOTS, at]:
            known[members.place[factor.members[at]]] = True
    for a in range(len(part.beta)):
        if is_free[a] and not known[a]:
            row = rows[0][fetch(rows, members.samples[a])][: len(rows[1])]
            diagonal = 2 * members.halves[a] + space.vectors[RIDGE, a]
            append(factor, members.positions[a], row, diagonal, space.meters[TYPICAL_ENTRY])


@inlined
def _apply(part: State, rows: Rows, space: Workspace, moved: ndarray) -> float:
    """Update the gradient and the tags for the CHANGE in these members. Returns the gain."""
    gradient, change, gain, level = part.gradient, space.vectors[CHANGE], 0.0, 0.0
    for at, a in enumerate(moved):
        gain += change[at] * gradient[a] / 2
        gradient[a] -= change[at] * space.vectors[RIDGE, a]
        set_tags(part, a, space.tags)
    add_member_rows(gradient, space.members, rows, moved, change)
    for at, a in enumerate(moved):
        gain += change[at] * gradient[a] / 2
        level += gradient[a]
    own_level = gradient.dtype.type(level / len(moved))
    for a in range(len(gradient)):
        gradient[a] -= own_level
    return gain


@compiled_inner
def _charge(meters: ndarray, steps: int, cost: float, gain: float) -> None:
    """Count Newton steps, and allow more of them unless they gained far slower than pair steps."""
    meters[STEPS] += steps
    meters[WORK] += cost
    meters[CREDIT] -= cost
    if meters[PAIR_WORK] > 0:
        paid_off = 10 * gain * meters[PAIR_WORK] > meters[PAIR_GAIN] * cost
        rate = meters[CREDIT_RATE] * (2.0 if paid_off else 0.5)
        meters[CREDIT_RATE] = min(max(rate, LEAST_RATE), _HIGHEST_RATE)
    meters[PAIR_GAIN] = meters[PAIR_WORK] = 0
