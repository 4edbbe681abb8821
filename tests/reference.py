"""The papers' equations, written naively, and a QP solver. Rows of X are patterns; y is ±1."""

import clarabel
import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist


def gaussians(n, seed=0):
    """Example 2."""
    rng = np.random.default_rng(seed)
    X = np.vstack([rng.normal(0, 1, (n // 2, 2)), rng.normal([2, 0], 2, (n // 2, 2))])
    return X, np.repeat([1, -1], n // 2)


def random_problem(seed, n=40, d=3):
    """Overlapping classes of unequal size."""
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(n) < 0.35, 1, -1)
    y[:4] = 1, -1, 1, -1
    return rng.normal(size=(n, d)) + 0.7 * y[:, None] + 1, y


def kernel_matrix(A, B, kernel, gamma=0.125, degree=3, coef0=0.0):
    if kernel == "rbf":
        return np.exp(-gamma * cdist(A, B, "sqeuclidean"))
    return A @ B.T if kernel == "linear" else (gamma * A @ B.T + coef0) ** degree


def psvm(features, y, C):
    """Eqs. 11–13 on X, or Eqs. 16–17 on K. Returns (w, b)."""
    D, e = np.diag(y), np.ones(len(y))
    H = D @ np.column_stack([features, -e])
    alpha = np.linalg.solve(np.eye(len(y)) / C + H @ H.T, e)
    return features.T @ D @ alpha, e @ D @ alpha


def upsvm_as_printed(X, y, C):
    """Eqs. 23–24, which assume classes of equal size. Returns (w, b)."""
    n, d = X.shape
    A = np.eye(n) - np.ones((n, n)) / n
    w = np.linalg.solve(np.eye(d) / C + X.T @ A @ X, X.T @ y)
    return w, -(X @ w).mean()


def kernel_upsvm_as_printed(K, y, C):
    """Eqs. 30–31, which assume classes of equal size. Returns (Dα, b)."""
    n = len(y)
    A = np.eye(n) - np.ones((n, n)) / n
    beta = C * (y - np.linalg.solve(np.eye(n) / C + A @ K, A @ K @ y))
    return beta, -(K @ beta).mean()


def kernel_upsvm(K, y, C):
    """The optimality conditions of Eq. 19, as one bordered system. Returns (β, b)."""
    e = np.ones((len(y), 1))
    system = np.block([[K + np.eye(len(y)) / C, e], [e.T, np.zeros((1, 1))]])
    solution = np.linalg.solve(system, np.append(y, 0))
    return solution[:-1], solution[-1]


def svm_dual(K, y, C, p=1):
    """Eq. 5 by an interior-point method. Returns (α, the dual objective)."""
    n = len(y)
    Q = np.outer(y, y) * K + (np.eye(n) / C if p == 2 else 0)
    rows, limits = [y[None, :], -np.eye(n)], [np.zeros(1 + n)]
    if p == 1 and np.isfinite(C):
        rows.append(np.eye(n))
        limits.append(np.full(n, C))
    A, b = sparse.csc_matrix(np.vstack(rows)), np.concatenate(limits)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(len(b) - 1)]
    result = clarabel.DefaultSolver(
        sparse.csc_matrix(np.triu(Q)), -np.ones(n), A, b, cones, settings
    ).solve()
    assert "Solved" in str(result.status)
    return np.array(result.x), -result.obj_val
