"""Platt's heuristics for choosing pairs.

Sweeps over all samples alternate with sweeps over the free ones. A sample that breaks the KKT
conditions, judged by one running intercept, is paired with the free sample whose error differs
most from its own, failing that with any free sample, failing that with any sample. All errors
are kept up to date, where Platt recomputes those of bounded samples: the choices are the same.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled
from svmrepro.solvers.smo.cache import ColumnCache
from svmrepro.solvers.smo.dual import Control, Dual
from svmrepro.solvers.smo.pairs import State, clipped_step, take_step
from svmrepro.solvers.smo.slots import fetch, with_names


class Sweep(NamedTuple):
    """How far the sweeps have come, so that they can resume after a return to Python."""

    intercept: float
    position: int = 0  # −1 once they have finished
    over_all: bool = True  # or else over the free samples only
    changed: bool = False


def platt_sweeps(dual: Dual, cache: ColumnCache, tol: float, control: Control) -> None:
    """Sweep until a pass over all samples changes nothing. The gap may still exceed `tol`."""
    sweep = Sweep(float(dual.intercept()))
    while sweep.position >= 0 and (allowed := control.slice_of_steps(len(dual))):
        ended, steps, missing = _sweep(dual.state, cache.arrays, sweep, tol, control.steps, allowed)
        sweep = Sweep(*ended)
        control.record(steps, dual)
        if missing >= 0:
            cache.load(np.array([missing]))


@compiled
def _sweep(
    state: State, arrays: tuple, sweep: Sweep, tol: float, clock: int, max_searches: int
) -> tuple[tuple, int, int]:
    """Returns the fields of the next `Sweep`, the steps taken, and a column to load or −1."""
    beta, gradient, lower, upper = state
    cache = with_names(arrays)
    columns, diagonal = cache.columns, cache.diagonal
    intercept, k, over_all, changed = sweep
    steps, searches, missing = 0, 0, -1
    while searches < max_searches and k >= 0:
        error = gradient[k] - intercept
        has_room = beta[k] < upper[k] if error > 0 else beta[k] > lower[k]
        if abs(error) > tol / 2 and has_room and (over_all or _is_free(state, k)):
            searches += 1
            slot = fetch(cache, k)
            if slot < 0:
                missing = k
                break
            other, step = _partner(state, k, error, columns[slot], diagonal, tol, clock + steps)
            if other >= 0:
                other_slot = fetch(cache, other)
                if other_slot < 0:
                    missing = other
                    break
                take_step(state, k, other, step, columns[slot], columns[other_slot])
                intercept, changed, steps = _intercept(state, k, other), True, steps + 1
        k += 1
        if k == len(beta):
            k = -1 if over_all and not changed else 0
            over_all, changed = not changed, False
    # A plain tuple: numba runs Python code to return a Sweep, and crashes if Ctrl-C is pending.
    return (intercept, k, over_all, changed), steps, missing


@compiled
def _is_free(state: State, k: int) -> bool:
    return state.lower[k] < state.beta[k] < state.upper[k]


@compiled
def _intercept(state: State, i: int, j: int) -> float:
    """Platt's running intercept after a step in i and j."""
    for k in (i, j):
        if _is_free(state, k):
            return state.gradient[k]
    return (state.gradient[i] + state.gradient[j]) / 2


@compiled
def _partner(
    state: State, k: int, error: float, column: ndarray, diagonal: ndarray, tol: float, clock: int
) -> tuple[int, float]:
    """The first sample in Platt's hierarchy that makes progress with k, and k's signed step."""
    gradient, size = state.gradient, len(column)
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
    state: State, k: int, other: int, column: ndarray, diagonal: ndarray, tol: float
) -> float:
    """The signed step of k with `other`, or zero if Platt would call it too small."""
    curvature = diagonal[k] + diagonal[other] - 2.0 * column[other]
    if state.gradient[k] > state.gradient[other]:
        step = clipped_step(state, k, other, curvature)
    else:
        step = -clipped_step(state, other, k, curvature)
    return step if abs(step) >= tol * (abs(2 * state.beta[k] + step) + tol) else 0.0
