"""predictions.csv: what it holds, and that it follows the trials."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import svmrepro
from svmrepro.cli import main
from svmrepro.common.files import read_csv, write_file
from svmrepro.workflow import training
from tests.cli.test_verify import as_if_from_elsewhere, write_tables

WINE = ["dataset=wine", "solver=[svm,upsvm]", "dataset.folds=3"]
QUICK = {"repeats": 3, "dataset__folds": 3, "n_jobs": 1}


def trials_at_best(result):
    """Each trial of a best setting, with its rows of the predictions."""
    trials = result.trials.merge(result.best[["solver", "C"]])
    by_trial = dict(list(result.tables["predictions"].groupby(["solver", "repeat"])))
    assert len(by_trial) == len(trials)
    return [(row, by_trial[row["solver"], row["repeat"]]) for row in trials.to_dict("records")]


@pytest.mark.parametrize("tune", [None, 2])
@pytest.mark.parametrize("positive", ["ill", "well"])
def test_the_scores_of_two_classes_follow_from_the_predictions(tune, positive):
    X, y = load_breast_cancer(return_X_y=True)
    labels = np.array(["ill", "well"])[y]
    result = svmrepro.run(
        dataset=(X[:, :3], labels),
        dataset__positive=positive,
        solver={"upsvm": "upsvm", "knn": KNeighborsClassifier()},
        C=[1e-4, 1, 100],
        metric=["roc_auc", "f1"],
        tune=tune,
        **QUICK,
    )
    table = result.tables["predictions"]
    assert list(table) == ["solver", "repeat", "row", "label", "prediction", "score"]
    assert sorted(table["row"]) == sorted([*range(len(y))] * 2)
    assert table["label"].tolist() == labels[table["row"]].tolist()
    for trial, rows in trials_at_best(result):
        truth, guess = rows["label"] == positive, rows["prediction"] == positive
        assert trial["accuracy"] == pytest.approx(100 * metrics.accuracy_score(truth, guess))
        assert trial["f1"] == pytest.approx(metrics.f1_score(truth, guess))
        assert trial["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, rows["score"]))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_metric_of_probabilities_keeps_probabilities(n_classes):
    X, y = load_iris(return_X_y=True)
    data = X[y >= 3 - n_classes], y[y >= 3 - n_classes]
    result = svmrepro.run(
        dataset=data, solver=LogisticRegression(), C=[0.1, 1], metric="neg_log_loss", **QUICK
    )
    for trial, rows in trials_at_best(result):
        assert rows["label"].tolist() == data[1][rows["row"]].tolist()
        truth = rows["label"] if n_classes == 3 else rows["label"] == 1
        chances = rows.filter(like="score").squeeze()
        assert trial["neg_log_loss"] == pytest.approx(-metrics.log_loss(truth, chances))
    assert list(rows)[5:] == (["score"] if n_classes == 2 else ["score_0", "score_1", "score_2"])


def test_a_solver_without_scores_by_class_leaves_them_empty():
    solvers = {"pairs": SVC(decision_function_shape="ovo"), "svm": "svm"}
    result = svmrepro.run(dataset=["wine", "circles"], solver=solvers, C=1, repeats=2, n_jobs=1)
    table = result.tables["predictions"]
    assert set(table["dataset"]) == {"wine"}
    empty = table.filter(like="score_").isna()
    assert empty.all(axis=1).tolist() == (table["solver"] == "pairs").tolist()


def test_a_resumed_run_has_the_predictions_of_an_unbroken_one(sweep, tmp_path):
    sweep(*WINE, "C=[1e-4,0.1]", "repeats=2", generated=False)
    with closing(sqlite3.connect(tmp_path / "run" / "trials.sqlite")) as store, store:
        store.execute("UPDATE trials SET predictions = substr(predictions, 2) WHERE rowid = 1")
    resumed, printed = sweep(*WINE, "C=[1e-4,0.1,1]", generated=False)
    assert "Reused 7 of 18" in printed
    unbroken, _ = sweep(*WINE, "C=[1e-4,0.1,1]", generated=False, output="unbroken")
    pd.testing.assert_frame_equal(resumed.predictions(), unbroken.predictions(), check_exact=True)


def test_a_store_without_the_column_of_predictions_gains_it(sweep, tmp_path):
    sweep("solver=upsvm")
    with closing(sqlite3.connect(tmp_path / "run" / "trials.sqlite")) as store, store:
        store.execute("ALTER TABLE trials DROP COLUMN predictions")
    assert len(sweep(*WINE, generated=False)[0].predictions()) == 2 * 178


@pytest.mark.parametrize(
    ("column", "change", "elsewhere", "exit_code"),
    [
        ("row", lambda cells: cells, False, 0),
        ("score_class_0", lambda cells: cells * (1 + 1e-12), False, 1),
        ("score_class_0", lambda cells: cells * 1.001, True, 0),
        ("score_class_0", lambda cells: cells + 1, True, 1),
        ("prediction", lambda cells: cells.shift(5).bfill(), True, 1),
        ("row", lambda cells: cells.where(cells.index > 0, 500), True, 1),
    ],
)
def test_verify_checks_the_predictions(
    sweep, tmp_path, capsys, column, change, elsewhere, exit_code
):
    sweep(*WINE, generated=False)
    write_tables(folder := tmp_path / "run")
    table = read_csv(folder / "predictions.csv")
    write_file(folder / "predictions.csv", table.assign(**{column: change(table[column])}))
    if elsewhere:
        as_if_from_elsewhere(folder)
    assert main(["verify", str(folder), "n_jobs=1"]) == exit_code
    assert (f"another {column} in" in capsys.readouterr().out) == bool(exit_code)


def test_a_large_study_reads_its_data_sets_again_in_their_turn(monkeypatch):
    keys = {"dataset": ["wine", "breast_cancer"], "solver": "upsvm", "C": 1, **QUICK}
    kept = svmrepro.run(**keys).tables["predictions"]
    monkeypatch.setattr(training, "_MAX_KEPT_VALUES", 0)
    pd.testing.assert_frame_equal(svmrepro.run(**keys).tables["predictions"], kept)
