import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel, sigmoid_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmrepro import PSVM, UPSVM, UPSVR
from svmrepro.errors import IllConditionedError, InputError
from tests.reference import gaussians, kernel_matrix, kernel_upsvm, random_problem

quick = settings(derandomize=True, deadline=None, max_examples=20)
seeds = st.integers(0, 10**6)


def targets_of(X, seed=0):
    """Three targets in very different units."""
    noise = np.random.default_rng(seed).normal(size=(len(X), 3))
    return (np.sin(X[:, :1]) + 0.1 * noise) * [1, 1e6, 1e-6] + [0, -1e7, 1e-3]


def assert_close_in_units(found, expected, tolerance):
    assert found.shape == expected.shape
    units = expected.std(axis=0)
    assert_allclose(found / units, expected / units, rtol=0, atol=tolerance)


@parametrize_with_checks([UPSVR(gamma=0.1), UPSVR(kernel="linear")])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@quick
@given(seeds, st.sampled_from([1e-2, 1, 100]), st.sampled_from([1, 5, 150]), st.booleans())
def test_the_linear_kernel_gives_ridge_tall_or_wide_dense_or_sparse(seed, C, d, is_sparse):
    X = random_problem(seed, d=d)[0]
    y, weights = targets_of(X, seed), np.random.default_rng(seed).integers(0, 4, len(X))
    model = UPSVR(C, kernel="linear").fit(sparse.csr_array(X) if is_sparse else X, y, weights)
    ridge = Ridge(alpha=1 / C, solver="svd").fit(X, y, weights)
    assert_close_in_units(model.predict(X), ridge.predict(X), 1e-7)


@pytest.mark.parametrize("several", [False, True])
def test_the_attributes_have_the_shapes_and_values_of_ridge(several):
    X, y = load_diabetes(return_X_y=True)
    y = np.column_stack([y, np.log(y)]) if several else y
    model, ridge = UPSVR(10, kernel="linear").fit(X, y), Ridge(alpha=0.1).fit(X, y)
    assert_allclose(model.coef_, ridge.coef_, strict=True)
    assert_allclose(model.intercept_, ridge.intercept_, strict=True)


@pytest.mark.parametrize(("n", "is_low_rank"), [(100, False), (1400, True)])
def test_kernel_routes_match_the_naive_equations(n, is_low_rank):
    X, new = gaussians(n)[0], gaussians(50, 1)[0]
    y, K = targets_of(X), kernel_matrix(X, X, "rbf")
    model = UPSVR(10, gamma=0.125).fit(X, y)
    solutions = [kernel_upsvm(K, target, 10) for target in y.T]
    expected = np.column_stack([kernel_matrix(new, X, "rbf") @ beta + b for beta, b in solutions])
    assert (len(model.support_) < n) == is_low_rank
    assert_close_in_units(model.predict(new), expected, 1e-6)


@pytest.mark.parametrize("options", [{}, {"n_centers": 9, "random_state": 0}, {"kernel": "poly"}])
def test_on_labels_it_is_upsvm(options):
    X, y = random_problem(0)
    weights = np.arange(len(y)) % 3
    model, classifier = UPSVR(**options).fit(X, y, weights), UPSVM(**options).fit(X, y, weights)
    assert_allclose(model.predict(X), classifier.decision_function(X), atol=1e-10)
    assert model.support_.tolist() == sorted(classifier.support_)
    assert_allclose(model.support_vectors_, X[model.support_])


def test_precomputed_kernels_and_kernel_functions_equal_the_named_one():
    X, new = random_problem(0)[0], random_problem(1)[0]
    y, weights = targets_of(X), np.arange(len(X)) % 3
    expected = UPSVR(gamma=1 / 3).fit(X, y, weights).predict(new)
    given = UPSVR(kernel="precomputed").fit(rbf_kernel(X), y, weights)
    assert_close_in_units(given.predict(rbf_kernel(new, X)), expected, 1e-8)
    assert_close_in_units(UPSVR(kernel=rbf_kernel).fit(X, y, weights).predict(new), expected, 1e-8)


def test_partial_fit_equals_one_fit_while_the_range_of_the_targets_grows():
    X = random_problem(0, 60)[0]
    y = targets_of(X) * np.logspace(0, 9, 60)[:, None]
    weights, model = np.where(np.arange(60) == 1, 0.0, 2.0), UPSVR(kernel="linear")
    for rows in np.split(np.arange(60), [1, 2, 25]):
        model.partial_fit(X[rows], y[rows], weights[rows])
    assert model.status_ == "ok"
    assert_close_in_units(model.predict(X), Ridge().fit(X, y, weights).predict(X), 1e-9)
    with pytest.raises(InputError, match="number of targets"):
        model.partial_fit(X, y[:, 0])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_constant_tiny_and_huge_targets_are_solved(kernel):
    X, y = random_problem(0)
    expected = UPSVR(kernel=kernel).fit(X, y).predict(X)
    model = UPSVR(kernel=kernel).fit(X, np.column_stack([0 * y + 7, 1e-200 * y, 1e200 * y]))
    constant, tiny, huge = model.predict(X).T
    assert (constant == 7).all()
    assert_allclose([1e200 * tiny, 1e-200 * huge], [expected, expected])


def test_a_nearly_singular_fit_warns_whatever_the_units_of_y():
    X, y = random_problem(0, 20)
    X, y = np.vstack([X, X[:5]]), np.append(y, -y[:5])
    with pytest.warns(ConvergenceWarning, match="UPSVR.*nearly singular"):
        assert UPSVR(1e12, gamma=1).fit(X, 1e-9 * y).status_ == "inexact"


@pytest.mark.parametrize("kernel", ["sigmoid", sigmoid_kernel])
@pytest.mark.parametrize("n_centers", [None, 20])
@pytest.mark.parametrize("solver", [UPSVM, UPSVR])
def test_an_indefinite_kernel_is_refused_even_where_a_small_c_hides_it(solver, n_centers, kernel):
    with pytest.raises(IllConditionedError, match=r"not positive semi-definite.*SVC"):
        solver(1e-3, kernel=kernel, n_centers=n_centers).fit(*random_problem(0))


def test_psvm_is_ridge_regression_on_the_columns_of_an_indefinite_kernel_too():
    X, y = random_problem(0)
    features = np.column_stack([sigmoid_kernel(X, gamma=0.5, coef0=0), np.ones(len(y))])
    expected = Ridge(fit_intercept=False).fit(features, y).predict(features)
    assert_allclose(PSVM(kernel="sigmoid", gamma=0.5).fit(X, y).decision_function(X), expected)
