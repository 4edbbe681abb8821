"""The UPSVM paper's equations in plain NumPy, with its slips mended and nothing else.

The rows of X are patterns and y is ±1. Products are taken in their cheapest order, D and A are
applied without being formed, and each inverse is one general solve.
"""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.spatial.distance import cdist

from experiments.common import EXAMPLE_2_KERNEL


@dataclass(frozen=True)
class Plane:
    """A plane in the input space or, given `patterns`, on their kernel values."""

    w: ndarray
    b: float
    patterns: ndarray | None = None

    def decision_function(self, X: ndarray) -> ndarray:
        return (X if self.patterns is None else _kernel(X, self.patterns)) @ self.w + self.b

    def predict(self, X: ndarray) -> ndarray:
        return np.where(self.decision_function(X) > 0, 1, -1)


def linear_psvm(X: ndarray, y: ndarray, C: float) -> Plane:
    """Eq. 15, then Eqs. 12–13."""
    H = _signed(X, y)
    alpha = C * (1 - H @ _solve(H.T @ H, C, H.sum(axis=0)))
    return Plane(X.T @ (y * alpha), y @ alpha)


def linear_upsvm(X: ndarray, y: ndarray, C: float) -> Plane:
    """Eqs. 23–24 in the order of Table 1. They assume classes of equal size."""
    total = X.sum(axis=0)
    w = _solve(X.T @ X - np.outer(total, total / len(y)), C, X.T @ y)
    return Plane(w, -total @ w / len(y))


def kernel_psvm(X: ndarray, y: ndarray, C: float) -> Plane:
    """Eqs. 16–17."""
    K = _kernel(X, X)
    G = _signed(K, y)
    alpha = _solve(G @ G.T, C, np.ones(len(y)))
    return Plane(K @ (y * alpha), y @ alpha, X)


def kernel_upsvm(X: ndarray, y: ndarray, C: float) -> Plane:
    """Eqs. 30–31. They assume classes of equal size."""
    K = _kernel(X, X)
    means = K.mean(axis=0)
    AK = K - means
    beta = C * (y - _solve(AK, C, AK @ y))
    return Plane(beta, -means @ beta, X)


def _kernel(A: ndarray, B: ndarray) -> ndarray:
    return np.exp(-EXAMPLE_2_KERNEL["gamma"] * cdist(A, B, "sqeuclidean"))


def _signed(features: ndarray, y: ndarray) -> ndarray:
    return y[:, None] * np.column_stack([features, -np.ones(len(y))])


def _solve(matrix: ndarray, C: float, side: ndarray) -> ndarray:
    return np.linalg.solve(np.eye(len(matrix)) / C + matrix, side)
