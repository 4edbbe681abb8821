"""Choosing C and γ, against scikit-learn's grid search on the same folds and grid."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import make_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.multiclass import _ovr_decision_function
from threadpoolctl import threadpool_limits

from experiments.bench.inputs import Inputs, fitting, within
from experiments.bench.race import Match, Race, require
from experiments.common import EXAMPLE_2_KERNEL, example_2
from svmrepro import SVM, SVMCV, UPSVMCV
from svmrepro.errors import GridEdgeWarning

TWO_CLASSES, MANY_CLASSES = "SVMCV, two classes", "SVMCV, many classes"
GROUP_TARGETS = {TWO_CLASSES: 50.0, MANY_CLASSES: 25.0}
_SETS = {
    TWO_CLASSES: (
        *("heart_scale", "ionosphere.data", "banknote_authentication.csv"),
        *("svmguide1", "svmguide3", "spambase.data"),
    ),
    MANY_CLASSES: ("svmguide2", "dna.scale", "digits"),
}
# The grid of "A Practical Guide to Support Vector Classification".
_CS, _GAMMAS = 2.0 ** np.arange(-5, 16, 2), 2.0 ** np.arange(-15, 4, 2)
_FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
_QUICK_ROWS = 300
# We count smaller RBF values as zero, where SVC lets them break a tie between two classes.
_TIED = np.exp(-100)


def races(inputs: Inputs) -> Iterator[Race]:
    grid = (_CS[3:8:4], _GAMMAS[4:6]) if inputs.quick else (_CS, _GAMMAS)
    for group, names in _SETS.items():
        for name in names:
            work = f"tuning, {name.split('.')[0].removesuffix('_authentication')}"
            if inputs.wants(work) and (data := _standardised(name, inputs)):
                yield _against_svc(work, group, *data, *grid)
    for work, race in (
        ("tuning, spambase, two threads", _on_two_threads),
        ("tuning UPSVM, spambase", _against_kernel_ridge),
    ):
        if inputs.wants(work) and (data := _standardised("spambase.data", inputs)):
            yield race(work, *data, *grid)
    n_rows = _QUICK_ROWS if inputs.quick else 20_000
    if inputs.wants(work := f"tuning, Gaussians, {n_rows:,}, without the matrix"):
        yield _without_the_matrix(work, n_rows, inputs.quick)
    if inputs.wants(work := f"precomputed, Gaussians, {inputs.rows(4000):,}"):
        split = example_2(inputs.rows(4000))
        yield _precomputed(work, split.X_train, split.y_train, EXAMPLE_2_KERNEL["gamma"])
    work = "precomputed, spambase"
    if inputs.wants(work) and (data := _standardised("spambase.data", inputs)):
        yield _precomputed(work, *data, 1 / data[0].shape[1])


def _standardised(name: str, inputs: Inputs) -> tuple[np.ndarray, np.ndarray] | None:
    data = load_digits(return_X_y=True) if name == "digits" else inputs.dataset(name)
    if data is None:
        return None
    X, y = data
    rows = slice(None, None, max(1, len(y) // _QUICK_ROWS) if inputs.quick else 1)
    return StandardScaler().fit_transform(X.toarray() if sparse.issparse(X) else X)[rows], y[rows]


def _searching(search: Any, X: np.ndarray, y: np.ndarray) -> Callable[[], Any]:
    def call() -> Any:
        with warnings.catch_warnings(action="ignore", category=GridEdgeWarning):
            return search.fit(X, y)

    return call


def _same_scores(
    n_rows: int, rescore: Callable[[dict], float] | None = None
) -> Callable[[Any, Any], str]:
    """`rescore` gives the peer's score with our ties, for each setting whose scores differ."""

    def agree(ours: Any, peer: Any) -> str:
        own, theirs = (search.cv_results_["mean_test_score"] for search in (ours, peer))
        differences, limit = np.abs(own - theirs), max(0.005, 2 / n_rows) + 1e-12
        finding = f"mean scores differ by {differences.max():.4f} at most"
        if rescore and len(apart := np.flatnonzero(differences > limit)):
            for index in apart:
                differences[index] = abs(own[index] - rescore(peer.cv_results_["params"][index]))
            finding += f", and by {differences.max():.4f} with ties broken alike"
            finding += f" in {len(apart)} settings"
        return require(differences.max() <= limit, finding)

    return agree


