"""Where every route ends: the intercept, the objectives, and whether the answer can be trusted.

A small KKT gap proves nothing if rounding errors in the gradient are as large as the gap, or if K
is not positive semi-definite. The estimator puts its own name in front of each warning.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.linalg.lapack import dpotrf

from svmrepro.kernels import Points
from svmrepro.kernels.dense import DensePoints
from svmrepro.kernels.formulas import Sigmoid
from svmrepro.kernels.sparse import SparsePoints
from svmrepro.kernels.vectors import DISTANT
from svmrepro.runtime.compiled import compiled, compiled_sum
from svmrepro.runtime.threads import serial_blas
from svmrepro.solvers.smo.pairs import FAR, State, Terms, larger, side_of, survey_sum
from svmrepro.solvers.smo.problem import Problem

# The entries of a summary. `certify` fills in those before STEPS. NORM is Σ|β|, LENGTH is ‖β‖,
# BALANCE is Σβ, and MARGIN is half the distance between the levels of two sums.
INTERCEPT, MARGIN, GAP, OBJECTIVE, DUALITY_GAP, SATURATED, NORM, LENGTH, BALANCE = range(9)
STEPS, OUT_OF_STEPS, SUMMARY_SIZE = range(9, 12)

EPSILON = float(np.finfo(float).eps)
ADVICE = (
    "Centre and scale the features (with StandardScaler, for example), remove samples that lie "
    "far from the rest, or lower C."
)
INDEFINITE = (
    "the kernel matrix is not positive semi-definite. A precomputed matrix must hold inner "
    "products or similarities, not distances, a polynomial kernel needs coef0 >= 0, and a "
    "sigmoid kernel is seldom semi-definite."
)
LOCAL_OPTIMUM = f"may have missed the optimum, because {INDEFINITE}"
# Errors below this change no decision in practice, and are not reported however small `tol` is.
_HARMLESS_ERROR = 1e-6
# The relative error allowed in a given kernel matrix, which may come from single precision.
_ENTRY_ERROR = 1e-6
# A multiplier misses its bound by rounding alone if it is within this share of Σ|β| from it,
_AT_BOUND = 1e-13
# and if moving it there changes no gradient by more than this.
_UNNOTICED = 1e-9
# The largest KKT gap, as a share of the margin, at which values divided by that margin mean much.
_LARGEST_RELATIVE_GAP = 0.05
NO_RIDGE = np.empty(0)


class KernelQuality(NamedTuple):
    """How far a kernel matrix can be trusted."""

    magnitudes: ndarray  # the rounding error of Kᵢⱼ is about ε·√(magnitudesᵢ·magnitudesⱼ)
    asymmetry: float = 0.0
    indefinite: bool = False

    def among(self, samples: ndarray) -> "KernelQuality":
        return KernelQuality(self.magnitudes[samples], self.asymmetry, self.indefinite)

    def errors(self, *, in_single: bool = False) -> tuple[float, float, float]:
        """What `is_trusted` needs to know of K."""
        largest = self.magnitudes[self.magnitudes.argmax()]  # which is quicker than `max`
        return float(largest), float(self.asymmetry), 2.0**-25 * in_single


def summarise(problem: Problem) -> ndarray:
    """`certify` for a whole problem."""
    summary, ridge = np.zeros(SUMMARY_SIZE), NO_RIDGE if problem.ridge is None else problem.ridge
    vectors = problem.linear, ridge, problem.diagonal
    certify(problem.state, *vectors, problem.terms, problem.is_hard_margin, summary)
    return summary


@compiled_sum
def certify(
    state: State,
    linear: ndarray,
    ridge: ndarray,
    diagonal: ndarray,
    terms: Terms,
    is_hard_margin: bool,
    summary: ndarray,
) -> None:
    """Fill in the summary of the present multipliers. `ridge` may be empty."""
    _settle_on_bounds(state, diagonal)
    gradient, (epsilon, two_sums) = state.gradient, terms
    summary[GAP] = 0.0
    for side in range(1 + two_sums):
        top, bottom, total, n_free = survey_sum(state, terms, side)
        summary[GAP] = summary[GAP] if summary[GAP] > top - bottom else top - bottom
        summary[INTERCEPT + side] = level_from(top, bottom, total, n_free)
    levels = summary[INTERCEPT], summary[INTERCEPT + two_sums]
    summary[INTERCEPT], summary[MARGIN] = (levels[0] + levels[1]) / 2, (levels[1] - levels[0]) / 2
    norm = squares = balance = objective = duality_gap = 0.0
    worst, n_positive, n_negative = -FAR, 0, 0  # the last two count those short of their limit
    for side in range(len(state.beta) // len(gradient)):
        beta, _, lower, upper = side_of(state, side)
        level = levels[side] - epsilon * (2 * side - 1)
        for k in range(len(beta)):
            value, slope = beta[k], gradient[k] - level
            norm, squares, balance = norm + abs(value), squares + value * value, balance + value
            objective += value * (linear[k] + gradient[k]) / 2
            # What the objective would gain if it kept this slope all the way to the bound.
            room = (upper[k] if slope > 0 else lower[k]) - value
            duality_gap += room * slope if slope else 0.0
            worst = larger(worst, slope if upper[k] > 0 else -slope)
            n_positive += (upper[k] > 0) & (value < upper[k])
            n_negative += (lower[k] < 0) & (value > lower[k])
    objective -= epsilon * norm
    if len(ridge):
        duality_gap = _duality_gap_of_squares(state, ridge, levels[0])
    elif is_hard_margin:
        # Divided by its smallest margin, the decision function is feasible for the primal problem.
        duality_gap = (norm - objective) / (1 - worst) ** 2 - objective if worst < 1 else np.inf
    summary[OBJECTIVE], summary[DUALITY_GAP] = objective, max(duality_gap, 0.0)
    summary[NORM], summary[LENGTH], summary[BALANCE] = norm, np.sqrt(squares), balance
    summary[SATURATED] = not (n_positive and n_negative)


@compiled_sum
def _settle_on_bounds(state: State, diagonal: ndarray) -> None:
    """Put on its bound each multiplier that rounding left beside it, where it would count as free.

    If no other is free, it would move the intercept from the middle of its range to one end.
    """
    beta, _, lower, upper = state
    norm = largest = 0.0
    for k in range(len(beta)):
        norm += abs(beta[k])
    for k in range(len(diagonal)):
        largest = larger(largest, abs(diagonal[k]))
    reach = min(_AT_BOUND * norm, _UNNOTICED / largest)
    for k in range(len(beta)):
        rise, fall = upper[k] - beta[k], beta[k] - lower[k]
        nearest = upper[k] if rise < fall else lower[k]
        beta[k] = nearest if (rise <= reach) | (fall <= reach) else beta[k]


@compiled_sum
def _duality_gap_of_squares(state: State, ridge: ndarray, intercept: float) -> float:
    beta, gradient, _, upper = state
    total = 0.0
    for k in range(len(beta)):
        alpha, slope = abs(beta[k]), gradient[k] - intercept
        slack = (slope if upper[k] > 0 else -slope) + alpha * ridge[k]  # 1 − y·f(x)
        total += slack * slack / (2 * ridge[k]) if slack > 0 else 0.0
        total += alpha * (alpha * ridge[k] / 2 - slack)
    return total


@compiled
def level_from(top: float, bottom: float, total: float, n_free: int) -> float:
    """From a `survey`, the free multipliers' mean slope, or the middle of the optimal range."""
    if n_free:
        return total / n_free
    if top <= -FAR or bottom >= FAR:  # the range is open at one end or at both
        return top if top > -FAR else bottom if bottom < FAR else 0.0
    return (top + bottom) / 2


