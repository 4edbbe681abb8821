"""The proximal models' shared fits along C give what plain fits give."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone, is_classifier

from svmrepro import PSVM, UPSVM, UPSVR
from svmrepro.solvers.proximal import held_out

pytestmark = pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
CS, GAMMAS = [30.0, 0.01, 1.0], [0.3, 0.01]


def fold_of(n_samples, n_features, n_classes):
    rng = np.random.default_rng(0)
    y = rng.choice(n_classes, n_samples, p=np.arange(1, n_classes + 1) / sum(range(n_classes + 1)))
    X = rng.normal(size=(n_samples, n_features)) + rng.normal(size=(n_classes, n_features))[y] + 1
    return X[20:], y[20:], X[:20], y[:20]


def fingerprint(model, X, y):
    """A score that every value changes."""
    values = np.ravel((model.decision_function if is_classifier(model) else model.predict)(X))
    return values @ np.random.default_rng(0).uniform(-1, 1, len(values))


def compare(model, fold, monkeypatch, Cs=CS, gammas=GAMMAS):
    """Return the number of systems that the search left to plain fits."""
    X, y, X_test, y_test = fold
    expected = [
        fingerprint(clone(model).set_params(C=C, gamma=gamma).fit(X, y), X_test, y_test)
        for C in Cs
        for gamma in gammas
    ]
    plain, completed = [], held_out._completed
    monkeypatch.setattr(
        held_out,
        "_completed",
        lambda values, Cs, fit: completed(values, Cs, lambda C: plain.append(C) or fit(C)),
    )
    scores = model._score_grid(Cs, gammas, [fold], fingerprint)
    assert_allclose(scores[..., 0].ravel(), expected, rtol=1e-6, atol=1e-5)
    return len(plain)


@pytest.mark.parametrize("kind", [PSVM, UPSVM, UPSVR])
@pytest.mark.parametrize(
    ("options", "n_samples", "n_features"),
    [
        ({}, 84, 3),
        ({}, 85, 3),
        ({}, 290, 9),
        ({"kernel": "poly", "degree": 2, "coef0": 1}, 60, 3),
        ({"n_centers": 12}, 90, 3),
        ({"kernel": "linear"}, 90, 1),
        ({"kernel": "linear"}, 200, 70),
        ({"kernel": "linear"}, 50, 70),
    ],
)
def test_every_route_gives_the_plain_fits(kind, options, n_samples, n_features, monkeypatch):
    model = kind(**options)
    if is_classifier(model):
        model.set_params(class_weight="balanced")
    assert compare(model, fold_of(n_samples, n_features, 3), monkeypatch) == 0


@pytest.mark.parametrize("kind", [PSVM, UPSVM])
@pytest.mark.parametrize("options", [{}, {"kernel": "linear"}, {"n_centers": 9}])
@pytest.mark.parametrize(("multi_class", "n_classes"), [("ovo", 2), ("ovo", 4), ("dag", 4)])
def test_every_strategy_gives_the_plain_fits(kind, options, multi_class, n_classes, monkeypatch):
    model = kind(multi_class=multi_class, **options)
    assert compare(model, fold_of(100, 3, n_classes), monkeypatch) == 0


@pytest.mark.parametrize("kind", [PSVM, UPSVM])
@pytest.mark.parametrize(("kernel", "n_features"), [("rbf", 40), ("linear", 9), ("linear", 200)])
def test_sparse_samples_give_the_plain_fits(kind, kernel, n_features, monkeypatch):
    X, y, X_test, y_test = fold_of(70, n_features, 2)
    X, X_test = (sparse.csr_array(part * (part > 2.5)) for part in (X, X_test))
    assert compare(kind(kernel=kernel), (X, y, X_test, y_test), monkeypatch) == 0


@pytest.mark.parametrize("kind", [PSVM, UPSVM])
def test_a_kernel_of_low_rank_needs_no_kernel_matrix(kind, monkeypatch):
    monkeypatch.delattr(held_out, "_has_room")
    assert compare(kind(class_weight="balanced"), fold_of(1100, 2, 2), monkeypatch) == 0


@pytest.mark.parametrize("kind", [PSVM, UPSVM])
def test_a_matrix_of_middling_rank_is_reduced_through_its_factor(kind, monkeypatch):
    orders, solver = [], held_out.shifted_solver
    monkeypatch.setattr(
        held_out, "shifted_solver", lambda A, Cs: orders.append(len(A)) or solver(A, Cs)
    )
    Cs = np.logspace(-2, 3, 6)
    assert compare(kind(class_weight="balanced"), fold_of(560, 3, 3), monkeypatch, Cs, [0.05]) == 0
    assert 50 < max(orders) < 400


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_without_room_each_c_is_fitted_on_its_own(kernel, monkeypatch):
    monkeypatch.setattr(held_out, "affordable", lambda *_: 0)
    assert compare(UPSVM(kernel=kernel), fold_of(60, 3, 3), monkeypatch) == 6


def test_one_c_on_many_samples_is_fitted_on_its_own(monkeypatch):
    assert compare(UPSVM(), fold_of(600, 9, 2), monkeypatch, [1.0], [0.1]) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_c_that_needs_a_more_stable_method_gets_it(monkeypatch):
    assert compare(PSVM(), fold_of(100, 2, 2), monkeypatch, [1.0, 1e15], [0.01]) == 1


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
def test_a_setting_that_cannot_be_fitted_has_no_score(multi_class):
    fold = fold_of(100, 2, 3)
    scores = UPSVM(multi_class=multi_class)._score_grid([1, 1e20], [0.01], [fold], None)
    assert np.isnan(scores).ravel().tolist() == [False, True]
    assert np.isnan(UPSVM(kernel="sigmoid")._score_grid([1], [1.0], [fold], None)).all()
