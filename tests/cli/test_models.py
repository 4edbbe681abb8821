import io
import os
import re
import shutil
import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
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


@pytest.mark.usefixtures("here")
def test_an_empty_row_gets_an_empty_prediction(capsys):
    Path("new.csv").write_text("size,colour\n,\n900,red\n,\n\n100,blue\n,\n")
    assert main(["predict", "model.joblib", "new.csv"]) == 0
    assert capsys.readouterr().out == 'prediction\n""\nBig\n""\n\nsmall\n""\n'


@pytest.mark.usefixtures("here")
def test_a_classifier_predicts_once_and_prints_to_standard_error(capfd, monkeypatch):
    def predict(self, X):
        print("from Python")
        os.write(1, b"from C\n")
        return np.array(["Big"] * len(X))

    monkeypatch.setattr(UPSVM, "predict", predict)
    assert main(["predict", "model.joblib", "rows.csv"]) == 0
    printed = capfd.readouterr()
    assert printed.out == "prediction\n" + "Big\n" * 90
    assert (printed.err.count("from Python"), printed.err.count("from C")) == (1, 1)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.usefixtures("here")
def test_output_goes_through_a_pipe_and_a_link():
    os.mkfifo(pipe := Path("pipe"))
    # Both ends are open, so that neither the command nor this test can wait for the other.
    with os.fdopen(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "rb", buffering=0) as reader:
        assert main(["predict", "model.joblib", "rows.csv", "output=pipe"]) == 0
        piped = reader.read()
    (link := Path("link.csv")).symlink_to("target.csv")
    for _ in range(2):
        assert main(["predict", "model.joblib", "rows.csv", "output=link.csv"]) == 0
    assert (pipe.is_fifo(), link.is_symlink()) == (True, True)
    assert Path("target.csv").read_bytes() == piped


@pytest.mark.usefixtures("here")
def test_another_programs_predictions_are_not_replaced():
    Path("theirs.csv").write_text(theirs := "prediction\nBig\nsmall\n")
    assert main(["predict", "model.joblib", "rows.csv", "output=theirs.csv"]) == 2
    assert Path("theirs.csv").read_text() == theirs
    TABLE[:9].to_csv("few.csv", index=False)
    for name in ("rows.csv", "few.csv"):
        assert main(["predict", "model.joblib", name, "output=ours.csv"]) == 0


@pytest.mark.usefixtures("here")
def test_a_private_model_stays_private():
    Path("model.joblib").chmod(0o600)
    assert main(["fit", "run", "model.joblib"]) == 0
    assert Path("model.joblib").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "words", ["fit run vast", "predict vast rows.csv", "predict model.joblib rows.csv output=vast"]
)
@pytest.mark.usefixtures("here")
def test_a_vast_file_is_refused_without_being_read(words):
    with Path("vast").open("wb") as file:
        file.truncate(5 * 2**30)
    tracemalloc.start()
    try:
        assert main(words.split()) == 2
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()
        Path("vast").unlink()


@pytest.mark.usefixtures("here")
def test_a_model_that_another_scikit_learn_cannot_load_names_both_versions(capsys):
    content, ours = Path("model.joblib").read_bytes(), sklearn.__version__
    assert set(re.findall(rb"sklearn\.\w+", content)) == {b"sklearn.pipeline"}
    theirs = f"0{ours[1:]}"
    content = content.replace(ours.encode(), theirs.encode()).replace(b"Pipeline", b"Pipelime")
    Path("old.joblib").write_bytes(content)
    assert main(["predict", "old.joblib", "rows.csv"]) == 2
    assert f"under scikit-learn {theirs}, and this is {ours}" in capsys.readouterr().err
