"""The races of UPSVM and UPSVMCV."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold

from experiments.bench.inputs import Inputs, fitting, same_accuracy, within
from experiments.bench.race import Match, Race
from experiments.common import EXAMPLE_2_KERNEL, example_2
from svmrepro import UPSVM, UPSVMCV


def races(inputs: Inputs) -> Iterator[Race]:
    n_rows = inputs.rows(2_000_000)
    if inputs.wants(work := f"linear, {n_rows:,} × 10"):
        yield _tall_and_dense(work, n_rows, 10)
    n_rows = inputs.rows(500_000)
    if inputs.wants(work := f"linear, {n_rows:,} × 100"):
        yield _against_the_bare_product(work, n_rows, 100)
    n_rows = inputs.rows(10_000)
    if inputs.wants(work := f"Gaussians, {n_rows:,}"):
        split = example_2(n_rows, n_test=10_000)
        yield _against_kernel_ridge(work, split.X_train, split.y_train, split.X_test, 1 / 8, 50)
    if inputs.wants("spambase") and (spambase := inputs.dataset("spambase.data", scale="standard")):
        X, y = spambase
        yield _against_kernel_ridge("spambase", X, y, X, 1 / X.shape[1], 1.5)
    n_rows = inputs.rows(1_000_000)
    if inputs.wants(work := f"Gaussians, {n_rows:,}"):
        yield _against_a_tenth(work, n_rows)
    yield _against_grid_search(inputs.rows(2000), 3 if inputs.quick else 30)


def _linear_problem(n_rows: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features))
    return X, np.where(X[:, 0] + rng.standard_normal(n_rows) > 0, 1, -1)


def _tall_and_dense(work: str, n_rows: int, n_features: int) -> Race:
    X, y = _linear_problem(n_rows, n_features)
    half_of_X = X.nbytes / 2**21  # so no copy fits

    def agree(ours: Any, peer: Any) -> str:
        return within(ours.decision_function(X), peer.decision_function(X), 1e-8)

    return Race(
        work,
        {
            "UPSVM": fitting(UPSVM(kernel="linear"), X, y),
            "RidgeClassifier": fitting(RidgeClassifier(), X, y),
        },
        [Match("UPSVM", ("RidgeClassifier",), agree, 5, half_of_X)],
    )


def _against_the_bare_product(work: str, n_rows: int, n_features: int) -> Race:
    X, y = _linear_problem(n_rows, n_features)

    def agree(ours: Any, product: np.ndarray) -> str:
        mean = X.mean(axis=0)
        matrix = product - n_rows * np.outer(mean, mean) + np.eye(n_features)
        return within(ours.coef_[0], np.linalg.solve(matrix, (y - y.mean()) @ X), 1e-8)

    return Race(
        work,
        {"UPSVM": fitting(UPSVM(kernel="linear"), X, y), "X.T @ X": lambda: X.T @ X},
        [Match("UPSVM", ("X.T @ X",), agree, 1 / 1.3)],
    )


def _against_kernel_ridge(
    work: str, X: np.ndarray, y: np.ndarray, new: np.ndarray, gamma: float, target: float
) -> Race:
    # Kernel ridge has no intercept. Given UPSVM's, it solves the same problem with the same work.
    model = UPSVM(gamma=gamma)
    intercept = model.fit(X, y).intercept_[0]

    def agree(ours: Any, peer: Any) -> str:
        return within(ours.decision_function(new), peer.predict(new) + intercept, 1e-4)

    peer = fitting(KernelRidge(kernel="rbf", gamma=gamma), X, y - intercept)
    one_matrix_mib = 8 * len(y) ** 2 / 2**20
    match = Match("UPSVM", ("KernelRidge",), agree, target, one_matrix_mib)
    return Race(work, {"UPSVM": fitting(model, X, y), "KernelRidge": peer}, [match])


def _against_a_tenth(work: str, n_rows: int) -> Race:
    large, small = example_2(n_rows, n_test=100_000), example_2(n_rows // 10)
    tenth = f"itself at {n_rows // 10:,}"
    return Race(
        work,
        {
            "UPSVM": fitting(UPSVM(**EXAMPLE_2_KERNEL), large.X_train, large.y_train),
            tenth: fitting(UPSVM(**EXAMPLE_2_KERNEL), small.X_train, small.y_train),
        },
        [Match("UPSVM", (tenth,), same_accuracy(large.X_test, large.y_test), 1 / 15, 2048)],
        threads=2,
    )


def _against_grid_search(n_rows: int, n_values: int) -> Race:
    split, Cs = example_2(n_rows, n_test=20_000), np.logspace(-4, 2, n_values)
    search = GridSearchCV(
        KernelRidge(**EXAMPLE_2_KERNEL),
        {"alpha": 1 / Cs},
        cv=KFold(10, shuffle=True, random_state=0),
    )
    peer = "GridSearchCV of KernelRidge"
    return Race(
        f"Gaussians, {n_rows:,}, {n_values} values of C",
        {
            "UPSVMCV": fitting(UPSVMCV(list(Cs), **EXAMPLE_2_KERNEL), split.X_train, split.y_train),
            peer: fitting(search, split.X_train, split.y_train),
        },
        [Match("UPSVMCV", (peer,), same_accuracy(split.X_test, split.y_test), 25)],
        once=(peer,),
    )
