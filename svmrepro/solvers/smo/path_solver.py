"""The path along C for one kernel. It vouches for each solution, or has `solve` finish it."""

from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points
from svmrepro.solvers.smo.block.solve import NEEDS_DOUBLE
from svmrepro.solvers.smo.block.workspace import Scratch
from svmrepro.solvers.smo.certificate import GAP, INTERCEPT, OUT_OF_STEPS, SATURATED, KernelQuality
from svmrepro.solvers.smo.control import Control, Options
from svmrepro.solvers.smo.decomposition import optimise_from_near
from svmrepro.solvers.smo.formulations import ceiling_of_squares, with_floor
from svmrepro.solvers.smo.path import (
    Path,
    advance,
    find_doubts,
    needs_fresh_gradient,
    record,
    start_at,
    start_from,
)
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.rows import Rows, stored_rows
from svmrepro.solvers.smo.solve import solve

# From the best to the worst. A status is handed on as its position here.
STATUSES = ("ok", "one_class", "saturated", "not_converged", "inexact", "failed")
_OK, ONE_CLASS, _SATURATED, _NOT_CONVERGED, INEXACT, FAILED = range(len(STATUSES))
# Half the gap at zero.
_ROUGH_GAP = 1.0
# The share of `cache_size` for the rows of a search that stores no matrix. The rest allows for the
# block solver, and for memory that the allocator keeps.
_SHARE_FOR_ROWS = 0.5


class Start(NamedTuple):
    beta: ndarray
    output: ndarray  # Kβ


class Solutions(NamedTuple):
    """Each array has a row, or an entry, for each C."""

    betas: ndarray
    outputs: ndarray  # the decision value of every sample, less the intercept
    intercepts: ndarray
    statuses: ndarray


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

    def rough_start(self, y: ndarray, weights: ndarray, matrix: ndarray) -> Start | None:
        """A rough solution at the first C, from which problems among fewer samples can start."""
        # A solve that stops early would keep a trace of the held-out samples.
        stops_early = self.options.max_steps is not None or self.options.tol > _ROUGH_GAP / 100
        if self.p == 2 or self.quality.indefinite or stops_early:
            return None
        path = Path.at_zero(y, weights, self.Cs[:1], self.p)
        rough = replace(self, options=replace(self.options, tol=_ROUGH_GAP))
        rough._follow_stored(path, _rows_of(matrix), resume=False)
        is_doubtful = self._doubts(path, self.quality, _ROUGH_GAP)[0]
        return None if is_doubtful else Start(path.betas[0], path.outputs[0])

    def solve(
        self,
        samples: ndarray,
        y: ndarray,
        weights: ndarray,
        matrix: ndarray | None,
        start: Start | None = None,
    ) -> Solutions:
        """Solve among `samples`, whose kernel `matrix` may be stored. A weight of 0 holds one out.

        A `start` needs the matrix, and must have had the same weights wherever these are not 0.
        """
        if self.p == 2:
            weights = with_floor(weights, y, self.points, self.Cs[-1])
        path, quality = Path.at_zero(y, weights, self.Cs, self.p), self.quality.among(samples)
        if quality.indefinite:
            # The stationary point depends on the start, and must be the one that a refit finds.
            path.betas.fill(np.nan)
            path.summaries.fill(np.nan)
        elif matrix is None:
            self._follow_unstored(path, self.points[samples])
        else:
            rows = _rows_of(matrix)
            if start is not None:
                start_from(path, start.beta, start.output, rows)
            self._follow_stored(path, rows, resume=start is not None)
        statuses = statuses_of(path.summaries, self.options.tol)
        for index in np.flatnonzero(self._doubts(path, quality, self.options.tol)):
            statuses[index] = self._settle(path, self.points[samples], int(index))
        return Solutions(path.betas, path.outputs, path.summaries[:, INTERCEPT], statuses)

    def _follow_stored(self, path: Path, rows: Rows, *, resume: bool) -> None:
        space, index = self.scratch.workspace(len(path.y)), 0
        limits = self.options.tol, self.options.step_limit(len(path.y))
        while index < len(path.Cs):
            if self.cancelled.is_set():
                raise CancelledError
            (index, outcome), resume = advance(path, index, resume, rows, space, *limits), True
            if outcome == NEEDS_DOUBLE:
                space = space.in_double()

    def _follow_unstored(self, path: Path, points: Points) -> None:
        options, n = self.options, len(points)
        limits = int(_SHARE_FOR_ROWS * options.cache_floats(n)), options.step_limit(n)
        for index in range(len(self.Cs)):
            guide = path.state.gradient.copy()
            start_at(path, index)
            problem = _problem_at(path, index, points)
            control = Control(options, *limits, problem.ceiling, cancelled=self.cancelled)
            if needs_fresh_gradient(self.Cs, index):
                problem.recompute_gradient(control)
            optimise_from_near(problem, guide, options.tol, control)
            if control.diverged or np.isnan(problem.gap()):
                path.betas[index:] = path.summaries[index:] = np.nan
                return
            record(path, index, problem.diagonal)
            path.summaries[index, OUT_OF_STEPS] = not control.steps_left()

    def _doubts(self, path: Path, quality: KernelQuality, tol: float) -> ndarray:
        doubts = np.empty(len(path.Cs), bool)
        find_doubts(path, quality.errors(), self.error_factor, tol, doubts)
        return doubts

    def _settle(self, path: Path, points: Points, index: int) -> int:
        """Let `solve` check and finish a solution, on a fresh gradient. Returns its status."""
        start = path.betas[index]
        is_usable = abs(start.sum()) <= 1e-8 * np.abs(start).sum() < np.inf
        fresh = Path.at_zero(path.y, path.weights, self.Cs, self.p)
        start_at(fresh, index)
        problem, options = (
            _problem_at(fresh, index, points),
            replace(self.options, whole_gradient=True),
        )
        try:
            result = solve(problem, options, start if is_usable else None, cancelled=self.cancelled)
        except IllConditionedError:
            path.betas[index] = path.outputs[index] = path.summaries[index] = 0.0
            return FAILED
        path.betas[index], path.outputs[index] = problem.beta, problem.outputs()
        path.summaries[index] = result.summary
        return INEXACT if result.warning else int(statuses_of(result.summary, options.tol))


def statuses_of(summaries: ndarray, tol: float) -> ndarray:
    """The status of each solution that has no warning."""
    return np.where(
        summaries[..., GAP] > tol, _NOT_CONVERGED, _SATURATED * (summaries[..., SATURATED] == 1)
    )


def _rows_of(matrix: ndarray) -> Rows:
    return stored_rows(matrix, matrix.diagonal().copy())


def _problem_at(path: Path, index: int, points: Points) -> Problem:
    """The path's present problem, with which it shares its arrays."""
    beta, gradient, lower, upper = path.state
    ridge = path.ridge if path.squared else None
    ceiling = ceiling_of_squares(path.Cs[index] * path.weights) if path.squared else np.inf
    return Problem(
        points, path.y, lower, upper, ridge, ceiling=ceiling, beta=beta, gradient=gradient
    )
