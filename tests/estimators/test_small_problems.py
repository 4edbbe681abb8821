"""Problems with ties, and what a large-margin model must not depend on."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import scale

import svmrepro
from svmrepro import SVC, SVM, SVMCV, SVR, NuSVC, NuSVR, OneClassSVM
from svmrepro.solvers.smo import solve

pytestmark = pytest.mark.filterwarnings(
    "ignore::svmrepro.errors.DegenerateFitWarning", "ignore::svmrepro.errors.GridEdgeWarning"
)


def whole_numbers(seed, n_labels):
    """A few values in a few columns, so that rows repeat with the same label and with others."""
    rng = np.random.default_rng(seed)
    n = rng.choice([6, 20, 100, 180])
    y = rng.permutation(np.arange(n) % n_labels)
    return rng.integers(0, 3, (n, rng.integers(1, 4))) + 1.0 * (y[:, None] % 2), y


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def test_regression_on_a_repeated_row_ends_in_a_few_steps():
    model = SVR(epsilon=0.5).fit([[0], [0], [0], [1]], [3, 0, 2, 3])
    assert_allclose(model.predict([[0], [1]]), [2.5, 2.5])
    assert model.n_iter_ < 10


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(
    ("name", "options", "n_labels"),
    [
        ("SVC", {"C": 2}, 2),
        ("SVC", {"C": 0.5}, 3),
        ("NuSVC", {"nu": 0.9}, 2),
        ("SVR", {"epsilon": 0.5}, 4),
        ("SVR", {"epsilon": 0.1, "C": 10}, 4),
        ("SVR", {"epsilon": 0}, 4),
        ("NuSVR", {"nu": 0.4}, 4),
        ("OneClassSVM", {"nu": 0.3}, 2),
    ],
)
def test_whole_numbers_with_repeated_rows_are_solved_quickly(name, options, n_labels, kernel):
    options = {"kernel": kernel, "gamma": 0.25, "tol": 1e-6, **options}
    for seed in range(12):
        X, y = whole_numbers(seed, n_labels)
        model = getattr(svmrepro, name)(max_iter=200 * len(y), **options)
        if name == "NuSVC" and len(y) < 100:  # whose margin is often zero
            continue
        assert model.fit(X, y).kkt_gap_ <= 1e-6, seed
        assert model.duality_gap_ <= 1e-4 * len(y) * options.get("C", 1), seed
        if name != "SVC" or n_labels == 2:
            # Where no multiplier is free, rounding moves LIBSVM's intercept, and its margin.
            ours, theirs = values(model, X), values(getattr(svm, name)(**options).fit(X, y), X)
            ours *= np.ptp(theirs) / np.ptp(ours) if name == "NuSVC" else 1
            assert np.ptp(ours - theirs) <= 2e-3 * max(1, np.abs(theirs).max()), seed


@pytest.mark.parametrize("options", [{}, {"p": 2}, {"working_set_size": 2}])
def test_svm_solves_whole_numbers_with_repeated_rows(options):
    for seed in range(30):
        X, y = whole_numbers(seed, 2 + seed % 2)
        assert SVM(3, tol=1e-6, max_iter=200 * len(y), **options).fit(X, y).kkt_gap_ <= 1e-6


def saturated_problem(seed, n_classes):
    """The classes' costs have equal sums, so a tiny C puts every multiplier at its bound."""
    rng = np.random.default_rng(seed)
    y = np.append(np.arange(n_classes), rng.integers(0, n_classes, rng.integers(10, 300)))
    return rng.normal(size=(len(y), 3)) + y[:, None], y


@pytest.mark.parametrize("route", [*solve.ROUTES, "all_pairs"])
def test_with_no_free_multiplier_the_intercept_is_the_middle_of_its_range(route, monkeypatch):
    make = SVM._options
    monkeypatch.setattr(
        SVM, "_options", lambda self: type(o := make(self))(**vars(o) | {"route": route})
    )
    kernel = "linear" if route == "linear" else "rbf"
    for seed in range(10):
        X, y = saturated_problem(seed, 2 + (route == "all_pairs"))
        model = SVM(1e-4, kernel=kernel, gamma=0.01, class_weight="balanced", warm_start=True)
        model.set_params(working_set_size=2 if route == "own_rule" else "auto")
        for C in (1e-4, 3e-4, 7e-5):
            model.set_params(C=C).fit(X, y)
            assert len(model.free_support_) == 0
            assert_allclose(model.intercept_, 0, atol=0.2)  # its range is about −1 to 1


