"""One binary classifier or regressor at ascending Cs, each solved from the solution before it.

`PathSolver` vouches for each solution, or has `solve` finish it.
"""

from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points
from svmrepro.runtime.compiled import compiled, compiled_inner, compiled_sum, compiled_with_arrays
from svmrepro.solvers.linear.routes import has_linear_route
from svmrepro.solvers.smo.block.solve import NEEDS_DOUBLE, WORK_AT_ONCE, begin_next, solve_block
from svmrepro.solvers.smo.block.workspace import (
    CHANGE,
    MOVED,
    STEPS,
    WORK,
    Scratch,
    Workspace,
    update_whole,
)
from svmrepro.solvers.smo.certificate import (
    GAP,
    INTERCEPT,
    NORM,
    OUT_OF_STEPS,
    SATURATED,
    SUMMARY_SIZE,
    KernelQuality,
    certify,
    is_trusted,
    scaled_tolerance,
)
from svmrepro.solvers.smo.control import Control, Options
from svmrepro.solvers.smo.decomposition import optimise_from_near
from svmrepro.solvers.smo.formulations import c_svc, ceiling_of_squares, epsilon_svr, with_floor
from svmrepro.solvers.smo.pairs import State, larger
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.rows import FINISHED, Rows, stored_rows
from svmrepro.solvers.smo.solve import solve
from svmrepro.solvers.smo.starts import make_feasible

# A scaled start also scales the gradient's rounding errors. This is the most that they may grow.
_LARGEST_SCALE = 1e8
# From the best to the worst. A status is handed on as its position here.
STATUSES = ("ok", "one_class", "saturated", "not_converged", "inexact", "failed")
_OK, ONE_CLASS, _SATURATED, NOT_CONVERGED, INEXACT, FAILED = range(len(STATUSES))
_DOUBTFUL = -1  # until `solve` has had its turn
# Half the gap at zero.
_ROUGH_GAP = 1.0
# The share of `cache_size` for the rows of a search that stores no matrix. The rest allows for the
# block solver, and for memory that the allocator keeps.
_SHARE_FOR_ROWS = 0.5


class Loss(NamedTuple):
    """A classifier's errors count with the power `p`. A regressor has an `epsilon`."""

    p: int = 1
    epsilon: float | None = None


class Path(NamedTuple):
    """One problem on its way through ascending Cs, and its solution at each.

    Its vectors have an entry for each multiplier, so the two sides of regression look like one.
    """

    linear: ndarray
    weights: ndarray  # with the sign of the multiplier. Zero leaves a sample out
    Cs: ndarray
    squared: bool  # whether errors are squared, as with p=2
    state: State
    ridge: ndarray
    betas: ndarray  # a row for each C
    outputs: ndarray  # Kβ, likewise
    summaries: ndarray  # likewise, as in `certificate.py`

    @classmethod
    def at_zero(cls, y: ndarray, weights: ndarray, Cs: ndarray, loss: Loss) -> "Path":
        if loss.epsilon is None:
            linear, signed = y, y * weights
        else:
            linear = np.append(y - loss.epsilon, y + loss.epsilon)
            signed = np.append(weights, -weights)
        zeros, rows = np.zeros((4, len(linear))), np.empty((2, len(Cs), len(linear)))
        state = State(zeros[0], linear.copy(), zeros[1], zeros[2])
        summaries = np.zeros((len(Cs), SUMMARY_SIZE))
        return cls(linear, signed, Cs, loss.p == 2, state, zeros[3], rows[0], rows[1], summaries)


