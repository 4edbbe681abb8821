"""The decomposition method: solve for some multipliers, update the gradient, and repeat.

A working set and a shrunken problem are both smaller problems of the same form. `solve_whole`
solves the first, and `optimise` calls itself on the second.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_inner
from svmrepro.runtime.memory import affordable
from svmrepro.solvers.smo.block.solve import take_over
from svmrepro.solvers.smo.block.workspace import Workspace
from svmrepro.solvers.smo.certificate import level_from
from svmrepro.solvers.smo.control import SHARE_OF_MEMORY, Control
from svmrepro.solvers.smo.fixed_sets import solve_fixed_set
from svmrepro.solvers.smo.max_gain import max_gain_steps
from svmrepro.solvers.smo.pairs import (
    State,
    Terms,
    ends_of_sides,
    kkt_gap,
    side_of,
    survey,
    survey_sum,
    violating_pair,
)
from svmrepro.solvers.smo.platt import platt_sweeps
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.rows import KernelRows, Rows, row_kind
from svmrepro.solvers.smo.steps import MOST_FREE, alternate, first_turn, take_pair_steps

# Up to this size, working sets and shrinking cost more time in Python than they save.
SMALL_PROBLEM = 1024
_SMALLEST_AUTOMATIC = 256
_LARGEST_AUTOMATIC = 2048
# A working set is solved until the gap has fallen to this share, since later sets will
# disturb its solution anyway.
_PROGRESS = 0.1
_RANDOM_SHARE = 0.1  # of the gap: the noise in the ranking of the candidates
# The share of active samples below which the others are set aside. Kept rows are cheap to use,
# and a shrunken problem would compute its own.
_WORTH_SHRINKING = 0.6
_WORTH_SHRINKING_IF_KEPT = 0.2
_STEPS_BETWEEN_SHRINKING = 1000
# Every row is kept if the whole kernel matrix takes at most this many times the cache.
_OVERBOOKING = 3
# The gap at which the samples near the margin can be told from the rest.
_ROUGH_GAP = 0.5
_MOST_ROUNDS = 30
# From this many samples, the block solver repays the time that it takes to set up.
LEAST_FOR_BLOCK = 300
# Pair steps come first, until steps × samples has cost about as much as that set-up.
WORK_BEFORE_BLOCK, _SHORTEST_TURN = 2**17, 64


def optimise(problem: Problem, tol: float, control: Control) -> None:
    """Improve `problem` in place until its gap is within `tol`, or no steps are left."""
    n, points = len(problem), problem.points
    shrinks = n > SMALL_PROBLEM and control.options.selection in ("second_order", "max_violating")
    if not shrinks and _working_set_size(problem, control) >= n:
        solve_whole(problem, tol, control, at_once=not row_kind(points, control))
        return
    cache, rng = KernelRows(points, problem.diagonal, control), np.random.default_rng(0)
    # With two sides most multipliers move more than once, so their rows are worth keeping.
    has_room = points.is_costly() and n**2 <= _OVERBOOKING * control.cache_floats
    keeps_all = cache.is_full or (problem.is_two_sided and has_room)
    most_active = n * (_WORTH_SHRINKING_IF_KEPT if keeps_all else _WORTH_SHRINKING)
    while (gap := problem.gap()) > tol and control.steps_left():
        steps_before, view = control.steps, _one_sided_view(problem)
        if shrinks and np.count_nonzero(active := _unsettled(view)) < most_active:
            if not keeps_all:  # an empty cache takes no memory
                cache = KernelRows(points, problem.diagonal, control)
            _solve_shrunken(problem, active, cache, tol, control)
        elif (size := _working_set_size(problem, control)) < n:
            chosen = _choose_working_set(view, size, rng)
            if problem.is_two_sided:  # each side's maximal violating pair must take part
                chosen = np.union1d(chosen, [k for k in ends_of_sides(problem.state) if k >= 0])
            aim = max(tol, _PROGRESS * gap)
            _solve_working_set(problem, chosen, cache, aim, control, keeps_all)
        else:
            if len(free := np.flatnonzero(problem.free())) <= cache.capacity:
                cache.load(free)  # as one block, rather than one by one as they are missed
            if (
                control.options.is_default()
                and cache.capacity == n
                and can_hand_over(cache, control)
            ):
                finish_by_block(problem, cache, tol, control)
                return
            with control.at_most(_STEPS_BETWEEN_SHRINKING):
                take_pair_steps(problem, cache, tol, control)
        if control.steps == steps_before:
            break


def optimise_from_near(problem: Problem, guide: ndarray, tol: float, control: Control) -> None:
    """Like `optimise`, for a problem with one side whose start is another problem's solution.

    That problem's gradient, `guide`, shows which samples lie near the margin. They usually fit
    into the cache, and are solved as one working set.
    """
    most = min(len(problem), int(control.cache_floats**0.5))
    for _ in range(_MOST_ROUNDS if control.options.is_default() else 0):
        if not ((gap := problem.gap()) > tol and control.steps_left()):
            return
        chosen, guide = _near_margin(problem.state, guide, most), problem.gradient
        if len(chosen):
            _solve_working_set(problem, chosen, None, tol, control)
        elif gap > _ROUGH_GAP > tol:
            optimise(problem, _ROUGH_GAP, control)
        else:
            break
    optimise(problem, tol, control)


def _near_margin(state: State, guide: ndarray, most: int) -> ndarray:
    """The free multipliers, the violators and the next in line; none if they exceed `most`."""
    excess = guide - level_from(*survey(state._replace(gradient=guide)))
    rising = np.where(state.beta < state.upper, -excess, np.inf)
    slack = np.minimum(rising, np.where(state.beta > state.lower, excess, np.inf))
    needed, n_support = np.count_nonzero(slack <= 0), np.count_nonzero(state.beta)
    if 1.2 * needed + 32 > most or not n_support:  # from zero, every sample is a violator
        return np.empty(0, int)
    return np.sort(slack.argsort()[: min(most, int(needed + n_support // 4 + 32))])


def _solve_shrunken(
    problem: Problem, active: ndarray, cache: KernelRows, tol: float, control: Control
) -> None:
    """Solve for the `active` samples alone, then update the gradient of the others."""
    chosen, others = np.flatnonzero(active), np.flatnonzero(~active)
    part, held, total = problem.part(chosen), cache.holds(), control.cache_floats
    # The smaller problem gets the memory that the cache does not use, or else a small share.
    control.cache_floats = max(total - cache.floats_in_use(), total // 4)
    optimise(part, tol, control)
    control.cache_floats = total
    change = part.net() - problem.net()[chosen]
    moved = _update_from_cache(problem, chosen, change, held[chosen], cache)
    problem.gradient[others] -= problem.points[others].apply(part.points[moved], change[moved])
    problem.beta[problem.sides_of(chosen)], problem.gradient[chosen] = part.beta, part.gradient
    control.evaluations += len(others) * len(moved)


def _solve_working_set(
    problem: Problem,
    chosen: ndarray,
    cache: KernelRows | None,
    tol: float,
    control: Control,
    keeps_all: bool = False,
) -> None:
    """Solve for the `chosen` samples with the others fixed, then update the gradient."""
    part, is_costly = problem.part(chosen), problem.points.is_costly()
    was_free = part.free()
    # Most of a working set's rows get used, so only the cheapest are worth fetching singly.
    solve_whole(part, tol, control, at_once=is_costly or not row_kind(part.points, control))
    change = part.net() - problem.net()[chosen]
    moved = np.flatnonzero(change)
    if cache is not None:
        cached = (change != 0) & cache.holds()[chosen]
        if is_costly:
            # A row is worth caching if its multiplier stays free, and so is likely to move again.
            wanted = (change != 0) & ~cached & (keeps_all | (was_free & part.free()))
            cached |= wanted & (wanted.cumsum() <= cache.capacity - cached.sum())
        moved = _update_from_cache(problem, chosen, change, cached, cache)
    problem.gradient -= problem.points.apply(part.points[moved], change[moved])
    problem.beta[problem.sides_of(chosen)], problem.gradient[chosen] = part.beta, part.gradient
    control.evaluations += len(problem) * len(moved)


def _update_from_cache(
    problem: Problem, chosen: ndarray, change: ndarray, cached: ndarray, cache: KernelRows
) -> ndarray:
    """Update the gradient for the `cached` changes. Returns the positions of the other changes."""
    if (used := cached & (change != 0)).any():
        cache.subtract(chosen[used], change[used], problem.gradient)
    return np.flatnonzero((change != 0) & ~cached)


def _working_set_size(problem: Problem, control: Control) -> int:
    """The size of the next working set, or `len(problem)` to take steps in the whole problem."""
    n, options = len(problem), control.options
    if not options.is_default():
        size = options.working_set_size or 2
        return n if size == 2 else size
    if n <= SMALL_PROBLEM:
        return n
    # The free multipliers depend on one another: a set that leaves some out converges slowly.
    n_free = int(np.count_nonzero(problem.free()))
    size = max(_SMALLEST_AUTOMATIC, 2 * n_free)
    if size > min(_LARGEST_AUTOMATIC, n // 2) and n_free * n <= control.cache_floats:
        return n
    return min(size, _LARGEST_AUTOMATIC, max(_SMALLEST_AUTOMATIC, int(control.cache_floats**0.5)))


def _choose_working_set(state: State, size: int, rng: np.random.Generator) -> ndarray:
    """The maximal violating pair, free multipliers, and violators: half to rise, half to fall.

    The worst violators tend to be similar samples, and moving a few of them satisfies the rest.
    So the choice is random among all whose gradient lies beyond the middle of the gap.
    """
    pair = np.array(violating_pair(state))
    top, bottom = state.gradient[pair]
    excess = (state.gradient - (top + bottom) / 2) / (top - bottom)
    can_rise, can_fall = state.beta < state.upper, state.beta > state.lower
    can_rise[pair] = can_fall[pair] = False

    def take(candidates: ndarray, direction: int, count: int) -> ndarray:
        rows = np.flatnonzero(candidates)
        if count < len(rows):
            noise = _RANDOM_SHARE * rng.random(len(rows))
            distance = np.maximum(-direction * excess[rows], 0) + noise
            rows = rows[np.argpartition(distance, count)[:count]]
        can_rise[rows] = can_fall[rows] = False
        return rows

    room = size - 2
    free = take(can_rise & can_fall, 0, 2 * room // 3)
    rising = take(can_rise, 1, (room - len(free)) // 2)
    falling = take(can_fall, -1, room - len(free) - len(rising))
    return np.concatenate([pair, free, rising, falling])


def _unsettled(state: State) -> ndarray:
    """Which multipliers could be part of a violating pair. Shrinking sets the others aside."""
    rising, falling = violating_pair(state)
    gradient = state.gradient
    return ((state.beta < state.upper) & (gradient >= gradient[falling])) | (
        (state.beta > state.lower) & (gradient <= gradient[rising])
    )


def _one_sided_view(problem: Problem) -> State:
    """Each sample's more violating side, with its slope measured from the level of its sum."""
    if not problem.is_two_sided:
        return problem.state
    view = State(*np.empty((4, len(problem))))
    _fill_view(problem.state, problem.terms, view)
    return view


