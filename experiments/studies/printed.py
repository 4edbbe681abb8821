"""The UPSVM paper's equations in plain NumPy, with its misprints corrected and nothing else.

The rows of X are samples, y is ±1, and K is the kernel matrix. Each function returns w and b.
Products are taken in their cheapest order, the paper's matrices D and A are applied without being
formed, and each inverse is one general solve.
"""

import time
from typing import Self

import numpy as np
from numpy import ndarray
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator


class AsPrinted(BaseEstimator):
    """PSVM or UPSVM by the paper's equations, as a solver that the harness can run.

    `method` is "psvm" or "upsvm", and `kernel` is "linear" or "rbf". The labels must be ±1.
    """

    def __init__(
        self, method: str = "upsvm", C: float = 1, kernel: str = "linear", gamma: float = 1
    ) -> None:
        self.method, self.C, self.kernel, self.gamma = method, C, kernel, gamma

    def fit(self, X: ndarray, y: ndarray) -> Self:
        solve = _EQUATIONS[self.kernel, self.method]
        self.classes_, self.samples_ = np.array([-1, 1]), X
        started = time.perf_counter()
        self.coef_, self.intercept_ = solve(self._features(X), y, self.C)
        self.solve_seconds_ = time.perf_counter() - started
        return self

    def decision_function(self, X: ndarray) -> ndarray:
        return self._features(X) @ self.coef_ + self.intercept_

    def predict(self, X: ndarray) -> ndarray:
        return np.where(self.decision_function(X) > 0, 1, -1)

    def _features(self, X: ndarray) -> ndarray:
        if self.kernel == "linear":
            return X
        return np.exp(-self.gamma * cdist(X, self.samples_, "sqeuclidean"))


def _linear_psvm(X: ndarray, y: ndarray, C: float) -> tuple[ndarray, float]:
    """Solve the paper's Eq. 15 for the multipliers, and take w and b from Eqs. 12–13."""
    H = _signed(X, y)
    alpha = C * (1 - H @ _solve(H.T @ H, C, H.sum(axis=0)))
    return X.T @ (y * alpha), y @ alpha


def _linear_upsvm(X: ndarray, y: ndarray, C: float) -> tuple[ndarray, float]:
    """Solve the paper's Eqs. 23–24 in the order of its Table 1. They assume equal class sizes."""
    total = X.sum(axis=0)
    w = _solve(X.T @ X - np.outer(total, total / len(y)), C, X.T @ y)
    return w, -total @ w / len(y)


def _kernel_psvm(K: ndarray, y: ndarray, C: float) -> tuple[ndarray, float]:
    """Solve the paper's Eqs. 16–17."""
    G = _signed(K, y)
    alpha = _solve(G @ G.T, C, np.ones(len(y)))
    return K @ (y * alpha), y @ alpha


def _kernel_upsvm(K: ndarray, y: ndarray, C: float) -> tuple[ndarray, float]:
    """Solve the paper's Eqs. 30–31. They assume equal class sizes."""
    means = K.mean(axis=0)
    AK = K - means
    beta = C * (y - _solve(AK, C, AK @ y))
    return beta, -means @ beta


def _signed(features: ndarray, y: ndarray) -> ndarray:
    """Append a column of -1, and multiply each row by its label."""
    return y[:, None] * np.column_stack([features, -np.ones(len(y))])


def _solve(matrix: ndarray, C: float, right_side: ndarray) -> ndarray:
    return np.linalg.solve(np.eye(len(matrix)) / C + matrix, right_side)


_EQUATIONS = {
    ("linear", "psvm"): _linear_psvm,
    ("linear", "upsvm"): _linear_upsvm,
    ("rbf", "psvm"): _kernel_psvm,
    ("rbf", "upsvm"): _kernel_upsvm,
}
