import pickle

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVR as LibsvmSVR
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from svmrepro import SVR, SVRCV
from svmrepro.errors import InputError
from svmrepro.estimators.grid import score_grid

pytestmark = pytest.mark.filterwarnings(
    "ignore::svmrepro.errors.DegenerateFitWarning", "ignore::svmrepro.errors.GridEdgeWarning"
)
CS, GAMMAS, EPSILONS = [30.0, 0.5, 4.0], [0.5, 0.125], [1.0, 0.0, 0.2]
GRID = {"C": CS, "epsilon": EPSILONS, "gamma": GAMMAS}
FOLDS = KFold(3, shuffle=True, random_state=0)
X, Y = make_friedman1(70, 5, noise=1, random_state=0)


def scores(search):
    return np.array([search.cv_results_[f"split{fold}_test_score"] for fold in range(3)])


@parametrize_with_checks([SVRCV([1.0, 10.0], [0.02], [0.1], cv=2, tol=1e-10)])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_the_results_are_those_of_a_grid_search_over_libsvm(scoring):
    ours = SVRCV(CS, GAMMAS, EPSILONS, 3, scoring, tol=1e-7, random_state=0).fit(X, Y)
    peer = GridSearchCV(LibsvmSVR(tol=1e-7), GRID, cv=FOLDS, scoring=scoring).fit(X, Y)
    for key in "params", "param_C", "param_epsilon", "param_gamma", "rank_test_score":
        assert list(ours.cv_results_[key]) == list(peer.cv_results_[key])
    assert_allclose(scores(ours), scores(peer), atol=1e-4)
    chosen = {"C": ours.C_, "epsilon": ours.epsilon_, "gamma": ours.gamma_}
    assert ours.best_params_ == peer.best_params_ == chosen
    assert ours.best_score_ == pytest.approx(peer.best_score_, abs=1e-4)
    assert_allclose(pickle.loads(pickle.dumps(ours)).predict(X), peer.predict(X), atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [{}, {"cache_size": 0.02}, {"kernel": "poly", "coef0": 1, "degree": 2}, {"kernel": "sigmoid"}],
    ids=str,
)
def test_weighted_scores_are_those_of_separate_fits(options):
    weights = np.random.default_rng(0).integers(0, 4, len(Y)) / 1.7
    ours = SVRCV(CS, GAMMAS, EPSILONS, FOLDS, tol=1e-8, **options).fit(X, Y, weights)
    peer = GridSearchCV(SVR(tol=1e-8, **options), GRID, cv=FOLDS).fit(X, Y, sample_weight=weights)
    assert_allclose(scores(ours), scores(peer), atol=1e-5, rtol=1e-5)


def test_working_sets_give_the_scores_of_libsvm_with_any_number_of_threads():
    X, y = make_friedman1(600, 5, noise=1, random_state=1)
    search = SVRCV([0.5, 2, 32], [0.25, 4], [0.1, 2], FOLDS, tol=1e-5)
    with threadpool_limits(1):
        expected = scores(search.fit(X, y))
    with threadpool_limits(2):
        assert_array_equal(scores(search.fit(X, y)), expected)
    grid = {"C": search.Cs, "epsilon": search.epsilons, "gamma": search.gammas}
    peer = GridSearchCV(LibsvmSVR(tol=1e-5), grid, cv=FOLDS).fit(X, y)
    assert_allclose(expected, scores(peer), atol=1e-4)


def test_sparse_precomputed_and_linear_searches():
    search = SVRCV(CS, GAMMAS[:1], EPSILONS, FOLDS, tol=1e-8)
    expected = scores(search.fit(X, Y))
    assert_allclose(scores(search.fit(sparse.csr_array(X), Y)), expected, atol=1e-6)
    search.set_params(kernel="precomputed").fit(rbf_kernel(X, gamma=GAMMAS[0]), Y)
    assert_allclose(scores(search), expected, atol=1e-6)
    search.set_params(kernel="linear").fit(X, Y)
    peer = GridSearchCV(LibsvmSVR(kernel="linear", tol=1e-8), {"C": CS, "epsilon": EPSILONS})
    assert_allclose(scores(search), scores(peer.set_params(cv=FOLDS).fit(X, Y)), atol=1e-4)
    assert search.gamma_ is None
    assert_allclose(search.coef_, peer.best_estimator_.coef_, atol=1e-3)


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.floats(-9, 9), st.floats(-1e4, 1e4))
@example(-60, 0)  # too small for single precision
def test_the_default_grid_gives_the_same_model_in_any_unit(exponent, shift):
    unit = 10.0**exponent
    plain, other = SVRCV(cv=3).fit(X, Y), SVRCV(cv=3).fit(X, unit * (Y + shift))
    assert_allclose(scores(other), scores(plain), atol=0.01)
    assert_allclose(other.predict(X) / unit - shift, plain.predict(X), atol=0.05)


def test_a_wild_target_does_not_move_the_default_grid():
    X, y = make_friedman1(200, 5, random_state=0)
    search = SVRCV(2, 1, 1, cv=2)
    plain = search.fit(X, y).epsilon_
    assert search.fit(X, np.append(1e9, y[1:])).epsilon_ == pytest.approx(plain, rel=0.05)


def test_a_constant_target_is_predicted():
    assert_allclose(SVRCV(2, 2, 2).fit(X, np.full(len(X), 7.0)).predict(X), 7)


def test_folds_with_features_of_their_own():
    folds = [(k * X[a], Y[a], k * X[b], Y[b]) for k, (a, b) in enumerate(FOLDS.split(X), 1)]
    expected = [
        [[LibsvmSVR(C=C, tol=1e-8).fit(*fold[:2]).score(*fold[2:]) for fold in folds]] for C in CS
    ]
    assert_allclose(score_grid(SVR(tol=1e-8), CS, None, folds), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilons": [-1]}, "'epsilons' parameter"),
        ({"Cs": 0}, "'Cs' parameter"),
        ({"search": "random"}, "'search' parameter"),
        ({"scoring": "roc_auc"}, "only predictions"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        SVRCV(**{"Cs": [1], "gammas": [1]} | options).fit(X, Y)
