"""One binary classifier at many values of C, each solved from the solution before it."""

from concurrent.futures import CancelledError
from dataclasses import dataclass
from threading import Event, local
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points
from svmrepro.solvers.smo.accuracy import EPSILON, KernelQuality
from svmrepro.solvers.smo.path_blocks import BLOCK_SHARE, solve_by_blocks
from svmrepro.solvers.smo.path_solver import DIAGONAL, Workspace
from svmrepro.solvers.smo.path_steps import (
    BALANCE,
    GAP,
    INTERCEPT,
    NORM,
    SATURATED,
    Path,
    advance,
    record,
    start_at,
)
from svmrepro.solvers.smo.solve import Options, solve_qp

# From the best to the worst. A status is handed on as its position here.
STATUSES = ("ok", "one_class", "saturated", "not_converged", "inexact", "failed")


class Solutions(NamedTuple):
    """Each array has a row, or an entry, for each C."""

    betas: ndarray
    outputs: ndarray  # the decision value of every sample, less the intercept
    intercepts: ndarray
    statuses: ndarray


class Scratch(local):
    """Each thread's memory for its workspace, which is kept because fresh pages are slow."""

    def __init__(self, most_floats: int) -> None:
        self._most_floats, self._memory = most_floats, np.empty(0)

    def workspace(self, n_samples: int) -> Workspace:
        size = min(self._most_floats, Workspace.floats_wanted(n_samples))
        if len(self._memory) < size:
            del self._memory
            self._memory = np.empty(size)
        return Workspace.within(self._memory[:size], n_samples)


@dataclass(frozen=True)
class PathSolver:
    """Solves binary problems among some samples, for one kernel and ascending `Cs`."""

    points: Points
    quality: KernelQuality
    Cs: ndarray
    p: int
    options: Options
    scratch: Scratch
    cancelled: Event
    error_factor: int = 1  # by which a stored matrix is less accurate than `quality` says

    def solve(
        self, rows: ndarray, y: ndarray, weights: ndarray, matrix: ndarray | None
    ) -> Solutions:
        """Solve among `rows`, whose kernel `matrix` may be stored. A weight of 0 holds one out."""
        path = Path.at_zero(y, weights, self.Cs, self.p)
        statuses = np.zeros(len(self.Cs), int)
        if self.quality.indefinite:
            # The stationary point depends on the start, and must be the one that a refit finds.
            doubtful = np.ones(len(self.Cs), bool)
            path.betas.fill(np.nan)
        else:
            if matrix is None:
                self._follow_by_blocks(path, self.points[rows])
            else:
                self._follow_stored(path, matrix, self.scratch.workspace(len(y)), resume=False)
            doubtful = self._doubtful(path, rows)
        for index in np.flatnonzero(doubtful).tolist():
            statuses[index] = STATUSES.index(self._settle(path, self.points[rows], index))
        for status, applies in (
            ("saturated", path.summary[:, SATURATED] > 0),
            ("not_converged", path.summary[:, GAP] > self.options.tol),
        ):
            np.maximum(statuses, STATUSES.index(status) * applies, out=statuses)
        return Solutions(path.betas, path.outputs, path.summary[:, INTERCEPT], statuses)

    def _follow_stored(self, path: Path, matrix: ndarray, space: Workspace, resume: bool) -> None:
        index, limits = 0, (self.options.tol, self.options.step_limit(len(matrix)))
        while index < len(path.Cs):
            if self.cancelled.is_set():
                raise CancelledError
            index, resume = advance(path, index, resume, matrix.reshape(-1), space, *limits), True

    def _follow_by_blocks(self, path: Path, points: Points) -> None:
        for index in range(len(self.Cs)):
            guide = path.state.gradient.copy()
            start_at(path, index)
            try:
                solve_by_blocks(path, guide, points, self.options, self._solve_block)
            except IllConditionedError:
                path.betas[index:] = path.summary[index:] = np.nan
                return
            record(path, index)

    def _solve_block(self, part: Path, matrix: ndarray) -> None:
        """Finish the present problem of `part`. Its memory is freed for the cache of columns."""
        spare = int((1 - BLOCK_SHARE) * self.options.cache_megabytes * 2**20 / 8)
        space = Scratch(spare).workspace(len(matrix))
        space.vectors[DIAGONAL] = matrix.diagonal() + part.ridge
        self._follow_stored(part, matrix, space, resume=True)

    def _doubtful(self, path: Path, rows: ndarray) -> ndarray:
        """For each C, whether a coarse bound leaves room for rounding errors that matter."""
        norms = path.summary[:, NORM]
        # The gradient is never computed afresh, so it carries the errors of the earlier solves.
        carried = (self.error_factor + np.arange(len(norms))) * np.maximum.accumulate(norms)
        largest = self.quality.magnitudes[rows].max() * carried + len(rows) ** 0.5
        errors = EPSILON * largest + self.quality.asymmetry * norms
        balanced = np.abs(path.summary[:, BALANCE]) <= 1e-8 * norms
        return ~((errors < self.options.tol / 20) & balanced)

    def _settle(self, path: Path, points: Points, index: int) -> str:
        """Let `solve_qp` check and finish a solution, on a fresh gradient. Returns its status."""
        if self.cancelled.is_set():
            raise CancelledError
        start = path.betas[index]
        usable = abs(start.sum()) <= 1e-8 * np.abs(start).sum() < np.inf
        fresh = Path.at_zero(path.y, path.weights, self.Cs, self.p)
        start_at(fresh, index)
        beta, gradient, lower, upper = fresh.state
        costs = self.Cs[index] * path.weights
        try:
            result = solve_qp(
                points,
                path.y,
                lower,
                upper,
                start if usable else None,
                ridge=fresh.ridge if path.squared else None,
                ceiling=4 * np.sqrt(costs.max()) * np.sqrt(costs.sum()) if path.squared else np.inf,
                options=self.options,
            )
        except IllConditionedError:
            path.betas[index] = path.outputs[index] = path.summary[index] = 0.0
            return "failed"
        beta[:], gradient[:] = result.beta, result.gradient
        record(path._replace(state=fresh.state, ridge=fresh.ridge), index)
        return "inexact" if result.warning else "ok"
