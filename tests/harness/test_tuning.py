"""The key tune, and the solvers that search for themselves."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from svmrepro import to_sklearn
from svmrepro.analysis.sweep import analyse
from svmrepro.cli import main
from svmrepro.config import sweep_jobs
from svmrepro.datasets import load_dataset
from svmrepro.estimators import grid
from svmrepro.harness.measure.tuning import _fit_and_score, _search_quickly, chosen_by_model
from svmrepro.harness.plan import Trial, plan_settings
from svmrepro.harness.refit import final_estimator
from svmrepro.harness.storage.run_folder import read_run
from svmrepro.harness.sweep import run_in_memory

WIDTHS = ["kernel=rbf", "kernel.gamma=[0.03,0.3,3]", "C=[0.3,3,30]"]


@pytest.fixture
def mine(user_dir):
    (user_dir / "solver" / "knn.yaml").write_text(
        "knn: {_target_: sklearn.neighbors.KNeighborsClassifier}"
    )
    return user_dir


def table(tmp_path, X, y):
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(tmp_path / "data.csv", index=False)
    return ["dataset=file", f"dataset.path={tmp_path / 'data.csv'}", "dataset.folds=4"]


@pytest.fixture
def ring(tmp_path):
    """Features of unlike scales, with gaps and outliers, so that each fold is scaled anew."""
    random = np.random.default_rng(0)
    X = random.standard_t(2, size=(120, 3))
    y = np.where(np.hypot(X[:, 0], X[:, 1]) + random.normal(size=120) / 3 > 1.5, "out", "in")
    X[random.random(X.shape) < 0.05] = np.nan
    return table(tmp_path, X * [1, 100, 0.1], y)


def grid_search(estimator, values, folds, metric):
    steps = [("fill", SimpleImputer(strategy="median")), ("scale", StandardScaler())]
    values = {f"model__{key}": tried for key, tried in values.items()}
    return GridSearchCV(Pipeline([*steps, ("model", estimator)]), values, cv=folds, scoring=metric)


@pytest.mark.parametrize("metric", ["balanced_accuracy", "roc_auc"])
def test_the_choice_and_the_score_are_those_of_a_grid_search(
    sweep, ring, mine, metric, monkeypatch
):
    searched, search_once = [], grid.search
    monkeypatch.setattr(grid, "search", lambda *a: searched.append(a) or search_once(*a))
    words = ["solver=[svm,knn]", "solver.svm.tol=1e-8", "grid.knn.n_neighbors=[1,5,15]", "tune=3"]
    words += [*ring, *WIDTHS, f"metric={metric}", "repeats=2"]
    run = sweep(*words, config_dir=mine, generated=False)[0]
    assert [(len(call[3]), len(call[5])) for call in searched].count((3, 3)) == 2 * 3
    assert run.trials[["solver", "repeat"]].to_numpy().tolist() == [
        [solver, repeat] for solver in ("svm", "knn") for repeat in (0, 1)
    ]
    dataset, setting = load_dataset(run.config.dataset), plan_settings(run.config)[0]
    peers = {
        "svm": (SVC(tol=1e-8), {"C": [0.3, 3, 30], "gamma": [0.03, 0.3, 3]}),
        "knn": (KNeighborsClassifier(), {"n_neighbors": [1, 5, 15]}),
    }
    for row in run.trials.to_dict("records"):
        rows, split = dataset.training_rows(0, row["repeat"]), dataset.split(0, row["repeat"])
        folds = dataset.protocol.inner_folds(
            rows, setting.inner_folds, Trial(setting, 0, row["repeat"]).random_state
        )
        search = grid_search(*peers[row["solver"]], folds, metric).fit(rows.numbers, rows.y)
        for key, value in search.best_params_.items():
            assert row[key.replace("model__", "chosen_")] == value
        predicted = search.best_estimator_["model"].predict(split.X_test)
        assert row["accuracy"] == pytest.approx(100 * np.mean(predicted == split.y_test))


def test_on_pure_noise_the_tuned_score_is_at_chance(tmp_path, mine):
    """One small data set has a luck of its own, so the mean is taken over many."""
    tuned, picked, job = [], [], None
    words = ["solver=knn", "grid.knn.n_neighbors=[1,3,5,9]", "grid.knn.p=[1,2]", "repeats=1"]
    for seed in range(25):
        X = np.random.default_rng(seed).normal(size=(60, 4))
        data = [*table(tmp_path, X, np.resize(["a", "b"], 60)), *words, "dataset.folds=2"]
        job = job or sweep_jobs(data, mine)[0]
        picked.append(run_in_memory(job.config).trials["accuracy"].max())
        tuned.append(run_in_memory(job.config.model_copy(update={"tune": 2})).trials["accuracy"][0])
    # Three standard errors of 750 coin tosses.
    assert abs(np.mean(tuned) - 50) < 5.5 < np.mean(picked) - 50


def test_a_tuned_run_reports_resumes_and_verifies(mine, small, tmp_path, capsys):
    out, options = tmp_path / "out", ["--config-dir", str(mine)]
    words = ["experiment=gaussians", "solver=[upsvm,knn]", "kernel.sigma2=[1,4]", "tune=3"]
    words = ["run", *options, *small, *words, "grid.knn.n_neighbors=[3,500]", f"output={out}"]
    assert main(words) == 0
    page = (out / "report.md").read_text(encoding="utf-8")
    assert "| knn | n_neighbors = 3 | 3 | 100 |" in page
    assert "tuning left out up to 1 setting of knn" in page
    assert "optimistic" not in page
    trials = read_run(out).trials
    ours = trials[trials["solver"] == "upsvm"]
    assert (ours["chosen_gamma"] * ours["chosen_sigma2"] == 0.5).all()
    assert trials[["C", "sigma2"]].isna().all(axis=None)
    assert main(["verify", str(out), *options, "n_jobs=1"]) == 0
    assert main([*words, "grid.knn.n_neighbors=[500,600]"]) == 1
    printed = capsys.readouterr().out
    assert "Reused 3 of 6 trials" in printed
    assert "Every setting failed on some inner fold. ValueError: Expected n_neighbors" in printed


def test_the_final_estimator_is_the_best_setting_or_is_tuned_on_all_rows(sweep, ring):
    words = [*ring, *WIDTHS, "solver=libsvm", "repeats=2", "class_weight={in:2}"]
    run = sweep(*words, generated=False)[0]
    dataset, best = load_dataset(run.config.dataset), analyse(run).best.iloc[0]
    X, y = dataset.table()
    model, *_ = final_estimator(run.config, best, dataset)
    assert (model.C, model.gamma, model.class_weight) == (best["C"], best["gamma"], {"in": 2})

    config = run.config.model_copy(update={"tune": 3})
    model, setting, _ = final_estimator(config, {"solver": "libsvm"}, dataset)
    folds = dataset.protocol.inner_folds(
        dataset.all_rows(), 3, Trial(plan_settings(config)[0], 0, 0).random_state
    )
    values = {"C": config.C, "gamma": config.kernel.gamma}
    search = grid_search(SVC(class_weight={"in": 2}), values, folds, None).fit(X, y)
    assert search.best_params_ == {"model__C": model.C, "model__gamma": model.gamma}
    assert setting == {"solver": "libsvm", "C": model.C, "gamma": model.gamma}


def test_solvers_that_search_take_the_sweeps_grids_and_record_their_choice(sweep):
    words = ["experiment=gaussians", "solver=[svm_cv,upsvm_cv]", *WIDTHS, "metric=f1_macro"]
    trials = sweep(*words)[0].trials
    assert len(trials) == 2 * 3
    assert trials["chosen_C"].isin([0.3, 3, 30]).all()
    assert trials["chosen_gamma"].isin([0.03, 0.3, 3]).all()


def test_upsvm_cv_keeps_its_own_grid_only_in_a_folder_that_records_no_grids(small, tmp_path):
    words = ["experiment=gaussians", "solver=upsvm_cv", "kernel.sigma2=[1,4]", "C=[3,7]"]
    trials = run_in_memory(sweep_jobs([*small, *words])[0].config).trials
    assert trials["chosen_C"].isin([3, 7]).all() & trials["chosen_gamma"].isin([1 / 2, 1 / 8]).all()
    own = [
        "solver.upsvm_cv.Cs=[1e-4,1e-3,1e-2,0.1,1,10,100,1e3,1e4]",
        "solver.upsvm_cv.gammas=null",
    ]
    assert main(["run", *small, *words, *own, f"output={tmp_path}"]) == 0
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    config["solver"]["upsvm_cv"] = {"_target_": "svmrepro.UPSVMCV", "C_parameter": None}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"grids": None}))
    trials = read_run(tmp_path).trials
    assert trials["sigma2"].tolist() == [1] * 3 + [4] * 3
    assert (np.log10(trials["chosen_C"]) % 1 == 0).all()
    trials.drop(columns=["chosen_C", "chosen_gamma"]).to_csv(tmp_path / "trials.csv", index=False)
    assert main(["verify", str(tmp_path), "n_jobs=1"]) == 0


def test_a_saturated_choice_keeps_its_score(sweep):
    assert set(sweep("solver=svm", "C=0.001")[0].trials["status"]) == {"saturated"}
    analysis = analyse(sweep("solver=svm", "C=[0.0001,0.001]", "tune=3")[0])
    assert analysis.best["status"].tolist() == ["saturated"]
    assert analysis.best["accuracy"].tolist() == [analysis.trials["accuracy"].mean()]


@pytest.mark.parametrize(("words", "chosen"), [([], 10), (["tune_ties=first"], 0.001)])
def test_among_equal_scores_a_sound_fit_beats_a_saturated_one(sweep, tmp_path, words, chosen):
    y = np.resize([0, 1], 48)
    X = 10 * y[:, None] + np.random.default_rng(0).normal(size=(48, 3))
    words = [*table(tmp_path, X, y), "solver=svm", "C=[0.001,10,100]", "tune=3", *words]
    trials = sweep(*words, generated=False)[0].trials
    assert set(trials["accuracy"]) == {100}
    assert set(trials["chosen_C"]) == {chosen}


def test_where_every_fit_predicts_one_class_the_largest_roc_area_wins(sweep, tmp_path):
    y = (np.arange(120) % 10 == 0).astype(int)
    X = 2 * y[:, None] + np.random.default_rng(0).normal(size=(120, 3))
    # The first width is so small that every kernel value rounds to 1, which ranks no rows.
    words = ["solver=upsvm", "kernel=rbf", "kernel.gamma=[1e-30,0.1]", "C=0.001", "tune=3"]
    trials = sweep(*table(tmp_path, X, y), *words, generated=False)[0].trials
    assert set(trials["status"]) == {"one_class"}
    assert set(trials["chosen_gamma"]) == {0.1}


@pytest.mark.parametrize(
    "words",
    [
        "dataset=wine solver=[upsvm,psvm] metric=roc_auc class_weight=balanced",
        "dataset=wine solver=[upsvm,psvm] solver.psvm.n_centers=9 solver.upsvm.multi_class=ovo",
        "dataset=diabetes solver=[upsvr,svr] solver.svr.tol=1e-9 metric=mae",
        "dataset=diabetes solver=upsvr metric=neg_mean_absolute_percentage_error",
    ],
)
@pytest.mark.parametrize("kernel", ["kernel=linear", "kernel=rbf kernel.sigma2=[2,30]"])
def test_the_shared_search_gives_the_scores_of_plain_fits(words, kernel):
    config = sweep_jobs(f"{words} {kernel} C=[0.1,10] tune=2".split())[0].config
    split = load_dataset(config.dataset).split(0, 0)
    for setting in plan_settings(config):
        trial = Trial(setting, 0, 0)
        plain = {one: _fit_and_score(one, trial, split, []) for one in setting.candidates}
        assert _search_quickly(setting.candidates, trial, split) == pytest.approx(plain, rel=1e-6)


@pytest.mark.parametrize("solver", ["svr_cv", "upsvr_cv"])
def test_a_search_for_regression_chooses_by_the_sweeps_metric_in_the_targets_units(solver):
    words = f"dataset=diabetes solver={solver} kernel=rbf kernel.gamma=[0.01,0.1] C=[0.1,1]"
    config = sweep_jobs([*words.split(), "metric=rmse"])[0].config
    split, (setting,) = load_dataset(config.dataset).split(0, 0), plan_settings(config)
    model = setting.model(7, split).fit(split.X_train, split.y_train)
    search = model.regressor_
    assert (search.random_state, 50 < -search.best_score_ < 60) == (7, True)
    assert chosen_by_model(model) == {f"chosen_{k}": v for k, v in search.best_params_.items()}
    assert_allclose(to_sklearn(model).predict(split.X_test), model.predict(split.X_test))
