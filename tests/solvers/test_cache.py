import numpy as np
import pytest
from numpy.testing import assert_allclose

from svmrepro.kernels import Kernel, prepare
from svmrepro.solvers.smo.cache import ColumnCache
from svmrepro.solvers.smo.dual import Control, Dual
from svmrepro.solvers.smo.slots import fetch, with_names
from tests.reference import kernel_matrix, random_problem


@pytest.mark.parametrize("compiled_code", [True, False])
def test_the_cache_keeps_to_its_size_and_evicts_the_least_recently_used(compiled_code):
    X, _ = random_problem(0, 50, 7)
    ridge, zeros = np.full(50, 0.5), np.zeros((4, 50))
    K = kernel_matrix(X, X, "rbf") + np.diag(ridge)
    dual = Dual(prepare(Kernel("rbf", 0.125), X), ridge, 1 + ridge, *zeros)
    control = Control("second_order", 2, cache_floats=160, max_steps=1, ceiling=np.inf)
    cache, recent, misses = ColumnCache(dual, control), [], 0
    arrays = with_names(cache.arrays)
    for row in np.random.default_rng(0).integers(0, 6, 100):
        slot = fetch(arrays, row) if compiled_code else cache.load(np.array([row]))[0]
        misses += row not in recent
        recent = [*(other for other in recent if other != row), row][-3:]
        assert_allclose(cache.columns[slot], K[row])
        assert set(np.flatnonzero(cache.slots >= 0)) == set(recent)
    assert (cache.columns.shape, control.evaluations[0]) == ((3, 50), 50 * misses)
