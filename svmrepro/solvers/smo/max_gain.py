"""The maximal-gain rule: every step tries all pairs, and takes the one that gains most."""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled
from svmrepro.runtime.threads import spans
from svmrepro.solvers.smo.control import Control
from svmrepro.solvers.smo.pairs import State, clipped_step, take_step, violating_pair
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.rows import KernelRows


def max_gain_steps(problem: Problem, cache: KernelRows, tol: float, control: Control) -> None:
    """Take the pair step that raises the dual objective most, until the gap is within `tol`."""
    state, matrix = problem.state, cache.matrix
    while problem.gap() > tol and control.steps_left():
        floor = problem.gradient[violating_pair(state)[1]]
        rising = np.flatnonzero((problem.beta < problem.upper) & (problem.gradient > floor))
        best = (0.0, -1, -1, 0.0)
        for batch in spans(len(rising), cache.capacity):
            samples, slots = rising[batch], cache.load(rising[batch])
            best = max(best, _best_pair(state, problem.diagonal, matrix, samples, slots))
        gain, i, j, step = best
        if not gain > 0:
            return
        slot_i, slot_j = cache.load(np.array([i, j]))
        take_step(state, i, j, step, matrix[slot_i], matrix[slot_j])
        control.record(1, problem.beta)


@compiled
def _best_pair(
    state: State, diagonal: ndarray, matrix: ndarray, samples: ndarray, slots: ndarray
) -> tuple[float, int, int, float]:
    """The best (gain, i, j, step) with i among `samples`, whose rows are in `slots`."""
    beta, gradient, lower, _ = state
    best = (0.0, -1, -1, 0.0)
    for index, i in enumerate(samples):
        row = matrix[slots[index]]
        for j in range(len(beta)):
            slope = gradient[i] - gradient[j]
            if slope > 0 and beta[j] > lower[j]:
                curvature = diagonal[i] + diagonal[j] - 2.0 * row[j]
                step = clipped_step(state, i, j, curvature)
                gain = step * (slope - 0.5 * step * curvature)
                # A multiplier that misses its bound by rounding alone gains too little to be
                # chosen, and would hold the gap open. So it goes first.
                if step < 1e-14 * (abs(beta[i]) + abs(beta[j])) and 2 * step * curvature < slope:
                    gain = np.inf
                if gain > best[0]:
                    best = (gain, i, j, step)
    return best