@compiled_sum
def start_at(path: Path, index: int) -> None:
    """Set the problem for this C, and scale the last solution if that makes a better start."""
    beta, gradient, lower, upper = path.state
    linear, weights, C = path.linear, path.weights, path.Cs[index]
    if path.squared:
        _start_squared(path, C)
        return
    n_bounded = n_free = 0
    for k in range(len(beta)):
        n_free += (lower[k] < beta[k]) & (beta[k] < upper[k])
        n_bounded += (beta[k] != 0) & ((beta[k] == lower[k]) | (beta[k] == upper[k]))
    # Scaling keeps the bounded multipliers at their bounds, but upsets the free ones.
    scaling = 10 * n_bounded > n_free
    scale = C / path.Cs[max(0, index - 1)] if scaling else 1.0
    for k in range(len(beta) * scaling):
        gradient[k] = linear[k] - scale * (linear[k] - gradient[k])
    for k in range(len(beta)):
        bound, value = C * weights[k], beta[k]
        stays_bounded = scaling & (value != 0) & ((value == lower[k]) | (value == upper[k]))
        beta[k] = bound if stays_bounded | (abs(scale * value) > abs(bound)) else scale * value
        lower[k], upper[k] = bound if bound < 0 else 0.0, bound if bound > 0 else 0.0


@compiled_inner
def _start_squared(path: Path, C: float) -> None:
    """With no upper bounds, the best multiple of the last solution is the start."""
    beta, gradient, lower, upper = path.state
    y, ridge, linear, quadratic = path.linear, path.ridge, 0.0, 0.0
    for k in range(len(y)):
        output, cost = y[k] - gradient[k] - ridge[k] * beta[k], C * abs(path.weights[k])
        ridge[k] = 1 / max(cost, 1e-300) if cost else 0.0
        linear += y[k] * beta[k]
        quadratic += beta[k] * (output + ridge[k] * beta[k])
        gradient[k] = output
    scale = linear / quadratic if quadratic > 0 else 1.0
    for k in range(len(y)):
        bound = y[k] * np.inf if ridge[k] else 0.0
        lower[k], upper[k] = min(bound, 0.0), max(bound, 0.0)
        beta[k] *= scale
        gradient[k] = y[k] - scale * gradient[k] - ridge[k] * beta[k]


@compiled
def needs_fresh_gradient(Cs: ndarray, index: int) -> bool:
    """Whether this C is the first beyond a further power of _LARGEST_SCALE times the first."""
    first, unit = np.log(Cs[0]), np.log(_LARGEST_SCALE)
    return (np.log(Cs[index]) - first) // unit > (np.log(Cs[max(0, index - 1)]) - first) // unit


@compiled_inner
def _recompute_gradient(path: Path, rows: Rows, space: Workspace) -> None:
    beta, gradient, _, _ = path.state
    moved, change, count = space.indices[MOVED], space.vectors[CHANGE], 0
    for k in range(len(beta)):
        gradient[k], moved[count], change[count] = path.linear[k], k, beta[k]
        count += beta[k] != 0
    update_whole(gradient, rows, path.ridge, moved[:count], change, 0.0)


@compiled_with_arrays
def start_from(path: Path, earlier: ndarray, output: ndarray, rows: Rows) -> None:
    """Set the problem for the first C, and start from multipliers whose Kβ is `output`."""
    beta, gradient, _, _ = path.state
    start_at(path, np.int64(0))
    for k in range(len(beta)):
        beta[k], gradient[k] = earlier[k], path.linear[k] - output[k]
    make_feasible(path.state)
    moved, change, count = np.empty(len(beta), np.int64), np.empty(len(beta)), 0
    for k in range(len(beta)):
        moved[count], change[count] = k, beta[k] - earlier[k]
        count += change[count] != 0
    update_whole(gradient, rows, path.ridge, moved[:count], change, 0.0)


@compiled
def record(path: Path, index: int, diagonal: ndarray) -> None:
    """Keep the present multipliers as the solution at this C."""
    (beta, gradient, _, _), y, ridge = path.state, path.linear, path.ridge
    betas, outputs, no = path.betas[index], path.outputs[index], np.bool_(False)
    certify(path.state, y, ridge[:0], diagonal, (0.0, no), no, path.summaries[index])
    for k in range(len(beta)):
        betas[k], outputs[k] = beta[k], y[k] - gradient[k] - ridge[k] * beta[k]


