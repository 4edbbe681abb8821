"""From one C to the next: the start of each solve, and what is kept of its end."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_inner, compiled_sum, compiled_with_arrays
from svmrepro.solvers.smo.pairs import State
from svmrepro.solvers.smo.path.factor import GAPS, LENGTH
from svmrepro.solvers.smo.path.members import clear, subtract_rows
from svmrepro.solvers.smo.path.rounds import solve_stored
from svmrepro.solvers.smo.path.sets import larger, survey
from svmrepro.solvers.smo.path.steps import LEAST_RATE
from svmrepro.solvers.smo.path.workspace import (
    CHANGE,
    CREDIT,
    CREDIT_RATE,
    DIAGONAL,
    GUIDE,
    IN_USE,
    LARGEST_SINGLE_C,
    MOVED,
    NEEDS_DOUBLE,
    PAIR_GAIN,
    PAIR_WORK,
    STEPS,
    WORK,
    Workspace,
)
from svmrepro.solvers.smo.starts import balance

# The columns of `Path.summary`. The last two are Σ|β| and Σβ.
INTERCEPT, GAP, SATURATED, STALLED, NORM, BALANCE = range(6)
# Single precision serves while a move from bound to bound errs by at most 4·tol in the gradient.
_SINGLE_REACH = 4 * 2**24
# A scaled start also scales the gradient's rounding errors. This is the most that they may grow.
LARGEST_SCALE = 1e8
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
        state, summary = State(beta, y.copy(), lower, upper), np.zeros((len(Cs), 6))
        return cls(y, weights, Cs, p == 2, state, ridge, betas, outputs, summary)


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
    """Whether this C is the first beyond a further power of LARGEST_SCALE times the first."""
    first, unit = np.log(Cs[0]), np.log(LARGEST_SCALE)
    return (np.log(Cs[index]) - first) // unit > (np.log(Cs[max(0, index - 1)]) - first) // unit


@compiled_inner
def _recompute_gradient(path: Path, matrix: ndarray, space: Workspace) -> None:
    beta, gradient, _, _ = path.state
    moved, change, count = space.indices[MOVED], space.vectors[CHANGE], 0
    for k in range(len(beta)):
        gradient[k], moved[count], change[count] = path.y[k], k, beta[k]
        count += beta[k] != 0
    subtract_rows(gradient, matrix, path.ridge, moved[:count], change, 0.0)


@compiled_with_arrays
def start_from(path: Path, earlier: ndarray, output: ndarray, matrix: ndarray) -> None:
    """Set the problem for the first C, and start from multipliers whose Kβ is `output`."""
    beta, gradient, lower, upper = path.state
    start_at(path, 0)
    for k in range(len(beta)):
        beta[k], gradient[k] = min(max(earlier[k], lower[k]), upper[k]), path.y[k] - output[k]
    balance(beta, lower, upper)
    moved, change, count = np.empty(len(beta), np.int64), np.empty(len(beta) + 3), 0
    for k in range(len(beta)):
        moved[count], change[count] = k, beta[k] - earlier[k]
        count += change[count] != 0
    subtract_rows(gradient, matrix, path.ridge, moved[:count], change, 0.0)


@compiled_sum
def record(path: Path, index: int) -> None:
    """Keep the present multipliers as the solution at this C."""
    beta, gradient, lower, upper = path.state
    y, betas, outputs, summary = path.y, path.betas[index], path.outputs[index], path.summary[index]
    norm = signed = largest = 0.0
    for k in range(len(beta)):
        betas[k], outputs[k] = beta[k], y[k] - gradient[k] - path.ridge[k] * beta[k]
        norm, signed = norm + abs(beta[k]), signed + beta[k]
        largest = larger(largest, abs(beta[k]))
    total, highest, lowest, share = 0.0, -np.inf, -np.inf, 0.0 if path.squared else _AT_BOUND
    n_free = n_positive = n_negative = 0  # the last two count those below their bound
    for k in range(len(beta)):
        width, value = upper[k] - lower[k], gradient[k]
        margin = share * (width if width < largest else largest)
        can_rise, can_fall = beta[k] < upper[k] - margin, beta[k] > lower[k] + margin
        total += value if can_rise & can_fall else 0.0
        n_free += can_rise & can_fall
        highest = larger(highest, value if can_rise else -np.inf)
        lowest = larger(lowest, -value if can_fall else -np.inf)
        n_positive += can_rise & (y[k] > 0)
        n_negative += can_fall & (y[k] < 0)
    summary[INTERCEPT] = total / n_free if n_free else (highest - lowest) / 2
    summary[GAP], summary[STALLED] = survey(path.state, gradient)[0], False
    summary[NORM], summary[BALANCE] = norm, signed
    summary[SATURATED] = not (n_positive and n_negative)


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
    """Solve from the C at `index` on, for a short while. Returns the first that is unfinished.

    It sets NEEDS_DOUBLE if the workspace has single precision and that does not suffice.
    """
    meters, state, n = space.meters, path.state, len(path.y)
    if not meters[IN_USE]:
        _prepare(space, matrix, path.weights, tol)
    is_single = space.gradient.itemsize == 4
    # So many steps suggest that the rounding errors of single precision hold the solver back.
    steps = min(max_steps, 30 * n + 5000) if is_single else max_steps
    meters[WORK] = meters[NEEDS_DOUBLE] = 0
    while index < len(path.Cs):
        # The last solution shows better than the scaled start which samples are near the margin.
        for k in range(n):
            space.vectors[GUIDE, k] = state.gradient[k]
        if not resume:
            start_at(path, index)
            if needs_fresh_gradient(path.Cs, index):
                _recompute_gradient(path, matrix, space)
            meters[STEPS] = meters[CREDIT] = meters[PAIR_GAIN] = meters[PAIR_WORK] = 0
            if path.squared:  # the factor holds the last ridge
                space.factor.counts[LENGTH] = space.factor.counts[GAPS] = 0
        meters[NEEDS_DOUBLE] = is_single and path.Cs[index] > meters[LARGEST_SINGLE_C]
        if meters[NEEDS_DOUBLE]:
            break
        if not solve_stored(matrix, state, path.ridge, space, tol, steps, _WORK_AT_ONCE):
            break
        record(path, index)
        stalled = path.summary[index, GAP] > tol and meters[STEPS] < max_steps
        path.summary[index, STALLED], meters[NEEDS_DOUBLE] = stalled, stalled and is_single
        if meters[NEEDS_DOUBLE]:
            break
        index, resume = index + 1, False
    return index


@compiled_inner
def _prepare(space: Workspace, matrix: ndarray, weights: ndarray, tol: float) -> None:
    """Forget the last problem, and find the largest C for which single precision serves."""
    clear(space.members)
    space.factor.counts[LENGTH] = space.factor.counts[GAPS] = 0
    spread = heaviest = 0.0  # no entry of H exceeds four times the largest in its first row
    for k in range(len(matrix)):
        space.vectors[DIAGONAL, k] = matrix[k, k]
        spread = max(spread, (matrix[0, 0] + matrix[k, k]) / 2 - matrix[0, k])
        heaviest = max(heaviest, weights[k])
    reach = _SINGLE_REACH * min(tol, 1e-3) if 1e-12 < spread < 1e12 else 0.0
    space.meters[LARGEST_SINGLE_C] = reach / (spread * heaviest) if reach else 0.0
    space.meters[CREDIT_RATE], space.meters[IN_USE] = LEAST_RATE, True
