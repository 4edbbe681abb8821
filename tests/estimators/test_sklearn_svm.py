import inspect
import os
import pickle
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmrepro import SVC, SVM, SVR, NuSVC, NuSVR, OneClassSVM
from svmrepro.errors import InputError

CLASSIFIERS, REGRESSORS = (SVC, NuSVC), (SVR, NuSVR)
FIVE = (*CLASSIFIERS, *REGRESSORS, OneClassSVM)
each_of_five = pytest.mark.parametrize("kind", FIVE)


def real_data(kind):
    X, y = (load_diabetes if kind in REGRESSORS else load_wine)(return_X_y=True)
    return scale(X) + 0.1, scale(y) if kind in REGRESSORS else y


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def both(kind, X, y, weights=None, **options):
    # LIBSVM's single precision can keep it from ever reaching this tolerance.
    options = {"tol": 1e-7, "max_iter": 10**6} | options
    if kind in CLASSIFIERS:
        options.setdefault("decision_function_shape", "ovo")
    return [k(**options).fit(X, y, weights) for k in (kind, getattr(svm, kind.__name__))]


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def expected_failures(model):
    if model.gamma != "scale":
        return {}
    reason = "gamma='scale' ignores the weights, as in scikit-learn"
    failures = {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}
    if isinstance(model, NuSVC):
        failures["check_class_weight_classifiers"] = "LIBSVM's ν-SVC ignores class weights too"
    return failures