@compiled
def advance(
    path: Path, index: int, resume: bool, rows: Rows, space: Workspace, tol: float, max_steps: int
) -> tuple[int, int]:
    """Solve from the C at `index` on, for a short while.

    Returns the first C that is unfinished, and the block solver's outcome.
    """
    n, heaviest = len(path.linear), 0.0
    for k in range(n):
        heaviest = larger(heaviest, abs(path.weights[k]))
    space.meters[WORK] = 0
    while index < len(path.Cs):
        if not resume:
            # The last solution shows the samples near the margin better than the scaled start.
            begin_next(space, path.state.gradient, not path.squared)  # p=2 needs a new factor
            start_at(path, index)
            if needs_fresh_gradient(path.Cs, index):
                _recompute_gradient(path, rows, space)
        limits = path.Cs[index] * heaviest, tol, max_steps, np.float64(WORK_AT_ONCE)
        outcome = solve_block(path.state, rows, path.ridge, n, space, *limits)
        if outcome != FINISHED:
            return index, outcome
        record(path, index, rows[1])
        path.summaries[index, OUT_OF_STEPS] = space.meters[STEPS] >= max_steps
        index, resume = index + 1, False
    return index, FINISHED


@compiled
def judge(path: Path, errors: tuple, error_factor: int, tol: float, statuses: ndarray) -> bool:
    """Fill in each C's status. Returns whether any is _DOUBTFUL.

    That is where the solver stalled, or rounding errors may matter.
    """
    largest_norm, Cs, has_doubts = 0.0, path.Cs, False
    for index in range(len(Cs)):
        summary = path.summaries[index]
        # The gradient carries the errors of the earlier solves.
        largest_norm = max(largest_norm, summary[NORM])
        carried = (error_factor + 1 + index) * largest_norm
        scaled = np.sqrt(len(path.linear)) * min(Cs[index] / Cs[0], _LARGEST_SCALE)
        is_finished = summary[GAP] <= tol or summary[OUT_OF_STEPS] == 1
        if is_finished and is_trusted(summary, errors, carried, scaled, tol):
            statuses[index] = status_of(summary[GAP], summary[SATURATED], tol)
        else:
            statuses[index], has_doubts = _DOUBTFUL, True
    return has_doubts


