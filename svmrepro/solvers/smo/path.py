"""One binary classifier at ascending values of C, each solved from the solution before it."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_inner, compiled_sum, compiled_with_arrays
from svmrepro.solvers.smo.block.members import update_whole
from svmrepro.solvers.smo.block.solve import WORK_AT_ONCE, begin_next, solve_block
from svmrepro.solvers.smo.block.workspace import CHANGE, MOVED, STEPS, WORK, Workspace
from svmrepro.solvers.smo.certificate import (
    GAP,
    NORM,
    OUT_OF_STEPS,
    SUMMARY_SIZE,
    certify,
    is_trusted,
)
from svmrepro.solvers.smo.pairs import State, larger
from svmrepro.solvers.smo.rows import FINISHED, Rows
from svmrepro.solvers.smo.starts import make_feasible

# A scaled start also scales the gradient's rounding errors. This is the most that they may grow.
_LARGEST_SCALE = 1e8


class Path(NamedTuple):
    """One binary problem on its way through ascending Cs, and its solution at each."""

    y: ndarray
    weights: ndarray  # zero leaves a sample out
    Cs: ndarray
    squared: bool  # whether errors are squared, as with p=2
    state: State
    ridge: ndarray
    betas: ndarray  # a row for each C
    outputs: ndarray  # Kβ, likewise
    summaries: ndarray  # likewise, as in `certificate.py`

    @classmethod
    def at_zero(cls, y: ndarray, weights: ndarray, Cs: ndarray, p: int) -> "Path":
        beta, lower, upper, ridge = np.zeros((4, len(y)))
        betas, outputs = np.empty((2, len(Cs), len(y)))
        state, summaries = State(beta, y.copy(), lower, upper), np.zeros((len(Cs), SUMMARY_SIZE))
        return cls(y, weights, Cs, p == 2, state, ridge, betas, outputs, summaries)


@compiled_sum
def start_at(path: Path, index: int) -> None:
    """Set the problem for this C, and scale the last solution if that makes a better start."""
    beta, gradient, lower, upper = path.state
    y, weights, C = path.y, path.weights, path.Cs[index]
    if path.squared:
        _start_squared(path, C)
        return
    n_bounded = n_free = 0
    for k in range(len(y)):
        n_free += (lower[k] < beta[k]) & (beta[k] < upper[k])
        n_bounded += (beta[k] != 0) & ((beta[k] == lower[k]) | (beta[k] == upper[k]))
    # Scaling keeps the bounded multipliers at their bounds, but upsets the free ones.
    scaling = 10 * n_bounded > n_free
    scale = C / path.Cs[max(0, index - 1)] if scaling else 1.0
    for k in range(len(y) * scaling):
        gradient[k] = y[k] - scale * (y[k] - gradient[k])
    for k in range(len(y)):
        bound, value = y[k] * (C * weights[k]), beta[k]
        stays_bounded = scaling & (value != 0) & ((value == lower[k]) | (value == upper[k]))
        beta[k] = bound if stays_bounded | (abs(scale * value) > abs(bound)) else scale * value
        lower[k], upper[k] = bound if bound < 0 else 0.0, bound if bound > 0 else 0.0


@compiled_inner
def _start_squared(path: Path, C: float) -> None:
    """With no upper bounds, the best multiple of the last solution is the start."""
    beta, gradient, lower, upper = path.state
    y, ridge, linear, quadratic = path.y, path.ridge, 0.0, 0.0
    for k in range(len(y)):
        output, cost = y[k] - gradient[k] - ridge[k] * beta[k], C * path.weights[k]
        ridge[k] = 1 / max(cost, 1e-300) if cost else 0.0
        linear += y[k] * beta[k]
        quadratic += beta[k] * (output + ridge[k] * beta[k])
        gradient[k] = output
    scale = linear / quadratic if quadratic > 0 else 1.0
    for k in range(len(y)):
        bound = y[k] * (np.inf if ridge[k] else C * path.weights[k])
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
        gradient[k], moved[count], change[count] = path.y[k], k, beta[k]
        count += beta[k] != 0
    update_whole(gradient, rows, path.ridge, moved[:count], change, 0.0)


@compiled_with_arrays
def start_from(path: Path, earlier: ndarray, output: ndarray, rows: Rows) -> None:
    """Set the problem for the first C, and start from multipliers whose Kβ is `output`."""
    beta, gradient, _, _ = path.state
    start_at(path, np.int64(0))
    for k in range(len(beta)):
        beta[k], gradient[k] = earlier[k], path.y[k] - output[k]
    make_feasible(path.state)
    moved, change, count = np.empty(len(beta), np.int64), np.empty(len(beta)), 0
    for k in range(len(beta)):
        moved[count], change[count] = k, beta[k] - earlier[k]
        count += change[count] != 0
    update_whole(gradient, rows, path.ridge, moved[:count], change, 0.0)


@compiled
def record(path: Path, index: int, diagonal: ndarray) -> None:
    """Keep the present multipliers as the solution at this C."""
    (beta, gradient, _, _), y, ridge = path.state, path.y, path.ridge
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
    n, heaviest = len(path.y), 0.0
    for k in range(n):
        heaviest = larger(heaviest, path.weights[k])
    space.meters[WORK] = 0
    while index < len(path.Cs):
        if not resume:
            # The last solution shows the samples near the margin better than the scaled start.
            begin_next(space, path.state.gradient, not path.squared)  # a factor holds its ridge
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
def find_doubts(path: Path, errors: tuple, error_factor: int, tol: float, out: ndarray) -> None:
    """Mark each C at which the solver stalled, or rounding errors may matter."""
    largest_norm, Cs = 0.0, path.Cs
    for index in range(len(Cs)):
        summary = path.summaries[index]
        # The gradient carries the errors of the earlier solves.
        largest_norm = max(largest_norm, summary[NORM])
        carried = (error_factor + 1 + index) * largest_norm
        scaled = np.sqrt(len(path.y)) * min(Cs[index] / Cs[0], _LARGEST_SCALE)
        is_finished = summary[GAP] <= tol or summary[OUT_OF_STEPS] == 1
        out[index] = not (is_finished and is_trusted(summary, errors, carried, scaled, tol))