def _svc_score_with_our_ties(X: Any, y: Any, setting: dict) -> float:
    def accuracy(model: SVC, X_test: Any, y_test: Any) -> float:
        values = model.decision_function(X_test)
        values[np.abs(values) < _TIED] = 0.0
        # The peer's own vote, since ours would hide a fault of its own.
        scores = _ovr_decision_function(values < 0, -values, len(model.classes_))
        return np.mean(model.classes_[scores.argmax(axis=1)] == y_test)

    model = SVC(decision_function_shape="ovo", **setting)
    return cross_val_score(model, X, y, cv=_FOLDS, scoring=accuracy).mean()


def _against_svc(work: str, group: str, X: Any, y: Any, Cs: Any, gammas: Any) -> Race:
    peer = GridSearchCV(SVC(break_ties=True), {"C": Cs, "gamma": gammas}, cv=_FOLDS)
    name, target = "GridSearchCV(SVC)", 20 if group == TWO_CLASSES else 1
    calls = {"SVMCV": _searching(SVMCV(Cs, gammas, _FOLDS), X, y), name: fitting(peer, X, y)}
    rescore = partial(_svc_score_with_our_ties, X, y) if group == MANY_CLASSES else None
    match = Match("SVMCV", (name,), _same_scores(len(y), rescore), target)
    return Race(work, calls, [match], group=group, once=(name,))


def _on_two_threads(work: str, X: Any, y: Any, Cs: Any, gammas: Any) -> Race:
    def on_one() -> Any:
        with threadpool_limits(1):
            return _searching(SVMCV(Cs, gammas, _FOLDS), X, y)()

    calls = {"SVMCV": _searching(SVMCV(Cs, gammas, _FOLDS), X, y), "one thread": on_one}
    match = Match("SVMCV", ("one thread",), _same_scores(len(y)), 1.7)
    # A ratio this small needs many rounds to stand out from the noise of a shared machine.
    return Race(work, calls, [match], threads=2, least_rounds=15)


def _against_kernel_ridge(work: str, X: Any, y: Any, Cs: Any, gammas: Any) -> Race:
    accuracy = make_scorer(lambda labels, values: np.mean(np.sign(values) == labels))
    grid = {"alpha": 1 / Cs, "gamma": gammas}
    peer = GridSearchCV(KernelRidge(kernel="rbf"), grid, scoring=accuracy, cv=_FOLDS)

    def agree(ours: Any, theirs: Any) -> str:
        # The peer has no intercept, and trains on four fifths of the samples.
        mine, other = 100 * ours.loo_accuracy_.max(), 100 * theirs.best_score_
        return require(mine >= other - 1, f"best accuracy {mine:.2f} against {other:.2f}")

    name = "GridSearchCV(KernelRidge)"
    calls = {"UPSVMCV": fitting(UPSVMCV(Cs, gammas=gammas), X, y), name: fitting(peer, X, y)}
    return Race(work, calls, [Match("UPSVMCV", (name,), agree, 10)], threads=2, once=tuple(calls))


def _without_the_matrix(work: str, n_rows: int, quick: bool) -> Race:
    split, megabytes = example_2(n_rows), 0.2 if quick else 200
    X, y, count = split.X_train, split.y_train, 2 if quick else 4
    Cs, gammas = (
        4.0 ** np.arange(count) / 2,
        EXAMPLE_2_KERNEL["gamma"] * 4.0 ** np.arange(count) / 4,
    )
    peer = GridSearchCV(SVM(cache_size=megabytes), {"C": Cs, "gamma": gammas}, cv=_FOLDS)
    ours, name = SVMCV(Cs, gammas, _FOLDS, cache_size=megabytes), "GridSearchCV(SVM)"
    calls = {"SVMCV": _searching(ours, X, y), name: fitting(peer, X, y)}
    match = Match("SVMCV", (name,), _same_scores(n_rows), 2, 200)
    return Race(work, calls, [match], once=tuple(calls))


def _precomputed(work: str, X: Any, y: Any, gamma: float) -> Race:
    K = rbf_kernel(X, gamma=gamma)

    def agree(given: Any, named: Any) -> str:
        return within(given.decision_function(K[::10]), named.decision_function(X[::10]), 1e-2)

    calls = {
        "SVM, precomputed": fitting(SVM(kernel="precomputed"), K, y),
        "SVM, rbf": fitting(SVM(gamma=gamma), X, y),
    }
    return Race(work, calls, [Match("SVM, precomputed", ("SVM, rbf",), agree, 1)])