def test_a_search_and_a_fit_agree_where_every_multiplier_is_at_its_bound():
    X, y = load_wine(return_X_y=True)
    X, folds = scale(X), StratifiedKFold(5, shuffle=True, random_state=0)
    model = SVM(2**-5, gamma=1e-4, class_weight="balanced")
    search = SVMCV([2**-5], [1e-4], folds, class_weight="balanced").fit(X, y)
    assert search.best_score_ == pytest.approx(cross_val_score(model, X, y, cv=folds).mean())
    assert search.best_score_ > 0.9


MODELS = [
    SVC(C=0.03, gamma=1e-4, class_weight="balanced", decision_function_shape="ovo"),
    SVC(C=3, decision_function_shape="ovo"),
    NuSVC(nu=0.7, decision_function_shape="ovo"),
    SVR(C=0.01, epsilon=0.3),
    NuSVR(C=0.1),
    OneClassSVM(nu=0.5),
]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_the_order_of_the_rows_changes_no_model(model):
    model = clone(model).set_params(tol=1e-7)
    for seed in range(8):
        rng = np.random.default_rng(seed)
        y = np.arange(60) % (2 + seed % 2)
        X, weights = rng.integers(0, 4, (60, 3)) + 1.5 * y[:, None], rng.choice([0.1, 0.3], 60)
        weights = weights if seed > 3 else np.full(60, 0.1)
        expected = values(model.fit(X, y, weights), X)
        for order in (rng.permutation(60) for _ in range(3)):
            found = values(model.fit(X[order], y[order], weights[order]), X)
            assert_allclose(found, expected, atol=1e-4, err_msg=seed)


@pytest.mark.parametrize("factor", [1e-9, 1 / 300, 50])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_the_scale_of_the_weights_changes_no_model(model, factor):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    X, weights = rng.normal(size=(300, 3)) + y[:, None], rng.uniform(0.5, 2, 300)
    expected, scaled = values(clone(model).fit(X, y, weights), X), clone(model)
    if hasattr(model, "C"):
        scaled.set_params(C=model.C / factor)
    found = values(scaled.fit(X, y, factor * weights), X)
    unit = factor if isinstance(model, OneClassSVM) else 1
    assert_allclose(found / unit, expected, atol=5e-3)


@pytest.mark.parametrize("options", [{"nu": 1e-6}, {"nu": 1e-4}, {"nu": 0.02, "gamma": 1e-6}])
def test_one_class_keeps_most_rows_inside_however_small_its_values(options):
    X = np.random.default_rng(0).random((800, 4))
    assert (OneClassSVM(**options).fit(X).predict(X) == 1).mean() > 0.9


def test_regression_on_tiny_targets_is_the_scaled_regression_on_large_ones():
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = np.sin(X[:, 0])
    tiny = SVR(C=1e-5, epsilon=1e-6).fit(X, 1e-5 * y)
    assert_allclose(1e5 * tiny.predict(X), SVR().fit(X, y).predict(X), atol=5e-3)


UNDER_A_CAP = """
import resource, numpy as np, psutil
from svmrepro import SVC, SVMCV, SVR
y = np.arange(30_000) % 2
X = np.random.default_rng(0).normal(size=(len(y), 4)) + 8 * y[:, None]
# Some of these shrink several times, and each smaller problem has a cache of its own.
models = [SVC(), SVC(gamma=0.1), SVR(epsilon=0.4), SVMCV([1.0], [0.1], 2)]
for model in models:
    model.fit(X[:2000], y[:2000])  # compiles before the cap is set
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**30,) * 2)
for model in models:
    assert (model.set_params(cache_size=4000).fit(X, y).predict(X).round() == y).all()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_a_cache_larger_than_the_memory_allowed_does_not_stop_a_fit():
    subprocess.run([sys.executable, "-W", "ignore", "-c", UNDER_A_CAP], check=True)
