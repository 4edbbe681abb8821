import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmrepro
from svmrepro import LinearSVC, LinearSVR
from svmrepro.solvers.linear import penalised
from svmrepro.solvers.linear.routes import Route

LOSSES = ["hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive"]
ROUTES = [Route(0, True), Route(np.inf, False), Route(3e4, True), Route(0, True, False)]


@parametrize_with_checks([LinearSVC(), LinearSVR(tol=1e-10)])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    loss=st.sampled_from(LOSSES),
    route=st.sampled_from(ROUTES),
    scaling=st.sampled_from([0, 0.3, 1, 3]),
    n_features=st.sampled_from([2, 8, 60]),
    density=st.sampled_from([0.2, 1]),
)
def test_every_route_gives_liblinears_model(seed, loss, route, scaling, n_features, density):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 4, (40, n_features)) * (rng.random((40, n_features)) < density) / 3
    y, weights = np.arange(40) % rng.integers(2, 5), rng.integers(1, 4, 40) / 2
    options = {"C": 10 ** rng.uniform(-2, 0), "loss": loss, "tol": 1e-8, "max_iter": 10**6}
    options |= {"intercept_scaling": scaling} if scaling else {"fit_intercept": False}
    if is_classifier := "hinge" in loss:
        options["class_weight"] = rng.choice([None, {0: 3, 1: 0.5}])
    else:
        options["epsilon"], y = rng.choice([0, 0.5]), 3 * y + X[:, 0]
    name = "LinearSVC" if is_classifier else "LinearSVR"
    X = sparse.csr_matrix(X) if seed % 2 else X
    route = route if "squared" in loss else route._replace(stores_matrix=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(penalised, "route_without_smo", lambda *_: route)
        ours = getattr(svmrepro, name)(**options).fit(X, y, weights)
    theirs = getattr(svm, name)(**options, dual=True, random_state=0).fit(X, y, weights)
    assert ours.status_ == "ok"
    assert 0 <= ours.duality_gap_ < 1e-5
    for attribute in "coef_", "intercept_":
        assert np.shape(getattr(ours, attribute)) == np.shape(getattr(theirs, attribute))
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), atol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_unscaled_data_are_solved_with_the_default_settings(loss):
    X, y = load_breast_cancer(return_X_y=True)
    model = (LinearSVC if "hinge" in loss else LinearSVR)(loss=loss)
    assert model.fit(X, y if "hinge" in loss else X[:, 3] * X[:, 1]).status_ == "ok"


@pytest.mark.parametrize("factor", [1e-8, 1e8])
def test_the_unit_of_the_targets_does_not_matter(factor):
    X, y = load_diabetes(return_X_y=True)
    plain, scaled = (LinearSVR(C=50 * k, epsilon=5 * k).fit(X, k * y) for k in (1, factor))
    assert_allclose(scaled.coef_, factor * plain.coef_, rtol=1e-3)
    assert scaled.duality_gap_ == pytest.approx(factor**2 * plain.duality_gap_, rel=0.1)


def test_stopping_early_warns_and_bounds_the_shortfall():
    X, y = load_iris(return_X_y=True)

    def objective(model):
        slack = np.maximum(0, 1 - np.where(y == 1, 1, -1) * model.decision_function(X))
        return slack @ slack + ((model.coef_**2).sum() + model.intercept_[0] ** 2) / 2

    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        early = LinearSVC(max_iter=1).fit(X, y == 1)
    assert (early.status_, early.n_iter_) == ("not_converged", 1)
    assert 0 < objective(early) - objective(LinearSVC().fit(X, y == 1)) <= early.duality_gap_


@pytest.mark.parametrize("options", [{"penalty": "l1"}, {"multi_class": "crammer_singer"}])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_other_problems_are_scikit_learns(options):
    X, y = load_iris(return_X_y=True)
    ours, theirs = (k(**options, random_state=0).fit(X, y) for k in (LinearSVC, svm.LinearSVC))
    assert_array_equal(ours.coef_, theirs.coef_)


@pytest.mark.parametrize("kind", [LinearSVC, LinearSVR])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_missing_value_is_refused(kind, form):
    with pytest.raises(ValueError, match="NaN"):
        kind().fit(form([[0.0], [np.nan]]), np.arange(2))


@pytest.mark.parametrize("model", [LinearSVR(epsilon=-1), LinearSVC(loss="hinge", dual=False)])
def test_what_scikit_learn_refuses_is_refused(model):
    with pytest.raises(ValueError, match=r"p < 0|not supported"):
        model.fit(*load_iris(return_X_y=True))


def test_the_module_has_every_name_of_scikit_learns():
    assert sorted(svmrepro.svm.__all__) == sorted(svm.__all__)
    assert svmrepro.svm.LinearSVC is LinearSVC
    assert svmrepro.__version__[0].isdigit()
