import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from svmrepro import PSVM, UPSVM
from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Kernel, prepare
from svmrepro.solvers.proximal.basis import exact_projection
from svmrepro.solvers.proximal.columns import solve_on_columns
from svmrepro.solvers.proximal.dual import solve_dual
from svmrepro.solvers.proximal.routes import solve_kernel
from svmrepro.solvers.proximal.task import ProximalTask, checked
from tests.reference import gaussians, kernel_matrix, random_problem


def solve_dense(points, task):
    everything = np.arange(len(points))
    fit = solve_on_columns(points, everything, task) if task.biased else solve_dual(points, task)
    return checked(fit, task.C)


def values(solution, new, X, kernel):
    across = kernel_matrix(new, X[solution.support], kernel.name, kernel.gamma, 3, kernel.coef0)
    return across @ solution.dual_coef + solution.intercept


@settings(derandomize=True, deadline=None, max_examples=16)
@given(
    seed=st.integers(0, 10**6),
    C=st.sampled_from([1e-4, 1, 100]),
    kernel=st.sampled_from(
        [Kernel("rbf", 0.125), Kernel("rbf", 0.02), Kernel("poly", 0.003, 3, 1)]
    ),
    d=st.integers(1, 2),
    biased=st.booleans(),
    weighted=st.booleans(),
)
def test_the_low_rank_route_stays_within_1e_4_of_the_dense(seed, C, kernel, d, biased, weighted):
    rng = np.random.default_rng(seed)
    X, y = gaussians(1400, seed)
    X = X[:, :d]
    X[-3:] *= 4  # outliers, which a sample would miss
    task = ProximalTask(y[:, None], rng.uniform(0.2, 1, len(y)) if weighted else None, C, biased)
    fast, dense = solve_kernel(prepare(kernel, X), task), solve_dense(prepare(kernel, X), task)
    new = np.vstack([X, rng.uniform(-12, 14, (500, d))])
    assert len(fast.support) < len(X) / 4
    assert_allclose(values(fast, new, X, kernel), values(dense, new, X, kernel), rtol=0, atol=1e-4)


@pytest.mark.parametrize("biased", [True, False])
def test_a_reduced_kernel_on_every_row_is_the_dense_solution(biased):
    (X, y), kernel = random_problem(0, 80), Kernel("rbf", 0.125)
    points, task = (
        prepare(kernel, X),
        ProximalTask(y[:, None], np.linspace(0.5, 2, 80), 10.0, biased),
    )
    reduced, dense = solve_kernel(points, task, np.arange(80)), solve_dense(points, task)
    assert_allclose(values(reduced, X, X, kernel), values(dense, X, X, kernel), atol=1e-7)


def test_a_full_rank_kernel_is_noticed_in_the_first_subset(monkeypatch):
    X, y = random_problem(0, 5000, 20)
    monkeypatch.delattr("svmrepro.solvers.proximal.basis.unexplained_by")
    assert (
        exact_projection(prepare(Kernel("rbf", 0.05), X), ProximalTask(y[:, None], None, 1.0))
        is None
    )


@pytest.mark.parametrize("biased", [True, False])
@pytest.mark.parametrize("C", [1e3, 1e4])
def test_at_large_c_the_low_rank_route_holds_far_from_the_data(C, biased):
    (X, y), kernel = gaussians(1400), Kernel("rbf", 0.125)
    points, task = prepare(kernel, X), ProximalTask(y[:, None], None, C, biased)
    assert exact_projection(points, task) is not None
    new = np.vstack([X, np.random.default_rng(0).uniform(-12, 14, (2000, 2))])
    fast, dense = solve_kernel(points, task), solve_dense(points, task)
    error = np.abs(values(fast, new, X, kernel) - values(dense, new, X, kernel)).max()
    is_completed = len(fast.support) == len(X)
    assert error < (1e-6 if is_completed else 1e-3)


def test_a_matrix_of_distances_is_not_mistaken_for_a_kernel_of_rank_zero():
    X, y = gaussians(1100)
    distances = cdist(X, X)
    with pytest.raises(IllConditionedError, match="semi-definite"):
        UPSVM(kernel="precomputed").fit(distances, y)
    assert PSVM(kernel="precomputed").fit(distances, y).score(distances, y) > 0.75