@compiled
def _fill_view(state: State, terms: Terms, view: State) -> None:
    for side in range(2):
        beta, gradient, lower, upper = side_of(state, side)
        top, bottom, _, _ = survey_sum(state, terms, side)
        level = level_from(top, bottom, 0.0, 0 * side) - terms[0] * (2 * side - 1)
        for k in range(len(beta)):
            slope = gradient[k] - level
            known = _violation(view.beta[k], view.gradient[k], view.lower[k], view.upper[k])
            if side == 0 or _violation(beta[k], slope, lower[k], upper[k]) > known:
                view.beta[k], view.gradient[k] = beta[k], slope
                view.lower[k], view.upper[k] = lower[k], upper[k]


@compiled_inner
def _violation(beta: float, slope: float, lower: float, upper: float) -> float:
    return max(slope if beta < upper else -np.inf, -slope if beta > lower else -np.inf)


def solve_whole(problem: Problem, tol: float, control: Control, *, at_once: bool) -> None:
    """Step until the gap is within `tol`, or no steps are left.

    The kernel matrix is computed `at_once` if it fits the cache, or else as rows are needed.
    """
    cache, options, n = (
        KernelRows(problem.points, problem.diagonal, control),
        control.options,
        len(problem),
    )
    if at_once:
        cache.fill()
    if options.selection == "max_gain":
        max_gain_steps(problem, cache, tol, control)
    elif options.selection == "platt":
        platt_sweeps(problem, cache, tol, control)
        take_pair_steps(problem, cache, tol, control)  # Platt's tests can stop short of `tol`
    elif (options.working_set_size or 2) > 2 and cache.capacity == n:
        solve_fixed_set(problem, cache, tol, control)
    elif not options.is_default():
        take_pair_steps(problem, cache, tol, control)
    elif n < LEAST_FOR_BLOCK or not can_hand_over(cache, control):
        alternate(problem.state, cache.rows, problem.terms, cache, tol, control)
    elif not _pair_steps_suffice(problem, cache, tol, control):
        finish_by_block(problem, cache, tol, control)


