"""The linear SVM's own solvers, against SMO, a QP solver and mpmath."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from svmrepro import SVM
from svmrepro.kernels import Kernel, prepare
from svmrepro.solvers.linear import coordinate, routes
from svmrepro.solvers.linear.coordinate import solve_by_coordinates
from svmrepro.solvers.linear.newton import solve_by_newton
from svmrepro.solvers.linear.routes import Route, choose_route
from svmrepro.solvers.linear.task import LinearTask
from svmrepro.solvers.smo.control import Options
from tests.estimators.hard_problems import hard_problem, true_violation
from tests.estimators.test_svm_accuracy import fits_without_doubt
from tests.reference import random_problem, svm_dual

pytestmark = pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")

LINEAR = Kernel("linear", 1.0, 3, 0.0)
ROUTES = {"newton": Route(0, True), "coordinates": Route(3e6, False), "both": Route(3e4, True)}
METHODS = {
    "newton": lambda task, start=None: solve_by_newton(task, start, 10**5),
    "coordinates": lambda task, start=None: solve_by_coordinates(task, start, 10**5, np.inf),
}


@pytest.fixture(params=ROUTES)
def forced(request, monkeypatch):
    """Sends problems of any size along one route."""
    monkeypatch.setattr(routes, "choose_route", lambda *_: ROUTES[request.param])
    monkeypatch.setattr(routes, "_MOST_SAMPLES_TO_TRY", 0)


def wide_problem(n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = sparse.random_array((n, d), density=20 / d, format="csr", random_state=rng)
    return X, np.where(X @ rng.normal(size=d) + 0.3 * rng.normal(size=n) > 0.5, 1, -1)


def random_task(seed, p):
    """Dense or sparse samples with weights, some of them repeated, and a repeated feature."""
    rng = np.random.default_rng(seed)
    X, y = random_problem(seed, 60, int(rng.choice([2, 8, 90])))
    X[rng.random(X.shape) < 0.4] = 0
    X[-5:], X[:, -1] = X[:5], X[:, 0]
    costs = 10 ** rng.uniform(-3, 0.5) * rng.uniform(0.5, 2, len(y))
    points = prepare(LINEAR, sparse.csr_array(X) if seed % 2 else X)
    return LinearTask(points, y.astype(float), costs, p, 1e-6), X


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_reaches_the_optimum_without_smo(method, p):
    for seed in range(16):
        task, X = random_task(seed, p)
        beta, *_, converged = METHODS[method](task)
        highest, lowest = task.extremes(beta, task.y - X @ (X.T @ beta) - task.ridge * beta)
        assert converged, seed
        assert highest - lowest <= 1e-6, seed
        assert ((task.lower <= beta) & (beta <= task.upper)).all()
        assert abs(beta.sum()) <= 1e-12 * np.abs(beta).sum()
        # The dual objective can equal the primal one only at the optimum.
        slack = (1 - task.y * (X @ (w := X.T @ beta) + (highest + lowest) / 2)).clip(0)
        assert task.objective(beta) == pytest.approx(w @ w / 2 + task.costs @ slack**p / p, 1e-4)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("method", METHODS)
def test_a_start_at_the_optimum_saves_steps(method, p):
    X, y = random_problem(0)
    task = LinearTask(prepare(LINEAR, X), y.astype(float), np.ones(len(y)), p, 1e-6)
    beta, *_, cold_steps, _ = METHODS[method](task)
    again, *_, warm_steps, converged = METHODS[method](task, beta)
    assert converged
    assert warm_steps <= cold_steps / 2
    assert task.objective(again) == pytest.approx(svm_dual(X @ X.T, y, 1.0, p)[1])


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("shape", ["narrow", "narrow and sparse", "wide"])
def test_the_chosen_route_gives_the_model_of_plain_smo(shape, p):
    X, y = wide_problem(1200, 3000) if shape == "wide" else random_problem(0, 800, 2)
    if shape == "narrow and sparse":
        X = sparse.csr_array(X * (X > 1.5))
    weights = np.random.default_rng(0).integers(1, 4, len(y)) / 4
    model = SVM(kernel="linear", p=p, tol=1e-6).fit(X, y, weights)
    plain = SVM(kernel="linear", p=p, tol=1e-6, working_set_size=2).fit(X, y, weights)
    assert model.status_ == "ok"
    assert model.n_iter_ < 200 < plain.n_iter_
    assert_allclose(model.decision_function(X), plain.decision_function(X), atol=1e-4)
    assert_allclose(model.dual_coef_ @ model.support_vectors_, model.coef_, atol=1e-9)
    assert model.dual_objective_ == pytest.approx(plain.dual_objective_, rel=1e-8)
    assert model.duality_gap_ < 1e-5 * model.dual_objective_
    if shape != "narrow and sparse":  # where repeated samples can share their multipliers freely
        assert len(np.setxor1d(model.support_, plain.support_)) <= 2


def test_a_fit_to_hard_data_is_right_or_says_that_it_is_not(forced):
    solved = 0
    for seed in range(70):
        model, X, y, weights = hard_problem(seed)
        model.set_params(kernel="linear", selection="second_order")
        if fits_without_doubt(model, sparse.csr_array(X) if seed % 3 == 0 else X, y, weights):
            solved += 1
            assert true_violation(model, X, y, weights) <= model.tol, seed
    assert solved >= 50  # doubting every fit must not pass


@pytest.mark.parametrize("C", [1e-6, 1e-3, 1e-2])
@pytest.mark.parametrize("share", [0.5, 0.2])
def test_a_small_c_has_the_status_and_the_predictions_of_smo(forced, monkeypatch, C, share):
    X = np.random.default_rng(0).normal(size=(100, 3))
    y = X[:, 0] > np.quantile(X[:, 0], 1 - share)
    model = SVM(C, kernel="linear").fit(X, y)
    monkeypatch.undo()
    plain = SVM(C, kernel="linear").fit(X, y)
    assert model.status_ == plain.status_
    assert_allclose(model.decision_function(X), plain.decision_function(X), atol=5e-3)


@pytest.mark.parametrize("p", [1, 2])
def test_max_iter_is_honoured_with_a_true_certificate(forced, p):
    X, y = random_problem(0, 200)
    best = SVM(kernel="linear", p=p).fit(X, y)
    assert SVM(kernel="linear", p=p, max_iter=best.n_iter_).fit(X, y).status_ == "ok"
    for limit in 1, 2:
        with pytest.warns(match="raise max_iter"):
            model = SVM(kernel="linear", p=p, max_iter=limit).fit(X, y)
        assert (model.status_, model.n_iter_) == ("not_converged", limit)
        assert abs(model.dual_coef_.sum()) < 1e-9
        assert 0 <= best.dual_objective_ - model.dual_objective_ <= model.duality_gap_


@pytest.mark.parametrize("p", [1, 2])
def test_samples_that_are_all_alike_are_solved(forced, p):
    for X in np.ones((30, 2)), sparse.csr_array((30, 2)):
        model = SVM(kernel="linear", p=p).fit(X, np.arange(30) < 10)
        assert model.kkt_gap_ <= model.tol
        assert model.intercept_[0] == pytest.approx(-1 / (2 * p - 1), abs=1e-3)


def test_a_pass_in_parts_for_ctrl_c_equals_a_whole_one(monkeypatch):
    task, _ = random_task(1, 1)
    whole = METHODS["coordinates"](task)[0]
    monkeypatch.setattr(coordinate, "_ENTRIES_BETWEEN_INTERRUPTS", 100)
    assert_allclose(METHODS["coordinates"](task)[0], whole, atol=1e-6)


def test_only_large_problems_with_the_default_options_leave_smo():
    points = prepare(LINEAR, random_problem(0, 2000)[0])
    assert choose_route(points, 1, Options()) == Route(0, True)
    assert choose_route(prepare(LINEAR, wide_problem(2000, 9000)[0]), 1, Options()).newton is False
    assert choose_route(points[:200], 2, Options()) is None
    for options in Options(working_set_size=2), Options(selection="max_violating"):
        assert choose_route(points, 1, options) is None


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_many_large_classes_and_a_warm_start_give_the_model_of_plain_smo(multi_class):
    y = np.arange(1200) % 3
    X = (np.random.default_rng(0).normal(size=(1200, 3)) + np.eye(3)[y] + 50).astype(np.float32)
    model = SVM(0.1, kernel="linear", tol=1e-5, multi_class=multi_class, warm_start=True).fit(X, y)
    model.set_params(C=0.2).fit(X, y)
    plain = SVM(0.2, kernel="linear", tol=1e-5, multi_class=multi_class, working_set_size=2)
    assert model.n_iter_ < 200 < plain.fit(X, y).n_iter_
    assert_allclose(model.coef_, plain.coef_, atol=1e-3)
    assert model.dual_objective_ == pytest.approx(plain.dual_objective_, rel=1e-7)
