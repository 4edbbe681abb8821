"""The iterative routes, against the factorisations that they replace."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge

from svmrepro import PSVM, UPSVM, UPSVR
from svmrepro.errors import IllConditionedError, InputError
from svmrepro.kernels import Kernel, prepare
from svmrepro.solvers.proximal import costs, iterative, routes
from svmrepro.solvers.proximal.columns import solve_on_columns
from svmrepro.solvers.proximal.dual import solve_dual
from svmrepro.solvers.proximal.iterative import solve_kernel_iteratively, solve_sparse_iteratively
from svmrepro.solvers.proximal.kernel_product import KernelProduct
from svmrepro.solvers.proximal.task import ProximalTask
from tests.reference import kernel_matrix, random_problem

quick = settings(derandomize=True, deadline=None, max_examples=16)
seeds, Cs = st.integers(0, 10**6), st.sampled_from([1e-6, 1e-2, 1, 100])


def random_task(seed, n, C, biased):
    rng = np.random.default_rng(seed)
    targets = rng.choice([-1.0, 1.0], (n, rng.integers(1, 4)))
    targets[:, 2:] = 1  # a column that has nothing to solve
    return ProximalTask(targets, rng.uniform(0.1, 3, n) if seed % 2 else None, C, biased)


def sparse_problem(n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = sparse.random_array((n, d), density=8 / d, format="csr", rng=rng)
    return X, np.where(X @ rng.normal(size=d) > 0, 1, -1)


@pytest.fixture
def iterate_early(monkeypatch):
    """Take the iterative route at a size that is quick to test, with room for 1,000 iterations."""
    monkeypatch.setattr(routes, "_SMALL_KERNEL_SYSTEM", 0)
    monkeypatch.setattr(costs, "dense_kernel", lambda points, task: 1e11)


@pytest.mark.parametrize("room", [0, 700_000, math.inf])
@pytest.mark.parametrize("n_columns", [1, 3])
def test_the_product_is_the_same_however_much_is_stored(room, n_columns):
    X = random_problem(0, 1101)[0]
    multiply, K = KernelProduct(prepare(Kernel("rbf", 0.125), X), room), kernel_matrix(X, X, "rbf")
    for x in np.random.default_rng(0).normal(size=(2, len(X), n_columns)):
        assert_allclose(multiply(x), K @ x, atol=1e-11)
    assert sum(band.size for band in multiply._kept.values()) <= room


@quick
@given(seeds, Cs, st.booleans(), st.sampled_from([Kernel("rbf", 0.1), Kernel("poly", 0.1, 2, 1)]))
def test_the_kernel_route_is_within_1e_4_of_the_dense_on_new_points(seed, C, biased, kernel):
    X, task = random_problem(seed, 560, 6)[0], random_task(seed, 560, C, biased)
    points = prepare(kernel, sparse.csr_array(X) if seed % 3 == 0 else X)
    fit = solve_kernel_iteratively(points, task, math.inf)
    dense = solve_on_columns(points, np.arange(560), task) if biased else solve_dual(points, task)
    rows = np.vstack([X, random_problem(seed + 1, 200, 6)[0]])
    across = kernel_matrix(rows, X, kernel.name, kernel.gamma, kernel.degree, kernel.coef0)
    errors = np.abs(across @ (fit.coef - dense.coef) + fit.intercept - dense.intercept)
    assert errors.max() <= min(1e-4, 1e-3 * np.abs(across @ dense.coef).max())
    assert errors[:560].max() <= fit.error + dense.error


@quick
@given(seeds, Cs, st.booleans(), st.sampled_from([(60, 400), (300, 40)]), st.booleans())
def test_the_sparse_route_is_within_1e_4_of_ridge(seed, C, biased, shape, has_offset):
    X, task = sparse_problem(*shape, seed)[0].toarray(), random_task(seed, shape[0], C, biased)
    X[:, 0] += has_offset * (3 if biased else 1e6)
    fit = solve_sparse_iteratively(sparse.csr_array(X), task, math.inf)
    design = np.column_stack([X, np.ones(len(X))]) if biased else X
    ridge = Ridge(1 / C, fit_intercept=not biased, solver="svd")
    expected = ridge.fit(design, task.targets, task.weights).predict(design).reshape(len(X), -1)
    assert fit.convergence.is_exact
    assert np.abs(X @ fit.coef + fit.intercept - expected).max() <= fit.error + 1e-9 < 1e-4


@pytest.mark.usefixtures("iterate_early")
@pytest.mark.parametrize("solver", [UPSVM, UPSVR])
def test_the_reported_residual_is_that_of_the_model(solver):
    X, y = random_problem(0, 400, 8)
    model = solver(10, gamma=0.125).fit(X, y)
    beta = np.zeros(400)
    beta[model.support_] = model.dual_coef_[0]
    residual = y - kernel_matrix(X, X, "rbf") @ beta - model.intercept_ - beta / 10
    assert (model.status_, model.n_iter_ > 0) == ("ok", True)
    expected = np.linalg.norm(residual) / np.linalg.norm(y - y.mean())
    assert model.residual_ == pytest.approx(expected, rel=1e-3)
    assert expected < 1e-6


@pytest.mark.usefixtures("iterate_early")
@pytest.mark.parametrize("solver", [PSVM, UPSVM, UPSVR])
def test_verbose_names_the_route_and_the_residual_and_is_off_by_default(solver, capsys):
    X, y = random_problem(0, 400, 8)
    solver().fit(X, y)
    assert capsys.readouterr().out == ""
    model = solver(verbose=True).fit(X, y)
    printed = capsys.readouterr().out
    assert printed.startswith(f"[{solver.__name__} ")
    assert "conjugate gradients" in printed
    assert f"{model.residual_:.1e} after {model.n_iter_} iterations" in printed


def test_an_iteration_that_is_too_slow_gives_way_to_the_factorisation(capsys):
    X, y = sparse_problem(1100, 1100)
    model = UPSVM(1e6, kernel="linear", verbose=True).fit(X, y)
    printed = capsys.readouterr().out
    assert printed.index("conjugate gradients") < printed.index("factorisation")
    assert (model.status_, model.n_iter_, model.residual_) == ("ok", None, None)
    assert_allclose(model.coef_[0], Ridge(1e-6).fit(X.toarray(), y).coef_, atol=1e-4)
    assert UPSVM(kernel="linear").fit(X, y).n_iter_ > 0


@pytest.mark.usefixtures("iterate_early")
def test_an_indefinite_matrix_is_left_to_the_dense_route():
    X, y = random_problem(0, 400, 8)
    K = 5 - cdist(X, X) ** 3 / 50
    with pytest.raises(IllConditionedError, match="semi-definite"):
        UPSVM(kernel="precomputed").fit(K, y)
    assert PSVM(kernel="precomputed").fit(K, y).n_iter_ is None


def test_with_no_room_to_factorise_an_unfinished_iteration_warns_or_refuses(monkeypatch):
    X, y = random_problem(0, 400, 8)
    monkeypatch.setattr(routes, "_SMALL_KERNEL_SYSTEM", 0)
    monkeypatch.setattr(routes, "available_bytes", lambda: 0)
    monkeypatch.setattr(iterative, "_LONGEST_BUDGET", 3)
    with pytest.warns(ConvergenceWarning, match=r"stopped at a residual of .* after 6 iterations"):
        assert UPSVM(1).fit(X, y).status_ == "inexact"
    with pytest.raises(IllConditionedError, match=r"not solved.*lower C"):
        UPSVM(1e4).fit(X, y)


def test_sparse_data_too_large_to_factorise_are_solved_and_checked_for_overflow():
    X, y = sparse_problem(60_000, 60_000)
    model = UPSVM(kernel="linear").fit(X, y)
    errors = model.decision_function(X) - y
    assert np.abs(X.T @ errors + model.coef_[0]).max() < 1e-5  # the objective's gradient
    assert abs(errors.sum()) < 1e-5
    X.data[5] = 1e200
    with pytest.raises(InputError, match="overflow"):
        UPSVM(kernel="linear").fit(X, y)
