"""The races of the proximal routes that iterate, and of UPSVR."""

import math
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeClassifier

from experiments.bench.inputs import Inputs, csr, fitting, within
from experiments.bench.race import Match, Race, require
from experiments.common import example_2
from svmrepro import UPSVM, UPSVR
from svmrepro.solvers.proximal import routes

_DENSE = "its dense route"


def races(inputs: Inputs) -> Iterator[Race]:
    for n_rows, n_features, per_row in (5000, 20_000, 40), (100_000, 100_000, 50):
        n_rows, n_features = inputs.rows(n_rows), inputs.rows(n_features // 2) * 2
        if inputs.wants(work := f"linear, sparse, {n_rows:,} × {n_features:,}"):
            yield _against_ridge(work, n_rows, n_features, per_row)
    yield from _regression(inputs)
    n_rows = inputs.rows(20_000)
    # The dense route's time does not depend on C, and the iteration's grows with it.
    if inputs.wants(work := f"full rank, {n_rows:,} × 10, C = 10"):
        yield _against_the_dense_route(work, n_rows, 10)
    n_rows = inputs.rows(60_000)
    if not inputs.quick and inputs.wants(work := f"full rank, {n_rows:,} × 10, C = 1"):
        yield _beyond_memory(work, n_rows)


def _against_ridge(work: str, n_rows: int, n_features: int, per_row: int) -> Race:
    rng = np.random.default_rng(0)
    X = csr(sparse.random(n_rows, n_features, per_row / n_features, "csr", random_state=rng))
    y = np.where(X @ rng.standard_normal(n_features) > 0, 1, -1)

    def gradient(model: Any) -> float:
        errors = model.decision_function(X) - y
        return math.hypot(np.linalg.norm(X.T @ errors + model.coef_.ravel()), errors.sum())

    # The peer gets about the loosest tolerance at which its gradient is as small as ours. The
    # two are nearly in proportion.
    model, ridge = UPSVM(kernel="linear"), RidgeClassifier(tol=1e-7)
    goal = gradient(model.fit(X, y))
    ridge.tol *= goal / gradient(ridge.fit(X, y))

    def agree(ours: Any, peer: Any) -> str:
        values = within(ours.decision_function(X), peer.decision_function(X), 1e-4)
        return (
            f"{values}; gradient {goal:.0e}, the peer's {gradient(peer):.0e} at tol={peer.tol:.0e}"
        )

    calls = {"UPSVM": fitting(model, X, y), "RidgeClassifier": fitting(ridge, X, y)}
    return Race(work, calls, [Match("UPSVM", ("RidgeClassifier",), agree, 1)])


def _regression(inputs: Inputs) -> Iterator[Race]:
    """UPSVM's two races against KernelRidge, with real targets."""
    n_rows = inputs.rows(10_000)
    if inputs.wants(work := f"regression, Gaussians, {n_rows:,}"):
        X = example_2(n_rows).X_train
        noise = np.random.default_rng(0).normal(0, 0.1, n_rows)
        yield _against_kernel_ridge(work, X, np.sin(X[:, 0]) * np.cos(X[:, 1]) + noise, 1 / 8, 50)
    work = "regression, spambase"
    if inputs.wants(work) and (spambase := inputs.dataset("spambase.data", scale="standard")):
        X = spambase[0]
        yield _against_kernel_ridge(work, X[:, :-1].copy(), X[:, -1], 1 / X.shape[1], 1.5)


def _against_kernel_ridge(
    work: str, X: np.ndarray, y: np.ndarray, gamma: float, target: float
) -> Race:
    # Kernel ridge has no intercept. Given UPSVR's, it solves the same problem.
    model = UPSVR(gamma=gamma)
    intercept, new = model.fit(X, y).intercept_, X[::5] + 0.1

    def agree(ours: Any, peer: Any) -> str:
        return within(ours.predict(new), peer.predict(new) + intercept, 1e-4)

    peer = fitting(KernelRidge(kernel="rbf", gamma=gamma), X, y - intercept)
    calls = {"UPSVR": fitting(model, X, y), "KernelRidge": peer}
    return Race(work, calls, [Match("UPSVR", ("KernelRidge",), agree, target)])


def _full_rank_problem(n_rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 10))
    return X, np.where(X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(0, 0.5, n_rows) > 0, 1, -1)


def _iterations(model: Any) -> str:
    if model.n_iter_ is None:
        return "no iterations at this size"
    return f"residual {model.residual_:.0e} after {model.n_iter_} iterations"


def _against_the_dense_route(work: str, n_rows: int, C: float) -> Race:
    (X, y), new = _full_rank_problem(n_rows), _full_rank_problem(2000, 1)[0]

    def dense() -> Any:
        with patch.object(routes, "_iterate_on_kernel", return_value=None):
            return UPSVM(C).fit(X, y)

    def agree(ours: Any, peer: Any) -> str:
        values = within(ours.decision_function(new), peer.decision_function(new), 1e-4)
        return f"{values}; {_iterations(ours)}"

    calls = {"UPSVM": fitting(UPSVM(C), X, y), _DENSE: dense}
    match = Match("UPSVM", (_DENSE,), agree, 3)
    return Race(work, calls, [match], threads=2, once=tuple(calls))


def _beyond_memory(work: str, n_rows: int) -> Race:
    """No dense solution fits, so the peer is the model's own prediction, which checks it."""
    (X, y), model, check = _full_rank_problem(n_rows), UPSVM(), "predicting the samples"

    def agree(ours: Any, values: np.ndarray) -> str:
        beta = np.zeros(n_rows)
        beta[ours.support_] = ours.dual_coef_[0]
        # The root of twice the duality gap bounds the error in w, and every K(x, x) is 1.
        bound = 2 * np.linalg.norm(y - values - beta / ours.C) * ours.C**0.5 + abs(beta.sum())
        return require(bound <= 1e-4, f"error below {bound:.0e} anywhere; {_iterations(ours)}")

    calls = {"UPSVM": fitting(model, X, y), check: lambda: model.decision_function(X)}
    match = Match("UPSVM", (check,), agree, 0, memory_mib=4096)
    return Race(work, calls, [match], threads=2, once=tuple(calls))
