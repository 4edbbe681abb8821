import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel

from svmrepro import SVM
from svmrepro.errors import InputError
from tests.reference import kernel_matrix

pytestmark = pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
ROUTES = [
    (2, {}),
    (2, {"p": 2}),
    (4, {}),
    (4, {"p": 2}),
    (4, {"multi_class": "ovr"}),
    (4, {"working_set_size": 2}),
]


def blobs(n_classes, seed=0, n_rows=120):
    X, y = make_blobs(n_rows, 3, centers=n_classes, cluster_std=6, random_state=seed)
    return X / 5, y


def cold(model):
    return clone(model).set_params(warm_start=False)


@pytest.mark.parametrize(("n_classes", "options"), ROUTES)
@settings(derandomize=True, deadline=None, max_examples=4)
@given(seed=st.integers(0, 10**6), kernel=st.sampled_from(["rbf", "linear"]))
def test_any_change_leads_to_the_cold_optimum(n_classes, options, seed, kernel):
    (X, y), rng = blobs(n_classes, seed), np.random.default_rng(seed)
    model = SVM(kernel=kernel, tol=1e-6, warm_start=True, **options)
    for _ in range(5):
        model.set_params(C=10 ** rng.uniform(-2, 1.5), gamma=10 ** rng.uniform(-1, 1))
        weights = rng.choice([0, 0.5, 1, 3], len(y)) if rng.random() < 0.5 else None
        y = np.where(rng.random(len(y)) < 0.1, rng.permutation(y), y)
        model.fit(X, y, weights)
        assert model.kkt_gap_ <= 1e-6
        expected = cold(model).fit(X, y, weights).dual_objective_
        assert model.dual_objective_ == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(("n_classes", "options"), ROUTES)
@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed", "function"])
def test_the_same_problem_takes_no_steps_and_a_near_one_fewer(n_classes, options, form):
    X, y = blobs(n_classes)
    X = {"sparse": sparse.csr_array(X), "precomputed": kernel_matrix(X, X, "rbf")}.get(form, X)
    kernel = {"precomputed": "precomputed", "function": rbf_kernel}.get(form, "rbf")
    model = SVM(3, kernel=kernel, tol=1e-4, **options).fit(X, y)
    model = pickle.loads(pickle.dumps(model)).set_params(warm_start=True, tol=1e-3)
    assert model.fit(X.copy(), y).n_iter_ == 0
    assert model.set_params(C=3.3).fit(X, y).n_iter_ < cold(model).fit(X, y).n_iter_


@pytest.mark.parametrize("p", [1, 2])
def test_large_classes_start_warm_too(p):
    X, y = blobs(3, n_rows=400)
    model = SVM(3, p=p, gamma=0.1, tol=1e-6, warm_start=True).fit(X, y)
    assert model.set_params(tol=1e-5).fit(X, y).n_iter_ == 0
    model.set_params(C=1, gamma=3).fit(X, y)
    assert model.dual_objective_ == pytest.approx(cold(model).fit(X, y).dual_objective_)


def test_other_rows_or_another_number_of_classes_start_from_zero():
    X, y = blobs(3)
    model = SVM(warm_start=True)
    for data in [(X[::-1], y[::-1]), (X + 1, y), (X[:, :2], y), (X, y % 2)]:
        model.fit(X, y).fit(*data)
        assert_array_equal(model.dual_coef_, cold(model).fit(*data).dual_coef_)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_hard_margin_may_follow_or_precede_a_soft_one(n_classes):
    X, y = blobs(n_classes, n_rows=40)
    model = SVM(tol=1e-6, warm_start=True)
    for C, gamma in [(1, 1), (np.inf, 1), (np.inf, 30), (1, 30)]:
        model.set_params(C=C, gamma=gamma).fit(X, y)
        assert_allclose(model.intercept_, cold(model).fit(X, y).intercept_, atol=1e-4)


def test_the_parameter_is_checked():
    with pytest.raises(InputError, match="True or False"):
        SVM(warm_start="yes").fit(*blobs(2))
