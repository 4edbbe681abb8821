"""Small, badly scaled proximal problems, and their solutions in 150-digit arithmetic."""

import warnings
from dataclasses import dataclass

import mpmath
import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from svmrepro import PSVM, UPSVM, UPSVMCV
from svmrepro.errors import IllConditionedError

precise = mpmath.MPContext()
precise.dps = 150
to_precise = np.vectorize(lambda value: precise.mpf(float(value)), otypes=[object])


@dataclass
class Case:
    model: object
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    is_sparse: bool = False
    is_streamed: bool = False


def draw_case(seed):
    """A problem with any mix of offsets, scales, far rows, repetitions and weights."""
    rng = np.random.default_rng(seed)
    kernel = str(rng.choice(["linear", "linear", "rbf", "poly"]))
    n, d = rng.integers(10, 20), rng.choice([1, 2, 3, 5, 70] if kernel == "linear" else [1, 2, 4])
    y = np.resize([1, -1, -1], n)
    X = rng.normal(size=(n, d)) + 0.5 * y[:, None]
    decades = 3 if kernel == "poly" else 10

    def sometimes():
        return rng.random() < 0.3

    if sometimes():
        X[:, -1] = 3 * X[:, 0] + 10 ** rng.uniform(-18, -2) * X[:, -1]
    if sometimes():
        X[-2:] = X[:2]
    if sometimes():
        X += 10 ** rng.uniform(0, decades) * (rng.random(d) < 0.7)
    if sometimes():
        X *= 10 ** rng.uniform(-decades / 2, decades / 2, rng.choice([1, d]))
    if sometimes():
        X[rng.choice([0, 1, n - 1]), : rng.choice([1, d])] = 10 ** rng.uniform(1, decades + 1)
    if is_sparse := sometimes():
        X[rng.random(X.shape) < rng.choice([0.05, 0.6])] = 0
    weights = 10 ** (rng.uniform(-1, 1, n) * rng.choice([0, 0, 1, 4, 8]))
    C, solver = 10 ** rng.uniform(-8, 10), (PSVM, PSVM, UPSVM, UPSVM, UPSVMCV)[rng.integers(5)]
    options = {"kernel": kernel, "gamma": 10 ** rng.uniform(-3, 1), "coef0": rng.choice([0.0, 1.0])}
    if sometimes():
        options |= {"n_centers": 6, "random_state": 0}
    model = solver([C] if solver is UPSVMCV else C, **options)
    return Case(model, X, y, weights, is_sparse, hasattr(model, "partial_fit") and sometimes())


def _kernel_matrix(model, X):
    products = X @ X.T
    if model.kernel == "rbf":
        distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
        return np.vectorize(precise.exp, otypes=[object])(-model.gamma * distances)
    return products if model.kernel == "linear" else (model.gamma * products + model.coef0) ** 3


def _inverse(matrix):
    return np.array(precise.inverse(precise.matrix(matrix.tolist())).tolist())


def exact_values(case):
    """The decision values of the training samples, and for UPSVMCV their leave-one-out values."""
    model, n = case.model, len(case.y)
    weights, K = to_precise(case.weights), _kernel_matrix(model, to_precise(case.X))
    centers = np.arange(n)
    if model.kernel != "linear" and model.n_centers:
        centers = np.random.RandomState(model.random_state).choice(n, model.n_centers, False)
    if isinstance(model, PSVM):
        if model.kernel != "linear":
            K = K[:, centers] * weights[centers] @ K[centers]
    elif len(centers) < n:
        if hasattr(model, "support_"):
            centers = model.support_  # without those that repeat the others to rounding
        among = K[np.ix_(centers, centers)]  # singular if centres repeat
        jitter = np.diag(among.diagonal() * 1e-70 + precise.mpf(1e-90))
        K = K[:, centers] @ _inverse(among + jitter) @ K[centers]
    ridge = 1 / (weights * (model.Cs[0] if isinstance(model, UPSVMCV) else model.C))
    if isinstance(model, PSVM):
        inverse = _inverse(K + 1 + np.diag(ridge))
    else:
        inverse = _inverse(K + np.diag(ridge))
        sums = inverse.sum(axis=0)
        inverse = inverse - np.outer(sums, sums) / sums.sum()
    beta = inverse @ to_precise(case.y)
    return (case.y - ridge * beta).astype(float), (case.y - beta / inverse.diagonal()).astype(float)


def fit_case(case):
    """Fit the model, and return whether it warned or refused because of rounding errors."""
    X = sparse.csr_array(case.X) if case.is_sparse else case.X
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            if case.is_streamed:
                for rows in slice(0, 5), slice(5, None):
                    caught.clear()
                    case.model.partial_fit(X[rows], case.y[rows], [-1, 1], case.weights[rows])
            else:
                case.model.fit(X, case.y, case.weights)
        except IllConditionedError:
            return True
    warned = any(warning.category is ConvergenceWarning for warning in caught)
    assert warned == (case.model.status_ == "inexact")
    return warned


def error_of(case):
    """The fitted model's largest error, relative to values that are larger than the targets."""
    fitted, left_out = exact_values(case)
    pairs = [(case.model.decision_function(case.X), fitted)]
    if isinstance(case.model, UPSVMCV):
        pairs.append((case.model.loo_decision_[:, 0], left_out))
    return np.max([np.abs(found - exact) / np.abs(exact).clip(1) for found, exact in pairs])
