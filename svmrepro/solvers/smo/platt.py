"""Platt's heuristics for choosing pairs. docs/reproduction.md compares them with his.

Sweeps over all samples alternate with sweeps over the free ones. A sample that breaks the KKT
conditions, judged by one running intercept, is paired with the free sample whose error differs
most from its own, failing that with any free sample, failing that with any sample. All errors
are kept up to date, where Platt recomputes those of bounded samples: the choices are the same.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_inner
from svmrepro.solvers.smo.certificate import level_from
from svmrepro.solvers.smo.control import Control
from svmrepro.solvers.smo.pairs import State, clipped_step, move, survey
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.rows import FINISHED, PAUSED, KernelRows, Rows, fetch, run_in_slices


class Sweep(NamedTuple):
    """How far the sweeps have come, so that they can resume after a return to Python."""

    intercept: float
    n_free: int
    position: int = 0  # −1 once they have finished
    over_all: bool = True  # or else over the free samples only
    changed: bool = False


def platt_sweeps(problem: Problem, cache: KernelRows, tol: float, control: Control) -> None:
    """Sweep until a pass over all samples changes nothing. The gap may still exceed `tol`."""
    # The free samples in ascending order fill the start of this array, so that searching them
    # costs no pass over the others.
    state, free = problem.state, np.argsort(~problem.free(), kind="stable")
    sweep = Sweep(level_from(*survey(state)), int(np.count_nonzero(problem.free())))

    def resume(searches: int) -> tuple[int, int]:
        nonlocal sweep
        ended, steps, outcome = _sweep(state, cache.rows, free, sweep, tol, control.steps, searches)
        sweep = Sweep(*ended)
        return steps, FINISHED if sweep.position < 0 else outcome

    run_in_slices(resume, problem.beta, cache, control)


@compiled
def _sweep(
    state: State,
    rows: Rows,
    free: ndarray,
    sweep: Sweep,
    tol: float,
    clock: int,
    max_searches: int,
) -> tuple[tuple, int, int]:
    """Returns the fields of the next `Sweep`, the steps taken, and a row to load or PAUSED."""
    beta, gradient, lower, upper = state
    matrix, diagonal, _ = rows
    intercept, n_free, k, over_all, changed = sweep
    steps, searches, missing = 0, 0, PAUSED
    while searches < max_searches and k >= 0:
        error = gradient[k] - intercept
        if abs(error) > tol / 2 and (beta[k] < upper[k] if error > 0 else beta[k] > lower[k]):
            searches += 1
            slot = fetch(rows, k)
            if slot < 0:
                missing = k
                break
            other, step = _partner(
                state, free[:n_free], k, error, matrix[slot], diagonal, tol, clock + steps
            )
            if other >= 0:
                other_slot = fetch(rows, other)
                if other_slot < 0:
                    missing = other
                    break
                n_free = _move(state, free, n_free, k, step)
                n_free = _move(state, free, n_free, other, -step)
                _update_gradient(gradient, step, matrix[slot], matrix[other_slot])
                intercept, changed, steps = _intercept(state, k, other), True, steps + 1
        k = k + 1 if over_all else _next_free(free[:n_free], k, len(beta))
        # A second round ends a sweep over the free samples where there are none.
        while k == len(beta):
            finished, over_all, changed = over_all and not changed, not changed, False
            k = (
                -1
                if finished
                else 0
                if over_all
                else _next_free(free[:n_free], 0 * k - 1, len(beta))
            )
    # A plain tuple: numba runs Python code to return a Sweep, and crashes if Ctrl-C is pending.
    return (intercept, n_free, k, over_all, changed), steps, missing


@compiled_inner
def _is_free(state: State, k: int) -> bool:
    return state.lower[k] < state.beta[k] < state.upper[k]


@compiled_inner
def _next_free(free: ndarray, k: int, end: int) -> int:
    """The first free sample after k, or else `end`."""
    place = _count_below(free, k + 1)
    return free[place] if place < len(free) else end


@compiled_inner
def _count_below(free: ndarray, k: int) -> int:
    count = 0
    for place in range(len(free)):
        count += free[place] < k
    return count


@compiled_inner
def _move(state: State, free: ndarray, n_free: int, k: int, change: float) -> int:
    """Change one multiplier, keep the list of free samples right, and return its length."""
    was_free = _is_free(state, k)
    move(state, k, change)
    if _is_free(state, k) == was_free:
        return n_free
    place = _count_below(free[:n_free], k)
    if was_free:
        for later in range(place, n_free - 1):
            free[later] = free[later + 1]
        return n_free - 1
    for later in range(n_free, place, -1):
        free[later] = free[later - 1]
    free[place] = k
    return n_free + 1


@compiled_inner
def _update_gradient(gradient: ndarray, step: float, row_i: ndarray, row_j: ndarray) -> None:
    for k in range(len(gradient)):
        gradient[k] -= step * (row_i[k] - row_j[k])


@compiled_inner
def _intercept(state: State, i: int, j: int) -> float:
    """Platt's running intercept after a step in i and j."""
    for k in (i, j):
        if _is_free(state, k):
            return state.gradient[k]
    return (state.gradient[i] + state.gradient[j]) / 2


@compiled_inner
def _partner(
    state: State,
    free: ndarray,
    k: int,
    error: float,
    row: ndarray,
    diagonal: ndarray,
    tol: float,
    clock: int,
) -> tuple[int, float]:
    """The first sample in Platt's hierarchy that makes progress with k, and k's signed step."""
    gradient, size = state.gradient, len(row)
    # With a literal −1, numba would compile the callees twice.
    farthest, distance, sign = 0 * k - 1, -np.inf, 1.0 if error > 0 else -1.0
    for place in range(len(free)):
        away = (gradient[k] - gradient[free[place]]) * sign
        if away > distance:
            farthest, distance = free[place], away
    if farthest >= 0:
        step = _progress(state, k, farthest, row, diagonal, tol)
        if step:
            return farthest, step
    # Platt starts at random; a multiplicative hash of the step's number is repeatable.
    start = (clock * 2654435761 + k) % size
    first = _count_below(free, start)
    for place in range(first, first + len(free)):
        other = free[place - (len(free) if place >= len(free) else 0)]
        step = _progress(state, k, other, row, diagonal, tol)
        if step:
            return other, step
    for place in range(start, start + size):
        other = place - (size if place >= size else 0)
        if not _is_free(state, other):
            step = _progress(state, k, other, row, diagonal, tol)
            if step:
                return other, step
    return -1, 0.0


@compiled_inner
def _progress(
    state: State, k: int, other: int, row: ndarray, diagonal: ndarray, tol: float
) -> float:
    """The signed step of k with `other`, or zero if Platt would call it too small."""
    curvature = diagonal[k] + diagonal[other] - 2.0 * row[other]
    if state.gradient[k] > state.gradient[other]:
        step = clipped_step(state, k, other, curvature)
    else:
        step = -clipped_step(state, other, k, curvature)
    return step if abs(step) >= tol * (abs(2 * state.beta[k] + step) + tol) else 0.0
