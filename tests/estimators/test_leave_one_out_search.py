"""UPSVRCV, and the interface that it shares with UPSVMCV."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmrepro import UPSVM, UPSVMCV, UPSVR, UPSVRCV
from svmrepro.errors import GridEdgeWarning, InputError

pytestmark = pytest.mark.filterwarnings(
    "ignore::svmrepro.errors.DegenerateFitWarning", "ignore::svmrepro.errors.GridEdgeWarning"
)
CS, GAMMAS = [100.0, 0.01, 1.0], [3.0, 0.1]
SEARCHES = pytest.mark.parametrize("kind", [UPSVMCV, UPSVRCV])


def problem(kind, n_samples=60, n_features=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_samples, n_features))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(size=n_samples) / 3
    return X, (y > 0.5) * 1 if kind is UPSVMCV else 3e5 + 4e4 * y, rng.uniform(0.5, 2, n_samples)


@pytest.mark.parametrize(
    ("kernel", "n_samples", "n_features"),
    [
        ("rbf", 20, 3),
        ("poly", 20, 3),
        ("linear", 20, 3),
        ("linear", 20, 30),
        ("rbf", 500, 9),
        ("rbf", 600, 2),
    ],
)
def test_leave_one_out_predictions_equal_refitting(kernel, n_samples, n_features):
    X, y, weights = problem(UPSVRCV, n_samples, n_features)
    X[1] = X[0]
    y = np.column_stack([y, X[:, -1] ** 2])
    model = UPSVRCV(CS, kernel=kernel, gamma=0.2).fit(X, y, weights)
    for row in range(0, n_samples, 1 if n_samples < 100 else 499):
        rest = np.arange(n_samples) != row
        fits = [UPSVR(C, kernel=kernel, gamma=0.2).fit(X[rest], y[rest], weights[rest]) for C in CS]
        expected = np.transpose([fit.predict(X[[row]])[0] for fit in fits])
        assert_allclose(model.loo_predictions_[row], expected, rtol=1e-6, atol=1e-6)
    best = model.loo_predictions_[..., CS.index(model.C_)]
    assert model.best_score_ == pytest.approx(metrics.r2_score(y, best, sample_weight=weights))


@pytest.mark.parametrize(
    ("kind", "scoring", "metric"),
    [
        (UPSVRCV, None, metrics.r2_score),
        (UPSVRCV, "neg_mean_absolute_error", lambda *a, **k: -metrics.mean_absolute_error(*a, **k)),
        (UPSVMCV, "roc_auc", metrics.roc_auc_score),
        (UPSVMCV, "recall", lambda y, values, **k: metrics.recall_score(y, values > 0, **k)),
    ],
)
def test_the_scorer_of_all_left_out_values_chooses(kind, scoring, metric):
    X, y, weights = problem(kind)
    weights[:3] = 0
    options = {"class_weight": {1: 3}} if kind is UPSVMCV else {}
    model = kind(CS, gammas=GAMMAS, scoring=scoring, **options).fit(X, y, weights)
    name = "loo_decision_" if kind is UPSVMCV else "loo_predictions_"
    values = {g: getattr(kind(CS, gamma=g, **options).fit(X, y, weights), name) for g in GAMMAS}
    expected = [
        metric(y[3:], values[one["gamma"]][:, CS.index(one["C"])], sample_weight=weights[3:])
        for one in model.cv_results_["params"]
    ]
    assert_allclose(model.cv_results_["mean_test_score"], expected)
    assert model.best_score_ == pytest.approx(max(expected))
    assert model.best_params_ == {"C": model.C_, "gamma": model.gamma_}
    assert_allclose(getattr(model, name), values[model.gamma_])
    plain = type(model.best_estimator_)(**model.best_params_, **options).fit(X, y, weights)
    assert_allclose(model.dual_coef_, plain.dual_coef_)


@pytest.mark.parametrize(("kind", "tuned"), [(UPSVMCV, UPSVM), (UPSVRCV, UPSVR)])
def test_on_folds_the_scores_are_those_of_a_grid_search(kind, tuned):
    X, y, _ = problem(kind)
    groups, grid = np.arange(60) // 4, {"C": CS, "gamma": GAMMAS}
    for cv, own in (TimeSeriesSplit(3), None), (GroupKFold(3), groups):
        model = kind(CS, gammas=GAMMAS, cv=cv).fit(X, y, groups=own)
        expected = GridSearchCV(tuned(), grid, cv=cv).fit(X, y, groups=own).cv_results_
        assert_allclose(model.cv_results_["mean_test_score"], expected["mean_test_score"])
    assert kind(CS).fit(X, y, groups=groups).n_splits_ == 5


@SEARCHES
def test_numbers_stand_for_grids_and_progress_has_a_line_for_each_gamma(kind, capsys):
    model = kind(3, gammas=2, verbose=True).fit(*problem(kind))
    assert_allclose(model.cv_results_["param_C"], np.repeat([1e-4, 1, 1e4], 2))
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("gamma=")) == ("", 3)
    assert f"{kind.__name__} 2/2" in printed.err


@SEARCHES
def test_the_search_and_the_model_have_the_same_centres_at_every_fit(kind):
    data, model = problem(kind), kind(CS, n_centers=6)
    first, second = clone(model).fit(*data), clone(model).fit(*data)
    third = model.set_params(random_state=np.random.RandomState(0)).fit(*data)
    for other in second, third:
        assert other.best_score_ == first.best_score_
        assert other.support_.tolist() == first.support_.tolist()


@SEARCHES
def test_a_choice_on_the_edge_is_reported(kind):
    with pytest.warns(GridEdgeWarning, match=f"{kind.__name__} found .* largest of Cs"):
        model = kind([1e-3, 1]).fit(*problem(kind))
    assert hasattr(model, "decision_function") == is_classifier(model)


@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_the_default_grid_suits_targets_of_any_scale(cv, factor):
    X, y, _ = problem(UPSVRCV)
    plain, scaled = (UPSVRCV(gammas=3, cv=cv).fit(X, each) for each in (y, factor * (y - 1e7)))
    assert (scaled.best_params_, plain.best_score_ > 0.6) == (plain.best_params_, True)
    assert scaled.best_score_ == pytest.approx(plain.best_score_)


@parametrize_with_checks([UPSVRCV([0.1, 10], gamma=0.1)])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


def test_one_sample_cannot_be_left_out():
    with pytest.raises(InputError, match="two samples or more"):
        UPSVRCV().fit([[0], [1]], [1, 2], [1, 0])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", sorted(Path(__file__).parents[1].glob("saved_models_*/upsvmcv*")))
def test_a_released_pickle_has_the_results_of_a_search(path):
    model = pickle.loads(path.read_bytes())
    assert model.best_score_ == model.loo_accuracy_.max() == model.loo_grid_accuracy_.max()
    assert model.cv_results_["params"][model.best_index_] == model.best_params_
    assert (model.best_estimator_.C, model.gamma_) == (model.C_, model.best_params_.get("gamma"))
