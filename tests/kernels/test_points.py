import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from svmrepro.kernels import Kernel, expansion, prepare
from svmrepro.kernels.loops import products_to_rbf
from tests.reference import kernel_matrix


def test_the_vectorised_exponential_is_accurate_to_rounding():
    norms = np.append(np.random.default_rng(0).uniform(0, 99, 10_000), [0, 101, 1e300])
    tile = np.zeros((1, len(norms)))
    products_to_rbf(tile, np.zeros(1), norms, 1.0)
    assert_allclose(tile[0], np.exp(-norms), rtol=1e-15, atol=1e-43)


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
