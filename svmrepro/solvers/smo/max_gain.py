"""The maximal-gain rule: every step tries all pairs, and takes the one that gains most."""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled
from svmrepro.runtime.threads import spans
from svmrepro.solvers.smo.cache import ColumnCache
from svmrepro.solvers.smo.dual import Control, Dual
from svmrepro.solvers.smo.pairs import State, clipped_step, take_step


def max_gain_steps(dual: Dual, cache: ColumnCache, tol: float, control: Control) -> None:
    """Take the pair step that raises the dual objective most, until the gap is within `tol`."""
    state = dual.state
    while dual.gap() > tol and control.steps_left():
        floor = dual.gradient[dual.violating_pair()[1]]
        rising = np.flatnonzero((dual.beta < dual.upper) & (dual.gradient > floor))
        best = (0.0, -1, -1, 0.0)
        for batch in spans(len(rising), cache.capacity):
            rows, slots = rising[batch], cache.load(rising[batch])
            best = max(best, _best_pair(state, dual.diagonal, cache.columns, rows, slots))
        gain, i, j, step = best
        if not gain > 0:
            return
        slot_i, slot_j = cache.load(np.array([i, j]))
        take_step(state, i, j, step, cache.columns[slot_i], cache.columns[slot_j])
        control.record(1, dual)


@compiled
def _best_pair(
    state: State, diagonal: ndarray, columns: ndarray, rows: ndarray, slots: ndarray
) -> tuple[float, int, int, float]:
    """The best (gain, i, j, step) with i among `rows`, whose columns are in `slots`."""
    beta, gradient, lower, _ = state
    best = (0.0, -1, -1, 0.0)
    for index, i in enumerate(rows):
        column = columns[slots[index]]
        for j in range(len(beta)):
            slope = gradient[i] - gradient[j]
            if slope > 0 and beta[j] > lower[j]:
                curvature = diagonal[i] + diagonal[j] - 2.0 * column[j]
                step = clipped_step(state, i, j, curvature)
                gain = step * (slope - 0.5 * step * curvature)
                # A multiplier that misses its bound by rounding alone gains too little to be
                # chosen, and would hold the gap open. So it goes first.
                if step < 1e-14 * (abs(beta[i]) + abs(beta[j])) and 2 * step * curvature < slope:
                    gain = np.inf
                if gain > best[0]:
                    best = (gain, i, j, step)
    return best
