"""Tuning on large sets

Halving is scored on `a9a.t`. On all of a9a it searches the default grid, and must reach an accuracy
of 84.8. On 12,000 rows it may trail the other search by half a point. There C ends at 2⁷ on both
sides, since the exact search of the default grid takes too long for this benchmark. The exact
search gets a `cache_size` of 4,096, which holds its matrix.

The problem of the TorchKM paper (arXiv 2606.06742) has five Gaussian clusters in each class. It
takes ten folds, one γ, and 50 values of C = 1/(2nλ) with λ from 1e-3 to 1e3. We give it a
`cache_size` of 4,096. Its authors report 37.7 s for 10,000 rows and 129.3 s for 20,000 on a GPU.
That is a different machine, so the table sets our time against one fit instead.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import HalvingGridSearchCV
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from experiments.bench.inputs import Agreement, Data, Inputs
from experiments.bench.race import Group, Match, Race, ShortfallError, Task, require
from experiments.bench.tuning import FOLDS, GRID, SMALL_GRID, same_scores
from svmrepro import SVM, SVMCV

HALVING = Group("Halving against the exact search")
_SMALLER_CS = 2.0 ** np.arange(-5, 8, 2)
_ONE_FIT = Group("A whole search against one fit")
_HALVING, _EXACT, _THEIRS = "SVMCV, halving", "the exact search", "HalvingGridSearchCV(SVC)"


def tasks(inputs: Inputs) -> Iterator[Task]:
    yield Task("a9a", partial(_halving_against_one_fit, inputs), _ONE_FIT)
    for peer, group in (_EXACT, HALVING), (_THEIRS, Group("Halving against scikit-learn's")):
        yield Task("a9a, 12,000 rows", partial(_halving_against, peer, inputs), group)
    for n_rows in [inputs.rows(10_000)] if inputs.quick else [10_000, 20_000]:
        yield Task(f"TorchKM's problem, {n_rows:,} × 1,000", partial(_torchkm, n_rows), _ONE_FIT)
    yield Task("spambase", partial(_on_two_threads, inputs), Group("SVMCV on two threads"))


def _a9a_accuracy(model: Any, inputs: Inputs) -> float:
    X, y = inputs.dataset("a9a.t")
    X.resize(len(y), model.n_features_in_)  # the test file never has the last feature
    return 100 * model.score(X, y)


def _against_one_fit(name: str, search: SVMCV, data: Data, agree: Agreement, target: float) -> Race:
    peer = "one SVM fit at the chosen setting"
    calls: dict = {
        name: partial(search.fit, *data),
        peer: lambda: clone(search.best_estimator_).fit(*data),
    }
    return Race(calls, [Match(name, peer, agree, target)])


def _halving_against_one_fit(inputs: Inputs) -> Race:
    def agree(ours: SVMCV, _: SVM) -> str:
        accuracy = _a9a_accuracy(ours, inputs)
        return require(accuracy >= 84.8, f"test accuracy {accuracy:.2f}", ShortfallError)

    return _against_one_fit(_HALVING, SVMCV(search="halving"), inputs.dataset("a9a"), agree, 1 / 8)


def _halving_against(peer: str, inputs: Inputs) -> Race:
    (X, y), ours = inputs.dataset("a9a", 12_000), SVMCV(_SMALLER_CS, cv=FOLDS, search="halving")

    def search_by_peer() -> Any:
        if peer == _EXACT:
            return clone(ours).set_params(search="exact", cache_size=4096).fit(X, y)
        grid = {key: np.unique(ours.cv_results_[f"param_{key}"].data) for key in ("C", "gamma")}
        return HalvingGridSearchCV(
            SVC(), grid, cv=FOLDS, random_state=0, return_train_score=False
        ).fit(X, y)

    def agree(*searches: Any) -> str:
        mine, theirs = (_a9a_accuracy(search, inputs) for search in searches)
        finding = f"test accuracy {mine:.2f} against {theirs:.2f}"
        return require(mine >= theirs - 0.5, finding, ShortfallError)

    match = Match(_HALVING, peer, agree, 8 if peer == _EXACT else np.nan)
    return Race({_HALVING: partial(ours.fit, X, y), peer: search_by_peer}, [match])


def _torchkm(n_rows: int, n_features: int = 1000, n_test: int = 2000) -> Race:
    rng, y = np.random.default_rng(0), np.arange(n_rows + n_test) % 2
    shifts = 2 * np.eye(2).repeat(n_features // 2, axis=1)
    means = rng.normal(size=(2, 5, n_features)) + shifts[:, None]
    X = scale(means[y, rng.integers(5, size=len(y))] + rng.normal(0, 3, (len(y), n_features)))

    def agree(ours: SVMCV, _: SVM) -> str:
        tested = ours.score(X[n_rows:], y[n_rows:])
        finding = f"accuracy {ours.best_score_:.4f} on the folds, and {tested:.4f} on new rows"
        return require(abs(tested - ours.best_score_) <= 0.02, finding)

    Cs = 1 / (2 * n_rows * np.logspace(-3, 3, 50))
    search = SVMCV(Cs, [1 / n_features], cv=10, cache_size=4096)
    race = _against_one_fit("SVMCV", search, (X[:n_rows], y[:n_rows]), agree, np.nan)
    return race._replace(threads=2)


def _on_two_threads(inputs: Inputs) -> Race:
    (X, y), grid = inputs.standardised("spambase"), SMALL_GRID if inputs.quick else GRID

    def search(threads: int) -> SVMCV:
        with threadpool_limits(threads):
            return SVMCV(*grid, FOLDS).fit(X, y)

    calls: dict = {"SVMCV": partial(search, 2), "itself on one thread": partial(search, 1)}
    match = Match("SVMCV", "itself on one thread", same_scores(2 / len(y)), 1.7)
    return Race(calls, [match], threads=2, repeats_slow_calls=True)
