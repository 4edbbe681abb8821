"""Input that is valid but awkward gives the right model in every estimator, or a clear error."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier

from svmrepro import PSVM, SVM, UPSVM, UPSVMCV
from svmrepro.errors import IllConditionedError, InputError, TooLargeError

X = np.random.default_rng(0).normal(size=(600, 2))
RING = (X**2).sum(axis=1) > 1.4
every_estimator = pytest.mark.parametrize(
    "model",
    [PSVM(10), UPSVM(10), UPSVMCV([10.0]), SVM(10, tol=1e-9)],
    ids=lambda model: type(model).__name__,
)
pytestmark = pytest.mark.filterwarnings("error")


def moved(rows, amount):
    data = X.copy()
    data[rows, 0] += amount
    return data


@every_estimator
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "data",
    [moved(0, 1e10), moved(1, 9999999999), moved(slice(0, None, 2), 1e8)],
    ids=["first row", "second row", "two groups"],
)
def test_far_samples_give_the_model_of_the_exact_rbf_kernel(model, form, data):
    K = np.exp(-cdist(data, data[:300], "sqeuclidean"))
    exact = clone(model).set_params(kernel="precomputed").fit(K[:300], RING[:300])
    model = clone(model).set_params(gamma=1).fit(form(data[:300]), RING[:300])
    assert model.status_ == "ok"
    assert_allclose(model.decision_function(form(data)), exact.decision_function(K), atol=1e-6)
    assert model.score(form(data[300:]), RING[300:]) > 0.9


@every_estimator
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("far", [-9999, 1e300])
def test_a_sample_of_weight_zero_changes_nothing(model, kernel, far):
    data, y = X[:40], X[:40, 0] > 0
    expected = clone(model).set_params(kernel=kernel).fit(data, y)
    padded = np.vstack([[far, far], data]), np.append(True, y), np.append(0, np.ones(40))
    model = clone(expected).fit(*padded)
    assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-6)
    for name in vars(model).keys() & {"support_", "free_support_", "bounded_support_"}:
        assert_array_equal(getattr(model, name), getattr(expected, name) + 1)


@every_estimator
def test_a_precomputed_kernel_keeps_the_columns_of_weightless_samples(model):
    K, weights = np.exp(-cdist(X, X[:60], "sqeuclidean")), np.arange(60) % 3
    given = clone(model).set_params(kernel="precomputed").fit(K[:60], RING[:60], weights)
    named = clone(model).set_params(gamma=1).fit(X[:60], RING[:60], weights)
    assert_allclose(given.decision_function(K), named.decision_function(X), atol=1e-6)


@every_estimator
def test_an_asymmetric_kernel_matrix_is_refused(model):
    K = np.exp(-cdist(X[:60], X[60:120], "sqeuclidean"))
    with pytest.raises(InputError, match="symmetric"):
        clone(model).set_params(kernel="precomputed").fit(K, RING[:60])


@every_estimator
def test_class_weights_take_labels_that_are_digits(model):
    y = RING[:60].astype(int)
    expected = clone(model).set_params(class_weight={0: 1, 1: 2}).fit(X[:60], y)
    model = clone(model).set_params(class_weight={"0": 1, "1": 2}).fit(X[:60], y.astype(str))
    assert_allclose(model.decision_function(X), expected.decision_function(X))
    with pytest.raises(InputError, match="'one' is not a class"):
        model.set_params(class_weight={"one": 2}).fit(X[:60], y.astype(str))


def test_bagging_predicts_when_a_draw_misses_a_class():
    y = np.repeat([0, 1, 2], [10, 10, 1])
    data = X[:21] + 10 * y[:, None]
    bag = BaggingClassifier(UPSVM(10, gamma=0.1), random_state=0).fit(data, y)
    assert {len(member.classes_) for member in bag.estimators_} == {2, 3}
    assert_array_equal(bag.predict(data[:20]), y[:20])


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("model", [UPSVM(kernel="linear"), UPSVMCV(), SVM()], ids=repr)
def test_as_many_classes_as_samples_are_refused_before_allocating(model, monkeypatch):
    monkeypatch.setattr("svmrepro.runtime.memory.available_bytes", lambda: 24 * 2**30)
    with pytest.raises(TooLargeError, match="40,000 classes"):
        model.fit(np.arange(40_000.0)[:, None], np.arange(40_000))


def test_features_whose_squares_vanish_are_refused():
    with pytest.raises(IllConditionedError, match="Scale"):
        SVM().fit(X * 1e-170, RING)
