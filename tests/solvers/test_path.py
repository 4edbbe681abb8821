from threading import Event

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svmrepro.kernels import Kernel, prepare
from svmrepro.kernels.widths import powers, raise_entries
from svmrepro.solvers.smo.accuracy import inspect_kernel
from svmrepro.solvers.smo.path import STATUSES, PathSolver, Scratch
from svmrepro.solvers.smo.solve import Options


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize(
    ("n", "d", "gamma", "n_floats"),
    [(2, 1, 1, 99), (300, 1, 0.1, 10**6), (300, 4, 1, 0), (700, 3, 0.3, 9000), (2600, 9, 3, 10**6)],
)
def test_every_solution_meets_the_optimality_conditions(n, d, gamma, n_floats, p):
    rng = np.random.default_rng(n)
    X, y = rng.normal(size=(n, d)), np.resize([1.0, -1.0], n)
    X[:, 0] += y
    X[n // 2 :: 9] = X[0] + 0.01 * rng.integers(0, 2, X[n // 2 :: 9].shape)  # with either label
    weights = np.where(np.arange(n) % 5 == 4, 0, rng.uniform(0.5, 2, n))
    points, Cs = prepare(Kernel("rbf", gamma), X), np.array([0.01, 0.7, 3, 100])
    solver = PathSolver(
        points, inspect_kernel(points), Cs, p, Options(), Scratch(n_floats), Event()
    )
    K = points.square()
    solutions = solver.solve(np.arange(n), y, weights, K)
    assert solutions.statuses.max() <= STATUSES.index("saturated")
    assert_allclose(solutions.outputs, solutions.betas @ K, atol=1e-8)
    used = weights > 0
    for C, beta, intercept in zip(Cs, solutions.betas, solutions.intercepts, strict=True):
        assert not beta[~used].any()
        assert abs(beta.sum()) < 1e-8
        alpha, costs = (y * beta)[used], C * weights[used]
        slack = (1 - y * (K @ beta + intercept))[used] - (alpha / costs if p == 2 else 0)
        assert alpha.min() >= 0
        assert p == 2 or (alpha <= costs).all()
        assert slack[(alpha < costs) | (p == 2)].max(initial=0) <= 1.001e-3
        assert slack[alpha > 0].min() >= -1.001e-3


def test_a_kernel_matrix_is_a_power_of_the_one_before():
    gammas = [0.1, 0.4, 4, 16, 48, 50, 50]
    assert powers([Kernel("rbf", gamma) for gamma in gammas]) == [1, 4, 40, 1, 3, 1, 1]
    assert powers([Kernel("poly", 1), Kernel("poly", 2)]) == [1, 1]
    distances = np.random.default_rng(0).exponential(3, (9, 9))
    for power in 2, 3, 4, 10, 64:
        matrix = np.exp(-distances)
        raise_entries(matrix, power, matrix)
        assert_allclose(matrix, np.exp(-power * distances), rtol=1e-13, atol=1e-43)
