import io
import shutil

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import Pipeline

from svmrepro import UPSVM
from svmrepro.cli import main
from svmrepro.common.files import read_csv

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"size": RNG.normal(500, 100, 90), "colour": RNG.choice(["red", "blue"], 90)})
TABLE["kind"] = np.where(TABLE["size"] + 150 * (TABLE["colour"] == "red") > 570, "Big", "small")
TABLE.loc[3, "size"] = TABLE.loc[5, "colour"] = np.nan


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    TABLE.to_csv(folder / "rows.csv", index=False)
    data = ["dataset=file", f"dataset.path={folder / 'rows.csv'}", "dataset.folds=3"]
    sweep = ["solver=[psvm,upsvm]", "C=[0.001,10]", "repeats=3", "class_weight={Big:2}"]
    assert main(["run", *data, *sweep, "n_jobs=1", f"output={folder / 'run'}"]) == 0
    assert main(["fit", str(folder / "run"), str(folder / "model.joblib"), "solver=upsvm"]) == 0
    return folder


@pytest.fixture
def here(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "copy"))


def test_the_model_is_the_best_setting_trained_on_all_rows(trained):
    model = joblib.load(trained / "model.joblib")
    best = read_csv(trained / "run" / "best.csv").set_index("solver").loc["upsvm"]
    size = TABLE["size"].fillna(TABLE["size"].median())
    colours = pd.get_dummies(TABLE["colour"].fillna(TABLE["colour"].mode()[0]))
    X = np.column_stack([(size - size.mean()) / size.std(ddof=0), colours]).astype(float)
    by_hand = UPSVM(best["C"], kernel="linear", class_weight={"Big": 2}).fit(X, TABLE["kind"])
    assert type(model) is Pipeline
    np.testing.assert_allclose(model.decision_function(TABLE), by_hand.decision_function(X))
    assert model.predict(TABLE[["colour", "size"]]).tolist() == by_hand.predict(X).tolist()


@pytest.mark.usefixtures("here")
def test_predict_keeps_every_row_in_order_and_scores_the_labelled(capsys):
    new = TABLE[["kind", "colour", "size"]].iloc[::-1].copy()
    new.loc[7, "colour"], new.loc[8, "kind"], new.loc[9, ["size", "colour"]] = "green", None, None
    new.to_csv("new.csv", sep=";", index=False)
    assert main(["predict", "model.joblib", "new.csv"]) == 0
    printed, expected = capsys.readouterr(), joblib.load("model.joblib").predict(new.fillna(np.nan))
    assert pd.read_csv(io.StringIO(printed.out))["prediction"].tolist() == expected.tolist()
    accuracy = 100 * (expected == new["kind"])[new["kind"].notna()].mean()
    assert f"On 89 labelled rows: accuracy {accuracy:.2f}%" in printed.err


@pytest.mark.usefixtures("here")
def test_predict_needs_no_labels_and_replaces_its_own_output(capsys):
    TABLE[["size", "colour"]].to_csv("new.csv", index=False)
    for _ in range(2):
        assert main(["predict", "model.joblib", "new.csv", "output=out.csv"]) == 0
    printed = capsys.readouterr()
    assert (len(pd.read_csv("out.csv")), printed.out, "accuracy" in printed.err) == (90, "", False)


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit run rows.csv", "would be overwritten"),
        ("fit run new.joblib solver=upsvn", "Did you mean upsvm"),
        ("fit run new.joblib C=1", "Unknown key of fit"),
        ("fit . new.joblib", "no finished run"),
        ("predict model.joblib rows.csv output=rows.csv", "would be overwritten"),
        ("predict rows.csv rows.csv", "not a model"),
        ("predict absent.joblib rows.csv", "No such file"),
        ("predict model.joblib run/summary.csv", "size"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(words, message, capsys):
    assert main(words.split()) == 2
    assert message in capsys.readouterr().err
    pd.testing.assert_frame_equal(pd.read_csv("rows.csv"), TABLE, check_dtype=False)


def test_a_libsvm_file_gives_a_model_of_sparse_rows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [f"{'+1' if i % 2 else '-1'} {1 + i % 2}:{1 + i / 50} 3:0.5\n" for i in range(20)]
    (tmp_path / "train").write_text("".join(rows))
    (tmp_path / "new").write_text("+1 2:1\n-1 1:1\n")
    data = ["dataset=file", "dataset.path=train", "dataset.folds=2", "output=run", "n_jobs=1"]
    assert main(["run", *data, "solver=svm", "C=[1,10]", "tune=2", "repeats=2"]) == 0
    assert main(["fit", "run", "model"]) == 0
    capsys.readouterr()
    assert main(["predict", "model", "new"]) == 0
    assert capsys.readouterr().out == "prediction\n1\n-1\n"
