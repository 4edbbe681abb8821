"""Groups, time, raw tables and numeric targets, from a run to its predictions."""

import io
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import MissingIndicator
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import svmrepro
from svmrepro.cli import main
from svmrepro.config import sweep_jobs
from svmrepro.datasets import load_dataset
from svmrepro.harness.measure.search import follow_rule

RNG = np.random.default_rng(0)
PATIENT = np.arange(60).repeat(4)
# Each patient has a random label, and measurements by which a solver could recognise them.
ROWS = pd.DataFrame(RNG.normal(size=(60, 3))[PATIENT] + RNG.normal(0, 0.01, (240, 3))).add_prefix(
    "x"
)
ROWS["patient_id"] = [f"P{number:03}" for number in PATIENT]
ROWS["y"] = RNG.permutation(["ill", "well", "well"] * 20)[PATIENT]
FILE = ["dataset=file", "dataset.path=rows.csv", "dataset.folds=3"]
QUICK = ["repeats=3", "n_jobs=1", "output=run"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("rows.csv", index=False)


def predictions(capsys, *words):
    capsys.readouterr()
    assert main(["predict", "model", "rows.csv", *words]) == 0
    printed = capsys.readouterr()
    return pd.read_csv(io.StringIO(printed.out)), printed.err


@pytest.mark.filterwarnings("ignore:.*patient_id")
def test_patients_with_random_labels_cannot_be_learned_by_default():
    keys = {"dataset": ROWS, "solver": KNeighborsClassifier(1), "repeats": 10, "n_jobs": 1}
    assert svmrepro.run(**keys).trials["accuracy"].mean() < 70
    assert svmrepro.run(**keys, dataset__groups=False).trials["accuracy"].mean() > 95


@pytest.mark.parametrize(
    "solver", [svmrepro.SVMCV(), svmrepro.UPSVMCV(), make_pipeline(LogisticRegressionCV())]
)
def test_a_solver_that_searches_keeps_the_groups_whole(solver):
    split = load_dataset(sweep_jobs(FILE)[0].config.dataset).split(0, 0)
    follow_rule(model := clone(solver), split.search_folds, 0)
    folds, patients = (
        (model[-1] if hasattr(model, "steps") else model).cv,
        PATIENT[split.train_rows],
    )
    assert len(folds) == 5
    assert not any(set(patients[train]) & set(patients[test]) for train, test in folds)


def test_a_search_in_time_verifies_and_gives_a_model_with_scores(capsys):
    ROWS.assign(day=RNG.permutation(240) // 2).to_csv("rows.csv", index=False)
    assert main(["run", *FILE, "dataset.time=day", "solver=upsvm_cv", "C=[0.1,10]", *QUICK]) == 0
    trials = pd.read_csv("run/trials.csv")
    assert (len(trials), set(trials["chosen_C"]) <= {0.1, 10}) == (3, True)
    assert "in order of day" in Path("run/report.md").read_text()
    assert main(["verify", "run", "n_jobs=1"]) == main(["fit", "run", "model"]) == 0
    table, _ = predictions(capsys, "scores=true")
    np.testing.assert_allclose(table["score"], -joblib.load("model").decision_function(ROWS))


def test_a_model_of_a_numeric_target_predicts_in_its_units(capsys):
    rows = ROWS.assign(y=1000 + 50 * ROWS["x0"])
    rows.to_csv("rows.csv", index=False)
    assert main(["run", *FILE, "solver=upsvr", "C=[1,1e6]", "tune=2", "metric=rmse", *QUICK]) == 0
    assert main(["fit", "run", "model"]) == 0
    table, printed = predictions(capsys)
    np.testing.assert_allclose(table["prediction"], rows["y"], atol=1e-3)
    assert "R² 1.0000" in printed


@pytest.mark.parametrize("tune", [None, 2])
def test_a_raw_pipeline_selects_a_column_by_name_and_uses_its_gaps(tune):
    rows = ROWS.drop(columns="patient_id").assign(x1=ROWS["x1"].where(ROWS["y"] == "ill"))
    gaps = make_column_transformer((MissingIndicator(), ["x1"]))
    solvers = {"own": make_pipeline(gaps, LogisticRegression()), "upsvm": "upsvm"}
    grid = {"own": {"logisticregression__C": [1, 10]}}
    result = svmrepro.run(
        dataset=rows, solver=solvers, raw=["own"], grid=grid, C=1, tune=tune, repeats=2, n_jobs=1
    )
    accuracy = result.trials.groupby("solver")["accuracy"].mean()
    assert accuracy["own"] == 100 > accuracy["upsvm"] + 10


def test_a_raw_solver_verifies_and_gives_a_model(capsys):
    ROWS.assign(x1=ROWS["x1"].where(ROWS["y"] == "ill")).to_csv("rows.csv", index=False)
    Path("conf/solver").mkdir(parents=True)
    Path("conf/solver/tree.yaml").write_text(
        "tree: {_target_: sklearn.tree.DecisionTreeClassifier}"
    )
    own = ["--config-dir", "conf"]
    assert main(["run", *own, *FILE, "solver=tree", "raw=[tree]", *QUICK]) == 0
    assert main(["verify", *own, "run", "n_jobs=1"]) == main(["fit", *own, "run", "model"]) == 0
    assert joblib.load("model")[-1].feature_names_in_.tolist() == ["x0", "x1", "x2"]
    assert "accuracy 100.00%" in predictions(capsys)[1]


@pytest.mark.filterwarnings("ignore:.*has 1 row")
def test_a_weighted_class_of_one_row_fails_no_trial():
    X, y = ROWS[["x0"]], ["odd", *ROWS["y"][1:]]
    keys = {"solver": "upsvm", "C": 1, "repeats": 10, "n_jobs": 1}
    trials = svmrepro.run(dataset=(X, y), class_weight={"odd": 2}, **keys).trials
    assert "failed" not in set(trials["status"])
