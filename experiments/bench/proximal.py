"""Training a proximal model

`KernelRidge` has no intercept, so it is handed ours and then solves the same problem. The kernel
has a low numerical rank on the Gaussians, which gives the large lead, and full rank on spambase.
Sparse `RidgeClassifier` gets the tolerance at which its gradient is as small as ours. Decision
values must agree within 1e-8, or 1e-4 with a kernel or where both sides iterate.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeClassifier
from sklearn.svm import SVC

from experiments.bench.inputs import (
    Data,
    Inputs,
    fitting,
    gaussians,
    has_intelex,
    intelex,
    same_accuracy,
    sparse_rows,
    within,
)
from experiments.bench.race import (
    INTELEX,
    Group,
    Match,
    Race,
    Task,
)
from experiments.common import EXAMPLE_2_KERNEL, example_2
from svmrepro import UPSVM, UPSVR

KERNEL, _LINEAR = Group("Kernel UPSVM and UPSVR"), Group("Linear UPSVM")
_OTHER_MODEL, _LIMITS = Group("UPSVM against a large-margin SVM"), Group("UPSVM against limits")


def tasks(inputs: Inputs) -> Iterator[Task]:
    n = inputs.rows(2_000_000)
    yield Task(f"{n:,} × 10", partial(_tall, n, 10), _LINEAR)
    for shape in (5000, 20_000), (100_000, 100_000):
        n, width = map(inputs.rows, shape)
        yield Task(f"sparse, {n:,} × {width:,}", partial(_sparse, n, width), _LINEAR)
    n = inputs.rows(10_000)
    race = partial(_against_kernel_ridge, UPSVM(gamma=1 / 8), partial(gaussians, n), 50)
    yield Task(f"Gaussians, {n:,} rows", race, KERNEL)
    for kind, load in (UPSVM, inputs.standardised), (UPSVR, inputs.regression):
        race = partial(_against_kernel_ridge, kind(gamma=1 / 57), partial(load, "spambase"), 1.5)
        yield Task("spambase", race, KERNEL)
    n = inputs.rows(40_000)
    yield Task(f"Gaussians, {n:,} rows", partial(_against_svc, n), _OTHER_MODEL)
    n = inputs.rows(500_000)
    yield Task(f"linear, {n:,} × 100", partial(_against_the_bare_product, n, 100), _LIMITS)
    n = inputs.rows(1_000_000)
    yield Task(f"Gaussians, {n:,} rows", partial(_against_a_tenth, n), _LIMITS)


def _linear_problem(n_rows: int, n_features: int) -> Data:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features))
    return X, np.where(X[:, 0] + rng.standard_normal(n_rows) > 0, 1, -1)


def _against_ridge(ridge: RidgeClassifier, data: Data, limit: float, *targets: float) -> Race:
    def agree(ours: UPSVM, peer: RidgeClassifier) -> str:
        return within(ours.decision_function(data[0]), peer.decision_function(data[0]), limit)

    calls = fitting({"UPSVM": UPSVM(kernel="linear"), "RidgeClassifier": ridge}, *data)
    return Race(calls, [Match("UPSVM", "RidgeClassifier", agree, *targets)])


def _tall(n_rows: int, n_features: int) -> Race:
    X, y = _linear_problem(n_rows, n_features)
    half_of_X = X.nbytes / 2**21  # so no copy fits
    return _against_ridge(RidgeClassifier(), (X, y), 1e-8, 5, half_of_X)


def _sparse(n_rows: int, n_features: int) -> Race:
    (X, y), ridge = sparse_rows(n_rows, n_features), RidgeClassifier(tol=1e-7)

    def gradient(model: Any) -> float:
        errors = model.fit(X, y).decision_function(X) - y
        return math.hypot(np.linalg.norm(X.T @ errors + model.coef_.ravel()), errors.sum())

    # The peer's gradient is nearly in proportion to its tolerance.
    ridge.tol *= gradient(UPSVM(kernel="linear")) / gradient(ridge)
    return _against_ridge(ridge, (X, y), 1e-4, 1)


def _against_the_bare_product(n_rows: int, n_features: int) -> Race:
    X, y = _linear_problem(n_rows, n_features)

    def agree(ours: UPSVM, product: np.ndarray) -> str:
        mean = X.mean(axis=0)
        matrix = product - n_rows * np.outer(mean, mean) + np.eye(n_features)
        return within(ours.coef_[0], np.linalg.solve(matrix, (y - y.mean()) @ X), 1e-8)

    calls = fitting({"UPSVM": UPSVM(kernel="linear")}, X, y) | {"X.T @ X": lambda: X.T @ X}
    return Race(calls, [Match("UPSVM", "X.T @ X", agree, 1 / 1.3)])


def _against_kernel_ridge(model: Any, load: Callable[[], Data], target: float) -> Race:
    (X, y), name = load(), type(model).__name__
    intercept, new = model.fit(X, y).intercept_, X[::5] + 0.1

    def agree(ours: Any, peer: KernelRidge) -> str:
        values = getattr(ours, "decision_function", ours.predict)(new)
        return within(values, peer.predict(new) + intercept, 1e-4)

    ridge = KernelRidge(kernel="rbf", gamma=model.gamma)
    calls = fitting({name: model}, X, y) | fitting({"KernelRidge": ridge}, X, y - intercept)
    one_matrix_mib = 8 * len(y) ** 2 / 2**20
    return Race(calls, [Match(name, "KernelRidge", agree, target, one_matrix_mib)])


def _against_svc(n_rows: int) -> Race:
    split, options = example_2(n_rows, n_test=10_000), EXAMPLE_2_KERNEL
    # At this size intelex, on two threads, is the faster of the two peers.
    name, peer = (
        (INTELEX, intelex("SVC", 2, **options)) if has_intelex() else ("SVC", SVC(**options))
    )
    calls = fitting({"UPSVM": UPSVM(**options), name: peer}, split.X_train, split.y_train)
    match = Match("UPSVM", name, same_accuracy(split.X_test, split.y_test), 50)
    return Race(calls, [match], threads=2)


def _against_a_tenth(n_rows: int) -> Race:
    split, peer = example_2(n_rows, n_test=20_000), "itself on a tenth of the rows"
    calls = fitting({"UPSVM": UPSVM(**EXAMPLE_2_KERNEL)}, split.X_train, split.y_train)
    calls |= fitting({peer: UPSVM(**EXAMPLE_2_KERNEL)}, *gaussians(n_rows // 10))
    match = Match("UPSVM", peer, same_accuracy(split.X_test, split.y_test), 1 / 15, 2048)
    return Race(calls, [match], threads=2)
