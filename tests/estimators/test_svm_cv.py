import pickle
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs, make_classification
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, StratifiedKFold
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import svmrepro
from svmrepro import SVM, SVMCV
from svmrepro.errors import GridEdgeWarning, InputError
from svmrepro.estimators.grid import score_grid

pytestmark = pytest.mark.filterwarnings(
    "ignore::svmrepro.errors.DegenerateFitWarning", "ignore::svmrepro.errors.GridEdgeWarning"
)
# Neither is in order, and the widths are whole multiples of one another.
CS, GAMMAS = [30.0, 0.5, 4.0], [0.5, 0.125, 1.5]
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def blobs(n_classes=2, n_samples=91):
    X, y = make_blobs(n_samples, 3, centers=n_classes, cluster_std=5, random_state=1)
    return X / 5, y


def mean_value(model, X, y):
    """A score that any error in the decision values would change."""
    values = model.decision_function(X)
    return np.mean(values * np.cos(np.arange(values.size)).reshape(values.shape))


def assert_same_scores(ours, peer):
    for key in (key for key in peer.cv_results_ if key.endswith("_test_score")):
        if not key.startswith("rank"):
            assert_allclose(ours.cv_results_[key], peer.cv_results_[key], atol=1e-5)


@parametrize_with_checks([SVMCV([1.0, 10.0], [0.1, 0.4], cv=2, tol=1e-10)])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("scoring", [None, "f1_macro"])
def test_the_results_are_those_of_a_grid_search_over_svc(n_classes, scoring):
    X, y = blobs(n_classes)
    y = np.array(list("dbca"))[y]
    ours = SVMCV(CS, GAMMAS, 3, scoring, tol=1e-7, random_state=0).fit(X, y)
    model = SVC(tol=1e-7, break_ties=True)
    peer = GridSearchCV(model, {"C": CS, "gamma": GAMMAS}, cv=FOLDS, scoring=scoring).fit(X, y)
    keys = [key for key in peer.cv_results_ if "time" not in key]
    assert list(ours.cv_results_) == [*keys, "status", "n_samples"]
    for key in "params", "param_C", "param_gamma", "rank_test_score":
        assert list(ours.cv_results_[key]) == list(peer.cv_results_[key])
    assert_same_scores(ours, peer)
    assert ours.best_params_ == peer.best_params_ == {"C": ours.C_, "gamma": ours.gamma_}
    assert ours.best_score_ == pytest.approx(peer.best_score_)
    assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(X), peer.predict(X))
    assert_array_equal(ours.support_, peer.best_estimator_.support_)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"p": 2, "class_weight": "balanced"},
        {"multi_class": "ovr", "class_weight": {1: 3}},
        {"multi_class": "dag", "kernel": "poly", "coef0": 1, "degree": 2},
        {"kernel": "sigmoid"},
        {"cache_size": 0.06},
        {"cache_size": 0.06, "p": 2},
        {"selection": "max_violating"},
        {"tol": 1e-12},
    ],
    ids=str,
)
def test_held_out_values_are_those_of_separate_fits(n_classes, options):
    X, y = blobs(n_classes)
    options = {"tol": 1e-8} | options
    weights = np.random.default_rng(0).integers(0, 4, len(y)) / 1.7
    with warnings.catch_warnings(action="ignore"):
        ours = SVMCV(CS, GAMMAS[:2], FOLDS, mean_value, **options).fit(X, y, weights)
        grid = {"C": CS, "gamma": GAMMAS[:2]}
        peer = GridSearchCV(SVM(**options), grid, cv=FOLDS, scoring=mean_value)
        peer.fit(X, y, sample_weight=weights)
    if options.get("kernel") == "sigmoid":
        assert "inexact" in ours.cv_results_["status"]
    else:
        assert_same_scores(ours, peer)


def test_sparse_tabular_precomputed_and_threaded_searches_agree():
    X, y = blobs(3)
    X[0] += 1e9  # a far sample must not spoil the others' distances

    def scores(X, **options):
        model = SVMCV(CS, GAMMAS, FOLDS, mean_value, tol=1e-8, **options).fit(X, y)
        return model.cv_results_["mean_test_score"]

    with threadpool_limits(1):
        expected = scores(X)
    with threadpool_limits(2):
        assert_array_equal(scores(X), expected)
    for form in sparse.csr_array(X), pd.DataFrame(X, columns=list("abc")):
        assert_allclose(scores(form), expected, atol=1e-6)
    K = np.exp(-GAMMAS[2] * ((X[:, None] - X) ** 2).sum(axis=2))
    assert_allclose(scores(K, kernel="precomputed"), expected[2::3], atol=1e-6)


