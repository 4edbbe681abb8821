import numpy as np
import pytest
from numpy.testing import assert_allclose

from svmrepro.kernels import Kernel, prepare
from svmrepro.solvers.smo.control import Control, Options
from svmrepro.solvers.smo.rows import KernelRows, fetch
from tests.reference import kernel_matrix, random_problem


@pytest.mark.parametrize("compiled_code", [True, False])
def test_the_cache_keeps_to_its_size_and_evicts_the_least_recently_used(compiled_code):
    X, _ = random_problem(0, 50, 7)
    K = kernel_matrix(X, X, "rbf") + 0.5 * np.eye(50)
    control = Control(Options(), cache_floats=260, max_steps=1)
    cache = KernelRows(prepare(Kernel("rbf", 0.125), X), np.full(50, 1.5), control)
    recent, misses = [], 0
    for row in np.random.default_rng(0).integers(0, 9, 100):
        slot = fetch(cache.rows, row) if compiled_code else cache.load(np.array([row]))[0]
        misses += row not in recent
        recent = [*(other for other in recent if other != row), row][-5:]
        assert_allclose(cache.matrix[slot], K[row])
        assert set(np.flatnonzero(cache.holds())) == set(recent)
    assert (cache.matrix.shape, control.evaluations[0]) == ((5, 50), 50 * misses)
