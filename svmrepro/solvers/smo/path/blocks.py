"""The path along C when the kernel matrix is too large to store.

The part of it near the margin usually fits, and is solved as a stored matrix. Where that part is
too large as well, as at the start, `solve_qp` does the work with its cache of columns.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.kernels.widths import fill_symmetric
from svmrepro.solvers.smo.pairs import State, violating_pair
from svmrepro.solvers.smo.path.along_c import Path
from svmrepro.solvers.smo.path.sets import survey
from svmrepro.solvers.smo.path.workspace import Scratch, Workspace
from svmrepro.solvers.smo.solve import Options, solve_qp

# The shares of `cache_size` for a stored block and its workspace, or else for the cache of columns.
# The rest allows for the memory that the allocator keeps when one gives way to the other.
_BLOCK_SHARE, _WORKSPACE_SHARE, _COLUMN_SHARE = 0.5, 0.2, 0.5
_MOST_ROUNDS = 30
# A block takes one further sample for this many support vectors.
_SUPPORT_PER_EXTRA = 4
# The gap at which the samples near the margin can be told from the rest.
_ROUGH_GAP = 0.5


class BlockSolver:
    """Solves one C after another. `solve_block` finishes a path's problem on a stored matrix."""

    def __init__(
        self,
        points: Points,
        options: Options,
        solve_block: Callable[[Path, ndarray, Workspace], None],
    ) -> None:
        self._points, self._options, self._solve_block = points, options, solve_block
        self._most = min(len(points), int((_BLOCK_SHARE * options.cache_floats()) ** 0.5))
        self._memory: tuple[ndarray, Scratch] | None = None

    def solve(self, path: Path, guide: ndarray) -> None:
        """Solve for the path's only C. The first block is chosen by the gradient `guide`."""
        options, state = self._options, path.state
        for _ in range(_MOST_ROUNDS if options.is_default() and options.max_steps is None else 0):
            if not (gap := survey(state, state.gradient)[0]) > options.tol:
                return
            rows, guide = _near_margin(state, guide, self._most), state.gradient
            if len(rows):
                self._solve_among(path, rows)
            elif gap > _ROUGH_GAP > options.tol:
                self._solve_change(path, _ROUGH_GAP)
            else:
                break
        self._solve_change(path, options.tol)

    def _solve_among(self, path: Path, rows: ndarray) -> None:
        beta, gradient, _, _ = path.state
        if self._memory is None:  # it is kept, because fresh pages are slow
            spare = int(_WORKSPACE_SHARE * self._options.cache_floats())
            self._memory = np.empty(self._most**2), Scratch(spare)
        matrix = self._memory[0][: len(rows) ** 2].reshape(len(rows), -1)
        fill_symmetric(self._points[rows], matrix)
        own = State(*(vector[rows] for vector in path.state))
        part = Path.at_zero(path.y[rows], path.weights[rows], path.Cs, 1)
        part = part._replace(state=own, ridge=path.ridge[rows])
        self._solve_block(part, matrix, self._memory[1].workspace(self._most))
        change = own.beta - beta[rows]
        moved = np.flatnonzero(change)
        gradient -= self._points.apply(self._points[rows[moved]], change[moved])
        beta[rows], gradient[rows] = own.beta, own.gradient

    def _solve_change(self, path: Path, tol: float) -> None:
        """Solve for the change in the multipliers, since its gradient at zero is known."""
        self._memory = None
        beta, gradient, lower, upper = path.state
        fall, rise, ridge = lower - beta, upper - beta, path.ridge if path.squared else None
        megabytes = _COLUMN_SHARE * self._options.cache_megabytes
        options = replace(self._options, tol=tol, cache_megabytes=megabytes)
        result = solve_qp(self._points, gradient, fall, rise, ridge=ridge, options=options)
        change, gradient[:] = result.beta, result.gradient
        moved = (beta + change).clip(lower, upper)
        beta[:] = np.select([change == fall, change == rise], [lower, upper], moved)


def _near_margin(state: State, guide: ndarray, most: int) -> ndarray:
    """The free multipliers, the violators and the next in line; none if they exceed `most`."""
    can_rise, can_fall = state.beta < state.upper, state.beta > state.lower
    free = can_rise & can_fall
    excess = guide - guide[free if free.any() else list(violating_pair(state))].mean()
    slack = np.minimum(np.where(can_rise, -excess, np.inf), np.where(can_fall, excess, np.inf))
    needed = np.count_nonzero(slack <= 0)
    # From zero, every sample is a violator.
    if 1.2 * needed + 32 > most or not state.beta.any():
        return np.empty(0, int)
    size = min(most, needed + np.count_nonzero(state.beta) // _SUPPORT_PER_EXTRA + 32)
    return np.sort(slack.argsort()[:size])