@pytest.mark.parametrize(("threads", "n_folds"), [(2, 3), (2, 4), (3, 2), (7, 3)])
def test_no_matrix_is_refilled_while_a_fold_still_reads_it(threads, n_folds):
    X, y = make_classification(520, 5, random_state=0)
    model = SVMCV([0.5, 8], 4.0 ** np.arange(-5, 2), n_folds, mean_value, random_state=0)
    with threadpool_limits(1):
        expected = model.fit(X, y).cv_results_["mean_test_score"]
    with threadpool_limits(threads):
        assert_array_equal(model.fit(X, y).cv_results_["mean_test_score"], expected)


def test_with_squared_errors_negligible_samples_act_as_if_weightless():
    X, y = blobs()
    model = SVMCV(CS, GAMMAS, FOLDS, mean_value, p=2, tol=1e-8, max_iter=10**5)
    is_light = np.arange(len(y)) < 9
    expected = model.fit(X, y, np.where(is_light, 0.0, 1.0)).cv_results_
    results = model.fit(X, y, np.where(is_light, 1e-100, 1.0)).cv_results_
    assert_array_equal(results["status"], expected["status"])
    assert_allclose(results["mean_test_score"], expected["mean_test_score"], atol=1e-6)


def test_kernels_without_a_width_search_c_alone():
    X, y = blobs()
    for kernel in "linear", lambda A, B: rbf_kernel(A, B):
        ours = SVMCV(CS, cv=FOLDS, scoring="roc_auc", kernel=kernel, tol=1e-8).fit(X, y)
        peer = GridSearchCV(SVC(kernel=kernel, tol=1e-8), {"C": CS}, cv=FOLDS, scoring="roc_auc")
        assert_same_scores(ours, peer.fit(X, y))
        assert (ours.gamma_, ours.best_params_) == (None, peer.best_params_)


def test_any_folds_are_taken():
    X, y = blobs(3)
    groups, rows = np.arange(len(y)) % 7, np.arange(len(y))
    # Samples that are drawn twice, that are also held out, and of which a class is missing.
    odd = [(np.r_[rows[:60], rows[:20]], rows[50:]), (rows[y != 1], rows[::2])]
    for cv in GroupKFold(3), ShuffleSplit(2, train_size=0.5, random_state=0), odd:
        given = {"groups": groups} if isinstance(cv, GroupKFold) else {}
        ours = SVMCV(CS, GAMMAS, cv, tol=1e-8).fit(X, y, **given)
        peer = GridSearchCV(SVM(tol=1e-8), {"C": CS, "gamma": GAMMAS}, cv=cv).fit(X, y, **given)
        assert_same_scores(ours, peer)


def test_a_number_of_folds_keeps_groups_together():
    X, y = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2
    twins = np.tile(np.arange(40), 3)
    model = SVMCV([10], [10], random_state=0)
    assert model.fit(X[twins], y[twins]).best_score_ > 0.9
    assert model.fit(X[twins], y[twins], groups=twins).best_score_ < 0.7


def test_only_the_edge_warns_and_corners_have_a_status(capsys):
    X, y = blobs()
    with warnings.catch_warnings(action="error"):
        model = SVMCV([1e-6, 1, 1e6], [1e-9, 0.1, 1e4], FOLDS, verbose=True).fit(X, y)
    assert model.cv_results_["status"][[0, 4, 8]].tolist() == ["saturated", "ok", "one_class"]
    assert len(capsys.readouterr().err.splitlines()) == 4
    with pytest.warns(GridEdgeWarning, match="C=1 is the largest.*gamma=0.1 is the small") as found:
        SVMCV([1e-6, 1], [0.1, 1e4], FOLDS).fit(X, y)
    assert len(found) == 1
    with warnings.catch_warnings(action="ignore"):
        assert SVMCV([9], [1], max_iter=3).fit(X, y).cv_results_["status"] == ["not_converged"]


