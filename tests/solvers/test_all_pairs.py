"""The route that solves all pairs of classes at once, against the one that takes them in turn."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import svmrepro
from svmrepro import SVM
from svmrepro.errors import DegenerateFitWarning, NotSeparableError
from svmrepro.solvers.smo.train import Classifiers
from tests.reference import kernel_matrix

pytestmark = pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")


class Together(SVM):
    def _solve(self, data):
        with patch.object(Classifiers, "_solve", side_effect=AssertionError):
            return super()._solve(data)


class InTurn(SVM):
    def _solve(self, data):
        with patch.object(Classifiers, "_solve_together"):
            return super()._solve(data)


def blobs(sizes, seed=0):
    X, y = make_blobs(sizes, 4, cluster_std=4, random_state=seed)
    return X / 5, y


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    sizes=st.lists(st.sampled_from([1, 2, 9, 40, 131, 270]), min_size=3, max_size=6),
    seed=st.integers(0, 10**6),
    C=st.sampled_from([0.01, 1, 30]),
    p=st.sampled_from([1, 2]),
    form=st.sampled_from(["linear", "rbf", "poly", "precomputed", "sparse"]),
    weighted=st.booleans(),
)
def test_both_routes_give_the_same_model(sizes, seed, C, p, form, weighted):
    X, y = blobs(sizes, seed)
    weights = np.random.default_rng(seed).uniform(0.2, 2, len(y)) if weighted else None
    X = kernel_matrix(X, X, "rbf") if form == "precomputed" else X
    X = sparse.csr_array(X) if form == "sparse" else X
    options = {"kernel": "rbf" if form == "sparse" else form, "gamma": 0.125, "p": p, "tol": 1e-6}
    ours, plain = (kind(C, **options).fit(X, y, weights) for kind in (Together, InTurn))
    assert ours.kkt_gap_ <= 1e-6
    assert ours.status_ == plain.status_
    assert ours.dual_objective_ == pytest.approx(plain.dual_objective_, rel=1e-8)
    assert_allclose(ours._values(X), plain._values(X), atol=1e-3)
    assert_allclose(ours.intercept_, plain.intercept_, atol=1e-3)


@pytest.mark.parametrize(("C", "p"), [(3.0, 1), (3.0, 2), (np.inf, 1)])
def test_the_certificate_of_a_loose_fit_is_what_its_definition_gives(C, p):
    X, y = blobs([25, 30, 35])
    model = Together(C, gamma=2.0, p=p, tol=0.3).fit(X, y)
    K, beta = kernel_matrix(X, X, "rbf", 2.0), np.zeros((2, len(y)))
    beta[:, model.support_] = model.dual_coef_
    primal = dual = 0
    for (a, b), intercept in zip([(0, 1), (0, 2), (1, 2)], model.intercept_, strict=True):
        own, signs = beta[b - 1] * (y == a) + beta[a] * (y == b), 1.0 * (y == a) - (y == b)
        margins, half_norm = (signs * (K @ own + intercept))[signs != 0], own @ K @ own / 2
        dual += signs @ own - half_norm - (p == 2) * own @ own / (2 * C)
        if np.inf == C:
            primal += half_norm / margins.min() ** 2
        else:
            primal += half_norm + C / p * (np.maximum(0, 1 - margins) ** p).sum()
    assert model.dual_objective_ == pytest.approx(dual)
    assert model.duality_gap_ == pytest.approx(primal - dual)
    bounded = (abs(beta) == C).any(axis=0) & (p == 1)
    assert_array_equal(np.sort(model.bounded_support_), np.flatnonzero(bounded))


@pytest.mark.parametrize("tol", [1e-5, 1e-8])
@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
def test_pairs_with_an_indefinite_kernel_reach_libsvms_optimum_together(name, tol):
    X, y = blobs([6] * 12)
    options = {"kernel": "sigmoid", "gamma": 0.05, "tol": tol, "decision_function_shape": "ovo"}
    with patch.object(Classifiers, "_solve", side_effect=AssertionError):
        ours = getattr(svmrepro, name)(**options).fit(X, y)
    assert ours.kkt_gap_ <= tol
    expected = getattr(svm, name)(**options).fit(X, y).decision_function(X)
    has_margin = np.abs(expected).max(axis=0) < 30  # NuSVC divides by a margin that may vanish
    assert has_margin.mean() > 0.8
    assert_allclose(ours.decision_function(X)[:, has_margin], expected[:, has_margin], atol=5e-2)


def test_fifty_classes_agree_with_svc():
    X, y = make_blobs(1000, 10, centers=50, random_state=0)
    ours, theirs = (kind(tol=1e-7).fit(X, y) for kind in (Together, SVC))
    assert_array_equal(ours.support_, theirs.support_)
    assert_allclose(ours.decision_function(X[:50]), theirs.decision_function(X[:50]), atol=1e-3)


@pytest.mark.parametrize("kind", [Together, InTurn])
def test_a_linear_model_of_wide_sparse_samples_agrees_with_svc(kind):
    X, y = blobs([12] * 8)
    X = sparse.hstack([X + 3, sparse.random(96, 900, 0.01, random_state=0)], format="csr")
    ours, theirs = (model(kernel="linear", tol=1e-8).fit(X, y) for model in (kind, SVC))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


def test_neither_threads_nor_a_cache_too_small_for_the_blocks_change_the_model():
    X, y = blobs([140] * 25)
    with threadpool_limits(1):
        roomy = Together().fit(X, y)
    with threadpool_limits(2):
        for model in (Together().fit(X, y), small := Together(cache_size=6.5).fit(X, y)):
            assert_array_equal(model.dual_coef_, roomy.dual_coef_)
    assert small.n_kernel_evaluations_ > roomy.n_kernel_evaluations_


def test_what_cannot_be_certified_is_reported_as_for_two_classes():
    X, y = blobs([30] * 3)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert SVM(max_iter=2).fit(X, y).status_ == "not_converged"
    with pytest.warns(ConvergenceWarning, match="semi-definite"):
        assert SVM(kernel="precomputed").fit(-kernel_matrix(X, X, "rbf"), y).status_ == "inexact"
    with pytest.raises(NotSeparableError):
        SVM(np.inf, kernel="linear").fit(X, np.arange(90) % 3)
    with pytest.warns(DegenerateFitWarning, match="single class"):
        Together(1e-4, p=2).fit(*blobs([60, 5, 5]))
