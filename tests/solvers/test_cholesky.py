import numpy as np
import pytest
from numpy.testing import assert_allclose

from svmrepro import UPSVM
from svmrepro.solvers.proximal.cholesky import Cholesky, build_panels, multiply, solve_by_refinement
from tests.reference import kernel_matrix, kernel_upsvm, random_problem


def system(n, ridge):
    X, y = random_problem(n, max(n, 4))
    K, sides = kernel_matrix(X[:n], X[:n], "rbf"), np.column_stack([y, X])[:n]
    panels = build_panels(lambda s: K[s.start :, s].copy(), np.full(n, ridge))
    return K + ridge * np.eye(n), panels, sides


@pytest.mark.parametrize("n", [1, 63, 64, 65, 200, 1153])
def test_panels_multiply_and_solve_like_the_square_matrix(n):
    matrix, panels, sides = system(n, 0.1)
    expected = np.linalg.solve(matrix, sides)
    assert_allclose(multiply(panels, sides), matrix @ sides, atol=1e-10)
    assert_allclose(solve_by_refinement(panels, sides), expected, atol=1e-7)
    assert_allclose(Cholesky(panels).solve(sides), expected, atol=1e-9)


def test_refinement_gives_up_where_single_precision_fails():
    assert solve_by_refinement(*system(300, 1e-8)[1:]) is None


def test_a_fit_that_is_large_enough_to_be_refined_is_exact():
    X, y = random_problem(0, 3000, 10)
    K = kernel_matrix(X, X, "rbf")
    beta, b = kernel_upsvm(K, y, 100)
    assert_allclose(UPSVM(100, gamma=0.125).fit(X, y).decision_function(X), K @ beta + b, atol=1e-8)
