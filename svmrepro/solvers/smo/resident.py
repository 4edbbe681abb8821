"""A working set whose kernel rows stay in memory, in single precision.

The samples are reordered so that the set comes first. Its own matrix is then the top left corner
of the stored rows, and needs no copy.
"""

import numpy as np
from numpy import ndarray

from svmrepro.kernels.single import ERROR_OF_ZERO, SinglePoints
from svmrepro.runtime.compiled import compiled
from svmrepro.runtime.threads import parallel_map, spans
from svmrepro.solvers.smo.dual import Control, Dual
from svmrepro.solvers.smo.pairs import State
from svmrepro.solvers.smo.stored import solve_stored

_WORK_BETWEEN_INTERRUPTS = 2**27  # steps times samples
_BAND = 3072


def capacity(n_samples: int, cache_floats: int) -> int:
    """How many rows fit into the cache."""
    return min(n_samples, 2 * cache_floats // n_samples)


class ResidentSet:
    """A reordered copy of a problem, with a bound on the error in each sample's gradient."""

    def __init__(self, dual: Dual, control: Control) -> None:
        self._control, self._points = control, SinglePoints.of(dual.points)
        self.size, self.capacity = 0, capacity(len(dual), control.cache_floats)
        self.admitted = 0  # also counts those that have left
        self.order = np.arange(len(dual))  # for each position, its sample in `dual`
        self.state = State(*(vector.copy() for vector in dual.state))
        self._diagonal, self._factors = dual.diagonal.copy(), self._points.error_factors()
        self._rows = np.empty((self.capacity, len(dual)), np.float32)
        self._errors = np.zeros(len(dual))
        # The errors of the changes from these multipliers are not yet in `_errors`.
        self._counted = dual.beta.copy()

    def add(self, new: ndarray, leaving: ndarray) -> None:
        """Bring in the samples at positions `new`, in place of those `leaving` and at the end."""
        self._count_errors(leaving)
        old_size, self.admitted = self.size, self.admitted + len(new)
        self.size += len(new) - len(leaving)
        places = np.concatenate([leaving, np.arange(old_size, self.size)])
        sources, targets = np.setdiff1d(new, places), np.setdiff1d(places, new)
        here, there = np.concatenate([sources, targets]), np.concatenate([targets, sources])
        own = (self.order, self._diagonal, self._factors, self._errors, self._counted)
        for array in (*self.state, *own, self._points.rows, self._points.norms):
            array[here] = array[there]
        # The rows that are there already hold the new rows' first entries.
        first = 0 if len(leaving) else old_size

        def rearrange(band: slice) -> None:
            _swap(self._rows[band], sources, targets)
            if first:
                _mirror(self._rows, band.start, band.stop, first, self.size)

        list(parallel_map(rearrange, spans(old_size, 256)))
        self._points.fill(places, first, self._rows)
        self._rows[places, places] = self._diagonal[places]
        self._control.evaluations += len(places) * (len(self.order) - first)

    def solve(self, tol: float, last_step: int) -> None:
        """Solve for the set's multipliers with the others fixed, and update the whole gradient."""
        beta, gradient, lower, upper = (vector[: self.size] for vector in self.state)
        part, before = State(beta, gradient.copy(), lower, upper), beta.copy()
        control = self._control
        last_step = min(last_step, control.max_steps)
        while allowed := min(last_step - control.steps, _WORK_BETWEEN_INTERRUPTS // self.size):
            steps = solve_stored(part, self._rows, self._diagonal, tol, allowed)
            control.steps += steps
            if steps < allowed or not np.abs(beta).max() < control.ceiling:
                break
        moved = np.flatnonzero(beta != before)
        self._add_rows(moved, (before - beta)[moved], self.state.gradient)

    def errors(self) -> ndarray:
        """Bounds on the errors that single precision left in the gradient. They may be reset."""
        self._count_errors(np.arange(self.size))
        return self._errors

    def _count_errors(self, positions: ndarray) -> None:
        beta = self.state.beta
        moved = positions[beta[positions] != self._counted[positions]]
        changes, total = np.abs(beta - self._counted)[moved], np.zeros(len(beta))
        self._add_rows(moved, changes * self._factors[moved], total)
        self._errors += self._factors * total + ERROR_OF_ZERO * changes.sum()
        self._counted[moved] = beta[moved]

    def _add_rows(self, positions: ndarray, factors: ndarray, total: ndarray) -> None:
        def add(band: slice) -> None:
            _add_rows(self._rows, positions, factors, band.start, total[band])

        if len(positions):
            list(parallel_map(add, spans(len(total), _BAND)))


@compiled
def _swap(rows: ndarray, sources: ndarray, targets: ndarray) -> None:
    """Exchange these columns."""
    for index in range(len(rows)):
        row = rows[index]
        for k in range(len(sources)):
            row[sources[k]], row[targets[k]] = row[targets[k]], row[sources[k]]


@compiled
def _mirror(rows: ndarray, top: int, bottom: int, left: int, right: int) -> None:
    """Copy a block to its mirror image."""
    for column in range(left, right):
        target = rows[column][top:bottom]
        for k in range(len(target)):
            target[k] = rows[top + k, column]


@compiled
def _add_rows(
    rows: ndarray, positions: ndarray, factors: ndarray, start: int, total: ndarray
) -> None:
    """Add multiples of rows, from column `start` on, to `total` in double precision."""
    for index in range(len(positions)):
        row, factor = rows[positions[index]][start:], factors[index]
        for k in range(len(total)):
            total[k] += factor * row[k]
