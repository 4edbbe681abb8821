import numpy as np
import pytest
from numpy.testing import assert_allclose

from svmrepro.errors import InputError
from svmrepro.kernels import Kernel, prepare

FACTOR = np.random.default_rng(0).normal(size=(23, 5))
K = FACTOR @ FACTOR.T


@pytest.mark.parametrize("matrix", [K, np.asfortranarray(K), K + 1e-7 * np.tri(23), 0 * K])
def test_blocks_and_products_are_those_of_the_matrix_as_given(matrix):
    points = prepare(Kernel("precomputed"), matrix)
    rows, columns = np.arange(22, 0, -2), np.array([3, 1, 4, 15, 9, 2, 6])
    block, factors = matrix[np.ix_(rows, columns)], np.arange(7.0)
    assert_allclose(points[rows].block(points[columns]), block, rtol=1e-13)
    assert_allclose(points[rows].apply(points[columns], factors), block @ factors, rtol=1e-12)


@pytest.mark.parametrize("row", [1, 22])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "NaN"), (9, "symmetric")])
def test_one_bad_entry_is_found(row, value, cause):
    matrix = K.copy()
    matrix[row, 7] += value
    with pytest.raises(InputError, match=cause):
        prepare(Kernel("precomputed"), matrix)
