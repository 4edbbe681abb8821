"""Follows the path along C, and vouches for each solution or has `solve_qp` finish it."""

from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points
from svmrepro.runtime.compiled import compiled
from svmrepro.solvers.smo.accuracy import EPSILON, KernelQuality
from svmrepro.solvers.smo.light_samples import with_floor
from svmrepro.solvers.smo.path.along_c import (
    BALANCE,
    GAP,
    INTERCEPT,
    LARGEST_SCALE,
    NORM,
    SATURATED,
    STALLED,
    Path,
    advance,
    needs_fresh_gradient,
    record,
    start_at,
    start_from,
)
from svmrepro.solvers.smo.path.blocks import BlockSolver
from svmrepro.solvers.smo.path.workspace import NEEDS_DOUBLE, Scratch, Workspace
from svmrepro.solvers.smo.solve import Options, solve_qp

# From the best to the worst. A status is handed on as its position here.
STATUSES = ("ok", "one_class", "saturated", "not_converged", "inexact", "failed")
_OK, ONE_CLASS, _SATURATED, _NOT_CONVERGED, _INEXACT, FAILED = range(len(STATUSES))
_DOUBTFUL = -1
# Half the gap at zero.
_ROUGH_GAP = 1.0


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
        rough._follow_stored(path, matrix, self.scratch.workspace(len(y)), resume=False)
        is_sound = self._statuses(path, np.arange(len(y)))[0] != _DOUBTFUL
        return Start(path.betas[0], path.outputs[0]) if is_sound else None

    def solve(
        self,
        rows: ndarray,
        y: ndarray,
        weights: ndarray,
        matrix: ndarray | None,
        start: Start | None = None,
    ) -> Solutions:
        """Solve among `rows`, whose kernel `matrix` may be stored. A weight of 0 holds one out.

        A `start` needs the matrix, and must have had the same weights wherever these are not 0.
        """
        if self.p == 2:
            weights = with_floor(weights, y, self.points, self.Cs[-1])
        path = Path.at_zero(y, weights, self.Cs, self.p)
        if self.quality.indefinite:
            # The stationary point depends on the start, and must be the one that a refit finds.
            path.betas.fill(np.nan)
            path.summary.fill(np.nan)
        elif matrix is None:
            self._follow_by_blocks(path, self.points[rows])
        else:
            if start is not None:
                start_from(path, start.beta, start.output, matrix)
            self._follow_stored(path, matrix, self.scratch.workspace(len(y)), start is not None)
        statuses = self._statuses(path, rows)
        for index, status in enumerate(statuses.tolist()):
            if status == _DOUBTFUL:
                statuses[index] = self._settle(path, self.points[rows], index)
        return Solutions(path.betas, path.outputs, path.summary[:, INTERCEPT], statuses)

    def _follow_stored(self, path: Path, matrix: ndarray, space: Workspace, resume: bool) -> None:
        index, limits = 0, (self.options.tol, self.options.step_limit(len(matrix)))
        while index < len(path.Cs):
            if self.cancelled.is_set():
                raise CancelledError
            index, resume = advance(path, index, resume, matrix, space, *limits), True
            if space.meters[NEEDS_DOUBLE]:
                space = space.in_double()

    def _follow_by_blocks(self, path: Path, points: Points) -> None:
        blocks = BlockSolver(points, self.options, partial(self._follow_stored, resume=True))
        for index in range(len(self.Cs)):
            guide = path.state.gradient.copy()
            start_at(path, index)
            if needs_fresh_gradient(self.Cs, index):
                beta, support = path.state.beta, np.flatnonzero(path.state.beta)
                output = points.apply(points[support], beta[support])
                path.state.gradient[:] = path.y - output - path.ridge * beta
            try:
                blocks.solve(path._replace(Cs=self.Cs[index : index + 1]), guide)
            except IllConditionedError:
                path.betas[index:] = path.summary[index:] = np.nan
                return
            record(path, index)

    def _statuses(self, path: Path, rows: ndarray) -> ndarray:
        statuses, quality = np.empty(len(path.Cs), int), self.quality
        errors = quality.magnitudes[rows].max(), self.error_factor, float(quality.asymmetry)
        _judge(path.summary, path.Cs, *errors, len(rows), self.options.tol, statuses)
        return statuses

    def _settle(self, path: Path, points: Points, index: int) -> int:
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
            return FAILED
        beta[:], gradient[:] = result.beta, result.gradient
        record(path._replace(state=fresh.state, ridge=fresh.ridge), index)
        return _INEXACT if result.warning else _status(path.summary[index], self.options.tol)


@compiled
def _judge(
    summaries: ndarray,
    Cs: ndarray,
    magnitude: float,
    error_factor: int,
    asymmetry: float,
    n_samples: int,
    tol: float,
    statuses: ndarray,
) -> None:
    """Fill in each C's status. It is doubtful if it stalled, or if rounding errors may matter."""
    largest_norm = 0.0
    for index in range(len(summaries)):
        summary, norm = summaries[index], summaries[index, NORM]
        # The gradient carries the errors of the earlier solves.
        largest_norm = max(largest_norm, norm)
        carried = magnitude * (error_factor + 1 + index) * largest_norm
        scaled = np.sqrt(n_samples) * min(Cs[index] / Cs[0], LARGEST_SCALE)
        error = EPSILON * (carried + scaled) + asymmetry * norm
        is_sound = error < tol / 20 and abs(summary[BALANCE]) <= 1e-8 * norm
        is_finished = not (summary[STALLED] or np.isnan(summary[GAP]))
        statuses[index] = _status(summary, tol) if is_sound and is_finished else _DOUBTFUL


@compiled
def _status(summary: ndarray, tol: float) -> int:
    return _NOT_CONVERGED if summary[GAP] > tol else _SATURATED if summary[SATURATED] else _OK
