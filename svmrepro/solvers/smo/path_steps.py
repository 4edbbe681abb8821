"""From one C to the next: the start of each solve, and what is kept of its end."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled
from svmrepro.solvers.smo.pairs import State, violating_pair
from svmrepro.solvers.smo.path_solver import CREDIT, STEPS, WORK, Workspace, solve_stored

# The columns of `Path.summary`.
INTERCEPT, GAP, SATURATED, N_STEPS, WW = range(5)
# Nanoseconds of work before compiled code returns to Python, where Ctrl-C is noticed.
_WORK_AT_ONCE = 1e8
# A multiplier this close to a bound, as a share of its range, misses it by rounding alone.
_AT_BOUND = 1e-12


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
    summary: ndarray

    @classmethod
    def at_zero(cls, y: ndarray, weights: ndarray, Cs: ndarray, p: int) -> "Path":
        beta, lower, upper, ridge = np.zeros((4, len(y)))
        betas, outputs = np.empty((2, len(Cs), len(y)))
        state, summary = State(beta, y.copy(), lower, upper), np.zeros((len(Cs), 5))
        return cls(y, weights, Cs, p == 2, state, ridge, betas, outputs, summary)


@compiled
def start_at(path: Path, index: int, bias: float) -> None:
    """Set the problem for this C, and scale the last solution if that makes a better start."""
    beta, gradient, lower, upper = path.state
    y, ridge, C = path.y, path.ridge, path.Cs[index]
    linear = quadratic = 0.0
    for k in range(len(y)):
        output, cost = y[k] - gradient[k] - ridge[k] * beta[k], C * path.weights[k]
        ridge[k] = 1 / max(cost, 1e-300) if path.squared and cost else 0.0
        linear += y[k] * beta[k]
        quadratic += beta[k] * (output + ridge[k] * beta[k])
        gradient[k] = output
    ratio = C / path.Cs[max(0, index - 1)]
    if path.squared:
        scale = linear / quadratic if quadratic > 0 else 1.0
    else:
        scale = ratio if linear > (1 + bias * (ratio - 1)) * quadratic else 1.0
    for k in range(len(y)):
        bound = y[k] * (np.inf if ridge[k] else C * path.weights[k])
        was_bounded = beta[k] != 0 and beta[k] == lower[k] + upper[k]
        lower[k], upper[k] = min(bound, 0.0), max(bound, 0.0)
        scaled = min(max(scale * beta[k], lower[k]), upper[k])
        beta[k] = bound if was_bounded and scale == ratio else scaled
        gradient[k] = y[k] - scale * gradient[k] - ridge[k] * beta[k]


@compiled
def record(path: Path, index: int) -> None:
    """Keep the present multipliers as the solution at this C."""
    beta, gradient, lower, upper = path.state
    total, n_free, highest, lowest = 0.0, 0, -np.inf, np.inf
    positive_below_bound = negative_below_bound = False
    for k in range(len(beta)):
        path.betas[index, k] = beta[k]
        path.outputs[index, k] = path.y[k] - gradient[k] - path.ridge[k] * beta[k]
        margin = 0.0 if path.squared else _AT_BOUND * min(upper[k] - lower[k], 1.0)
        can_rise, can_fall = beta[k] < upper[k] - margin, beta[k] > lower[k] + margin
        total += gradient[k] if can_rise and can_fall else 0.0
        n_free += can_rise & can_fall
        highest = max(highest, gradient[k] if can_rise else -np.inf)
        lowest = min(lowest, gradient[k] if can_fall else np.inf)
        positive_below_bound |= can_rise & (path.y[k] > 0)
        negative_below_bound |= can_fall & (path.y[k] < 0)
    i, j = violating_pair(path.state)
    summary = path.summary[index]
    summary[INTERCEPT] = total / n_free if n_free else (highest + lowest) / 2
    summary[GAP] = gradient[i] - gradient[j] if min(i, j) >= 0 else 0.0
    summary[SATURATED] = not (positive_below_bound and negative_below_bound)


@compiled
def advance(
    path: Path,
    index: int,
    resume: bool,
    matrix: ndarray,
    space: Workspace,
    tol: float,
    max_steps: int,
) -> int:
    """Solve from the C at `index` on, for a short while. Returns the first that is unfinished."""
    meters, gradient, n = space.meters, path.state.gradient, len(path.y)
    diagonal, guide = space.vectors[8], space.vectors[6]
    meters[WORK] = 0
    while index < len(path.Cs):
        for k in range(n):
            guide[k] = gradient[k]
        before = meters[WORK]
        if not resume:
            start_at(path, index, space.T[5])
            meters[STEPS] = 0
            meters[CREDIT] = space.T[7]*max(meters[CREDIT], 0.0) + space.T[8]*n*space.factor.size[0]
            if path.squared:  # the ridge in the factor has changed
                space.factor.size[0] = 0
            for k in range(n):
                diagonal[k] = matrix[k * (n + 1)] + path.ridge[k]
        done = solve_stored(
            matrix, path.state, diagonal, path.ridge, guide, space, tol, max_steps, _WORK_AT_ONCE
        )
        path.summary[index, WW] += meters[WORK] - before
        if not done:
            break
        record(path, index)
        path.summary[index, N_STEPS] = meters[STEPS]
        index, resume = index + 1, False
    return index
