"""Linear PSVM and UPSVM, solved in the smaller of the two spaces."""

from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Kernel, offset_of, prepare, shifted
from svmrepro.runtime.memory import require_memory
from svmrepro.solvers.proximal.dual import solve_dual
from svmrepro.solvers.proximal.moments import Moments, data_moments
from svmrepro.solvers.proximal.primal import penalise_intercept, solve_primal
from svmrepro.solvers.solution import Solution

_WAY_OUT = "Use SVM, whose memory is bounded by cache_size, or fewer features."


def is_wide(X: Any) -> bool:
    """Whether the space of the patterns is the smaller one, by enough to matter."""
    return X.shape[1] > max(X.shape[0], 64)


def linear_moments(X: Any, targets: ndarray, weights: ndarray | None) -> Moments:
    """The moments of X, unless they would not fit in memory."""
    require_memory(1.6 * X.shape[1] ** 2, f"A linear fit to {X.shape[1]:,} features", _WAY_OUT)
    return data_moments(X, targets, weights)


def solve_moments(moments: Moments, C: float, *, biased: bool) -> Solution:
    """The plane from the moments of any number of rows."""
    w, b = solve_primal(moments, C, biased=biased)
    return Solution(b, coef=w)


def solve_wide(
    X: Any, targets: ndarray, weights: ndarray | None, C: float, *, biased: bool
) -> Solution:
    """The plane for more features than rows, as a combination of the rows."""
    n_rows = X.shape[0]
    require_memory(0.8 * n_rows**2, f"A linear fit to {n_rows:,} wide rows", _WAY_OUT)
    points = prepare(Kernel("linear"), X)
    lift = points.diagonal().mean() / n_rows
    offset = offset_of(X)
    moved = shifted(X, offset)
    weight = n_rows if weights is None else weights.sum()
    shares = np.full(n_rows, 1 / weight) if weights is None else weights / weight
    mean, target_mean = offset + shares @ moved, shares @ targets
    if not biased:
        w = moved.T @ solve_dual(points, targets, weights, C, lift=lift)[0]
        return Solution(target_mean - mean @ w, coef=w)
    sides = np.column_stack([targets, moved @ mean])
    solved = moved.T @ solve_dual(points, sides, weights, C, lift=lift)[0]
    response = C * (mean - solved[:, -1])  # by the matrix inversion lemma
    w, b = penalise_intercept(solved[:, :-1], response, mean, target_mean, weight, C)
    return Solution(b, coef=w)
