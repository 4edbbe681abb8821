"""Seeded SVM problems that strain double precision, and their optimality conditions in mpmath."""

import mpmath
import numpy as np

from svmrepro import SVM

DIFFICULTIES = ["offset", "scale", "column", "far row", "two groups", "weights", "cost"]


def hard_problem(seed, n=24):
    """Returns an unfitted model, X, y and the weights, with one difficulty or two."""
    rng = np.random.default_rng(seed)
    y = np.resize([1, -1, -1], n)
    X = rng.normal(size=(n, 3)) + rng.choice([0.5, 2]) * y[:, None]
    difficulties = {DIFFICULTIES[seed % len(DIFFICULTIES)], rng.choice([*DIFFICULTIES, *[""] * 7])}
    C, weights, gamma = 10 ** rng.uniform(-2, 3), None, 10 ** rng.uniform(-2, 0.5)
    if "far row" in difficulties:
        X[rng.integers(n), 0] = rng.choice([-1, 1]) * 10 ** rng.uniform(2, 14)
    if "two groups" in difficulties:
        X[: n // 2, 1] += 10 ** rng.uniform(1, 10)
    if "column" in difficulties:
        X[:, 2] *= 10 ** rng.uniform(-8, 8)
    if "offset" in difficulties:
        X += 10 ** rng.uniform(0, 14)
    if "scale" in difficulties:
        scale = 10 ** rng.uniform(-8, 8)
        X, gamma = X * scale, gamma / scale**2
    if "weights" in difficulties:
        weights = 10 ** (rng.uniform(1, 10) * rng.uniform(-1, 1, n))
    if "cost" in difficulties:
        C = np.inf if rng.random() < 0.2 else 10 ** rng.uniform(-14, 16)
    model = SVM(C, kernel=str(rng.choice(["linear", "rbf", "poly"])), gamma=gamma, coef0=1.0)
    model.set_params(p=int(rng.choice([1, 2])), max_iter=30_000)
    if rng.random() < 0.25:
        model.set_params(selection=str(rng.choice(["max_violating", "platt"])))
    return model, X, y, weights


def exact(values):
    return np.vectorize(mpmath.mpf, otypes=[object])(np.asarray(values, dtype=float))


def exact_values(model, X):
    """The decision values of the model as stored, in every form that it has."""
    X, beta, b = exact(X), exact(model.dual_coef_[0]), exact(model.intercept_)
    if model.kernel == "linear":
        center, coef = np.sort(X, axis=0)[len(X) // 2], exact(model.coef_[0])
        from_multipliers = (X - center) @ (beta @ (X[model.support_] - center))
        return [X @ coef + b, from_multipliers + (center @ coef + b)]
    if model.kernel == "poly":
        return [(model.gamma * (X @ X[model.support_].T) + model.coef0) ** model.degree @ beta + b]
    distances = ((X[:, None] - X[model.support_]) ** 2).sum(axis=2)
    return [np.vectorize(mpmath.exp)(-model.gamma * distances) @ beta + b]


@mpmath.workdps(150)
def true_violation(model, X, y, weights=None):
    """The furthest that any margin lies on the wrong side of 1, exactly or as predicted."""
    costs = model.C * (np.ones(len(y)) if weights is None else weights)
    alpha = np.zeros(len(y))
    alpha[model.support_] = y[model.support_] * model.dual_coef_[0]
    limits = costs if model.p == 1 else np.inf
    if not ((alpha >= 0) & (alpha <= limits)).all() or abs(alpha @ y) > 1e-8 * alpha.sum():
        return np.inf
    values = np.array([*exact_values(model, X), model.decision_function(X)], dtype=float)
    excess = y * values - 1 + (alpha / costs if model.p == 2 else 0)
    return np.max([np.where(alpha > 0, excess, 0), np.where(alpha < limits, -excess, 0)])