@compiled_sum
def scaled_tolerance(tol: float, unit: float, linear: ndarray, gradient: ndarray) -> float:
    """The gap to stop at. `tol` is absolute, so it shrinks where the problem's values are small.

    Their size is the range of the linear term or of the start's gradient, or a `Problem.unit`.
    """
    spread = largest = 0.0
    for values in (linear, gradient):
        high = low = -FAR
        for k in range(len(values)):
            high, low = larger(high, values[k]), larger(low, -values[k])
        spread, largest = max(spread, high + low), max(largest, high, low)
    floor = 1e4 * EPSILON * largest  # a smaller gap may be out of reach
    return min(tol, max(tol * min(unit, spread), floor))


@compiled
def is_trusted(
    summary: ndarray, errors: tuple, carried_norm: float, linear_norm: float, tol: float
) -> bool:
    """Whether a coarse bound shows that rounding errors cannot matter, as it nearly always does.

    `errors` comes from `KernelQuality.errors`. `carried_norm` is Σ|β| times the number of its
    rounding errors that the gradient has gathered.
    """
    magnitude, asymmetry, entry_error = errors
    error = EPSILON * (magnitude * carried_norm + linear_norm) + asymmetry * summary[NORM]
    # The errors of single precision have random signs, and so add up as a Euclidean norm.
    error += entry_error * magnitude * summary[LENGTH]
    return error < tol / 20 and keeps_balance(summary) and np.isfinite(summary[OBJECTIVE])