def _pair_steps_suffice(problem: Problem, cache: KernelRows, tol: float, control: Control) -> bool:
    """Take pair steps for as long as each adds a support vector. Returns whether `tol` was met."""
    n, count = len(problem), np.count_nonzero(problem.beta)
    turn = min(first_turn(n), max(_SHORTEST_TURN, WORK_BEFORE_BLOCK // n))
    while True:
        with control.at_most(turn):
            if take_pair_steps(problem, cache, tol, control):
                return True
        before, count = count, np.count_nonzero(problem.beta)
        if count - before < turn:
            return False


def finish_by_block(problem: Problem, cache: KernelRows, tol: float, control: Control) -> None:
    """Hand over with the memory that the cache leaves."""
    spare = control.cache_floats - cache.matrix.size * (not cache.is_given)
    hand_over(problem.state, cache.rows, problem.terms, spare, tol, control)


def can_hand_over(cache: KernelRows, control: Control) -> bool:
    """Whether the block solver can work on this cache."""
    return bool(cache.kind or cache.is_full) and not control.is_indefinite


def hand_over(
    state: State, rows: Rows, terms: Terms, spare_floats: int, tol: float, control: Control
) -> None:
    """Let the block solver finish what a turn of pair steps has not, and check that it did."""
    if control.steps_left() and not control.is_indefinite:
        floats = max(spare_floats, min(control.cache_floats // 4, MOST_FREE**2))
        size = len(state.beta)
        floats = affordable(min(floats, 4 * (size + 64) ** 2), SHARE_OF_MEMORY)
        space = Workspace.of(size, floats, MOST_FREE)
        take_over(state, rows, terms, tol, space, control)
    if kkt_gap(state, terms) > tol:
        alternate(state, rows, terms, None, tol, control)
