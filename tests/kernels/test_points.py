import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist

from svmrepro.errors import InputError
from svmrepro.kernels import Centers, Kernel, prepare
from svmrepro.kernels.rows import compute_row
from svmrepro.kernels.vectors import products_to_rbf
from svmrepro.runtime.compiled import compiled
from tests.reference import kernel_matrix


def test_the_vectorised_exponential_is_accurate_to_rounding():
    norms = np.append(np.random.default_rng(0).uniform(0, 99, 10_000), [0, 101, 1e300])
    tile = np.zeros((1, len(norms)))
    products_to_rbf(tile, np.zeros(1), norms, 1.0)
    assert_allclose(tile[0], np.exp(-norms), rtol=1e-15, atol=1e-43)


def expansion(kernel, X, samples, weights):
    centers = Centers(kernel, samples)
    return centers.place(X).apply(centers.points, weights)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    n=st.integers(1, 1200),
    d=st.sampled_from([1, 2, 7, 40]),
    density=st.sampled_from([0.05, 1.0]),
    name=st.sampled_from(["rbf", "poly"]),
    formats=st.tuples(*[st.sampled_from([np.asarray, sparse.csr_array])] * 2),
)
def test_blocks_products_and_diagonals_match_the_definition(n, d, density, name, formats):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < density)
    kernel, K = Kernel(name, 0.1, 2, 1.0), kernel_matrix(X, X, name, 0.1, 2, 1.0)
    points, some = prepare(kernel, formats[0](X)), rng.permutation(n)[: n // 2 + 1]
    weights = rng.normal(size=(len(some), 2))
    assert_allclose(points.block(points), K, atol=1e-12)
    assert_allclose(points.diagonal(), K.diagonal())
    assert_allclose(points.apply(points[some], weights), K[:, some] @ weights, atol=1e-10)
    assert_allclose(points.square(), K, atol=1e-12)
    assert_allclose(
        points.apply(points[some], weights[:, 0]), K[:, some] @ weights[:, 0], atol=1e-10
    )
    new = expansion(kernel, formats[0](X), formats[1](X[some]), weights)
    assert_allclose(new, K[:, some] @ weights, atol=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rbf_distances_survive_an_offset(form):
    X = np.random.default_rng(0).normal(size=(30, 2)) + 1e8
    points = prepare(Kernel("rbf", 0.125), form(X))
    assert_allclose(points.block(points), kernel_matrix(X, X, "rbf"), atol=1e-13)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_features", [2, 20])
@pytest.mark.parametrize("distance", [10, 1e2, 1e4, 1e8, 1e12, 1e100])
def test_rbf_values_are_accurate_in_groups_any_distance_apart(form, n_features, distance):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, n_features)) * (rng.random((60, n_features)) < 0.6)
    X[:, 0] += distance * rng.integers(-1, 2, 60)
    kernel, weights = Kernel("rbf", 1 / n_features), rng.normal(size=60)
    K = np.exp(-kernel.gamma * cdist(X, X, "sqeuclidean"))
    points = prepare(kernel, form(X))
    assert_allclose(points.square(), K, rtol=0, atol=1e-12)
    assert_allclose(points[5:].apply(points, weights), K[5:] @ weights, rtol=0, atol=1e-11)
    new = expansion(kernel, form(X[:9]), form(X[20:]), weights[20:])
    assert_allclose(new, K[:9, 20:] @ weights[20:], rtol=0, atol=1e-11)
    if points.row_kind():
        assert_allclose(rows_by_compiled_code(points), K, rtol=0, atol=1e-12)


@compiled
def fill_row(source, sample, out):
    compute_row(source, sample, 0 * sample, out)


def rows_by_compiled_code(points):
    rows = np.empty((len(points),) * 2)
    for sample, row in enumerate(rows):
        fill_row(tuple(points.row_source()), sample, row)
    return rows


@pytest.mark.parametrize("degree", [0, 1, 2, 3, 7, 9])
def test_single_rows_of_a_polynomial_kernel_follow_its_formula(degree):
    X = np.random.default_rng(degree).integers(-1, 2, (20, 11)) / 2
    rows = rows_by_compiled_code(prepare(Kernel("poly", 0.3, degree, -0.5), X))
    assert_allclose(rows, kernel_matrix(X, X, "poly", 0.3, degree, -0.5), atol=1e-13)


def test_an_unknown_kernel_is_refused():
    with pytest.raises(InputError, match="Did you mean poly"):
        Kernel("polly")
