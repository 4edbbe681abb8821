"""The block solver's rounds.

Each round solves for a working set near the margin, usually in single precision. The change then
enters the whole gradient through K itself, in double precision, and only that gradient is trusted.

Here the gradient has an entry for each multiplier, so that two sides look like one. The
multipliers from `split` on belong to a second sum.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_inner, inlined
from svmrepro.solvers.smo.block.bulk import bulk_steps
from svmrepro.solvers.smo.block.steps import BLOCKED, LEAST_RATE, set_tags, solve_part
from svmrepro.solvers.smo.block.workspace import (
    BETA,
    CHANGE,
    CHOSEN,
    CREDIT,
    CREDIT_RATE,
    GUIDE,
    IN_SECOND,
    IN_USE,
    IS_GUIDED,
    LARGEST_SINGLE_C,
    LOWER,
    MOVED,
    PAIR_GAIN,
    PAIR_WORK,
    RIDGE,
    SCORES,
    SIZE,
    STEPS,
    TYPICAL_ENTRY,
    UPPER,
    WORK,
    Workspace,
    admit,
    clear,
    padded,
    update_whole,
)
from svmrepro.solvers.smo.certificate import level_from
from svmrepro.solvers.smo.control import Control
from svmrepro.solvers.smo.newton import GAPS, LENGTH, typical_entry
from svmrepro.solvers.smo.pairs import FAR, State, Terms, survey
from svmrepro.solvers.smo.rows import FINISHED, PAUSED, Rows, fetch

NEEDS_DOUBLE = -3  # an outcome beside FINISHED and PAUSED
# Nanoseconds of work before compiled code returns to Python, where Ctrl-C is noticed.
WORK_AT_ONCE = 3e7
# Single precision serves while a move from bound to bound errs by at most 4·tol in the gradient.
_SINGLE_REACH = 4 * 2**24
# Up to this many multipliers, all are in the working set.
_SMALL = 500
# From this many rows at hand, bulk steps repay their search.
_LEAST_FOR_BULK = 200


def take_over(
    state: State, rows: Rows, terms: Terms, tol: float, space: Workspace, control: Control
) -> None:
    """Go on from where pair steps stopped. The caller checks the gap, which rounding may hold open.

    `fetch` must find every row, and `space` must be unused.
    """
    (beta, gradient, lower, upper), (epsilon, two_sums) = state, terms
    own = state
    if len(beta) > len(gradient):
        own = State(beta, np.append(gradient - epsilon, gradient + epsilon), lower, upper)
    # Without a bound in reach, the multipliers may grow far beyond their present size.
    C = float((upper - lower).max())
    C = C if control.ceiling > C else 100 * float(np.abs(beta).max())
    split, ridge = len(gradient) if two_sums else len(beta), np.zeros(len(beta))
    # The work leaves out the rows, which a small cache computes again and again.
    max_work = WORK_AT_ONCE if len(rows[0]) >= len(gradient) else WORK_AT_ONCE / 10
    outcome, max_steps = PAUSED, control.steps_left()
    while outcome != FINISHED and control.steps_left():
        before, space.meters[WORK] = space.meters[STEPS], 0
        outcome = solve_block(own, rows, ridge, split, space, C, tol, max_steps, max_work)
        control.record(int(space.meters[STEPS] - before), beta)
        if outcome == NEEDS_DOUBLE:
            space = space.in_double()
    if own is not state:
        gradient[:] = own.gradient[: len(gradient)] + epsilon


@inlined
def begin_next(space: Workspace, guide: ndarray, keeps_factor: bool) -> None:
    """Prepare for another C. The gradient `guide` will choose the first working set."""
    meters = space.meters
    for k in range(len(guide)):
        space.vectors[GUIDE, k] = guide[k]
    meters[STEPS] = meters[CREDIT] = meters[PAIR_GAIN] = meters[PAIR_WORK] = 0
    meters[IS_GUIDED] = True
    if not keeps_factor:
        space.factor.counts[LENGTH] = space.factor.counts[GAPS] = 0


@compiled
def solve_block(
    state: State,
    rows: Rows,
    ridge: ndarray,
    split: int,
    space: Workspace,
    C: float,
    tol: float,
    max_steps: int,
    max_work: float,
) -> int:
    """Improve `state`, whose multipliers stay below about C. `ridge` is not yet part of `rows`.

    Returns PAUSED after `max_work`, NEEDS_DOUBLE if the workspace's single precision does not
    suffice, and otherwise FINISHED, after which the caller checks the gap.
    """
    meters, vectors, n = space.meters, space.vectors, len(ridge)
    if not meters[IN_USE]:
        _prepare(space, rows, tol)
    is_single = space.gradient.itemsize == 4
    if is_single and meters[LARGEST_SINGLE_C] < C:
        return NEEDS_DOUBLE
    # So many steps suggest that the rounding errors of single precision hold the solver back.
    limit = min(max_steps, 30 * n + 5000) if is_single else max_steps
    may_bulk, is_stuck = split == n and len(rows[0]) >= _LEAST_FOR_BULK, False
    while True:
        gap, levels, n_free = _survey_sums(state, state.gradient, split)
        if not gap > tol or meters[STEPS] >= max_steps:
            return FINISHED
        if is_stuck or meters[STEPS] >= limit:
            return NEEDS_DOUBLE if is_single else FINISHED
        if meters[WORK] >= max_work:
            return PAUSED
        is_guided, meters[IS_GUIDED] = meters[IS_GUIDED] and n > _SMALL, False
        if may_bulk:
            may_bulk = False
            if bulk_steps(rows, state, ridge, space, levels[0], tol, limit, max_work):
                continue
        guide = vectors[GUIDE][:n] if is_guided else state.gradient
        own_levels = _survey_sums(state, guide, split)[1] if is_guided else levels
        _choose_members(state, guide, own_levels, split, n_free, rows[1], space)
        part = _take_part(state, ridge, levels, split, space)
        # The choice of a pair is exact to about three digits, so this aims a little lower.
        solve_part(part, rows, space, split < n, 0.98 * tol, limit, max_work)
        gain = _write_back(part, state, ridge, levels[0], rows, space)
        is_stuck = not (gain > 0 or (gain == 0 and is_guided))  # because of rounding errors


@compiled_inner
def _prepare(space: Workspace, rows: Rows, tol: float) -> None:
    """Forget the last problem, and find the largest C for which single precision serves."""
    clear(space.members)
    space.factor.counts[LENGTH] = space.factor.counts[GAPS] = 0
    first, diagonal = rows[0][fetch(rows, np.int64(0))], rows[1]
    spread = 0.0  # no entry of H exceeds four times the largest in its first row
    for k in range(len(diagonal)):
        spread = max(spread, (diagonal[0] + diagonal[k]) / 2 - first[k])
    reach = _SINGLE_REACH * min(tol, 1e-3) / spread if 1e-12 < spread < 1e12 else 0.0
    meters = space.meters
    meters[LARGEST_SINGLE_C], meters[CREDIT_RATE], meters[IN_USE] = reach, LEAST_RATE, True
    meters[TYPICAL_ENTRY] = typical_entry(diagonal)


@compiled_inner
def _survey_sums(state: State, gradient: ndarray, split: int) -> tuple[float, tuple, int]:
    """The KKT gap, each sum's level, and the number of free multipliers."""
    beta, _, lower, upper = state
    first = survey(State(beta[:split], gradient[:split], lower[:split], upper[:split]))
    second = survey(State(beta[split:], gradient[split:], lower[split:], upper[split:]))
    gap, other_gap = first[0] - first[1], second[0] - second[1]
    levels = level_from(*first), level_from(*second)
    return other_gap if other_gap > gap else gap, levels, first[3] + second[3]


