"""Run by `.ci/wheel` with the installed wheel: ordinary fits and predictions must compile nothing.

These problems are on purpose not those that `svmrepro compile` fits.
"""

import itertools
import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numba.core import event
from scipy import sparse
from sklearn.base import clone, is_classifier

import svmrepro
from svmrepro import (
    PSVM,
    SVC,
    SVM,
    SVMCV,
    SVR,
    SVRCV,
    UPSVM,
    UPSVMCV,
    UPSVRCV,
    LinearSVC,
    LinearSVR,
    NuSVC,
)
from svmrepro.errors import IllConditionedError

GRID = {"Cs": [0.1, 100], "gammas": [0.01, 0.02, 1], "cv": 3}


def problem(n_rows, n_features, n_classes=2):
    rng = np.random.default_rng(1)
    y = rng.integers(n_classes, size=n_rows)
    return rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_classes, n_features))[y], y


def forms(X):
    thinned = sparse.csr_matrix(X * (np.abs(X) > 1.5))
    wide_indices = thinned.copy()
    wide_indices.indices, wide_indices.indptr = map(np.int64, (thinned.indices, thinned.indptr))
    dense = X, X.astype("float32"), pd.DataFrame(X), X.round().astype(int), X[:, ::2]
    return *dense, thinned, thinned.astype("float32"), thinned.tocsc(), wide_indices


def every_estimator(kernel):
    for name in svmrepro.__all__:
        model = getattr(svmrepro, name)()
        own = model.get_params()
        if "kernel" in own or kernel == "linear":
            wanted = {"kernel": kernel, "nu": 0.3, "epsilons": [0.2]}
            wanted |= GRID if name in ("SVMCV", "SVRCV") else {}
            yield model.set_params(**{key: wanted[key] for key in wanted.keys() & own.keys()})


def small_cases():
    for kernel, n_classes in itertools.product(["rbf", "linear", "poly", "sigmoid"], [2, 4]):
        X, y = problem(70, 6, n_classes)
        yield from ((model, form, y) for model in every_estimator(kernel) for form in forms(X))
    for form in (X @ X.T, (X @ X.T).astype("float32"), pd.DataFrame(X @ X.T)):
        yield from ((model, form, y) for model in every_estimator("precomputed"))
    options = [{"selection": rule} for rule in ("platt", "max_gain", "max_violating")]
    options += [
        {"working_set_size": 30, "C": 1e4, "gamma": 0.01},
        {"p": 2},
        {"C": np.inf},
        {"cache_size": 0.01},
    ]
    options += [{"multi_class": way} for way in ("ovr", "dag")]
    models = [SVM(kernel="rbf", **one) for one in options]
    models += [SVC(probability=True), NuSVC(probability=True), SVC(max_iter=5), SVC(gamma=1e7)]
    models += [SVC(kernel=lambda a, b: a @ b.T), UPSVM(kernel="rbf", n_centers=20)]
    models += [SVMCV(**GRID, **one) for one in ({"p": 2}, {"tol": 1e-8}, {"scoring": "f1_macro"})]
    models += [SVMCV(**GRID, probability=True), SVRCV(**GRID, tol=1e-8), UPSVMCV(**GRID)]
    models += [UPSVRCV(**GRID, **one) for one in ({}, {"kernel": "linear"}, {"n_centers": 20})]
    models += [LinearSVC(loss="hinge"), LinearSVR(loss="squared_epsilon_insensitive")]
    yield from ((model, form, y) for model in models for form in (X, sparse.csr_array(X)))


def large_cases():
    """Sizes at which the other routes are taken."""
    for size in [(1500, 3), (1500, 40, 3), (3200, 150)]:
        X, y = problem(*size)
        models = [*every_estimator("rbf"), SVC(C=1000), SVC(kernel="poly"), SVR(cache_size=1)]
        models += [SVMCV(cache_size=2, **GRID), *every_estimator("linear")]
        models += [SVRCV(cache_size=2, epsilons=[0.2], **GRID), UPSVMCV(**GRID)]
        quick = size[0] < 2000
        for form in (X, X.astype("float32"), sparse.csr_array(X * (np.abs(X) > 2.5))):
            yield from ((one, form, y) for one in models if quick or "CV" not in repr(one))
    X, y = problem(1500, 5)
    yield from ((model, X @ X.T, y) for model in every_estimator("precomputed"))
    for shape in [(9000, 7000), (2500, 30000)]:
        text = sparse.random_array(shape, density=20 / shape[1], format="csr", rng=0)
        y = (text @ np.random.default_rng(0).normal(size=shape[1]) > 0).astype(int)
        models = [model(kernel="linear") for model in (SVM, UPSVM, PSVM)]
        models += [SVM(kernel="linear", p=2), LinearSVC(), LinearSVR()]
        yield from ((one, form, y) for one in models for form in (text, text.astype("float32")))


def compilations(cases):
    found, n_fits = [], 0
    for model, X, y in cases():
        with (
            event.install_recorder("numba:compile") as seen,
            warnings.catch_warnings(action="ignore"),
        ):
            try:
                fitted = clone(model).fit(X, y if is_classifier(model) else y + 0.5)
            except IllConditionedError:  # the sigmoid kernel, in a proximal model
                continue
            for method in ("predict", "decision_function", "predict_proba"):
                for rows in (X[:1], X[:9], X) if hasattr(fitted, method) else ():
                    getattr(fitted, method)(rows)
        n_fits += 1
        started = [one.data for _, one in seen.buffer if one.is_start]
        found += [f"{model} compiled {one['dispatcher']} for {one['args']}" for one in started]
    return found, n_fits


if __name__ == "__main__":
    results = Parallel(2)(map(delayed(compilations), [small_cases, large_cases]))
    lines = [line for found, _ in results for line in found]
    print(*lines, f"{sum(n for _, n in results)} fits compiled {len(lines)} functions.", sep="\n")
    sys.exit(bool(lines))
