import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, make_blobs
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from svmrepro import SVC, NuSVC
from svmrepro.solvers.coupling import fit_sigmoids

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # scikit-learn's `probability`
both_kinds = pytest.mark.parametrize("kind", [SVC, NuSVC])


@both_kinds
@pytest.mark.parametrize("load", [load_breast_cancer, load_digits, load_iris])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_the_log_loss_is_libsvms(kind, load, is_sorted):
    X, y = load(return_X_y=True)
    X, X_test, y, y_test = train_test_split(scale(X)[:800], y[:800], train_size=0.6, random_state=0)
    order = np.lexsort([X[:, 2], y]) if is_sorted else slice(None)
    ours, theirs = (
        log_loss(y_test, model.fit(X[order], y[order]).predict_proba(X_test))
        for model in (
            kind(probability=True),
            getattr(svm, kind.__name__)(probability=True, random_state=0),
        )
    )
    assert ours <= 1.1 * theirs


@both_kinds
def test_rows_sorted_by_cluster_do_not_reverse_the_probabilities(kind):
    groups = np.repeat(np.arange(10), 20)
    X, y = (3 * groups + np.random.default_rng(0).normal(0, 0.3, 200))[:, None], groups % 2
    model = kind(gamma=0.5, probability=True).fit(X, y)
    assert model.predict_proba(X)[np.arange(200), y].min() > 0.5


def test_chance_among_few_rows_does_not_reverse_the_probabilities():
    X, y = np.arange(8.0)[:, None], np.arange(8) % 2  # each row's neighbours are of the other class
    model = SVC(C=10, gamma=1, probability=True).fit(X, y)
    assert model.score(X, y) == 1
    assert_allclose(model.predict_proba(X), 0.5)


@pytest.mark.parametrize("n_classes", [2, 3, 12])
def test_libsvms_sigmoids_give_libsvms_probabilities(n_classes):
    X, y = make_blobs(30 * n_classes, centers=n_classes, cluster_std=3, random_state=0)
    ours, theirs = (kind(probability=True, tol=1e-8).fit(X, y) for kind in (SVC, svm.SVC))
    ours.probA_, ours.probB_ = theirs.probA_, theirs.probB_
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


def test_a_sigmoid_minimises_the_weighted_cross_entropy():
    rng = np.random.default_rng(0)
    codes, weights = rng.integers(0, 2, 50), rng.uniform(0.1, 3, 50)
    values = rng.normal(size=50) + 2 * codes
    first, second = (w.sum() ** 2 / (w @ w) for w in (weights[codes == 0], weights[codes == 1]))
    targets = np.where(codes == 0, (first + 1) / (first + 2), 1 / (second + 2))

    def loss(sigmoid):
        of_first = expit(sigmoid[0] * values - sigmoid[1])
        return -weights @ (targets * np.log(of_first) + (1 - targets) * np.log(1 - of_first))

    found = fit_sigmoids(values[:, None], codes, weights)
    assert_allclose(found[:, 0], minimize(loss, [0, 0]).x, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("factor", [1 / 200, 1e6])
def test_the_scale_of_the_weights_does_not_matter(n_classes, factor):
    X, y = make_blobs(200, centers=n_classes, random_state=1)
    for weights in np.ones(200), np.random.default_rng(0).uniform(0, 2, 200):
        plain = SVC(probability=True, tol=1e-8).fit(X, y, weights)
        scaled = SVC(C=1 / factor, probability=True, tol=1e-8).fit(X, y, factor * weights)
        assert_allclose(scaled.predict_proba(X), plain.predict_proba(X), atol=1e-5)
        assert np.median(scaled.predict_proba(X).max(axis=1)) > 0.9


def test_weights_count_as_rows_in_the_probabilities():
    X, y = np.tile([[0.0], [0], [1], [1]], (50, 1)), np.tile([0, 1, 0, 1], 50)
    model = SVC(probability=True).fit(X, y, np.where(X[:, 0] == y, 9, 1))
    assert_allclose(model.predict_proba([[0], [1]])[:, 1], [0.1, 0.9], atol=0.03)


@both_kinds
def test_probabilities_change_only_with_random_state(kind):
    X, y = load_iris(return_X_y=True)
    first, again, other, from_state = (
        kind(probability=True, random_state=seed).fit(X, y).predict_proba(X)
        for seed in (None, None, 1, np.random.RandomState(1))
    )
    assert_array_equal(first, again)
    for probabilities in other, from_state:
        assert 0 < np.abs(first - probabilities).max() < 0.2


@pytest.mark.parametrize(
    "model",
    [
        SVC(tol=1e-7),
        SVC(kernel="linear", tol=1e-5),
        SVC(kernel="sigmoid", gamma=0.001, tol=1e-4),
        NuSVC(tol=1e-7),
        NuSVC(kernel="poly", tol=1e-7),
    ],
    ids=repr,
)
def test_folds_that_share_a_small_matrix_equal_separate_fits(model, monkeypatch):
    X, y = make_blobs([31, 22, 40, 27], 5, cluster_std=6, random_state=0)
    model.set_params(probability=True)
    weights = np.random.default_rng(0).uniform(0.8, 1.2, len(y))
    with monkeypatch.context() as patch:
        patch.delattr("svmrepro.estimators.probabilities.held_out_values")
        shared = model.fit(X, y, weights).predict_proba(X)
    monkeypatch.setattr("svmrepro.solvers.smo.all_pairs._Tasks.held_out_values", lambda *_: None)
    assert_allclose(shared, model.fit(X, y, weights).predict_proba(X), atol=1e-3)


def test_probabilities_allow_tiny_classes_and_a_precomputed_kernel():
    X, y = make_blobs([20, 3, 1], random_state=0)
    named = SVC(kernel="linear", probability=True, tol=1e-9).fit(X, y).predict_proba(X)
    given = SVC(kernel="precomputed", probability=True, tol=1e-9).fit(X @ X.T, y)
    assert_allclose(given.predict_proba(X @ X.T), named, atol=1e-5)
    assert_allclose(named.sum(axis=1), 1)