@compiled
def status_of(gap: float, saturated: float, tol: float) -> int:
    """The status of a solution that has no warning, from two entries of its summary."""
    return NOT_CONVERGED if gap > tol else _SATURATED if saturated == 1 else _OK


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
    """Solves problems among some samples, for one kernel and ascending `Cs`."""

    points: Points
    quality: KernelQuality
    Cs: ndarray
    loss: Loss
    options: Options
    scratch: Scratch
    cancelled: Event
    error_factor: int = 1  # by which a stored matrix is less accurate than `quality` says

    def rough_start(self, y: ndarray, weights: ndarray, matrix: ndarray) -> Start | None:
        """A rough solution at the first C, from which problems among fewer samples can start."""
        # The start has seen the held-out samples, so a solve that stops early would leak them.
        stops_early = self.options.max_steps is not None or self.options.tol > _ROUGH_GAP / 100
        if self.loss != Loss() or self.quality.indefinite or stops_early:
            return None
        path = Path.at_zero(y, weights, self.Cs[:1], self.loss)
        self._follow_stored(path, _rows_of(matrix), _ROUGH_GAP, resume=False)
        limits = self.quality.errors(), self.error_factor, _ROUGH_GAP
        is_doubtful = judge(path, *limits, np.empty(1, int))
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
        if self.loss.p == 2:
            weights = with_floor(weights, y, self.points, self.Cs[-1])
        if self.loss.epsilon is None:
            return self._solve(samples, y, weights, matrix, start, self.options.tol)
        center = float(np.median(y[weights > 0]))  # as in a single fit
        trained = y[weights > 0] - center
        tol = scaled_tolerance(self.options.tol, 1.0, trained, trained)
        sides, outputs, intercepts, statuses = self._solve(
            samples, y - center, weights, matrix, None, tol
        )
        statuses[statuses == _SATURATED] = _OK  # which matters to a classifier alone
        betas = sides[:, : len(y)] + sides[:, len(y) :]
        return Solutions(betas, outputs[:, : len(y)], intercepts + center, statuses)

    def _solve(
        self,
        samples: ndarray,
        y: ndarray,
        weights: ndarray,
        matrix: ndarray | None,
        start: Start | None,
        tol: float,
    ) -> Solutions:
        """The solutions with an entry for each multiplier."""
        path, statuses = Path.at_zero(y, weights, self.Cs, self.loss), np.empty(len(self.Cs), int)
        found = Solutions(path.betas, path.outputs, path.summaries[:, INTERCEPT], statuses)
        # Without a matrix, a single fit's routes are quicker for regression and the linear kernel.
        has_route = matrix is None and (
            self.loss.epsilon is not None
            or has_linear_route(self.points[samples], self.loss.p, self.options)
        )
        if has_route or self.quality.indefinite:
            statuses[:] = _DOUBTFUL
            self._settle(self.points[samples], y, weights, found, has_guesses=False)
            return found
        if matrix is None:
            self._follow_unstored(path, self.points[samples])
        else:
            rows = _rows_of(matrix)
            if start is not None:
                start_from(path, start.beta, start.output, rows)
            self._follow_stored(path, rows, tol, resume=start is not None)
        errors = self.quality.among(samples).errors()
        if judge(path, errors, self.error_factor, tol, statuses):
            # In regression, the large gradient of a poor guess would loosen `scaled_tolerance`.
            has_guesses = self.loss.epsilon is None
            self._settle(self.points[samples], y, weights, found, has_guesses=has_guesses)
        return found

    def _follow_stored(self, path: Path, rows: Rows, tol: float, *, resume: bool) -> None:
        space, index = self.scratch.workspace(len(path.linear)), 0
        limits = tol, self.options.step_limit(len(rows[1]))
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

    def _settle(
        self, points: Points, y: ndarray, weights: ndarray, found: Solutions, *, has_guesses: bool
    ) -> None:
        """Let `solve` find each _DOUBTFUL solution, on a fresh gradient.

        It starts from the guess in `found`, or else from the solution before.
        """
        own, others = np.flatnonzero(weights), np.flatnonzero(weights == 0)
        trained, held_out, (p, epsilon) = points[own], points[others], self.loss
        sides = own if epsilon is None else np.append(own, own + len(y))
        options = replace(self.options, whole_gradient=True)
        for index in np.flatnonzero(found.statuses == _DOUBTFUL):
            given = trained, y[own], self.Cs[index] * weights[own]
            problem = c_svc(*given, p) if epsilon is None else epsilon_svr(*given, epsilon)
            start = None
            # With an indefinite kernel, the stationary point must be the one that a refit finds.
            if not self.quality.indefinite and (has_guesses or index):
                start = found.betas[index if has_guesses else index - 1, sides]
                start = start if abs(start.sum()) <= 1e-8 * abs(start).sum() < np.inf else None
            found.betas[index] = found.outputs[index] = found.intercepts[index] = 0.0
            try:
                summary, _, warning = solve(problem, options, start, cancelled=self.cancelled)
            except IllConditionedError:
                found.statuses[index] = FAILED
                continue
            support = np.flatnonzero(net := problem.net())
            found.betas[index, sides], found.outputs[index, own] = problem.beta, problem.outputs()
            found.outputs[index, others] = held_out.apply(trained[support], net[support])
            found.intercepts[index] = summary[INTERCEPT] + problem.center
            status = status_of(summary[GAP], summary[SATURATED], options.tol)
            found.statuses[index] = INEXACT if warning else status


def _rows_of(matrix: ndarray) -> Rows:
    return stored_rows(matrix, matrix.diagonal().copy())


def _problem_at(path: Path, index: int, points: Points) -> Problem:
    """The path's present problem, with which it shares its arrays."""
    beta, gradient, lower, upper = path.state
    ridge = path.ridge if path.squared else None
    ceiling = ceiling_of_squares(path.Cs[index] * abs(path.weights)) if path.squared else np.inf
    return Problem(
        points, path.linear, lower, upper, ridge, ceiling=ceiling, beta=beta, gradient=gradient
    )
