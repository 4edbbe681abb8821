"""The route for many features, whose certificate must hold although it uses single precision."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from svmrepro import SVM
from svmrepro.errors import NotSeparableError
from svmrepro.kernels import Kernel, prepare
from svmrepro.kernels.single import ERROR_OF_ZERO, SinglePoints
from svmrepro.solvers.smo import solve, wide
from svmrepro.solvers.smo.control import Options
from svmrepro.solvers.smo.formulations import c_svc

N, D = 1100, 130


def wide_problem(seed=0, noise=0.3, n_classes=2):
    rng = np.random.default_rng(seed)
    hidden = rng.standard_normal((N * n_classes // 2, 4))
    X = hidden @ rng.standard_normal((4, D)) / 2 + 0.1 * rng.standard_normal((len(hidden), D))
    score = hidden[:, 0] + noise * rng.standard_normal(len(X))
    return X + 7, score.argsort().argsort() * n_classes // len(X)


@pytest.fixture
def alone(monkeypatch):
    """Forbids the plain solver to finish what this route began."""
    monkeypatch.setattr(solve, "optimise", lambda *_: None)


@pytest.mark.usefixtures("alone")
@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("f4", {"C": 10}),
        ("f8", {"C": 1, "tol": 1e-7}),
        ("f4", {"C": 3, "p": 2}),
        ("f8", {"C": 1, "cache_size": 1.1}),
        ("f8", {"C": 0.1, "p": 2, "cache_size": 1.1}),
    ],
)
def test_the_certificate_holds_for_the_data_as_given(dtype, options):
    X, labels = wide_problem()
    X, y = X.astype(dtype), 2 * labels - 1
    weights = np.random.default_rng(0).uniform(0.5, 2, N)
    model = SVM(gamma=0.01, **options).fit(X, y, weights)
    beta, costs = np.zeros(N), model.C * weights
    beta[model.support_] = model.dual_coef_[0]
    K = np.exp(-0.01 * cdist(X, X, "sqeuclidean"))
    gradient = y - K @ beta - (model.p == 2) * beta / costs
    bound = costs if model.p == 1 else np.inf
    rising, falling = beta < np.where(y > 0, bound, 0), beta > np.where(y < 0, -bound, 0)
    gap = gradient[rising].max() - gradient[falling].min()
    assert gap <= model.tol
    assert model.kkt_gap_ == pytest.approx(gap, abs=1e-10)
    assert model.dual_objective_ == pytest.approx(beta @ (y + gradient) / 2, rel=1e-11)
    slack = np.maximum(0, 1 - y * (K @ beta + model.intercept_))
    primal = beta @ K @ beta / 2 + costs @ slack**model.p / model.p
    assert model.duality_gap_ == pytest.approx(primal - model.dual_objective_, abs=1e-7)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(seed=st.integers(0, 10**6), scale=st.floats(-20, 20), width=st.floats(-4, 1.5))
def test_the_bound_covers_the_error_of_every_entry(seed, scale, width):
    rng = np.random.default_rng(seed)
    X = (rng.random((40, D)) + rng.choice([0, 1], (40, 1))) * 10**scale
    gamma = 10 ** (width - 2 * scale) / D
    single, computed = SinglePoints.of(prepare(Kernel("rbf", gamma), X)), np.empty((40, 40), "f4")
    single.fill(np.arange(40), 0, computed)
    factors = single.error_factors()
    error = abs(computed - np.exp(-gamma * cdist(X, X, "sqeuclidean")))
    assert (error <= np.outer(factors, factors) * computed + ERROR_OF_ZERO).all()


@pytest.mark.usefixtures("alone")
def test_many_classes_agree_with_svc_on_any_number_of_threads():
    X, y = wide_problem(n_classes=3)
    models = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            models.append(SVM(tol=1e-5).fit(X, y))
    assert_array_equal(models[0].dual_coef_, models[1].dual_coef_)
    expected = SVC(tol=1e-5).fit(X, y).decision_function(X[:99])
    assert_allclose(models[0].decision_function(X[:99]), expected, atol=1e-3)


def test_a_warm_start_reaches_the_optimum_of_the_plain_route(monkeypatch):
    X, y = wide_problem()
    model = SVM(tol=1e-5, warm_start=True).fit(X, y).set_params(C=2).fit(X, y)
    monkeypatch.setattr(wide, "can_grow", lambda *_: False)
    assert model.dual_objective_ == pytest.approx(SVM(2, tol=1e-5).fit(X, y).dual_objective_)


def test_samples_that_single_precision_cannot_tell_apart_are_separated():
    X, y = wide_problem(noise=0)
    X[1], y[1] = X[0] + 2e-4, 1 - y[0]
    model = SVM(np.inf, gamma=0.01).fit(X, y)
    assert model.status_ == "ok"
    assert model.score(X, y) == 1
    X[1] = X[0]
    with pytest.raises(NotSeparableError):
        model.fit(X, y)


def test_an_ill_conditioned_problem_is_soon_handed_to_the_plain_route(monkeypatch):
    X, y = wide_problem(noise=1)
    model = SVM(1e5, gamma=1e-6).fit(X, y)
    monkeypatch.setattr(wide, "can_grow", lambda *_: False)
    plain = SVM(1e5, gamma=1e-6).fit(X, y)
    assert model.dual_objective_ == pytest.approx(plain.dual_objective_)
    assert model.n_iter_ < 25 * N + 2 * plain.n_iter_


def test_the_whole_gradient_can_be_had_in_double_precision():
    X, labels = wide_problem()
    y = 2.0 * labels - 1
    result = c_svc(prepare(Kernel("rbf", 0.01), X), y, np.ones(N))
    solve.solve(result, Options(whole_gradient=True))
    expected = y - np.exp(-0.01 * cdist(X, X, "sqeuclidean")) @ result.beta
    assert_allclose(result.gradient, expected, atol=1e-11)


def test_the_limit_on_steps_holds():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert SVM(max_iter=50).fit(*wide_problem()).n_iter_ == 50
