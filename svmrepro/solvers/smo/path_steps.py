"""From one C to the next: the start of each solve, and what is kept of its end."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled
from svmrepro.solvers.smo.pairs import State, violating_pair
from svmrepro.solvers.smo.path_solver import (
    CREDIT,
    DIAGONAL,
    GUIDE,
    PAIR_GAIN,
    PAIR_WORK,
    STEPS,
    WORK,
    Workspace,
    solve_stored,
)

# The columns of `Path.summary`. The last two are Σ|β| and Σβ.
INTERCEPT, GAP, SATURATED, NORM, BALANCE = range(5)
# Nanoseconds of work before compiled code returns to Python, where Ctrl-C is noticed.
_WORK_AT_ONCE = 3e7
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
def start_at(path: Path, index: int) -> None:
    """Set the problem for this C, and scale the last solution if that makes a better start."""
    beta, gradient, lower, upper = path.state
    y, ridge, C = path.y, path.ridge, path.Cs[index]
    linear = quadratic = 0.0
    n_bounded = n_free = 0
    for k in range(len(y)):
        output, cost = y[k] - gradient[k] - ridge[k] * beta[k], C * path.weights[k]
        ridge[k] = 1 / max(cost, 1e-300) if path.squared and cost else 0.0
        linear += y[k] * beta[k]
        quadratic += beta[k] * (output + ridge[k] * beta[k])
        gradient[k] = output
        n_free += lower[k] < beta[k] < upper[k]
        n_bounded += beta[k] != 0 and beta[k] == lower[k] + upper[k]
    ratio = C / path.Cs[max(0, index - 1)]
    if path.squared:
        scale = linear / quadratic if quadratic > 0 else 1.0
    else:
        # Scaling keeps the bounded multipliers at their bounds, but upsets the free ones.
        scale = ratio if 10 * n_bounded > n_free else 1.0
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
    norm = balance = largest = 0.0
    for k in range(len(beta)):
        largest = max(largest, abs(beta[k]))
    positive_below_bound = negative_below_bound = False
    for k in range(len(beta)):
        path.betas[index, k] = beta[k]
        norm += abs(beta[k])
        balance += beta[k] + 0.0 * gradient[k]  # NaN if the gradient has overflowed
        path.outputs[index, k] = path.y[k] - gradient[k] - path.ridge[k] * beta[k]
        margin = 0.0 if path.squared else _AT_BOUND * min(upper[k] - lower[k], largest)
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
    summary[NORM], summary[BALANCE] = norm, balance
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
    meters[WORK] = 0
    while index < len(path.Cs):
        # The last solution shows better than the scaled start which samples are near the margin.
        for k in range(n):
            space.vectors[GUIDE, k] = gradient[k]
        if not resume:
            start_at(path, index)
            meters[STEPS] = meters[CREDIT] = meters[PAIR_GAIN] = meters[PAIR_WORK] = 0
            if path.squared or index == 0:
                space.factor.size[0] = 0  # it holds the last ridge
                for k in range(n):
                    space.vectors[DIAGONAL, k] = matrix[k * (n + 1)] + path.ridge[k]
        if not solve_stored(matrix, path.state, path.ridge, space, tol, max_steps, _WORK_AT_ONCE):
            break
        record(path, index)
        index, resume = index + 1, False
    return index
