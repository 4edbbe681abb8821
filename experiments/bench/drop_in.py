"""The five classes of `sklearn.svm` against ours of the same names, on one thread."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, make_friedman1
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

import svmrepro
from experiments.bench.inputs import Inputs, fitting, same_labels
from experiments.bench.race import Match, Race, require
from experiments.common import example_2

CLASSIFIERS = ("SVC", "NuSVC")
REGRESSORS = ("SVR", "NuSVR")
NAMES = (*CLASSIFIERS, *REGRESSORS, "OneClassSVM")
GROUP_TARGETS = {f"{name} against scikit-learn's": 3.0 for name in NAMES}
_SIZES = (1000, 5000, 20_000)
PEER = "scikit-learn"
# From this size, scikit-learn takes seconds, and is timed once.
_SLOW_ROWS = 4000


def races(inputs: Inputs) -> Iterator[Race]:
    for name in NAMES:
        for data, X, y in _problems(name, inputs):
            if inputs.wants(work := f"{name}, {data}, {X.shape[0]:,}"):
                # The default ν of 0.5 needs a quarter of the samples in each class.
                options = {"nu": 0.4} if name == "NuSVC" and "a9a" in work else {}
                yield replace(
                    against_namesake(work, name, X, y, **options),
                    group=f"{name} against scikit-learn's",
                    once=(PEER,) if X.shape[0] >= _SLOW_ROWS else (),
                )
    n_rows = 300 if inputs.quick else 2000
    if inputs.wants(work := f"SVC with probabilities, Gaussians, {n_rows:,}"):
        yield _probabilities(work, n_rows)


def _problems(name: str, inputs: Inputs) -> Iterator[tuple[str, Any, np.ndarray]]:
    """Generated data at each size, then real data: two dense sets and a sparse one."""
    for n_rows in [300] if inputs.quick else _SIZES:
        if name in REGRESSORS:
            X, y = make_friedman1(n_rows, noise=1, random_state=0)
            yield "Friedman 1", X, y
        else:
            split = example_2(n_rows)
            yield "Gaussians", split.X_train, split.y_train
    if inputs.quick:
        return
    X, y = load_digits(return_X_y=True)
    yield "digits", X, y
    if spambase := inputs.dataset("spambase.data", scale="none"):
        X, y = spambase
        if name in REGRESSORS:  # the logarithm of the number of capital letters
            X, y = X[:, :-3], np.log(X[:, -1])
        yield "spambase", scale(X), y
    if a9a := inputs.dataset("a9a"):
        yield "a9a, sparse", a9a[0][:8000], a9a[1][:8000]


def namesakes(name: str, **options: Any) -> dict[str, Any]:
    """Our estimator and scikit-learn's. `SVM` meets an `SVC` that settles tied votes as it does."""
    peer = svm.SVC(**options, break_ties=True) if name == "SVM" else getattr(svm, name)(**options)
    return {name: getattr(svmrepro, name)(**options), PEER: peer}


def against_namesake(
    work: str, name: str, X: Any, y: np.ndarray, target: float = 1, **options: Any
) -> Race:
    calls = {key: fitting(model, X, y) for key, model in namesakes(name, **options).items()}
    return Race(work, calls, [Match(name, (PEER,), same_values(X), target)])


def same_values(X: Any) -> Callable[[Any, Any], str]:
    """Whether two fitted models have the same functions, on some 300 rows of X."""
    X = X[:: X.shape[0] // 300 + 1]

    def values(model: Any) -> np.ndarray:
        if hasattr(model, "decision_function_shape"):
            model = copy(model).set_params(decision_function_shape="ovo")
        return getattr(model, "decision_function", model.predict)(X)

    def agree(ours: Any, peer: Any) -> str:
        if isinstance(ours, svmrepro.SVM):  # which does not offer the values of its pairs
            return same_labels(X)(ours, peer)
        theirs = values(peer)
        errors = np.abs(values(ours) - theirs).max(axis=0)
        # With an indefinite kernel, rounding can lead a few pairs to another local optimum.
        share = np.quantile(errors, 0.95 if ours.status_ == "indefinite" else 1) / abs(theirs).max()
        finding = f"values differ by {share:.0e} of the largest; KKT gap {ours.kkt_gap_:.1e}"
        is_solved = ours.kkt_gap_ <= ours.tol or (ours.fit_status_ and peer.fit_status_)
        return require(share <= 0.02 and is_solved, finding)

    return agree


def same_log_loss(X: Any, y: np.ndarray) -> Callable[[Any, Any], str]:
    """For probabilities that rest on different random folds."""

    def agree(*fitted: Any) -> str:
        ours, peer = (log_loss(y, model.predict_proba(X)) for model in fitted)
        return require(ours <= 1.1 * peer, f"log loss {ours:.4f} against {peer:.4f}")

    return agree


def _probabilities(work: str, n_rows: int) -> Race:
    split = example_2(n_rows, n_test=2000)
    models = {
        "SVC": svmrepro.SVC(probability=True),
        "CalibratedClassifierCV": CalibratedClassifierCV(svm.SVC(), ensemble=False),
    }
    agree = same_log_loss(split.X_test, split.y_test)
    calls = {name: fitting(model, split.X_train, split.y_train) for name, model in models.items()}
    return Race(work, calls, [Match("SVC", ("CalibratedClassifierCV",), agree, 1)])
