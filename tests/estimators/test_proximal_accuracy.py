"""A proximal fit is right, or says that it is not."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning

from svmrepro import PSVM, UPSVM, UPSVMCV
from svmrepro.errors import IllConditionedError
from tests.hard_problems import Case, draw_case, error_of, fit_case
from tests.reference import random_problem

pytestmark = pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
NORMAL = np.random.default_rng(0).normal(size=(600, 2))


@pytest.mark.parametrize("first_seed", [0, 30])
def test_hard_problems_are_solved_or_flagged(first_seed):
    cases = {seed: draw_case(seed) for seed in range(first_seed, first_seed + 30)}
    errors = {seed: error_of(case) for seed, case in cases.items() if not fit_case(case)}
    assert {seed: error for seed, error in errors.items() if not error <= 1e-3} == {}
    assert len(errors) >= 24


@pytest.mark.parametrize("solver", [PSVM, UPSVM, UPSVMCV])
def test_a_far_first_sample_leaves_an_rbf_model_as_good(solver):
    X, ring = NORMAL.copy(), (NORMAL**2).sum(axis=1) > 1.4
    X[0, 0] = 1e10
    model = solver(gamma=1).fit(X[:300], ring[:300])
    assert model.status_ == "ok"
    assert model.score(X[300:], ring[300:]) > 0.95


def test_polynomial_psvm_is_solved_far_from_the_origin():
    X, half = NORMAL[:100] + 100, NORMAL[:100, 0] > 0
    assert PSVM(kernel="poly", coef0=1).fit(X, half).score(X, half) == 0.97


@pytest.mark.parametrize("solver", [PSVM, UPSVM])
@pytest.mark.parametrize("streamed", [False, True])
def test_sparse_timestamps_with_very_unequal_weights_are_solved(solver, streamed):
    X, y = random_problem(0, 20)
    X[:, 0] = 1.7e9 + 100 * X[:, 0]
    X[3, 0], weights = 0, np.logspace(-8, 8, 20)
    case = Case(solver(1000, kernel="linear"), X, y, weights, True, streamed)
    assert not fit_case(case)
    assert error_of(case) < 1e-5


@pytest.mark.threads
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_moments_are_summed_again_if_the_heavy_samples_lie_far_from_the_rest(form):
    X, y = random_problem(0, 6000)
    X[1:41, 0] += 1e8
    weights = np.full(len(y), 1e-20)
    weights[1:41] = 1
    model = UPSVM(kernel="linear").fit(form(X), y, weights)
    heavy = X[1:41] - X[1:41].mean(axis=0)
    light = 1e-20 * (len(y) - 40) * 1e16
    assert_allclose(model._sums_[0].scatter[0, 0], heavy[:, 0] @ heavy[:, 0] + light, rtol=1e-6)


@pytest.mark.parametrize("solver", [PSVM, UPSVM, UPSVMCV])
@pytest.mark.parametrize("fault", ["far sample", "nearly equal features", "unequal scales"])
def test_what_the_normal_equations_cannot_resolve_is_solved(solver, fault):
    X, y = random_problem(0, 15)
    if fault == "far sample":
        X[0] = 1e8
    elif fault == "unequal scales":
        X[:, 1] *= 1e10
    else:
        X[:, 1] = X[:, 0] + 1e-8 * X[:, 1]
        X *= 1e8
    model = solver([1.0] if solver is UPSVMCV else 1.0, kernel="linear")
    case = Case(model, X, y, np.ones(15))
    assert not fit_case(case)
    assert error_of(case) < 1e-5


@pytest.mark.parametrize("solver", [PSVM, UPSVM])
def test_wide_data_with_one_huge_feature_are_solved(solver):
    X, y = random_problem(0, 12, d=70)
    X[:, 0] *= 1e10
    case = Case(solver(kernel="linear"), X, y, np.ones(12))
    assert not fit_case(case)
    assert error_of(case) < 1e-8


def test_partial_fit_warns_where_only_fit_has_a_stable_enough_method():
    X, y = random_problem(0, 15)
    X[0] = 1e10
    with pytest.warns(ConvergenceWarning, match="call fit"):
        assert UPSVM(kernel="linear").partial_fit(X, y, [-1, 1]).status_ == "inexact"


def test_chunks_keep_the_least_weight_on_which_the_error_estimate_depends():
    X, y = random_problem(0)
    model = UPSVM(kernel="linear")
    for weight in 1.0, 1e-6, 5.0:
        model.partial_fit(X, y, [-1, 1], np.full(len(y), weight))
    assert model._sums_[0].lightest == 1e-6


def test_a_kernel_fit_first_warns_and_then_refuses_as_c_grows():
    X, y = random_problem(0, 20)
    X, y = np.vstack([X, X[:5]]), np.append(y, -y[:5])
    assert UPSVM(1e8, gamma=1).fit(X, y).status_ == "ok"
    with pytest.warns(ConvergenceWarning, match="nearly singular.*lower C"):
        assert UPSVM(1e12, gamma=1).fit(X, y).status_ == "inexact"
    with pytest.warns(ConvergenceWarning, match="leave-one-out values.*smaller Cs"):
        assert UPSVMCV([1, 1e12], gamma=1).fit(X, y).status_ == "inexact"
    with pytest.raises(IllConditionedError, match="lower C"):
        UPSVM(1e15, gamma=1).fit(X, y)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_ordinary_unscaled_data_raise_no_alarm(load, kernel):
    X, y = load(return_X_y=True)
    for model in PSVM(1e4), UPSVM(1e4), UPSVM(1e4, n_centers=100, random_state=0), UPSVMCV():
        assert model.set_params(kernel=kernel).fit(X, y).status_ == "ok"


@pytest.mark.parametrize("far", [1e10, 1e15])
def test_a_far_first_sample_of_no_account_leaves_a_small_linear_fit_as_it_is(far):
    X, y = random_problem(0)
    X[0], weights = far, np.append(far**-4, np.ones(len(y) - 1))
    model, rest = UPSVM(kernel="linear"), UPSVM(kernel="linear").fit(X[1:], y[1:])
    with warnings.catch_warnings(action="ignore"):  # the far sample's own value is in doubt
        assert_allclose(model.partial_fit(X, y, [-1, 1], weights).coef_, rest.coef_, atol=1e-6)
