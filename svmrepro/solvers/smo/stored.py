"""The steps of `rules.py` for a matrix that is stored whole, without a return to Python."""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_with_arrays
from svmrepro.solvers.smo.newton import newton_steps, pair_steps_until_newton, worth_newton
from svmrepro.solvers.smo.pairs import State, best_partner, clipped_step, take_step, violating_pair


@compiled_with_arrays
def solve_stored(
    state: State, matrix: ndarray, diagonal: ndarray, tol: float, max_steps: int
) -> int:
    """Step until the gap seems to be within `tol`, or `max_steps` are taken. Returns the steps.

    K + diag(ridge) is the top left corner of `matrix`. The caller must check the gap.
    """
    beta, _, lower, upper = state
    size = len(beta)
    steps, count = 0, size // 2 + 16
    while True:
        # The choice of pair is exact to about nine digits, so it aims a little lower.
        allowed = min(count, max_steps - steps)
        taken = stored_pair_steps(state, matrix, diagonal, tol * (1 - 1e-6), allowed)
        steps += taken
        if taken < count:
            return steps
        free, n_free, taken = np.empty(size, np.int64), 0, 0
        for k in range(size):
            free[n_free] = k
            n_free += lower[k] < beta[k] < upper[k]
        if worth_newton(n_free, size, count):
            taken = newton_steps(state, matrix, free[:n_free], free[:n_free], max_steps - steps)
            steps += taken
        count = pair_steps_until_newton(n_free, size, taken)


@compiled
def stored_pair_steps(
    state: State, matrix: ndarray, diagonal: ndarray, tol: float, count: int
) -> int:
    """Take up to `count` second-order steps, and return how many were taken."""
    gradient = state.gradient
    i, j = violating_pair(state)
    for steps in range(count):
        if min(i, j) < 0 or not gradient[i] - gradient[j] > tol:
            return steps
        j = best_partner(state, i, matrix[i], diagonal)
        step = clipped_step(state, i, j, diagonal[i] + diagonal[j] - 2.0 * matrix[i, j])
        i, j = take_step(state, i, j, step, matrix[i], matrix[j])
    return count
