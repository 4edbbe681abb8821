"""Each SVM fit is right, or says that it is not."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from svmrepro import SVM
from svmrepro.errors import IllConditionedError, NotSeparableError
from svmrepro.solvers.smo.control import Control
from tests.estimators.hard_problems import hard_problem, true_violation
from tests.reference import kernel_matrix, random_problem, svm_dual

pytestmark = pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(100, 2))


def fits_without_doubt(model, *data):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model.fit(*data)
        except (IllConditionedError, NotSeparableError):
            return False
    warned = any(warning.category is ConvergenceWarning for warning in caught)
    assert warned == (model.status_ in ("inexact", "not_converged"))
    return not warned


def qp_optimum(model, X, y):
    """The optimum of an unweighted problem, or None if it is too hard for the QP solver."""
    if model.kernel == "linear":
        X = X - np.median(X, axis=0)
    K = kernel_matrix(X, X, model.kernel, model.gamma, coef0=model.coef0)
    moderate = 1e-2 < model.C < 1e4 and K.max() < 1e3
    return svm_dual(K, y, model.C, model.p)[1] if moderate else None


@pytest.mark.parametrize("first_seed", [0, 70, 140])
def test_a_fit_to_hard_data_is_right_or_says_that_it_is_not(first_seed):
    solved = compared = 0
    for seed in range(first_seed, first_seed + 70):
        model, X, y, weights = hard_problem(seed)
        if not fits_without_doubt(model, X, y, weights):
            continue
        solved += 1
        assert true_violation(model, X, y, weights) <= model.tol, seed
        if weights is None and (optimum := qp_optimum(model, X, y)):
            compared += 1
            low, high = model.dual_objective_, model.dual_objective_ + model.duality_gap_
            assert low - 1e-6 * (1 + low) <= optimum <= high + 1e-6 * (1 + high), seed
    # Doubting every fit must not pass.
    assert solved >= 45
    assert compared >= 15


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("C", [1, 1e4])
def test_ordinary_unscaled_data_raise_no_alarm(load, kernel, C):
    assert SVM(C, kernel=kernel).fit(*load(return_X_y=True)).status_ == "ok"


def test_errors_too_small_to_matter_raise_no_alarm_at_a_tiny_tol():
    assert SVM(100, tol=1e-12).fit(*random_problem(0, 200)).status_ == "ok"


@pytest.mark.parametrize("C", [1.0, 1e6])
def test_two_rbf_groups_far_apart_are_solved(X, C):
    y = np.where((X**2).sum(axis=1) > 1.4, 1, -1)
    X[::2] += 1e8
    model = SVM(C, gamma=1.0).fit(X, y)
    assert model.status_ == "ok"
    assert true_violation(model, X, y) <= model.tol


def test_tight_rbf_clusters_at_a_huge_c_are_right_or_say_that_they_are_not():
    y, solved = np.resize([1, -1, -1], 24), 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(24, 2)) * 10 ** rng.uniform(-3, -1)
        X[:11] += rng.uniform(5, 16)
        model = SVM(10 ** rng.uniform(7, 12), gamma=1.0, p=1 + seed % 2, max_iter=20_000)
        if fits_without_doubt(model, X, y):
            solved += 1
            assert true_violation(model, X, y) <= model.tol, seed
    assert solved >= 5


@pytest.mark.parametrize("offset", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("seed", range(4))
def test_a_polynomial_kernel_far_from_zero_is_not_ok(offset, seed):
    X, y = random_problem(seed)
    assert not fits_without_doubt(SVM(kernel="poly", max_iter=5000), X + offset, y)


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_a_far_sample_on_its_own_side_changes_no_linear_model(X, C):
    y = X.sum(axis=1) > 0
    expected = SVM(C, kernel="linear", tol=1e-6).fit(X, y)
    model = SVM(C, kernel="linear", tol=1e-6).fit([*X, [1e13, 0]], [*y, True])
    assert model.status_ == "ok"
    assert_allclose(model.coef_, expected.coef_, rtol=1e-4)


def test_a_far_support_vector_is_solved_for_until_rounding_forbids_it(X):
    y = np.where(X.sum(axis=1) > 0, 1, -1)
    X[1, 0] = -y[1] * 1e9
    model = SVM(kernel="linear").fit(X, y)
    assert model.status_ == "ok"
    assert true_violation(model, X, y) <= model.tol
    X[1, 0] *= 1e6
    with pytest.warns(ConvergenceWarning, match="far from the rest"):
        model.set_params(max_iter=20_000).fit(X, y)


def test_two_classes_far_from_the_others_get_their_own_centre(X):
    labels = np.append(X[:30, 0] + X[30:60, 0] > 0, np.full(70, 2))
    expected = SVM(kernel="linear", tol=1e-6).fit(X[:30], labels[:30])
    X[:30] += 1e8
    model = SVM(kernel="linear", tol=1e-6).fit(X, labels)
    assert model.status_ == "ok"
    assert_allclose(-model.coef_[0], expected.coef_[0], atol=1e-4)


def test_an_intercept_that_cancels_the_digits_of_the_decision_values_is_reported(X):
    with pytest.warns(ConvergenceWarning, match=r"inexact.*Centre"):
        assert SVM(kernel="linear").fit(X + 1e14, X[:, 0] > 0).status_ == "inexact"


@pytest.mark.parametrize("options", [{"p": 2}, {"C": np.inf}, {"p": 2, "selection": "platt"}])
def test_distances_in_place_of_a_kernel_are_refused_where_there_is_no_optimum(X, options):
    with pytest.raises(IllConditionedError, match=r"not positive semi-definite.*not distances"):
        SVM(kernel="precomputed", **options).fit(cdist(X, X), X[:, 0] > 0)


def test_an_indefinite_kernel_with_bounded_multipliers_is_reported(X):
    for K in cdist(X, X), np.tanh(X @ X.T), -X @ X.T:
        with pytest.warns(ConvergenceWarning, match="not positive semi-definite"):
            assert SVM(kernel="precomputed").fit(K, X[:, 0] > 0).status_ == "inexact"
    with pytest.warns(ConvergenceWarning, match="coef0"):
        SVM(kernel="poly", coef0=-1).fit(X, X[:, 0] > 0)


def test_valid_precomputed_kernels_raise_no_alarm(X):
    y, far = X[:, 0] > 0, (X + 30).astype(np.float32)
    distances, rounded = cdist(X, X), kernel_matrix(X, X, "rbf").round(6)
    for K in X @ X.T, far @ far.T, -distances, -(distances**2), rounded:
        model = SVM(kernel="precomputed").fit(K, y)
        expected = SVC(kernel="precomputed").fit(K, y).decision_function(K)
        assert model.status_ == "ok"
        assert_allclose(model.decision_function(K), expected, atol=2e-2)


@pytest.mark.threads
@pytest.mark.parametrize("form", ["plain", "by columns", "read-only", "one weightless"])
@pytest.mark.parametrize(("n_samples", "C"), [(90, 1), (1300, 0.1), (1300, 100)])
def test_a_precomputed_kernel_gives_libsvms_answer_however_it_is_stored(form, n_samples, C):
    X, y = random_problem(0, n_samples)
    K, weights = kernel_matrix(X, X, "rbf"), np.ones(n_samples)
    weights[7] = form != "one weightless"
    given = K.copy("F" if form == "by columns" else "C")
    given.flags.writeable = form != "read-only"
    model = SVM(C, kernel="precomputed", tol=1e-6).fit(given, y, weights)
    peer = SVC(C=C, gamma=0.125, tol=1e-6).fit(X[weights > 0], y[weights > 0])
    values = model.decision_function(K)
    # LIBSVM holds the kernel in single precision, so the margins are the sharper check.
    assert_allclose(values, peer.decision_function(X), atol=1e-2)
    assert_allclose((y * values)[model.free_support_], 1, atol=2e-6)
    assert np.delete(y * values, [7, *model.support_]).min() > 1 - 2e-6
    assert model.status_ == "ok"
    assert (given == K).all()


def test_the_gap_of_a_slightly_asymmetric_matrix_is_that_of_its_predictions():
    X, y = random_problem(0, 60)
    K = kernel_matrix(X, X, "rbf") + 1e-5 * np.random.default_rng(0).random((60, 60))
    model = SVM(1000, kernel="precomputed").fit(K, y)
    assert model.status_ == "ok"
    assert_allclose((y * model.decision_function(K))[model.free_support_], 1, atol=model.tol)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("weight", [1e-320, 1e308])
def test_one_extreme_weight_acts_like_its_limit(X, p, weight):
    y, weights = X[:, 0] > 0, np.ones(100)
    weights[0] = np.clip(weight, 1e-12, 1e8)
    expected = SVM(10, p=p, tol=1e-6).fit(X, y, weights).decision_function(X)
    weights[0] = weight
    model = SVM(10, p=p, tol=1e-6).fit(X, y, weights)
    assert model.status_ == "ok"
    assert not np.isnan(model.duality_gap_)
    assert_allclose(model.decision_function(X), expected, atol=1e-4)


@pytest.mark.parametrize("weight", [1e-40, 1e-320])
@pytest.mark.parametrize("edges", [[0], [-0.5, 0.5]])
def test_with_squared_errors_negligible_samples_act_as_if_absent(weight, edges):
    weights = np.where(np.arange(100) < 3, weight, 1.0)
    for X in np.random.default_rng(0).normal(size=(10, 100, 3)):
        y, model = np.digitize(X[:, 0], edges), SVM(10, gamma=0.3, p=2, tol=1e-7, max_iter=10**5)
        expected = model.fit(X[3:], y[3:]).decision_function(X)
        assert model.fit(X, y, weights).status_ == "ok"
        assert_allclose(model.decision_function(X), expected, atol=1e-5)


def test_a_c_whose_inverse_overflows_is_refused(X):
    with pytest.raises(IllConditionedError, match="C times"):
        SVM(1e-310, p=2).fit(X, X[:, 0] > 0)


def test_a_gap_that_rounding_holds_open_is_not_blamed_on_max_iter():
    with pytest.warns(ConvergenceWarning, match=r"because of rounding errors.*raise tol"):
        SVM(1e14, kernel="linear").fit(*random_problem(0))


@pytest.mark.parametrize("options", [{"working_set_size": 2}, {"selection": "platt"}])
def test_max_iter_and_n_iter_cover_every_step_towards_a_hard_margin(monkeypatch, options):
    X, y = random_problem(0)
    steps, record = [], Control.record
    monkeypatch.setattr(Control, "record", lambda *args: (steps.append(args[1]), record(*args)))
    total = SVM(np.inf, gamma=1.0, **options).fit(X, y).n_iter_
    assert total == sum(steps)
    for limit in 1, total - 1:
        steps.clear()
        with pytest.warns(ConvergenceWarning, match="raise max_iter"):
            model = SVM(np.inf, gamma=1.0, max_iter=limit, **options).fit(X, y)
        assert model.n_iter_ == sum(steps) == limit
        assert len(model.support_) >= 2
