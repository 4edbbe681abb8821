"""The five classes of `sklearn.svm` against ours of the same names, on one thread."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, make_friedman1
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

import svmrepro
from experiments.bench.inputs import Inputs, fitting
from experiments.bench.race import Match, Race, require
from experiments.common import example_2

CLASSIFIERS = ("SVC", "NuSVC")
REGRESSORS = ("SVR", "NuSVR")
NAMES = (*CLASSIFIERS, *REGRESSORS, "OneClassSVM")
GROUP_TARGETS = {f"{name} against scikit-learn's": 3.0 for name in NAMES}
_SIZES = (1000, 5000, 20_000)
_PEER = "scikit-learn"
# From this size, scikit-learn takes seconds, and is timed once.
_SLOW_ROWS = 4000


def races(inputs: Inputs) -> Iterator[Race]:
    for name in NAMES:
        for data, X, y in _problems(name, inputs):
            if inputs.wants(work := f"{name}, {data}, {X.shape[0]:,}"):
                yield _race(work, name, X, y)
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


def _race(work: str, name: str, X: Any, y: np.ndarray) -> Race:
    # The default ν of 0.5 is infeasible where one class has under a quarter of the samples.
    options = {"nu": 0.4} if name == "NuSVC" and "a9a" in work else {}
    calls = {
        name: fitting(getattr(svmrepro, name)(**options), X, y),
        _PEER: fitting(getattr(svm, name)(**options), X, y),
    }
    match = Match(name, (_PEER,), _same_values(X[:: X.shape[0] // 300 + 1]), 1)
    once = (_PEER,) if X.shape[0] >= _SLOW_ROWS else ()
    return Race(work, calls, [match], group=f"{name} against scikit-learn's", once=once)


def _same_values(X: Any) -> Callable[[Any, Any], str]:
    def values(model: Any) -> np.ndarray:
        if hasattr(model, "decision_function_shape"):
            model.set_params(decision_function_shape="ovo")
        return getattr(model, "decision_function", model.predict)(X)

    def agree(ours: Any, peer: Any) -> str:
        theirs = values(peer)
        share = np.abs(values(ours) - theirs).max() / np.abs(theirs).max()
        finding = f"values differ by {share:.0e} of the largest; KKT gap {ours.kkt_gap_:.1e}"
        return require(share <= 0.02 and ours.kkt_gap_ <= ours.tol, finding)

    return agree


def _probabilities(work: str, n_rows: int) -> Race:
    split = example_2(n_rows, n_test=2000)
    models = {
        "SVC": svmrepro.SVC(probability=True),
        "CalibratedClassifierCV": CalibratedClassifierCV(svm.SVC(), ensemble=False),
    }

    def agree(*fitted: Any) -> str:
        ours, peer = (log_loss(split.y_test, model.predict_proba(split.X_test)) for model in fitted)
        return require(ours <= peer + 0.01, f"log loss {ours:.4f} against {peer:.4f}")

    calls = {name: fitting(model, split.X_train, split.y_train) for name, model in models.items()}
    return Race(work, calls, [Match("SVC", ("CalibratedClassifierCV",), agree, 1)])
