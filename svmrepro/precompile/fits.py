"""Small fits and predictions that between them call every compiled function, in every version.

`.ci/wheel` checks on other problems that nothing is missing.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse
from sklearn.base import clone, is_classifier

from svmrepro.estimators.cross_validated import UPSVMCV, UPSVRCV
from svmrepro.estimators.liblinear import LinearSVC, LinearSVR
from svmrepro.estimators.proximal import PSVM, UPSVM
from svmrepro.estimators.regression import UPSVR
from svmrepro.estimators.sklearn_svm import SVC, NuSVC
from svmrepro.estimators.sklearn_svm_novelty import OneClassSVM
from svmrepro.estimators.sklearn_svm_regression import SVR, NuSVR
from svmrepro.estimators.svm import SVM
from svmrepro.estimators.svm_cv import SVMCV, SVRCV


def _problem(n_rows: int, n_features: int, n_classes: int) -> tuple[ndarray, ndarray]:
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    X = rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_classes, n_features))[y] / 2
    return X / np.sqrt(n_features), y


def _layouts(X: ndarray) -> Iterator[ndarray]:
    """numba has a version of a function for each precision, and for arrays that are read-only."""
    for dtype in (np.float64, np.float32):
        for order in "CF":
            yield (copy := np.array(X, dtype, order=order))  # type: ignore[call-overload]
            copy.flags.writeable = False
            yield copy


def _dense(X: ndarray) -> Iterator[Any]:
    yield X


def _sparse(X: ndarray) -> Iterator[Any]:
    for share_of_zeros in (0.5, 0.98):
        yield sparse.csr_array(np.where(np.abs(X) > np.quantile(np.abs(X), share_of_zeros), X, 0))


def _text(X: ndarray) -> Iterator[Any]:
    """Enough rows and features for conjugate gradients, with indices of both widths."""
    text = sparse.random_array((len(X), len(X) // 2), density=1e-3, format="csr", random_state=0)
    yield text
    text.indices, text.indptr = text.indices.astype(np.int64), text.indptr.astype(np.int64)
    yield text


def _matrices(X: ndarray) -> Iterator[Any]:
    return _layouts(X @ X.T)


def _use(models: list[Any], forms: Callable[[ndarray], Iterator[Any]], *size: int) -> None:
    X, y = _problem(*size)
    for form in forms(X):
        for model in map(clone, models):
            model.fit(form, y if is_classifier(model) else y.astype(float))
            model.predict(form[:1])
            getattr(model, "predict_proba", model.predict)(form)


def _all_models(kernel: str) -> list[Any]:
    classes = SVC, NuSVC, SVR, NuSVR, OneClassSVM, SVM, PSVM, UPSVM, UPSVR, UPSVMCV, UPSVRCV
    return [model(kernel=kernel) for model in classes]


def _search(kind: type = SVMCV, **parameters: Any) -> Any:
    return kind(Cs=[1, 1e3], gammas=[0.5, 1, 4, 32], cv=3, **parameters)


_RBF, _LINEAR = _all_models("rbf"), [*_all_models("linear"), LinearSVC(), LinearSVR()]
_PRECOMPUTED = [*_all_models("precomputed"), _search(kernel="precomputed")]
_TEXTBOOK = [SVM(selection=rule) for rule in ("platt", "max_gain", "max_violating")]
_SEARCHES = [_search(), _search(p=2), _search(tol=1e-9), _search(cache_size=0.3)]
_SEARCHES += [_search(SVRCV, epsilons=1), _search(UPSVMCV)]

# Each entry is a job for one process. The first ones share few functions, and take the longest.
FITS: list[Callable[[], None]] = [
    partial(_use, [SVC(probability=True), *_RBF], _layouts, 60, 4, 3),
    partial(_use, _SEARCHES, _dense, 700, 4, 2),
    partial(_use, _LINEAR, _layouts, 800, 4, 2),
    partial(_use, [*_RBF, SVC(gamma=1e9), _search()], _sparse, 300, 60, 2),
    partial(_use, _PRECOMPUTED, _matrices, 60, 4, 3),
    partial(_use, _LINEAR, _sparse, 800, 60, 2),
    partial(_use, [LinearSVC(), SVM(kernel="linear")], _layouts, 800, 600, 2),
    partial(_use, [*_all_models("poly"), *_all_models("sigmoid")[:5]], _dense, 60, 4, 3),
    partial(_use, [*_TEXTBOOK, SVM(p=2)], _dense, 60, 4, 2),
    partial(_use, [*_RBF, SVC(C=1e3), SVC(gamma=1e9), *_SEARCHES[:1]], _dense, 1300, 4, 2),
    partial(_use, [SVC(), SVR(), SVC(kernel="poly"), PSVM(kernel="rbf")], _dense, 3100, 130, 2),
    partial(_use, [SVM(C=1e3, working_set_size=40)], _dense, 200, 2, 2),
    partial(_use, [UPSVM(kernel="linear")], _text, 12000, 1, 2),
]
