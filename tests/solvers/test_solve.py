from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import SVR, OneClassSVM

from svmrepro.kernels import Kernel, prepare
from svmrepro.solvers.smo import solve as module
from svmrepro.solvers.smo.certificate import GAP, INTERCEPT, STEPS
from svmrepro.solvers.smo.control import Options
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.solve import UnboundedError, solve
from tests.reference import kernel_matrix, random_problem

RBF = Kernel("rbf", 0.125)
# The larger problems go through working sets and shrinking.
every_route = pytest.mark.parametrize(
    ("n", "options"),
    [(40, Options(rule, tol=1e-7)) for rule in ("max_violating", "max_gain", "platt")]
    + [(n, Options(working_set_size=size, tol=1e-7)) for n, size in [(40, None), (40, 8)]]
    + [(1200, Options(working_set_size=size, tol=1e-7)) for size in (None, 2)],
)


def solve_qp(points, linear, lower, upper, start=None, options=None, **terms):
    problem = Problem(points, linear, lower, upper, **terms)
    summary, _, warning = solve(problem, options or Options(), start)
    named = {"gap": summary[GAP], "intercept": summary[INTERCEPT], "steps": summary[STEPS]}
    return SimpleNamespace(beta=problem.beta, gradient=problem.gradient, warning=warning, **named)


def classifier_terms(y, C=1.0):
    return y.astype(float), np.minimum(y * C, 0.0), np.maximum(y * C, 0.0)


@every_route
def test_regression_terms_give_the_model_of_svr(n, options):
    X, y = random_problem(0, n)
    target, twice = np.sin(X[:, 0]) + 0.3 * y, np.tile(np.arange(n), 2)
    signs = np.repeat([1.0, -1.0], n)
    _, lower, upper = classifier_terms(signs)
    linear = target[twice] - 0.1 * signs
    result = solve_qp(prepare(RBF, X)[twice], linear, lower, upper, options=options)
    values = kernel_matrix(X, X[twice], "rbf") @ result.beta + result.intercept
    assert_allclose(values, SVR(gamma=0.125, tol=1e-7).fit(X, target).predict(X), atol=1e-4)


@every_route
def test_one_class_terms_give_the_model_of_scikit_learn(n, options):
    X, _ = random_problem(1, n)
    zeros = np.zeros(n)
    result = solve_qp(prepare(RBF, X), zeros, zeros, np.ones(n), share=0.31, options=options)
    expected = OneClassSVM(gamma=0.125, nu=0.31, tol=1e-7).fit(X).decision_function(X)
    assert result.beta.sum() == pytest.approx(0.31 * n, rel=1e-12)
    assert_allclose(result.intercept - result.gradient, expected, atol=1e-4)
    assert result.warning == ""


@every_route
def test_samples_whose_bounds_are_zero_are_left_out_but_get_a_gradient(n, options):
    X, y = random_problem(2, n)
    kept, points = np.arange(n) % 3 > 0, prepare(RBF, X)
    result = solve_qp(points, *classifier_terms(y, 1.0 * kept), options=options)
    alone = solve_qp(points[np.flatnonzero(kept)], *classifier_terms(y[kept]), options=options)
    expected = y - kernel_matrix(X, X[kept], "rbf") @ alone.beta
    assert not result.beta[~kept].any()
    assert_allclose(result.gradient, expected, atol=1e-5)
    assert result.intercept == pytest.approx(alone.intercept, abs=1e-5)


@pytest.mark.parametrize("ridge", [None, np.full(100, 0.5)])
def test_a_warm_start_saves_steps_and_changes_no_argument(ridge):
    X, y = random_problem(3, 100)
    points, terms = prepare(RBF, X), classifier_terms(y)
    options = {"ridge": ridge, "options": Options(tol=1e-8)}
    cold = solve_qp(points, *terms, **options)
    assert solve_qp(points, *terms, cold.beta, **options).steps == 0
    start = cold.beta / 2
    assert_allclose(solve_qp(points, *terms, start, **options).beta, cold.beta, atol=1e-5)
    assert_array_equal([start, *terms], [cold.beta / 2, *classifier_terms(y)])


def test_a_start_outside_the_bounds_is_made_feasible():
    X, y = random_problem(0)
    points, options = prepare(RBF, X), Options(tol=1e-8)
    results = (solve_qp(points, *classifier_terms(y), s, options) for s in (2.0 * y, None))
    assert_allclose(*(result.beta for result in results), atol=1e-5)


def test_the_intercept_meets_the_conditions_when_no_multiplier_can_rise():
    points, zeros, ones = prepare(RBF, random_problem(0)[0]), np.zeros(40), np.ones(40)
    result = solve_qp(points, zeros, zeros, ones, share=1.0)
    assert (result.gap, result.intercept) == (0, result.gradient.min())


def test_a_gradient_that_has_drifted_is_recomputed_and_the_solve_goes_on():
    # Coming down from huge multipliers leaves errors of about 0.1 in the running gradient.
    X, y = random_problem(0)
    start = np.round(1e14 * (y - y.mean()))
    start[0] -= start.sum()
    linear, lower, upper = classifier_terms(y, np.inf)
    result = solve_qp(prepare(RBF, X), linear, lower, upper, start, ridge=np.ones(40))
    gradient = y - kernel_matrix(X, X, "rbf") @ result.beta - result.beta
    assert_allclose(result.gradient, gradient, atol=1e-9)
    assert gradient[result.beta < upper].max() - gradient[result.beta > lower].min() <= 1e-3


def test_a_sum_of_the_multipliers_that_has_drifted_is_reported(monkeypatch):
    def solve_and_drift(problem, *arguments, solve_whole=module.solve_whole, **keywords):
        solve_whole(problem, *arguments, **keywords)
        problem.beta[problem.free().argmax()] += 1e-5

    monkeypatch.setattr(module, "solve_whole", solve_and_drift)
    X, y = random_problem(0)
    assert "sum" in solve_qp(prepare(RBF, X), *classifier_terms(y)).warning


def test_nan_in_the_gradient_is_never_taken_for_convergence():
    X, y = random_problem(0)
    linear, lower, upper = classifier_terms(y)
    linear[5] = np.nan
    with pytest.raises(UnboundedError):
        solve_qp(prepare(RBF, X), linear, lower, upper, options=Options(max_steps=1000))
