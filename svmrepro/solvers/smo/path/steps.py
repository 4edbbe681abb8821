"""The steps within a working set: pair steps, and Newton steps as often as they pay.

A `part` is the members' `State`. Its gradient is padded, and is known only up to a constant.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner, inlined
from svmrepro.solvers.smo.pairs import State, clipped_step, index_mask, move
from svmrepro.solvers.smo.path.factor import GAPS, LENGTH, PIVOTS, append, close_gaps
from svmrepro.solvers.smo.path.members import add_member_rows, load, make_room
from svmrepro.solvers.smo.path.newton import keep_free, newton_steps
from svmrepro.solvers.smo.path.pairs import (
    best_partner,
    extreme,
    is_free,
    set_tags,
    update_and_choose,
)
from svmrepro.solvers.smo.path.workspace import (
    CHANGE,
    CHOSEN,
    CREDIT,
    CREDIT_RATE,
    MOVED,
    PAIR_GAIN,
    PAIR_WORK,
    RIDGE,
    STEPS,
    WORK,
    Workspace,
)

LEAST_RATE, _HIGHEST_RATE = 2.0, 16.0
_STEPS_BETWEEN_CHECKS = 12


@compiled_inner
def solve_part(
    part: State, matrix: ndarray, space: Workspace, tol: float, max_steps: int, max_work: float
) -> None:
    """Step until the members' gap is within `tol`, or a limit is reached."""
    members, meters, ridge, tags = space.members, space.meters, space.vectors[RIDGE], space.tags
    gradient, rise_tags, fall_tags = part.gradient, tags[0], tags[1]
    step_cost, mask, i = 0.7 * len(gradient) + 80, index_mask(len(gradient)), -1
    while True:
        if (meters[CREDIT] > 0 and _newton(part, matrix, space)) or i < 0:
            i = extreme(gradient, 1.0, rise_tags, mask)
        lowest = extreme(gradient, -1.0, fall_tags, mask)
        if min(i, lowest) < 0 or not gradient[i] - gradient[lowest] > tol:
            return
        for _ in range(_STEPS_BETWEEN_CHECKS):
            if meters[STEPS] >= max_steps:
                return
            meters[STEPS] += 1
            meters[WORK] += step_cost
            meters[PAIR_WORK] += step_cost
            meters[CREDIT] += step_cost * meters[CREDIT_RATE]
            make_room(members)
            row_i = members.block[load(members, matrix, i) :]
            j = best_partner(gradient, gradient[i], row_i, ridge[i], fall_tags, mask)
            j = j if j >= 0 and gradient[j] < gradient[i] else lowest
            slope = np.float64(gradient[i] - gradient[j])
            if not slope > 0:
                break
            row_j = members.block[load(members, matrix, j) :]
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
def _newton(part: State, matrix: ndarray, space: Workspace) -> bool:
    """Bring the factor up to date and take Newton steps, if the credit covers that."""
    factor, place, meters, n_free = space.factor, space.members.place, space.meters, 0
    for a in range(len(part.beta)):
        n_free += is_free(space.tags, a)
    change_cost = n_free * (0.12 * n_free + 20)
    cost = 0.12 * n_free * len(part.beta) + 3 * change_cost
    if not 2 < n_free <= len(factor.members) or cost > meters[CREDIT]:
        return False
    n_kept, length = 0, factor.counts[LENGTH]
    for at in range(length):
        a = place[factor.members[at]]
        n_kept += (factor.vectors[PIVOTS, at] > 0) & (a >= 0) & is_free(space.tags, a)
    updating, renewing = n_free + length - factor.counts[GAPS] - 2 * n_kept, 0.4 * n_free
    cost += min(updating, renewing) * change_cost
    if cost > meters[CREDIT]:
        return False
    if renewing < updating:
        factor.counts[LENGTH] = factor.counts[GAPS] = 0
    _update_factor(part, matrix, space, n_free)
    free, change = space.indices[MOVED][:n_free], space.vectors[CHANGE]
    for at, a in enumerate(free):
        change[at] = part.beta[a]
    steps = newton_steps(factor, part, place)
    for at, a in enumerate(free):
        change[at] = part.beta[a] - change[at]
    _charge(meters, steps, cost + 2 * steps * change_cost, _apply(part, matrix, space, free))
    return True


@inlined
def _update_factor(part: State, matrix: ndarray, space: Workspace, n_free: int) -> None:
    """Make the free multipliers the factor's members, and list them in MOVED."""
    factor, members = space.factor, space.members
    free, known, count = space.indices[MOVED], space.indices[CHOSEN], 0
    keep_free(factor, part, members.place)
    if factor.counts[GAPS] > min(n_free // 6 + 3, len(factor.members) - n_free):
        close_gaps(factor, free)
    for a in range(len(part.beta)):
        free[count], known[a] = a, False
        count += is_free(space.tags, a)
    for at in range(factor.counts[LENGTH]):
        if factor.vectors[PIVOTS, at]:
            known[members.place[factor.members[at]]] = True
    for a in free[:count]:
        if not known[a]:
            row = members.rows[a]
            append(factor, row, matrix[row], 2 * members.halves[a] + space.vectors[RIDGE, a])


@inlined
def _apply(part: State, matrix: ndarray, space: Workspace, moved: ndarray) -> float:
    """Update the gradient and the tags for the CHANGE in these members. Returns the gain."""
    gradient, change, gain, level = part.gradient, space.vectors[CHANGE], 0.0, 0.0
    for at, a in enumerate(moved):
        gain += change[at] * gradient[a] / 2
        gradient[a] -= change[at] * space.vectors[RIDGE, a]
        set_tags(part, a, space.tags)
    add_member_rows(gradient, space.members, matrix, moved, change)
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