@compiled
def carried_by(start_norm: float, summary: ndarray) -> float:
    """The `carried_norm` of one solve, whose steps' errors add up as a random walk."""
    return (start_norm + summary[NORM]) * (1 + np.sqrt(summary[STEPS]))


@compiled
def keeps_balance(summary: ndarray) -> bool:
    """Whether Σβ is what it should be. The caller subtracts that from BALANCE if it is not zero."""
    return abs(summary[BALANCE]) <= 1e-8 * summary[NORM]


@compiled
def has_vague_margin(summary: ndarray) -> bool:
    """Whether the gap is too large for a solution that is to be divided by its margin."""
    return summary[GAP] >= _LARGEST_RELATIVE_GAP * summary[MARGIN]


def gap_error(problem: Problem, magnitudes: ndarray, tol: float) -> float:
    """By how much rounding errors may put the true KKT gap above `tol` and the computed gap.

    Each sample has an error of its own, so a far sample does no harm unless it is near the margin.
    """
    roots, (beta, gradient, lower, upper) = np.sqrt(magnitudes), problem.state
    errors = EPSILON * (roots * (roots @ np.abs(problem.net())) + np.abs(problem.linear))
    raised, lowered = (State(beta, gradient + e, lower, upper) for e in (errors, -errors))
    widest = max(
        survey_sum(raised, problem.terms, side)[0] - survey_sum(lowered, problem.terms, side)[1]
        for side in range(1 + problem.two_sums)
    )
    return widest - max(tol, problem.gap())


def rounding_warning(error: float, tol: float) -> str:
    """The warning for decision values that are uncertain by `error`; empty if that is small."""
    if error <= max(tol, _HARMLESS_ERROR):
        return ""
    return (
        f"is inexact: rounding errors in its decision values may reach {error:.2g}, above "
        f"tol={tol:g}. {ADVICE}"
    )


def inspect_kernel(points: Points) -> KernelQuality:
    """Find how accurate K is, and test its definiteness unless its formula guarantees that."""
    if not isinstance(points, (DensePoints, SparsePoints)):
        return _test_entries(points, np.abs(points.diagonal()))
    kernel, norms = points.kernel, points.norms
    if kernel.is_linear:
        return KernelQuality(norms)
    if kernel.is_rbf:
        # Values lose digits as γ‖x‖² grows, until they are computed from differences instead.
        # Prediction centres the samples elsewhere, so the largest norm counts for all.
        loss = min(kernel.gamma * norms.max(), 2 * DISTANT)
        return KernelQuality(np.full(len(norms), 1 + loss))
    if isinstance(kernel, Sigmoid):
        return _test_entries(points, np.minimum(kernel.gamma * norms + abs(kernel.coef0), DISTANT))
    magnitudes = (kernel.gamma * norms + abs(kernel.coef0)) ** kernel.degree
    return KernelQuality(magnitudes) if kernel.coef0 >= 0 else _test_entries(points, magnitudes)


def _test_entries(points: Points, magnitudes: ndarray) -> KernelQuality:
    """Testing all of K would cost more than the solve, so beyond 64 samples this tests a part."""
    count = min(len(points), max(64, int(len(points) ** (2 / 3))))
    rows = np.arange(count) * len(points) // count
    with serial_blas():
        block, roots = points[rows].square(), np.sqrt(magnitudes[rows])
    # The diagonal bounds the other entries only if K is semi-definite.
    magnitudes = magnitudes + max(0.0, (np.abs(block) - np.outer(roots, roots)).max())
    asymmetry = (block - block.T).max()
    own = magnitudes[rows]
    origin = own.argsort()[count // 2]
    slack = count * (_ENTRY_ERROR * (own + own[origin]) + asymmetry) + np.finfo(float).tiny
    # Steps keep Σβ, so only the kernel of the differences from one sample must be semi-definite.
    block += block[origin, origin] - block[origin] - block[:, [origin]]
    with serial_blas():
        return KernelQuality(magnitudes, asymmetry, dpotrf(block + np.diag(slack))[1] != 0)
