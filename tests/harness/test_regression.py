"""Sweeps of regressors, against scikit-learn's own pipeline and scores."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import svmrepro
from svmrepro.cli import main
from svmrepro.errors import InputError
from tests.report.builders import shows_data

RMSE, MAE = "neg_root_mean_squared_error", "neg_mean_absolute_error"
X = np.random.default_rng(0).normal(size=(60, 2))
y = 1000 * (np.sin(X[:, 0]) + X[:, 1] / 2) + 5000
KEYS = {"dataset": (X, y), "dataset__folds": 3, "repeats": 3, "C": 3, "n_jobs": 1}


def test_scores_are_in_the_targets_units_and_the_baseline_is_the_training_mean():
    result = svmrepro.run(**KEYS, solver="svr", kernel="rbf", kernel__gamma=0.5)
    scaled = make_pipeline(StandardScaler(), SVR(C=3, gamma=0.5))
    for trial in result.trials.to_dict("records"):
        test = result.tables["predictions"].query(f"repeat == {trial['repeat']}")["row"]
        train = np.delete(X, test, axis=0), np.delete(y, test)
        peer = TransformedTargetRegressor(scaled, transformer=StandardScaler()).fit(*train)
        for name in ("r2", RMSE, MAE):
            score = metrics.get_scorer(name)
            assert trial[name] == pytest.approx(score(peer, X[test], y[test]), rel=0.02)
            mean = score(DummyRegressor().fit(*train), X[test], y[test])
            assert trial[f"baseline_{name}"] == pytest.approx(mean)
    assert "with a mean R² of 0.9" in repr(result)
    assert "Always predicting the training mean scores -0." in repr(result)


@pytest.mark.parametrize("tune", [None, 2])
def test_the_least_error_wins_and_is_shown_as_a_positive_number(tune):
    solvers = {"ridge": make_pipeline(Ridge(alpha=300)), "upsvr": "upsvr"}
    result = svmrepro.run(**KEYS | {"C": [1e-3, 3]}, solver=solvers, metric="rmse", tune=tune)
    best = result.best.iloc[0]
    assert (best["solver"], best["corrected"]) == ("upsvr", pytest.approx(best[RMSE]))
    assert f"a mean RMSE of {-best[RMSE]:.1f}." in repr(result)
    assert result.tables["differences"].set_index("quantity")["difference"][RMSE] > 300


def test_leave_one_out_ranks_by_the_absolute_error():
    result = svmrepro.run(
        **KEYS | {"dataset": (X[:12], y[:12]), "dataset__folds": "loo"}, solver="upsvr"
    )
    assert result.trials["r2"].isna().all()
    assert result.best["corrected"][0] == pytest.approx(result.trials[MAE].mean())


@pytest.mark.renders
def test_a_folder_of_regressors_reports_and_verifies(tmp_path):
    words = [
        "dataset=diabetes",
        "solver=[svr,upsvr]",
        "C=[0.1,1]",
        "dataset.test_size=0.3",
        "repeats=2",
    ]
    assert main(["run", *words, "n_jobs=1", f"output={tmp_path}"]) == 0
    assert main(["verify", str(tmp_path), "n_jobs=1"]) == 0
    assert "For RMSE and MAE, less is better." in (tmp_path / "report.md").read_text(
        encoding="utf-8"
    )
    assert shows_data(tmp_path / "figures" / "predicted.png")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"solver": ["svr", "svm", "psvm"]},
            r"classifiers \(svm and psvm\) and the regressors \(svr",
        ),
        ({"solver": ["svm", "upsvm"]}, "looks continuous.*svm and upsvm"),
        ({"metric": "accuracy"}, "scores classes"),
        ({"metric": "f1_macro"}, "scores classes"),
        ({"metric": "rand_score"}, "scores classes"),
        ({"metric": "roc_auc"}, "needs decision values"),
        ({"metric": "r2", "dataset__folds": "loo"}, "one row has no r2"),
        ({"class_weight": "balanced"}, "needs classes"),
        ({"tune": 30}, "two rows for each inner fold"),
    ],
)
def test_what_regressors_cannot_do_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        svmrepro.run(**KEYS | {"solver": "svr"} | keys)


def test_generated_classes_are_refused():
    with pytest.raises(InputError, match="generates classes"):
        svmrepro.run(solver="svr")
