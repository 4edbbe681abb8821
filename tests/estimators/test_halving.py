import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from svmrepro import SVMCV, SVRCV
from svmrepro.estimators import halving
from svmrepro.estimators.search_results import Results

pytestmark = pytest.mark.filterwarnings(
    "ignore::svmrepro.errors.DegenerateFitWarning", "ignore::svmrepro.errors.GridEdgeWarning"
)
CLASSES = make_classification(700, 5, n_informative=3, n_classes=3, random_state=0)
NUMBERS = make_friedman1(700, 5, noise=1, random_state=0)


@pytest.fixture(autouse=True)
def small_rounds(monkeypatch):
    monkeypatch.setattr(halving, "_FIRST_SAMPLES", 100)
    monkeypatch.setattr(halving, "_FIRST_IN_REGRESSION", 100)
    monkeypatch.setattr(halving, "_SAMPLES_OF_MINORITIES", 10)


@pytest.mark.parametrize(
    ("search", "data"),
    [(SVMCV(8, 7, 3, tol=1e-6), CLASSES), (SVRCV(5, 5, 2, 3, tol=1e-6), NUMBERS)],
)
def test_the_finalists_have_the_scores_of_the_exact_search(search, data):
    exact, halved = clone(search).fit(*data), clone(search).set_params(search="halving").fit(*data)
    results = halved.cv_results_
    sizes, counts = np.unique(results["n_samples"], return_counts=True)
    assert sizes.tolist() == [100, 300, 700]
    assert counts[0] > 2 * counts[1:].sum()
    last = results["n_samples"] == 700
    assert_allclose(
        results["mean_test_score"][last], exact.cv_results_["mean_test_score"][last], atol=1e-5
    )
    assert halved.best_score_ == results["mean_test_score"][last].max() > exact.best_score_ - 0.02
    assert results["rank_test_score"][last].max() < results["rank_test_score"][~last].min()
    assert_array_equal(halved.support_, clone(halved.best_estimator_).fit(*data).support_)
    assert_array_equal(clone(halved).fit(*data).cv_results_["n_samples"], results["n_samples"])


def test_a_small_set_is_searched_exactly():
    X, y = (part[:200] for part in CLASSES)
    assert set(SVMCV(3, 3, search="halving").fit(X, y).cv_results_["n_samples"]) == {200}


@pytest.mark.parametrize("cv", [GroupKFold(3), TimeSeriesSplit(3)], ids=["groups", "time"])
def test_a_sample_is_held_out_only_where_the_splitter_holds_it_out(cv):
    X, y = pd.DataFrame(NUMBERS[0]), NUMBERS[1]
    given, seen = {"groups": np.arange(700) % 9} if isinstance(cv, GroupKFold) else {}, []

    def note_rows(model, X_test, y_test):
        assert_array_equal(y_test, y[X_test.index])
        seen.append(set(X_test.index))
        return -np.abs(model.predict(X_test) - y_test).mean()

    SVRCV(3, 3, 1, cv, note_rows, search="halving").fit(X, y, **given)
    parts = [set(test) for _, test in cv.split(X, **given)]
    assert min(map(len, seen)) < 50
    assert all(any(rows <= part for part in parts) for rows in seen)


def test_every_round_has_the_rare_class_in_every_fold():
    X, y = CLASSES[0], CLASSES[1].copy()
    y[:5] = 3

    def count_classes(model, X_test, y_test):
        return len(set(y_test) & set(model.classes_))

    results = SVMCV(3, 3, 5, count_classes, search="halving").fit(X, y).cv_results_
    assert results["n_samples"].min() < 700
    assert set(results["mean_test_score"]) == {4}


def test_a_precomputed_matrix_gives_the_scores_of_its_kernel():
    (X, y), search = CLASSES, SVMCV(8, [0.3], 3, search="halving", tol=1e-6)
    expected = search.fit(X, y).cv_results_
    results = search.set_params(kernel="precomputed").fit(rbf_kernel(X, gamma=0.3), y).cv_results_
    for key in "n_samples", "mean_test_score":
        assert_allclose(results[key], expected[key])


def test_progress_names_the_size_of_each_round(capsys):
    SVMCV(3, 3, search="halving", verbose=True).fit(*CLASSES)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0].startswith("SVMCV 1/3, gamma=")
    assert ", 100 samples: best score" in lines[0]
    assert ", 300 samples" in lines[3]


def test_a_c_far_past_the_best_one_of_its_gamma_does_not_go_on():
    results = Results({"C": np.array([1000.0, 1, 2, 4, 100]), "gamma": np.ones(3)}, 1, 0)
    results.scores[..., 0] = np.transpose([[0, 9, 0, 0, 0], [0, 0, 0, 9, 0], [9, 0, 0, 0, 0]])
    is_left = halving._without_large_cs(np.ones((5, 3), bool), results)
    assert_array_equal(is_left.T, [[0, 1, 1, 1, 0], [0, 1, 1, 1, 1], [1, 1, 1, 1, 1]])
