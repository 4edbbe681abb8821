import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.linear_model import Ridge, RidgeClassifier

from svmrepro import PSVM, UPSVM
from svmrepro.solvers.proximal import cholesky, routes
from svmrepro.solvers.proximal.moments import data_moments, feature_moments
from svmrepro.solvers.proximal.task import ProximalTask
from tests import reference
from tests.reference import gaussians, kernel_matrix, random_problem

pytestmark = pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
quick = settings(derandomize=True, deadline=None, max_examples=25)
seeds, paper_C = st.integers(0, 10**6), st.sampled_from([1e-4, 1e-2, 1, 100])
both = pytest.mark.parametrize("solver", [PSVM, UPSVM])


def plane(model):
    return np.column_stack([model.coef_, model.intercept_]).squeeze()


@quick
@given(seeds, paper_C, st.sampled_from([1, 3, 50, 150]))
def test_linear_solvers_match_the_paper_and_ridge_tall_or_wide(seed, C, d):
    X, y = random_problem(seed, d=d)
    expected = np.append(*reference.psvm(X, y, C))
    assert_allclose(plane(PSVM(C, kernel="linear").fit(X, y)), expected, atol=1e-8)
    expected = np.append((ridge := RidgeClassifier(alpha=1 / C).fit(X, y)).coef_, ridge.intercept_)
    assert_allclose(plane(UPSVM(C, kernel="linear").fit(X, y)), expected, atol=1e-8)


@pytest.mark.parametrize("C", [1e-4, 1, 100])
def test_upsvm_equals_the_printed_equations_for_equal_classes(C):
    X, y = gaussians(200)
    expected = np.append(*reference.upsvm_as_printed(X, y, C))
    assert_allclose(plane(UPSVM(C, kernel="linear").fit(X, y)), expected, atol=1e-10)
    K = kernel_matrix(X, X, "rbf")
    beta, b = reference.kernel_upsvm_as_printed(K, y, C)
    assert_allclose(UPSVM(C, gamma=0.125).fit(X, y).decision_function(X), K @ beta + b, atol=1e-6)


@quick
@given(seeds, paper_C, st.sampled_from(["rbf", "poly"]), st.sampled_from([20, 64, 150]))
def test_kernel_solvers_match_the_naive_equations(seed, C, kernel, n):
    (X, y), (new, _) = random_problem(seed, n), random_problem(seed + 1)
    K, across = kernel_matrix(X, X, kernel), kernel_matrix(new, X, kernel)
    for solver, naive in (PSVM, reference.psvm), (UPSVM, reference.kernel_upsvm):
        coefficients, b = naive(K, y, C)
        model = solver(C, kernel=kernel, gamma=0.125).fit(X, y)
        assert_allclose(model.decision_function(new), across @ coefficients + b, atol=1e-5)


@pytest.mark.threads
@pytest.mark.parametrize(("n", "d"), [(70_000, 10), (1300, 1100)])
@pytest.mark.parametrize("form", ["dense", "offset", "float32", "sparse", "very sparse"])
def test_data_summed_in_blocks_give_ridge(n, d, form, monkeypatch):
    monkeypatch.setattr(
        routes, "_SMALL_LINEAR_SYSTEM", d
    )  # or very sparse data would be iterated on
    rng = np.random.default_rng(0)
    X, y = random_problem(0, n, d)
    X *= rng.random(X.shape) < {"sparse": 0.3, "very sparse": 0.02}.get(form, 1)
    X = (X + 1000 * (form == "offset")).astype("f4" if form == "float32" else "f8")
    weights = rng.uniform(0.5, 2, n)
    model = UPSVM(kernel="linear").fit(sparse.csr_matrix(X) if "sparse" in form else X, y, weights)
    expected = RidgeClassifier().fit(X.astype(float), y, weights)
    assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-8)


