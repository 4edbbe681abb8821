import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.svm import SVC, LinearSVC

from svmrepro import SVM
from svmrepro.errors import NotSeparableError
from svmrepro.kernels.dense import DensePoints
from tests.reference import gaussians, kernel_matrix, random_problem, svm_dual

pytestmark = pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
RULES = ["second_order", "max_violating", "max_gain", "platt"]


def signed_multipliers(model, n_rows):
    beta = np.zeros(n_rows)
    beta[model.support_] = model.dual_coef_[0]
    return beta


@pytest.mark.parametrize("selection", RULES)
@pytest.mark.parametrize("size", ["auto", 2, 3, 16])
@settings(derandomize=True, deadline=None, max_examples=6)
@given(
    seed=st.integers(0, 10**6),
    C=st.sampled_from([0.01, 1, 10]),
    p=st.sampled_from([1, 2]),
    kernel=st.sampled_from(["linear", "rbf", "poly"]),
    cache_size=st.sampled_from([200, 1e-3]),
)
def test_every_rule_reaches_the_qp_optimum(selection, size, seed, C, p, kernel, cache_size):
    X, y = random_problem(seed, 30)
    model = SVM(C, kernel=kernel, gamma=0.125, p=p, tol=1e-5, cache_size=cache_size)
    model.set_params(selection=selection, working_set_size=size).fit(X, y)
    _, optimum = svm_dual(kernel_matrix(X, X, kernel), y, C, p)
    assert model.kkt_gap_ <= 1e-5
    assert model.dual_objective_ == pytest.approx(optimum, rel=1e-6)
    assert model.dual_coef_.sum() == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize("p", [1, 2])
def test_the_certificate_of_a_loose_fit_is_what_its_definition_gives(p):
    (X, y), C = gaussians(200), 3.0
    model = SVM(C, gamma=0.125, p=p, tol=0.3).fit(X, y)
    beta, K = signed_multipliers(model, 200), kernel_matrix(X, X, "rbf")
    slack = np.maximum(0, 1 - y * model.decision_function(X))
    primal = beta @ K @ beta / 2 + C / p * (slack**p).sum()
    dual = y @ beta - beta @ K @ beta / 2 - (p == 2) * beta @ beta / (2 * C)
    assert model.dual_objective_ == pytest.approx(dual)
    assert model.duality_gap_ == pytest.approx(primal - dual)
    assert dual < svm_dual(K, y, C, p)[1] < primal

    gradient, bound = y - K @ beta - (p == 2) * beta / C, C if p == 1 else np.inf
    rising, falling = beta < np.where(y > 0, bound, 0), beta > np.where(y < 0, -bound, 0)
    assert model.kkt_gap_ == pytest.approx(gradient[rising].max() - gradient[falling].min())
    assert_array_equal(np.sort(model.bounded_support_), np.flatnonzero(abs(beta) == bound))
    assert_array_equal(np.sort(model.free_support_), np.flatnonzero(rising & falling))


@pytest.mark.threads
@pytest.mark.parametrize("size", ["auto", 2, 1500])
@pytest.mark.parametrize(
    ("kernel", "d", "form"),
    [("rbf", 2, np.asarray), ("rbf", 12, np.asarray), ("linear", 5, np.asarray)]
    + [(kernel, 40, sparse.csr_matrix) for kernel in ("rbf", "linear")],
)
def test_working_sets_shrinking_and_a_small_cache_agree_with_svc(size, kernel, d, form):
    X, y = random_problem(d, 2400, d)
    rng = np.random.default_rng(0)
    X = form(X * (rng.random(X.shape) < 4 / d))
    options = {"C": 0.5, "kernel": kernel, "tol": 1e-5, "class_weight": {1: 2.0}}
    weights = rng.uniform(0.5, 2, len(y))
    model = SVM(working_set_size=size, cache_size=3, **options).fit(X, y, weights)
    expected = SVC(**options).fit(X, y, weights)
    assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_attributes_are_laid_out_as_in_svc(kernel, n_classes):
    X, y = make_blobs(80, 3, centers=n_classes, cluster_std=5, random_state=0)
    ours, theirs = (kind(kernel=kernel, tol=1e-8).fit(X, y) for kind in (SVM, SVC))
    for name in ["support_", "n_support_", "dual_coef_", "intercept_", "support_vectors_"]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert hasattr(ours, "coef_") == (kernel == "linear")