def test_the_default_grid_surrounds_the_scale_rule():
    X, y = blobs()
    results = SVMCV().fit(100 * X, y).cv_results_
    assert_allclose(results["param_C"][::10], 2.0 ** np.arange(-5, 16, 2))
    assert results["param_gamma"][5] == pytest.approx(1 / (3 * (100 * X).var()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Cs": []}, "'Cs' parameter"),
        ({"gammas": [0]}, "'gammas' parameter"),
        ({"cv": 1}, "'cv' parameter"),
        ({"cv": []}, "no folds"),
        ({"cv": [([0], [1])]}, "only one class"),
        ({"scoring": "f1_makro"}, "f1_macro"),
        ({"scoring": "neg_log_loss"}, "only labels and decision values"),
        ({"scoring": lambda model, X, y: len(model.support_)}, "needs support_"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        SVMCV(**{"Cs": [1], "gammas": [1]} | options).fit(*blobs())


def test_an_interrupt_leaves_no_model():
    def interrupt(*_):
        assert threading.current_thread() is threading.main_thread()
        raise KeyboardInterrupt

    model = SVMCV(CS, GAMMAS).fit(*blobs())
    with threadpool_limits(2), pytest.raises(KeyboardInterrupt):
        model.set_params(scoring=interrupt).fit(*blobs())
    assert not hasattr(model, "C_")


@pytest.mark.parametrize("gammas", [GAMMAS, None])
def test_folds_with_features_of_their_own(gammas):
    X, y = blobs(3)
    folds = [(k * X[a], y[a], k * X[b], y[b]) for k, (a, b) in enumerate(FOLDS.split(X, y), 1)]
    expected = [
        [
            [mean_value(SVM(C, gamma=g, tol=1e-8).fit(*fold[:2]), *fold[2:]) for fold in folds]
            for g in gammas or ["scale"]
        ]
        for C in CS
    ]
    assert_allclose(score_grid(SVM(tol=1e-8), CS, gammas, folds, mean_value), expected, atol=1e-5)


def test_the_search_has_a_coef_that_the_best_model_computes_on_demand():
    X = sparse.random(60, 100_000, 1e-3, "csr", random_state=np.random.default_rng(0))
    search = SVMCV([1.0], kernel="linear", cv=FOLDS).fit(X, np.arange(60) % 6)
    assert "coef_" not in vars(search.best_estimator_)
    assert_allclose(search.coef_, search.best_estimator_.coef_)


@pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
def test_among_equal_scores_a_sound_setting_wins_and_then_the_best_ranking():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1172, 2))
    y = (np.abs(np.hypot(*X.T) - 1) < 0.3) & (rng.random(1172) < 0.25)  # a ring that never leads
    model = SVMCV(Cs=[2**-5, 0.5], gammas=[1e-3, 2, 500]).fit(X[:172], y[:172])
    assert np.ptp(model.cv_results_["mean_test_score"]) == 0
    assert model.gamma_ == 2
    assert roc_auc_score(y[172:], model.decision_function(X[172:])) > 0.7

    X, y = make_blobs([40, 40], centers=[[-9, 0], [9, 0]], random_state=0)
    model = SVMCV(Cs=[1e-3, 1, 10], gammas=[0.01]).fit(X, y)
    assert model.cv_results_["status"].tolist() == ["saturated", "ok", "ok"]
    assert (model.cv_results_["mean_test_score"] == 1).all()
    assert model.C_ == 1


def test_a_number_of_values_spans_the_default_grid_and_the_folds_repeat():
    first, second = (SVMCV(3, 2).fit(*blobs()).cv_results_ for _ in range(2))
    assert_allclose(first["param_C"][::2], [2**-5, 2**5, 2**15])
    assert first["param_gamma"][1] / first["param_gamma"][0] == pytest.approx(2**18)
    assert_array_equal(first["split0_test_score"], second["split0_test_score"])


@pytest.mark.parametrize(
    "y", [np.linspace(0, 1, 91), 1000 * np.arange(91), np.linspace(0, 1, 91).astype(object)]
)
def test_a_continuous_target_is_sent_to_svrcv(y):
    with pytest.raises(InputError, match="Use SVRCV"):
        SVMCV().fit(blobs()[0], y)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_close_to_those_of_svc(n_classes):
    X, y = blobs(n_classes, 600)
    assert not hasattr(SVMCV(), "predict_proba")
    ours = SVMCV([0.5, 2], [0.3], probability=True).fit(X, y)
    peer = svmrepro.SVC(probability=True, random_state=0, **ours.best_params_).fit(X, y)
    found = pickle.loads(pickle.dumps(ours)).predict_proba(X)
    assert_allclose(found.sum(axis=1), 1)
    assert np.abs(found - peer.predict_proba(X)).mean() < 0.01


@pytest.mark.parametrize(("p", "n_classes"), [(1, 2), (2, 2), (1, 3)])
def test_a_linear_search_on_text_has_the_values_of_separate_fits(p, n_classes):
    rng = np.random.default_rng(0)
    X, y = sparse.random(2400, 6000, 0.004, "csr", random_state=rng), np.arange(2400) % n_classes
    options = {"kernel": "linear", "p": p, "tol": 1e-7}
    ours = SVMCV([0.03, 1], cv=FOLDS, scoring=mean_value, **options).fit(X, y)
    peer = GridSearchCV(SVM(**options), {"C": ours.Cs}, cv=FOLDS, scoring=mean_value).fit(X, y)
    assert_same_scores(ours, peer)
