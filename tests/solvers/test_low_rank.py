import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from svmrepro.kernels import Kernel, prepare
from svmrepro.solvers.proximal.kernel import solve_dense, solve_kernel, solve_reduced
from svmrepro.solvers.proximal.lowrank import exact_basis
from tests.reference import gaussians, kernel_matrix, random_problem


def values(solution, new, X, kernel):
    across = kernel_matrix(new, X[solution.support], kernel.name, kernel.gamma, 3, kernel.coef0)
    return across @ solution.dual_coef + solution.intercept


@settings(derandomize=True, deadline=None, max_examples=16)
@given(
    seed=st.integers(0, 10**6),
    C=st.sampled_from([1e-4, 1, 100]),
    kernel=st.sampled_from([Kernel("rbf", 0.125), Kernel("rbf", 0.02), Kernel("poly", 0.01, 3, 1)]),
    d=st.integers(1, 2),
    biased=st.booleans(),
    weighted=st.booleans(),
)
def test_the_low_rank_route_stays_within_1e_4_of_the_dense(seed, C, kernel, d, biased, weighted):
    rng = np.random.default_rng(seed)
    X, y = gaussians(1400, seed)
    X = X[:, :d]
    X[-3:] *= 4  # outliers, which a sample would miss
    task = prepare(kernel, X), y[:, None], rng.uniform(0.2, 1, len(y)) if weighted else None, C
    fast, dense = solve_kernel(*task, biased=biased), solve_dense(*task, biased=biased)
    new = np.vstack([X, rng.uniform(-12, 14, (500, d))])
    assert len(fast.support) < len(X) / 4
    assert_allclose(values(fast, new, X, kernel), values(dense, new, X, kernel), rtol=0, atol=1e-4)


@pytest.mark.parametrize("biased", [True, False])
def test_a_reduced_kernel_on_every_row_is_the_dense_solution(biased):
    (X, y), kernel = random_problem(0, 80), Kernel("rbf", 0.125)
    points, task = prepare(kernel, X), (y[:, None], np.linspace(0.5, 2, 80), 10.0)
    reduced = solve_reduced(points, np.arange(80), *task, biased=biased)
    dense = solve_dense(points, *task, biased=biased)
    assert_allclose(values(reduced, X, X, kernel), values(dense, X, X, kernel), atol=1e-7)


def test_a_full_rank_kernel_is_noticed_in_the_sample(monkeypatch):
    X, y = random_problem(0, 5000, 20)
    monkeypatch.delattr("svmrepro.solvers.proximal.lowrank._residuals")
    assert exact_basis(prepare(Kernel("rbf", 0.05), X), y[:, None], None) is None
