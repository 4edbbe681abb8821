"""Platt's heuristics for choosing pairs.

Sweeps over all patterns alternate with sweeps over the free ones. A pattern that breaks the KKT
conditions, judged by one running intercept, is paired with the free pattern whose error differs
most from its own, failing that with any free pattern, failing that with any pattern. All errors
are kept up to date, where Platt recomputes those of bounded patterns: the choices are the same.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled
from svmrepro.solvers.smo.cache import ColumnCache
from svmrepro.solvers.smo.dual import Dual, Run
from svmrepro.solvers.smo.pairs import clipped_step, take_step
from svmrepro.solvers.smo.slots import fetch

# The sweep lives in an array, so that it resumes after a missing column has been fetched.
_POSITION, _OVER_ALL, _CHANGED, _FINISHED, _INTERCEPT = range(5)


def platt_sweeps(dual: Dual, cache: ColumnCache, tol: float, run: Run) -> None:
    """Sweep until a pass over all patterns changes nothing. The gap may still exceed `tol`."""
    sweep = np.array([0.0, 1.0, 0.0, 0.0, dual.threshold()])
    while not sweep[_FINISHED] and run.steps_left():
        steps, missing = _sweep(
            dual.state(), cache.arrays, sweep, tol, run.steps, run.slice_of_steps(len(dual))
        )
        run.record(steps, dual)
        if missing >= 0:
            cache.load(np.array([missing]))


@compiled
def _sweep(
    state: tuple, cache: tuple, sweep: ndarray, tol: float, clock: int, max_searches: int
) -> tuple[int, int]:
    beta, gradient, lower, upper = state
    columns, diagonal = cache[:2]
    steps = searches = 0
    while searches < max_searches and not sweep[_FINISHED]:
        k = int(sweep[_POSITION])
        error = gradient[k] - sweep[_INTERCEPT]
        violates = (error > tol / 2 and beta[k] < upper[k]) or (
            error < -tol / 2 and beta[k] > lower[k]
        )
        if violates and (sweep[_OVER_ALL] or _is_free(state, k)):
            searches += 1
            slot = fetch(cache, k)
            if slot < 0:
                return steps, k
            other, step = _partner(state, k, error, columns[slot], diagonal, tol, clock + steps)
            if other >= 0:
                other_slot = fetch(cache, other)
                if other_slot < 0:
                    return steps, other
                steps += 1
                take_step(state, k, other, step, columns[slot], columns[other_slot])
                sweep[_INTERCEPT] = _intercept(state, k, other)
                sweep[_CHANGED] = 1.0
        _advance(sweep, len(beta))
    return steps, -1


@compiled
def _is_free(state: tuple, k: int) -> bool:
    beta, _, lower, upper = state
    return lower[k] < beta[k] < upper[k]


@compiled
def _advance(sweep: ndarray, size: int) -> None:
    sweep[_POSITION] += 1
    if sweep[_POSITION] == size:
        sweep[_FINISHED] = sweep[_OVER_ALL] * (1 - sweep[_CHANGED])
        sweep[_OVER_ALL] = 1 - sweep[_CHANGED]
        sweep[_POSITION] = sweep[_CHANGED] = 0.0


@compiled
def _intercept(state: tuple, i: int, j: int) -> float:
    gradient = state[1]
    for k in (i, j):
        if _is_free(state, k):
            return gradient[k]
    return (gradient[i] + gradient[j]) / 2


@compiled
def _partner(
    state: tuple, k: int, error: float, column: ndarray, diagonal: ndarray, tol: float, clock: int
) -> tuple[int, float]:
    """The first pattern in Platt's hierarchy that makes progress with k, and k's signed step."""
    gradient, size = state[1], len(column)
    farthest, distance = -1, -np.inf
    for other in range(size):
        away = (gradient[k] - gradient[other]) * error
        if away > distance and _is_free(state, other):
            farthest, distance = other, away
    if farthest >= 0:
        step = _progress(state, k, farthest, column, diagonal, tol)
        if step:
            return farthest, step
    # Platt starts at random; a multiplicative hash of the step's number is repeatable.
    start = (clock * 2654435761 + k) % size
    for free_only in (True, False):
        for offset in range(size):
            other = start + offset - (size if start + offset >= size else 0)
            if _is_free(state, other) == free_only:
                step = _progress(state, k, other, column, diagonal, tol)
                if step:
                    return other, step
    return -1, 0.0


@compiled
def _progress(
    state: tuple, k: int, other: int, column: ndarray, diagonal: ndarray, tol: float
) -> float:
    """The signed step of k with `other`, or zero if Platt would call it too small."""
    beta, gradient = state[:2]
    curvature = diagonal[k] + diagonal[other] - 2.0 * column[other]
    if gradient[k] > gradient[other]:
        step = clipped_step(state, k, other, curvature)
    else:
        step = -clipped_step(state, other, k, curvature)
    return step if abs(step) >= tol * (abs(2 * beta[k] + step) + tol) else 0.0