def test_l2_svm_is_the_squared_hinge_at_half_the_c():
    X, y = random_problem(0, 100)
    expected = LinearSVC(C=1, intercept_scaling=1e3, tol=1e-12, dual=False).fit(X, y)
    assert_allclose(SVM(2, kernel="linear", p=2, tol=1e-8).fit(X, y).coef_, expected.coef_, 1e-4)


@pytest.mark.parametrize("selection", RULES)
def test_the_worked_examples_of_the_decomposition_paper(selection):
    model = SVM(np.inf, kernel="linear", selection=selection, tol=1e-9)
    X = [[5, 1], [5, -1], [8, 1], [8, -1], [1, 0], [0, 1], [0, -1], [-1, 0]]
    model.fit(X, [1] * 4 + [-1] * 4)
    assert_allclose([*model.coef_[0], *model.intercept_], [0.5, 0, -1.5], atol=1e-8)
    assert_allclose(
        signed_multipliers(model, 8), [1 / 16, 1 / 16, 0, 0, -1 / 8, 0, 0, 0], atol=1e-8
    )
    assert model.decision_function([[5, 6]]) == pytest.approx(1)
    assert model.duality_gap_ == pytest.approx(0, abs=1e-8)

    model.fit([[1, 1], [2, 2]], [-1, 1])
    assert_allclose([*model.coef_[0], *model.intercept_], [1, 1, -3])
    assert model.decision_function([[0, 1]]) == pytest.approx(-2)


def test_the_duality_gap_of_a_loose_hard_margin_is_what_its_definition_gives():
    X, y = random_problem(0)
    model = SVM(np.inf, gamma=1.0, tol=0.3).fit(X, y)
    beta = signed_multipliers(model, len(y))
    squared_norm = beta @ kernel_matrix(X, X, "rbf", 1.0) @ beta
    primal = squared_norm / (2 * (y * model.decision_function(X)).min() ** 2)
    assert model.duality_gap_ == pytest.approx(primal - (y @ beta - squared_norm / 2))


@pytest.mark.parametrize("size", ["auto", 2])
def test_every_computed_kernel_entry_is_counted(monkeypatch, size):
    sizes, fill = [], DensePoints._fill
    monkeypatch.setattr(DensePoints, "row_kind", lambda _: 0)  # so that every entry passes `_fill`
    monkeypatch.setattr(
        DensePoints, "_fill", lambda *args: (sizes.append(args[2].size), fill(*args))
    )
    # This check predicts training samples, which is no part of the solve.
    monkeypatch.setattr(SVM, "_predicts_one_class", lambda *_: False)
    model = SVM(kernel="poly", working_set_size=size).fit(*random_problem(0, 1500))
    assert model.n_kernel_evaluations_ == sum(sizes)


def test_a_hard_margin_in_feature_space_matches_the_qp_solver():
    X, y = random_problem(0)
    model = SVM(np.inf, gamma=1.0, tol=1e-7).fit(X, y)
    optimum = svm_dual(kernel_matrix(X, X, "rbf", 1.0), y, np.inf)[1]
    assert model.dual_objective_ == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize("selection", RULES)
@pytest.mark.parametrize(
    ("kernel", "data"),
    [
        ("linear", gaussians(60)),
        ("linear", gaussians(3000)),
        ("rbf", ([[0.0], [0.0], [1.0]], [0, 1, 1])),
    ],
)
def test_overlapping_classes_have_no_hard_margin(selection, kernel, data):
    with pytest.raises(NotSeparableError, match="finite C"):
        SVM(np.inf, kernel=kernel, selection=selection).fit(*data)
