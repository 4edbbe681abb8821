"""One binary problem of the linear SVM, in the signed multipliers β of `smo/problem.py`."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.kernels.dense import DensePoints
from svmrepro.kernels.sparse import SparsePoints
from svmrepro.runtime.compiled import compiled
from svmrepro.solvers.linear.rows import Rows, add_rows, times

# A multiplier within this share of C from a bound is there but for rounding errors.
_ROUNDING = 1e-13


class Point(NamedTuple):
    """Where a method stopped. Newton's w and b are more accurate than those that β gives."""

    beta: ndarray  # feasible
    w: ndarray
    b: float
    steps: int
    is_optimal: bool


class LinearTask:
    """Maximise yᵀβ − εΣ|β| − ½‖Xᵀβ‖² − ½Σ ridgeᵢβᵢ² − ½·bias·(Σβ)² within lower ≤ β ≤ upper.

    The intercept is bias·Σβ, as if each sample had one more feature of value √bias. An infinite
    `bias` leaves it free, and demands Σβ = 0. With an `epsilon`, y holds targets and not labels.
    """

    def __init__(
        self,
        points: DensePoints | SparsePoints,
        y: ndarray,
        costs: ndarray,
        p: int,
        tol: float,
        bias: float = np.inf,
        epsilon: float | None = None,
    ) -> None:
        self.rows: Rows = points.rows
        self.norms, self.y, self.costs, self.p = points.norms, y, costs, p
        self.bias, self.has_free_intercept, self.epsilon = bias, bias == np.inf, epsilon or 0.0
        self.aim = 0.9 * tol  # the KKT gap to stop at, which leaves room for rounding errors
        self.n_features, self.n_entries = shape_of(points)
        limits = costs if p == 1 else np.full(len(y), np.inf)
        if epsilon is None:
            self.lower, self.upper = np.minimum(y * limits, 0.0), np.maximum(y * limits, 0.0)
        else:
            self.lower, self.upper = -limits, limits
        self.ridge = np.zeros(len(y)) if p == 1 else 1 / costs
        self.whole_gram: ndarray | None = None  # Newton's matrix of all samples, once it is known

    def weights(self, beta: ndarray) -> ndarray:
        """w = Xᵀβ."""
        add_rows(self.rows, beta, w := np.zeros(self.n_features))
        return w

    def gradient(self, beta: ndarray, w: ndarray) -> ndarray:
        """The dual gradient without ε. At the optimum, a free multiplier's is a free intercept."""
        gradient = self.y - times(self.rows, w) - self.ridge * beta
        return gradient if self.has_free_intercept else gradient - self.bias * beta.sum()

    def extremes(self, beta: ndarray, gradient: ndarray) -> tuple[float, float]:
        """The highest slope of a multiplier that can rise, and the lowest of one that can fall.

        The first less the second is the KKT gap.
        """
        highest, lowest = _extremes(beta, gradient, self.lower, self.upper, self.epsilon)
        # Without the constraint on Σβ, the slopes must meet at zero.
        return (highest, lowest) if self.has_free_intercept else (max(highest, 0), min(lowest, 0))

    def intercept(self, beta: ndarray, gradient: ndarray) -> float:
        """b, which if it is free is estimated from multipliers that need not be optimal."""
        if not self.has_free_intercept:
            return float(self.bias * beta.sum())
        free = (self.lower < beta) & (beta < self.upper)
        return float(gradient[free].mean()) if free.any() else 0.0

    def objective(self, beta: ndarray) -> float:
        w = self.weights(beta)
        constant = 0.0 if self.has_free_intercept else self.bias * beta.sum() ** 2 / 2
        gain = beta @ (self.y - self.ridge * beta / 2) - self.epsilon * np.abs(beta).sum()
        return float(gain - w @ w / 2 - constant)

    def primal_objective(self, w: ndarray, b: float) -> float:
        residuals = self.y - times(self.rows, w) - b
        slack = np.maximum(residuals * (self.upper > 0), -residuals * (self.lower < 0))
        loss = self.costs @ np.maximum(slack - self.epsilon, 0.0) ** self.p / self.p
        return float(loss + (w @ w + (b * b / self.bias if b else 0.0)) / 2)

    def best_multiple(self, beta: ndarray) -> ndarray:
        """The multiple of β, from 0 to 1, with the highest objective: never worse than no start."""
        w = self.weights(beta)
        share = (beta @ self.y) / (w @ w + beta @ (self.ridge * beta))
        return min(share, 1.0) * beta if share > 0 else np.zeros(len(beta))

    def balanced(self, beta: ndarray, b: float) -> ndarray:
        """Nearby multipliers whose sum is b / bias. Those at a bound stay there if they can."""
        signs, alpha = np.sign(beta), np.abs(beta)
        room = alpha
        if self.p == 1:
            alpha = np.where(alpha >= self.costs * (1 - _ROUNDING), self.costs, alpha)
            room = np.minimum(alpha, self.costs - alpha)
        excess, total_room = alpha @ signs - b / self.bias if self.bias else 0.0, room.sum()
        if abs(excess) <= total_room * (1 + _ROUNDING) and total_room > 0:
            alpha = alpha - signs * room * (excess / total_room)
        elif self.has_free_intercept and abs(excess) > _ROUNDING * alpha.sum():
            heavier = signs * excess > 0
            alpha[heavier] *= alpha[~heavier].sum() / alpha[heavier].sum()
        return np.minimum(np.maximum(signs * alpha, self.lower), self.upper)


def shape_of(points: DensePoints | SparsePoints) -> tuple[int, int]:
    """The number of features, and of stored entries."""
    if isinstance(points, DensePoints):
        return points.rows.shape[1], points.rows.size
    return points.n_features, int((points.rows.ends - points.rows.starts).sum())


@compiled
def slopes(beta: float, gradient: float, epsilon: float) -> tuple[float, float]:
    """The objective's slope as a multiplier rises and as it falls, which differ at zero."""
    rising = gradient - (epsilon if beta >= 0 else -epsilon)
    return rising, rising + (2 * epsilon if beta == 0 else 0.0)


@compiled
def shrunk(value: float, amount: float) -> float:
    """Soft thresholding: the value moved towards zero by this amount, but not past it."""
    return value - min(max(value, -amount), amount)


@compiled
def _extremes(
    beta: ndarray, gradient: ndarray, lower: ndarray, upper: ndarray, epsilon: float
) -> tuple[float, float]:
    highest, lowest = -np.inf, np.inf
    for k in range(len(beta)):
        rising, falling = slopes(beta[k], gradient[k], epsilon)
        highest = max(highest, rising if beta[k] < upper[k] else -np.inf)
        lowest = min(lowest, falling if beta[k] > lower[k] else np.inf)
    return highest, lowest
