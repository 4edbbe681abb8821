"""Pair steps and Newton steps in turns, with about equal time, since either may be the quicker."""

from functools import partial

import numpy as np
from numba.extending import register_jitable
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_inner, compiled_with_arrays
from svmrepro.solvers.smo.control import Control
from svmrepro.solvers.smo.newton import (
    CHANGES,
    LENGTH,
    append,
    empty_factor,
    newton_steps,
    pose,
    typical_entry,
)
from svmrepro.solvers.smo.pairs import (
    FLAT,
    State,
    Terms,
    move,
    one_sided_steps,
    two_sided_steps,
)
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.rows import (
    PAUSED,
    KernelRows,
    Rows,
    fetch,
    run_in_slices,
    sample_of,
    subtract_rows,
)

# Beyond this many free multipliers Newton's matrices leave the processor's caches.
MOST_FREE = 600
# The entries of a schedule: the pair steps left in this turn, and the length of the turn.
_LEFT, _TURN = range(2)

register_jitable(_nrt=True)(empty_factor)


@compiled
def first_turn(n_samples: int) -> int:
    """The pair steps before the first Newton steps. They finish most easy problems."""
    return n_samples // 2 + 16


def take_pair_steps(problem: Problem, cache: KernelRows, tol: float, control: Control) -> bool:
    """Take pair steps alone. Returns whether `tol` was met before the steps ran out."""
    if problem.is_two_sided:
        loop = partial(two_sided_steps, problem.state, cache.rows, problem.terms, FLAT, tol)
    else:
        is_second_order = control.options.selection == "second_order"
        loop = partial(one_sided_steps, problem.state, cache.rows, is_second_order, tol)
    return run_in_slices(loop, problem.beta, cache, control)


def alternate(
    state: State,
    rows: Rows,
    terms: Terms,
    cache: KernelRows | None,
    tol: float,
    control: Control,
) -> bool:
    """Step until the gap is within `tol`, starting with a turn of pair steps.

    `cache` loads the rows that compiled code cannot. Returns False if the steps ran out first.
    """
    given = state, rows, terms, np.full(2, first_turn(len(state.gradient)))

    def resume(count: int) -> tuple[int, int]:
        return take_steps(*given, tol, control.steps_left(), count)

    return run_in_slices(resume, state.beta, cache, control)


@compiled
def take_steps(
    state: State,
    rows: Rows,
    terms: Terms,
    schedule: ndarray,
    tol: float,
    max_steps: int,
    pause_after: int,
) -> tuple[int, int]:
    """Step until the gap is within `tol`. Returns the steps, and FINISHED, PAUSED or a missing row.

    Newton steps may go past `pause_after`, but not past `max_steps`.
    """
    steps = 0 * max_steps  # a literal would have the callees compiled again
    while steps < pause_after:
        if schedule[_LEFT] == 0:
            n_free, taken = _count_free(state), 0 * steps
            if is_worth_newton(n_free, len(state.beta), schedule[_TURN]):
                taken = _move_free(state, rows, terms, n_free, max_steps - steps)
            schedule[_LEFT] = schedule[_TURN] = next_turn(n_free, len(state.beta), taken)
        else:
            count = min(schedule[_LEFT], pause_after - steps)
            if len(state.beta) > len(state.gradient):
                taken, outcome = two_sided_steps(state, rows, terms, np.float64(FLAT), tol, count)
            else:
                taken, outcome = one_sided_steps(state, rows, np.bool_(True), tol, count)
            schedule[_LEFT] -= taken
            if outcome != PAUSED:
                return steps + taken, outcome
        steps += taken
    return steps, PAUSED


@compiled_inner
def _count_free(state: State) -> int:
    count = 0
    for k in range(len(state.beta)):
        count += (state.lower[k] < state.beta[k]) & (state.beta[k] < state.upper[k])
    return count


@compiled_inner
def _cost(n_free: int, size: int) -> float:
    """Of a new factor, in pair steps, which take about as long as 4·size multiplications."""
    return n_free * (n_free**2 / 6 + 40 * n_free + size) / (4 * size)


@compiled
def is_worth_newton(n_free: int, size: int, last_turn: int) -> bool:
    """Whether Newton steps would take about as long as the pair steps before them, or less."""
    return 2 < n_free <= MOST_FREE and _cost(n_free, size) <= 2 * last_turn


@compiled
def next_turn(n_free: int, size: int, newton_steps: int) -> int:
    """How many pair steps take as long as these Newton steps did."""
    return max(32, int(_cost(n_free, size) + newton_steps * n_free * (n_free + 60) / (2 * size)))


@compiled_with_arrays
def _move_free(state: State, rows: Rows, terms: Terms, n_free: int, max_steps: int) -> int:
    """Take Newton steps with a new factor. Returns how many."""
    (beta, gradient, lower, upper), (epsilon, two_sums), n = state, terms, len(state.gradient)
    free, count = np.zeros(n_free + 1, np.int64), 0
    for k in range(len(beta)):
        free[count] = k
        count += lower[k] < beta[k] < upper[k]
    factor, hessian = empty_factor(n_free), np.empty((n_free, n_free))
    slopes, changes, typical = np.zeros(n_free), np.zeros(n_free), typical_entry(rows[1])
    for a in range(n_free):
        sample = sample_of(free[a], n)
        slot = fetch(rows, sample)
        if slot < 0:
            return 0
        for b in range(n_free):
            hessian[a, b] = rows[0][slot, sample_of(free[b], n)]
        slopes[a] = gradient[sample] + (epsilon if free[a] >= n else -epsilon)
        append(factor, a, hessian[a], hessian[a, a], typical)
    level, length = slopes[0], factor.counts[LENGTH]
    for at in range(length):
        a = factor.members[at]
        pose(factor, at, state, free[a], slopes[a] - level, two_sums and free[a] >= n)
    steps, gain = newton_steps(factor, two_sums, max_steps), 0.0
    for at in range(length):
        changes[factor.members[at]] = factor.vectors[CHANGES, at]
    for a in range(n_free):
        bend = 0.0
        for b in range(n_free):
            bend += hessian[a, b] * changes[b]
        gain += changes[a] * (slopes[a] - level - bend / 2)
    if gain > 0:  # or else rounding errors have spoilt the steps
        for a in range(n_free):
            before = beta[free[a]]
            move(state, free[a], changes[a])
            changes[a] = beta[free[a]] - before
        subtract_rows(rows, free[:n_free], changes, gradient)
    return steps
