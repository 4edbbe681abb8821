import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris

from svmrepro import PSVM, SVC, SVMCV, UPSVM, UPSVMCV, UPSVR
from svmrepro.estimators.predictor import Predictor
from svmrepro.kernels import Kernel
from tests.reference import kernel_matrix


@pytest.mark.threads
@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    sizes=st.lists(st.sampled_from([0, 1, 6, 150]), min_size=3, max_size=7).filter(any),
    n_rows=st.sampled_from([1, 5, 70, 1100]),
    name=st.sampled_from(["linear", "rbf", "poly", "precomputed"]),
    density=st.sampled_from([0.1, 1.0]),
    forms=st.tuples(*[st.sampled_from([np.asarray, sparse.csr_array])] * 2),
    is_pairwise=st.booleans(),
)
def test_every_size_of_batch_gives_the_values_of_the_definition(
    sizes, n_rows, name, density, forms, is_pairwise
):
    rng, codes = np.random.default_rng(n_rows), np.repeat(np.arange(len(sizes)), sizes)
    X, centers = (
        rng.normal(size=(n, 12)) * (rng.random((n, 12)) < density) for n in (n_rows, len(codes))
    )
    beta = rng.normal(size=(len(sizes) - 1, len(codes)))
    K = kernel_matrix(X, centers, name.replace("precomputed", "rbf"), 0.1, 2, 1.0)
    by_function = beta
    if is_pairwise:
        pairs = zip(*np.triu_indices(len(sizes), 1), strict=True)
        by_function = np.array(
            [beta[b - 1] * (codes == a) + beta[a] * (codes == b) for a, b in pairs]
        )
    X, centers = (
        (K, np.arange(len(codes))) if name == "precomputed" else (forms[0](X), forms[1](centers))
    )
    predictor = Predictor(Kernel(name, 0.1, 2, 1.0), None, centers, beta, is_pairwise, sizes, False)
    intercept = rng.normal(size=len(by_function))
    assert_allclose(predictor.values(X, intercept), K @ by_function.T + intercept, atol=1e-10)


def test_predicting_leaves_the_pickle_as_it_was():
    X, y = load_iris(return_X_y=True)
    model = SVC().fit(X, y)
    before = pickle.dumps(model)
    assert_array_equal(pickle.loads(before).predict(X), model.predict(X))
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    "model",
    [SVMCV(), *(kind(n_centers=9) for kind in (PSVM, UPSVM, UPSVMCV, UPSVR))],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::svmrepro.errors.GridEdgeWarning")
def test_a_fit_without_a_random_state_repeats_itself(model):
    X, y = load_iris(return_X_y=True)
    first, second = (clone(model).fit(X, y) for _ in range(2))
    assert_array_equal(first.support_, second.support_)
    assert_array_equal(first.dual_coef_, second.dual_coef_)