@parametrize_with_checks(
    [*(kind() for kind in FIVE), SVC(probability=True), SVR(gamma=0.5, tol=1e-10)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


def test_scikit_learns_own_svm_tests_pass_except_those_listed(tmp_path):
    modules = [f"sklearn.svm.tests.test_{name}" for name in ("svm", "sparse")]
    options = ["-q", "--tb=native", "-pno:cacheprovider", "-ptests.estimators.scikit_learn_suite"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", *modules],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
    assert int(re.search(r"(\d+) passed", run.stdout)[1]) > 150


@each_of_five
def test_the_signature_is_scikit_learns(kind):
    ours, theirs = (
        [(p.name, p.kind, False if p.default == "deprecated" else p.default) for p in parameters]
        for k in (kind, getattr(svm, kind.__name__))
        for parameters in [inspect.signature(k).parameters.values()]
    )
    assert ours == theirs


@each_of_five
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid"])
def test_values_equal_scikit_learns_with_weights(kind, kernel):
    X, y = real_data(kind)
    weights = np.random.default_rng(0).integers(-1, 4, len(y))
    if kind is OneClassSVM and kernel == "linear":
        X = X + 0.4  # around the origin, the solution is zero
    ours, theirs = both(kind, X, y, weights, kernel=kernel)
    assert_allclose(values(ours, X), values(theirs, X), atol=1e-4)
    assert ours.kkt_gap_ <= ours.tol
    assert ours.status_ == ("indefinite" if kernel == "sigmoid" else "ok")
    assert (weights[ours.support_] > 0).all()


@each_of_five
@pytest.mark.parametrize("form", ["dense", "small cache", "sparse"])
def test_large_problems_equal_scikit_learns(kind, form):
    X, y = load_digits(return_X_y=True)
    X, y = X[:1200], y[:1200] / 4 if kind in REGRESSORS else y[:1200] % 2
    X = sparse.csr_matrix(X * (X > 14)) if form == "sparse" else X
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours, theirs = both(kind, X, y, weights, cache_size=3 if form == "small cache" else 200)
    assert_allclose(values(ours, X[:200]), values(theirs, X[:200]), atol=1e-4)
    assert 0 <= ours.duality_gap_ < 1e-3


@each_of_five
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_attributes_have_scikit_learns_types_and_values(kind, form):
    X, y = real_data(kind)
    ours, theirs = both(kind, form(X + 1), y, kernel="linear")
    names = ["coef_", *(name for name in vars(theirs) if name[0] != "_" and name[-1] == "_")]
    for name in [*names, "n_support_"]:
        mine, expected = getattr(ours, name), getattr(theirs, name)
        assert type(mine) is type(expected), name
        assert np.shape(mine) == np.shape(expected), name
        assert getattr(mine, "dtype", None) == getattr(expected, "dtype", None), name
        if name != "n_iter_":
            assert_allclose(dense(mine), dense(expected), rtol=1e-4, atol=5e-3, err_msg=name)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("break_ties", [False, True])
def test_ties_and_class_weights_follow_scikit_learn(kind, break_ties):
    X, y = make_blobs([40, 30, 20, 30], cluster_std=6, random_state=0)
    rng = np.random.default_rng(0)
    weights, grid = rng.uniform(0.5, 2, len(y)), rng.uniform(-20, 20, (3000, 2))
    options = {"break_ties": break_ties, "decision_function_shape": "ovr", "gamma": 0.1}
    ours, theirs = both(kind, X, y, weights, class_weight="balanced", **options)
    assert_array_equal(ours.class_weight_, theirs.class_weight_)
    assert_array_equal(ours.predict(grid), theirs.predict(grid))
    assert (ours.predict(grid) == values(ours, grid).argmax(axis=1)).all() == break_ties


@each_of_five
def test_a_kernel_function_equals_its_named_kernel(kind):
    X, y = real_data(kind)
    weights = np.arange(len(y)) % 3
    named = kind(kernel="poly", degree=2, gamma=1, coef0=1, tol=1e-9).fit(X, y, weights)
    given = kind(kernel=lambda A, B: (A @ B.T + 1) ** 2, tol=1e-9).fit(X, y, weights)
    assert_allclose(values(given, X[:50]), values(named, X[:50]), atol=1e-5)


@each_of_five
def test_an_indefinite_precomputed_kernel_gives_libsvms_optimum(kind):
    X, y = real_data(kind)
    K = np.tanh(0.2 * X @ X.T)
    ours, theirs = both(kind, K, y, kernel="precomputed")
    assert ours.status_ == "indefinite"
    assert_allclose(values(ours, K), values(theirs, K), atol=1e-4)


def test_samples_on_the_one_class_boundary_are_inside_however_they_are_passed():
    X, _ = real_data(OneClassSVM)
    model = OneClassSVM(nu=0.1, tol=1e-13).fit(X)
    free = model.support_vectors_[model.dual_coef_[0] < 1]
    assert len(free) > 5
    for form in free, sparse.csr_array(free), free[:1]:
        assert (model.predict(form) == 1).all()


def test_an_ordinary_grid_search_is_silent():
    X, y = load_breast_cancer(return_X_y=True)
    grid = {"C": [1e-3, 1, 100], "gamma": [1e-4, 1, 100], "kernel": ["rbf", "sigmoid"]}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        GridSearchCV(SVC(), grid, cv=2, error_score="raise").fit(scale(X), y)
        assert SVC(C=1e-3).fit(X, y).status_ == "saturated"


@each_of_five
def test_stopping_early_warns(kind):
    with pytest.warns(ConvergenceWarning, match=r"Solver terminated early \(max_iter=3\)"):
        model = kind(max_iter=3).fit(*real_data(kind))
    assert (model.fit_status_, model.status_, np.max(model.n_iter_)) == (1, "not_converged", 3)


@each_of_five
@pytest.mark.parametrize("kernel", ["linear", "rbf", "sigmoid", "precomputed"])
def test_a_missing_value_is_refused(kind, kernel):
    X = np.eye(6)
    X[2, 2] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        kind(kernel=kernel, gamma=1).fit(X, np.arange(6) % 2)


def test_problems_without_an_answer_are_named():
    X, y = make_blobs([80, 20], cluster_std=30, random_state=0)
    with pytest.raises(InputError, match=r"infeasible.*at most 0\.4"):
        NuSVC().fit(X, y)
    with pytest.raises(InputError, match="infeasible"):
        NuSVC(kernel=lambda *_: pytest.fail("The kernel matrix was computed.")).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="margin"):
        assert NuSVC(kernel="linear", nu=0.1).fit(X, y).status_ == "inexact"
    with pytest.raises(InputError, match="within epsilon"):
        SVR(kernel="linear", C=np.inf).fit(X, y)


@pytest.mark.parametrize("kind", [SVR, NuSVR, OneClassSVM])
def test_no_kernel_entry_is_computed_for_each_side_of_a_sample(kind):
    X, y = real_data(SVR)
    model = kind().fit(X[:, :4], y)
    assert model.n_kernel_evaluations_ <= 1.25 * len(X) ** 2


@pytest.mark.parametrize("kind", [SVM, SVC])
def test_a_linear_model_of_wide_sparse_data_is_small(kind):
    X = sparse.random(240, 30_000, density=1e-3, format="csr", random_state=0)
    y = np.arange(240) % 12
    ours, theirs = (k(kernel="linear", tol=1e-7).fit(X, y) for k in (kind, svm.SVC))
    assert len(pickle.dumps(ours)) <= 2 * len(pickle.dumps(theirs))
    ours = pickle.loads(pickle.dumps(ours))
    assert sparse.issparse(ours.coef_) == (kind is SVC)
    assert_allclose(dense(ours.coef_), theirs.coef_.toarray(), atol=1e-5)
    for rows in X, X[:1].toarray():
        assert_allclose(ours.decision_function(rows), theirs.decision_function(rows), atol=1e-4)
