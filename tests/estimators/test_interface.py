import pickle
import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmrepro import PSVM, SVM, UPSVM, UPSVMCV
from tests.reference import kernel_matrix, random_problem

pytestmark = pytest.mark.filterwarnings(
    "ignore::svmrepro.errors.DegenerateFitWarning", "ignore::svmrepro.errors.GridEdgeWarning"
)
every_solver = pytest.mark.parametrize(
    "model", [PSVM(), UPSVM(), UPSVMCV(Cs=[1.0]), SVM(tol=1e-9)], ids=lambda m: type(m).__name__
)
every_kernel = pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])


def expected_failures(model):
    if model.kernel == "linear" or model.gamma != "scale":
        return {}
    reason = "gamma='scale' ignores the weights, as in SVC"
    return {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}


@parametrize_with_checks(
    [
        *(kind() for kind in (PSVM, UPSVM, UPSVMCV, SVM)),
        *(kind(kernel="linear") for kind in (PSVM, UPSVM)),
        PSVM(gamma=0.5, multi_class="dag"),
        UPSVM(gamma=0.5, multi_class="ovo"),
        SVM(gamma=0.5, p=2, tol=1e-10, multi_class="ovr"),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@every_solver
@every_kernel
@pytest.mark.parametrize("d", [4, 100])
def test_every_form_of_input_gives_one_model_and_is_left_unchanged(model, kernel, d):
    X, y = random_problem(0, d=d)
    X = (X * (X > 0.5)).astype("f4").astype(float)
    model = clone(model).set_params(kernel=kernel)
    expected = model.fit(X, y).decision_function(X)
    frozen = X.copy()
    frozen.flags.writeable = False
    matrix = sparse.csr_matrix(X)
    forms = [X.astype("f4"), np.asfortranarray(X), frozen, matrix, sparse.coo_array(X), X.tolist()]
    for form in [*forms, pd.DataFrame(X).add_prefix("x")]:
        before = pickle.dumps(form)
        assert_allclose(model.fit(form, y).decision_function(form), expected, atol=1e-6)
        assert pickle.dumps(form) == before


@every_solver
def test_a_million_sparse_features_are_not_densified(model):
    rows = np.repeat(np.arange(300), 2)
    y = np.arange(300) % 2
    columns = np.column_stack([y, 2 + 3000 * np.arange(300)]).ravel()
    X = sparse.csr_array((np.ones(600), (rows, columns)), shape=(300, 10**6))
    for kernel in "linear", "rbf":
        assert clone(model).set_params(kernel=kernel).fit(X, y).score(X, y) == 1


@every_solver
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_precomputed_kernel_equals_the_named_one(model, n_classes):
    X, y = make_blobs(60, centers=n_classes, cluster_std=3, random_state=0)
    named = clone(model).set_params(gamma=0.125).fit(X[:45], y[:45])
    K = kernel_matrix(X, X[:45], "rbf")
    given = clone(model).set_params(kernel="precomputed").fit(K[:45], y[:45])
    assert_allclose(given.decision_function(K[45:]), named.decision_function(X[45:]), atol=1e-6)
    called = clone(model).set_params(kernel=lambda A, B: kernel_matrix(A, B, "rbf"))
    called.fit(X[:45], y[:45])
    assert_allclose(called.decision_function(X[45:]), named.decision_function(X[45:]), atol=1e-6)


@pytest.mark.parametrize("model", [PSVM(), SVM(tol=1e-9)])
@pytest.mark.filterwarnings("ignore:.*semi-definite")
def test_the_sigmoid_kernel_equals_its_matrix(model):
    X, y = random_problem(0)
    K = np.tanh(0.002 * X @ X.T)
    named = clone(model).set_params(kernel="sigmoid", gamma=0.002).fit(X, y)
    given = clone(model).set_params(kernel="precomputed").fit(K, y)
    assert_allclose(named.decision_function(X), given.decision_function(K), atol=1e-6)


@every_solver
@every_kernel
def test_weights_count_rows(model, kernel):
    X, y = random_problem(0)
    model = clone(model).set_params(kernel=kernel, gamma=0.125)
    counts = np.random.default_rng(0).integers(0, 3, len(y))
    copies = np.repeat(np.arange(len(y)), counts * np.where(y > 0, 3, 1))
    expected = model.fit(X[copies], y[copies]).decision_function(X)
    model.set_params(class_weight={1: 3}).fit(X, y, counts)
    assert_allclose(model.decision_function(X), expected, atol=1e-6)


@pytest.mark.parametrize("model", [PSVM(), UPSVM(), SVM(tol=1e-9)])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_many_classes_follow_their_two_class_models(model, kernel):
    X, y = make_blobs(160, centers=5, cluster_std=4, random_state=1)
    model = clone(model).set_params(kernel=kernel, gamma=0.125)
    winner = {
        pair: clone(model).fit(X[np.isin(y, pair)], y[np.isin(y, pair)]).predict(X)
        for pair in combinations(range(5), 2)
    }
    survivors = []
    for row in range(len(X)):
        left = list(range(5))
        while len(left) > 1:
            left.pop(-1 if winner[left[0], left[-1]][row] == left[0] else 0)
        survivors += left
    votes = np.stack([sum(won == label for won in winner.values()) for label in range(5)], 1)
    rest = np.stack([clone(model).fit(X, y == k).decision_function(X) for k in range(5)], 1)

    def fitted(strategy):
        return clone(model).set_params(multi_class=strategy).fit(X, y)

    assert_array_equal(fitted("dag").predict(X), survivors)
    assert_array_equal(fitted("ovo").decision_function(X).round(), votes)
    assert_allclose(fitted("ovr").decision_function(X), rest, atol=1e-6)


@every_solver
def test_pipelines_searches_calibration_and_pickle(model):
    X, y = load_iris(return_X_y=True)
    search = GridSearchCV(CalibratedClassifierCV(model, cv=3), {"estimator__gamma": [1e-6, 0.3]})
    pipeline = make_pipeline(StandardScaler(), search).fit(X, y)
    assert pickle.loads(pickle.dumps(pipeline)).score(X, y) > 0.9


def test_using_the_library_loads_neither_hydra_nor_matplotlib_nor_dask():
    code = (
        "import sys; from svmrepro import *; assert 'sklearn' in sys.modules\n"
        "for kind in UPSVM, UPSVR: kind(kernel='linear').fit([[0], [1]], [0, 1]).predict([[2]])\n"
        "print({'hydra', 'matplotlib', 'dask'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
