"""Solves the problem of one pair of classes in compiled code, from stored blocks of K.

The steps are those of `rules.py`: second-order pair steps that alternate with Newton steps.
A column of the pair's matrix is put together from the blocks when a step first needs it.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_with_arrays
from svmrepro.solvers.smo.newton import newton_steps, pair_steps_until_newton, worth_newton
from svmrepro.solvers.smo.pairs import State, best_partner, clipped_step, take_step, violating_pair


class PairMatrix(NamedTuple):
    """K + diag(ridge) for two classes, each of which is a run of the samples of a group."""

    first_square: ndarray  # K within the first class's group
    cross: ndarray  # K between the first class's group and the second's
    second_square: ndarray
    first_start: int  # where the class begins in its group
    second_start: int
    n_first: int
    diagonal: ndarray
    columns: ndarray  # those put together so far, each stored as a row
    slots: ndarray  # for each sample its row in `columns` or −1, and last the number of rows used


@compiled
def _copy(source: ndarray, target: ndarray) -> None:
    for k in range(len(target)):
        target[k] = source[k]


@compiled
def slot_of(matrix: PairMatrix, k: int) -> int:
    """The row of `columns` that holds column k, which is put together here if need be."""
    first_square, cross, second_square, first, second, n_first, diagonal, columns, slots = matrix
    if slots[k] < 0:
        slots[k] = slots[-1]
        slots[-1] += 1
        out = columns[slots[k]]
        if k < n_first:
            _copy(first_square[first + k][first:], out[:n_first])
            _copy(cross[first + k][second:], out[n_first:])
        else:
            own = second + k - n_first
            for row in range(n_first):
                out[row] = cross[first + row, own]
            _copy(second_square[own][second:], out[n_first:])
        out[k] = diagonal[k]
    return slots[k]


@compiled
def _pair_steps(state: State, matrix: PairMatrix, tol: float, count: int) -> int:
    """Take `count` steps, or fewer if the gap comes within `tol`. Returns how many."""
    gradient, diagonal, columns = state.gradient, matrix.diagonal, matrix.columns
    i, j = violating_pair(state)
    for steps in range(count):
        if min(i, j) < 0 or not gradient[i] - gradient[j] > tol:
            return steps
        column_i = columns[slot_of(matrix, i)]
        j = best_partner(state, i, column_i, diagonal)
        step = clipped_step(state, i, j, diagonal[i] + diagonal[j] - 2.0 * column_i[j])
        i, j = take_step(state, i, j, step, column_i, columns[slot_of(matrix, j)])
    return count


@compiled_with_arrays
def solve_pair(state: State, matrix: PairMatrix, tol: float, max_steps: int) -> int:
    """Step until the gap seems to be within `tol`, or `max_steps` are taken. Returns the steps."""
    beta, _, lower, upper = state
    size = len(beta)
    free, slots = np.empty(size, np.int64), np.empty(size, np.int64)
    steps, count = 0, size // 2 + 16
    while True:
        # The choice of pair is exact to about nine digits, so it aims a little lower.
        taken = _pair_steps(state, matrix, tol * (1 - 1e-6), min(count, max_steps - steps))
        steps += taken
        if taken < count:
            return steps
        n_free = taken = 0
        for k in range(size):
            if lower[k] < beta[k] < upper[k]:
                # A multiplier that has left zero has its column.
                free[n_free], slots[n_free] = k, matrix.slots[k]
                n_free += 1
        if worth_newton(n_free, size, count):
            left = max_steps - steps
            taken = newton_steps(state, matrix.columns, free[:n_free], slots[:n_free], left)
            steps += taken
        count = pair_steps_until_newton(n_free, size, taken)
