"""One binary problem of the linear SVM, in the signed multipliers β of `solve_qp`."""

import numpy as np
from numpy import ndarray

from svmrepro.kernels.dense import DensePoints
from svmrepro.kernels.sparse import SparsePoints
from svmrepro.runtime.compiled import compiled
from svmrepro.solvers.linear.rows import Rows, add_rows, times

# A multiplier within this share of C from a bound is there but for rounding errors.
_ROUNDING = 1e-13


class Task:
    """Maximise yᵀβ − ½‖Xᵀβ‖² − ½Σ ridgeᵢβᵢ² subject to lower ≤ β ≤ upper and Σβ = 0."""

    def __init__(
        self, points: DensePoints | SparsePoints, y: ndarray, costs: ndarray, p: int, tol: float
    ) -> None:
        self.rows: Rows = points.rows
        self.norms, self.y, self.costs, self.p = points.norms, y, costs, p
        self.aim = 0.9 * tol  # the KKT gap to stop at, which leaves room for rounding errors
        self.n_features, self.n_entries = shape_of(points)
        limits = y * (costs if p == 1 else np.inf)
        self.lower, self.upper = np.minimum(limits, 0.0), np.maximum(limits, 0.0)
        self.ridge = np.zeros(len(y)) if p == 1 else 1 / costs

    def weights(self, beta: ndarray) -> ndarray:
        """w = Xᵀβ."""
        add_rows(self.rows, beta, w := np.zeros(self.n_features))
        return w

    def gradient(self, beta: ndarray, w: ndarray) -> ndarray:
        """The dual gradient, which at the optimum is the intercept for every free multiplier."""
        return self.y - times(self.rows, w) - self.ridge * beta

    def extremes(self, beta: ndarray, gradient: ndarray) -> tuple[float, float]:
        """The highest gradient of a multiplier that can rise, and the lowest of one that can fall.

        The first less the second is the KKT gap.
        """
        return _extremes(beta, gradient, self.lower, self.upper)

    def intercept(self, beta: ndarray, gradient: ndarray) -> float:
        """An estimate of b from multipliers that need not be optimal."""
        free = (self.lower < beta) & (beta < self.upper)
        return float(gradient[free].mean()) if free.any() else 0.0

    def objective(self, beta: ndarray) -> float:
        w = self.weights(beta)
        return float(beta @ (self.y - self.ridge * beta / 2) - w @ w / 2)

    def best_multiple(self, beta: ndarray) -> ndarray:
        """The multiple of β, from 0 to 1, with the highest objective: never worse than no start."""
        w = self.weights(beta)
        share = (beta @ self.y) / (w @ w + beta @ (self.ridge * beta))
        return min(share, 1.0) * beta if share > 0 else np.zeros(len(beta))

    def balanced(self, beta: ndarray) -> ndarray:
        """Nearby multipliers whose sum is zero. Those at a bound stay there if that is possible."""
        alpha = room = np.abs(beta)
        if self.p == 1:
            alpha = np.where(alpha >= self.costs * (1 - _ROUNDING), self.costs, alpha)
            room = np.minimum(alpha, self.costs - alpha)
        excess, total_room = alpha @ self.y, room.sum()
        if abs(excess) <= total_room * (1 + _ROUNDING) and total_room > 0:
            alpha = alpha - self.y * room * (excess / total_room)
        elif abs(excess) > _ROUNDING * alpha.sum():
            heavier = self.y * excess > 0
            alpha[heavier] *= alpha[~heavier].sum() / alpha[heavier].sum()
        return np.minimum(np.maximum(self.y * alpha, self.lower), self.upper)


def shape_of(points: DensePoints | SparsePoints) -> tuple[int, int]:
    """The number of features, and of stored entries."""
    if isinstance(points, DensePoints):
        return points.rows.shape[1], points.rows.size
    return points.n_features, int((points.rows.ends - points.rows.starts).sum())


@compiled
def _extremes(
    beta: ndarray, gradient: ndarray, lower: ndarray, upper: ndarray
) -> tuple[float, float]:
    highest, lowest = -np.inf, np.inf
    for k in range(len(beta)):
        highest = max(highest, gradient[k] if beta[k] < upper[k] else -np.inf)
        lowest = min(lowest, gradient[k] if beta[k] > lower[k] else np.inf)
    return highest, lowest