@compiled_inner
def _choose_members(
    state: State,
    gradient: ndarray,
    levels: tuple,
    split: int,
    n_free: int,
    diagonal: ndarray,
    space: Workspace,
) -> None:
    """Admit the multipliers that want to move, and those that are nearest to it."""
    (beta, _, lower, upper), (first, second), n = state, levels, len(state.beta)
    chosen, slack, needed, n_support = space.indices[CHOSEN], space.vectors[SCORES][:n], 0, 0
    for k in range(n):
        excess = gradient[k] - (first if k < split else second)
        rising = -excess if beta[k] < upper[k] else np.inf
        falling = excess if beta[k] > lower[k] else np.inf
        slack[k] = rising if rising < falling else falling
        needed, n_support = needed + (slack[k] <= 0), n_support + (beta[k] != 0)
    wanted = n if n <= _SMALL else needed + n_free // 4 + n_support // 6 + 32
    admit(space.members, chosen[: _near_margin(slack, wanted, chosen)], diagonal, n)


@compiled_inner
def _near_margin(slack: ndarray, count: int, chosen: ndarray) -> int:
    """List the free multipliers, the violators, and the next in line up to nearly `count`."""
    # If nearly all multipliers that can move are wanted, take all, so the set never has to change.
    low, high = FAR if _count_up_to(slack, FAR) <= 1.3 * count else 0.0, 2.0
    for _ in range(0 if low else 16):
        middle = (low + high) / 2
        found = _count_up_to(slack, middle)
        low, high = (middle, high) if found <= count else (low, middle)
        if 0.9 * count <= found <= count:
            break
    size = 0
    for k in range(len(slack)):
        chosen[size] = k
        size += slack[k] <= low
    return size


@compiled_inner
def _count_up_to(values: ndarray, limit: float) -> int:
    count = 0
    for k in range(len(values)):
        count += values[k] <= limit
    return count


@inlined
def _take_part(state: State, ridge: ndarray, levels: tuple, split: int, space: Workspace) -> State:
    """Copy the members' vectors. The padding can never move."""
    vectors, tags, size = space.vectors, space.tags, space.members.counts[SIZE]
    gradient = space.gradient[: padded(size)]
    part = State(vectors[BETA][:size], gradient, vectors[LOWER], vectors[UPPER])
    for a in range(len(gradient)):
        gradient[a] = 0.0
        tags[0, a] = tags[1, a] = tags[2, a] = tags[3, a] = BLOCKED
    for a in range(size):
        k = np.uint64(space.members.positions[a])
        tags[IN_SECOND, a] = in_second = space.members.positions[a] >= split
        part.beta[a], part.lower[a], part.upper[a] = state.beta[k], state.lower[k], state.upper[k]
        gradient[a] = state.gradient[k] - (levels[1] if in_second else levels[0])
        vectors[RIDGE, a] = ridge[k]
        set_tags(part, a, tags)
    return part


@inlined
def _write_back(
    part: State, state: State, ridge: ndarray, level: float, rows: Rows, space: Workspace
) -> float:
    """Take the part's multipliers into the whole problem. Returns the gain."""
    moved, change, count = space.indices[MOVED], space.vectors[CHANGE], 0
    for a in range(len(part.beta)):
        k = np.uint64(space.members.positions[a])
        moved[count], change[count], state.beta[k] = k, part.beta[a] - state.beta[k], part.beta[a]
        count += change[count] != 0
    space.meters[WORK] += len(ridge) * (10 + count / 2)
    return update_whole(state.gradient, rows, ridge, moved[:count], change, level)
