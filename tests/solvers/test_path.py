from threading import Event

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

from svmrepro.kernels import Kernel, prepare
from svmrepro.kernels.widths import fill_symmetric, powers, raise_entries
from svmrepro.runtime.compiled import compiled
from svmrepro.solvers.smo.block.workspace import IN_USE, LARGEST_SINGLE_C, Scratch
from svmrepro.solvers.smo.certificate import inspect_kernel
from svmrepro.solvers.smo.control import Options
from svmrepro.solvers.smo.newton import (
    GAPS,
    LENGTH,
    PIVOTS,
    append,
    close_gaps,
    empty_factor,
    remove,
)
from svmrepro.solvers.smo.path import STATUSES, Loss, PathSolver, advance


def problem(n, d, seed):
    """Samples with repeats of either label, and weights that hold out every fifth."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n, d)), np.resize([1.0, -1.0], n)
    X[:, 0] += y
    X[n // 2 :: 9] = X[0] + 0.01 * rng.integers(0, 2, X[n // 2 :: 9].shape)
    return X, y, np.where(np.arange(n) % 5 == 4, 0, rng.uniform(0.5, 2, n))


def solver_for(kernel, X, Cs, p=1, n_floats=10**6, **options):
    points = prepare(kernel, X)
    shared = Options(**options), Scratch(n_floats), Event()
    return PathSolver(
        points, inspect_kernel(points), np.array(Cs, float), Loss(p), *shared
    ), points.square()


def assert_optimal(solver, K, y, weights, solutions):
    """Check the optimality conditions on a gradient that is computed afresh."""
    assert solutions.statuses.max() <= STATUSES.index("saturated")
    used, p, tol = weights > 0, solver.loss.p, 1.05 * solver.options.tol
    assert_allclose(solutions.outputs, solutions.betas @ K, rtol=0, atol=tol / 50)
    for C, beta, intercept in zip(solver.Cs, solutions.betas, solutions.intercepts, strict=True):
        assert not beta[~used].any()
        assert abs(beta.sum()) <= 1e-10 * np.abs(beta).sum()
        alpha, costs = (y * beta)[used], C * weights[used]
        slack = (1 - y * (K @ beta + intercept))[used] - (alpha / costs if p == 2 else 0)
        assert alpha.min() >= 0
        assert p == 2 or (alpha <= costs).all()
        assert slack[(alpha < costs * (1 - 1e-12)) | (p == 2)].max(initial=0) <= tol
        assert slack[alpha > 1e-12 * alpha.max()].min() >= -tol


@pytest.fixture
def unaided(monkeypatch):
    """The compiled solver must finish every problem itself."""
    monkeypatch.delattr(PathSolver, "_settle")


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize(
    ("n", "d", "gamma", "n_floats"),
    [(2, 1, 1, 99), (300, 1, 0.1, 10**6), (300, 4, 1, 0), (700, 3, 0.3, 9000), (2600, 9, 3, 10**6)],
)
def test_every_solution_meets_the_optimality_conditions(n, d, gamma, n_floats, p, unaided):
    X, y, weights = problem(n, d, n)
    solver, K = solver_for(Kernel("rbf", gamma), X, [0.01, 0.7, 3, 100], p, n_floats)
    solutions = solver.solve(np.arange(n), y, weights, K)
    assert_allclose(solutions.outputs, solutions.betas @ K, atol=1e-8)
    assert_optimal(solver, K, y, weights, solutions)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(5, 650),
    st.integers(1, 8),
    st.sampled_from([Kernel("linear"), Kernel("poly", 0.2, 2, 1.0)])
    | st.floats(-5, 1).map(lambda power: Kernel("rbf", 10**power)),
    st.lists(st.floats(-3, 3).map(lambda power: 10**power), min_size=1, max_size=5, unique=True),
    st.sampled_from([1, 2]),
    st.sampled_from([1e-2, 1e-3, 1e-6]),
)
def test_random_paths_meet_the_optimality_conditions(n, d, kernel, Cs, p, tol):
    X, y, weights = problem(n, d, n + d)
    solver, K = solver_for(kernel, X, sorted(Cs), p, tol=tol)
    assert_optimal(solver, K, y, weights, solver.solve(np.arange(n), y, weights, K))


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("Cs", [[1e-20, 1], 10.0 ** np.arange(-16, 4)])
def test_a_tiny_first_c_does_not_spoil_the_later_ones(Cs, stored, p, unaided):
    X, y, weights = problem(150, 3, 0)
    solver, K = solver_for(Kernel("rbf", 0.2), X, Cs, p)
    solutions = solver.solve(np.arange(150), y, weights, K if stored else None)
    assert_optimal(solver, K, y, weights, solutions)


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_the_path_goes_on_in_double_precision_where_single_would_not_do(scale, unaided):
    X, y, weights = problem(600, 5, 0)
    solver, K = solver_for(Kernel("linear"), scale * X, np.array([0.1, 10, 1e5]) / scale**2)
    assert_optimal(solver, K, y, weights, solver.solve(np.arange(600), y, weights, K))


def test_single_precision_gives_way_if_it_makes_no_progress(unaided, monkeypatch):
    X, y, weights = problem(200, 3, 0)
    solver, K = solver_for(Kernel("linear"), X, [1.0, 1e9], tol=0.1)
    reached = []

    def overconfident(path, index, resume, rows, space, tol, max_steps):
        if not space.meters[IN_USE]:  # prepare the workspace without a step, and lift its limit
            advance(path._replace(Cs=path.Cs[:1]), 0, False, rows, space, tol, 0)
            space.meters[LARGEST_SINGLE_C] = np.inf
        reached.append(space.gradient.dtype)
        return advance(path, index, resume, rows, space, tol, max_steps)

    monkeypatch.setattr("svmrepro.solvers.smo.path.advance", overconfident)
    assert_optimal(solver, K, y, weights, solver.solve(np.arange(200), y, weights, K))
    assert (reached[0], reached[-1]) == (np.float32, np.float64)


def test_a_solve_that_stalls_in_double_precision_is_handed_on(monkeypatch):
    X, y, weights = problem(200, 3, 0)
    solver, K = solver_for(Kernel("rbf", 0.5), X, [1.0, 10.0])

    def stalling(path, index, resume, rows, space, tol, max_steps):
        return advance(path, index, resume, rows, space, 500 * tol, max_steps)

    monkeypatch.setattr("svmrepro.solvers.smo.path.advance", stalling)
    assert_optimal(solver, K, y, weights, solver.solve(np.arange(200), y, weights, K))


@pytest.mark.parametrize("first_C", [0.01, 5])
def test_folds_start_from_a_shared_solution_and_reuse_the_workspace(first_C, unaided):
    X, y, weights = problem(900, 3, 0)
    solver, K = solver_for(Kernel("rbf", 0.2), X, [first_C, 20])
    start = solver.rough_start(y, weights, K)
    assert start.beta.any()
    for held_out in slice(0, None, 6), slice(300), slice(0):  # the first has only one label
        own = weights.copy()
        own[held_out] = 0
        assert_optimal(solver, K, y, own, solver.solve(np.arange(900), y, own, K, start))


def test_a_step_limit_is_reported():
    X, y, weights = problem(700, 3, 0)
    solver, K = solver_for(Kernel("rbf", 0.2), X, [1.0, 10.0], max_steps=40)
    solutions = solver.solve(np.arange(700), y, weights, K)
    assert [STATUSES[status] for status in solutions.statuses] == ["not_converged"] * 2
    assert 0 < np.count_nonzero(solutions.betas[0]) <= 80


@compiled
def change_factor(factor, matrix, added, removed, room):
    """Add a sample, or remove a position, or if both are −1 close the gaps."""
    if added >= 0:
        append(factor, added, matrix[added], matrix[added, added], 1.0)
    elif removed >= 0:
        remove(factor, removed)
    else:
        close_gaps(factor, room)


def test_the_factor_follows_its_members():
    rng = np.random.default_rng(0)
    K = prepare(Kernel("rbf", 0.3), rng.normal(size=(40, 4))).square()
    factor = empty_factor(43)
    for _ in range(400):
        length = factor.counts[LENGTH]
        pivots = factor.vectors[PIVOTS, :length]
        present = np.flatnonzero(pivots)
        upper = (np.triu(factor.upper[:length, :length], 1) + np.eye(length))[:, present]
        members = factor.members[present]
        assert length - len(present) == factor.counts[GAPS]
        assert_allclose(upper.T * pivots @ upper, K[np.ix_(members, members)], atol=1e-9)
        if length == len(factor.members) or rng.random() < 0.05:
            change = -1, -1
        elif rng.random() < len(present) / 40:
            change = -1, rng.choice(present)
        else:
            change = rng.choice(np.setdiff1d(np.arange(40), members)), -1
        change_factor(factor, K, *change, np.empty(40, int))


@pytest.mark.parametrize("n", [1, 200, 450])
def test_a_matrix_filled_by_tiles_is_the_kernel_matrix(n):
    X, matrix = np.random.default_rng(n).normal(size=(n, 3)), np.empty((n, n))
    fill_symmetric(prepare(Kernel("rbf", 0.3), X), matrix)
    assert_allclose(matrix, rbf_kernel(X, gamma=0.3), rtol=1e-12)


def test_a_kernel_matrix_is_a_power_of_the_one_before():
    gammas = [0.1, 0.4, 4, 16, 48, 50, 50]
    assert powers([Kernel("rbf", gamma) for gamma in gammas]) == [1, 4, 40, 160, 1, 1, 1]
    assert powers([Kernel("poly", 1), Kernel("poly", 2)]) == [1, 1]
    distances = np.random.default_rng(0).exponential(3, (9, 9))
    for power in 2, 3, 4, 10, 64:
        matrix, other = np.exp(-distances), np.empty((9, 9))
        for out in other, matrix:
            raise_entries(matrix, power, out)
            assert_allclose(out, np.exp(-power * distances), rtol=1e-13, atol=1e-43)