def test_reduced_kernels_match_their_definitions():
    X, y = random_problem(0, 200)
    model = PSVM(gamma=0.5, n_centers=15, random_state=0).fit(X, y)
    columns = kernel_matrix(X, model.support_vectors_, "rbf", 0.5)
    w, b = reference.psvm(columns, y, 1)
    assert columns.shape == (200, 15)
    assert_allclose(model.decision_function(X), columns @ w + b, atol=1e-8)

    model = UPSVM(gamma=0.5, n_centers=15, random_state=0).fit(X, y)
    centers = model.support_vectors_
    root = np.linalg.cholesky(kernel_matrix(centers, centers, "rbf", 0.5))
    features = np.linalg.solve(root, kernel_matrix(centers, X, "rbf", 0.5)).T
    assert_allclose(model.decision_function(X), Ridge().fit(features, y).predict(features))


@both
def test_with_every_row_a_centre_the_reduced_kernel_is_the_full_one(solver):
    X, y = random_problem(0)
    reduced = solver(n_centers=len(X)).fit(X, y)
    assert_allclose(reduced.decision_function(X), solver().fit(X, y).decision_function(X))


@both
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_one_against_the_rest_factorises_once(solver, kernel, monkeypatch):
    calls, build = [], cholesky.Cholesky.__init__
    monkeypatch.setattr(cholesky.Cholesky, "__init__", lambda *a: calls.append(build(*a)))
    solver(kernel=kernel, class_weight="balanced").fit(
        *make_blobs(90, 70, centers=5, random_state=0)
    )
    assert len(calls) == 1


@both
@pytest.mark.parametrize("multi_class", ["ovr", "ovo", "dag"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_partial_fit_equals_one_fit_even_on_chunks_sorted_by_class(solver, multi_class, n_classes):
    X, y = make_blobs(120, 3, centers=n_classes, shuffle=False, random_state=0)
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    options = {"kernel": "linear", "multi_class": multi_class, "class_weight": {0: 2.0}}
    streamed = solver(**options)
    for rows in np.split(np.arange(120), [1, 2, 25, 70]):
        streamed.partial_fit(X[rows], y[rows], np.arange(n_classes), weights[rows])
    assert_allclose(plane(streamed), plane(solver(**options).fit(X, y, weights)), atol=1e-10)


def test_partial_fit_goes_on_from_fit_and_fit_starts_afresh():
    X, y = random_problem(0)
    whole = plane(UPSVM(kernel="linear").fit(X, y))
    model = UPSVM(kernel="linear").fit(X[:20], y[:20]).partial_fit(X[20:], y[20:])
    assert_allclose(plane(model), whole)
    assert_allclose(plane(model.fit(X, y)), whole)


def test_partial_fit_names_what_it_cannot_do():
    X, y = random_problem(0)
    assert not hasattr(UPSVM(), "partial_fit")
    with pytest.raises(ValueError, match="first call"):
        UPSVM(kernel="linear").partial_fit(X, y)
    with pytest.raises(ValueError, match="label -1"):
        UPSVM(kernel="linear").partial_fit(X, y, classes=[0, 1])
    with pytest.raises(ValueError, match="balanced"):
        UPSVM(kernel="linear", class_weight="balanced").partial_fit(X, y, classes=[-1, 1])
    wide = random_problem(0, d=100)
    with pytest.raises(ValueError, match="cannot go on"):
        UPSVM(kernel="linear").fit(*wide).partial_fit(*wide)


@quick
@given(seeds, st.integers(1, 8), st.sampled_from([0, 1e8]), st.booleans())
def test_the_compiled_sums_of_small_data_equal_the_sums_in_blocks(seed, d, offset, weighted):
    rng = np.random.default_rng(seed)
    X = rng.normal(offset, 1, (50, d))
    task = ProximalTask(
        rng.normal(size=(50, 2)), rng.uniform(0.1, 9, 50) if weighted else None, 1.0
    )
    small, plain = data_moments(X, task), feature_moments(lambda rows: X[rows].copy(), task)
    for name in "weight", "mean", "target_mean", "scatter", "cross", "lightest":
        assert_allclose(getattr(small, name), getattr(plain, name), rtol=1e-12, atol=1e-11)
