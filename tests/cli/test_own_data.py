"""A user's file, from the command line to the saved run."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmrepro.cli import main
from svmrepro.config import sweep_jobs
from svmrepro.config.validate import read_sweep_config
from svmrepro.datasets import load_dataset
from svmrepro.errors import InputError
from svmrepro.harness.storage.run_folder import read_run


@pytest.fixture(autouse=True)
def in_a_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


def save(name, seed=0):
    y = np.array(list("MBB") * 20)
    X = np.random.default_rng(seed).normal(size=(60, 3)) * [1, 10, 100] + (y == "M")[:, None]
    rows = (",".join([label, *map(str, row)]) for row, label in zip(X, y, strict=True))
    Path(name).write_text("\n".join(["Diagnosis,2024_01,m [g],c", *rows]))
    return X, y


def config(line):
    return sweep_jobs(["dataset=file", *shlex.split(line)])[0].config


@pytest.mark.parametrize(
    "name", ["2024_01", "my data, [é] (2)=#1.csv", "${seed}", "1e3", "~/a.csv"]
)
def test_paths_and_names_are_taken_as_typed(name):
    save(Path(name).expanduser())
    found = config(
        f"dataset.path={shlex.quote(name)} dataset.label=diagnosis 'dataset.drop=[2024_01,m [g]]'"
    )
    assert found.dataset["path"] == name
    assert read_sweep_config(found.plain()) == found
    assert load_dataset(found.dataset).split(0, 0).X_train.shape[1] == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "dataset.path is missing"),
        ("dataset.path=", "dataset.path is empty"),
        ("dataset.path=a dataset.lable=y", "Did you mean label"),
        ("dataset.path=a dataset.folds=1", "dataset.folds must be"),
        ("dataset.path=a dataset.scale=robust", "standard, minmax, none"),
        ("dataset.path=a dataset.missing=zero", "impute, drop"),
        ("dataset.path=a dataset.header=0", "row number from 1"),
        ("dataset.path=a dataset.sep=ab", "one character"),
        ("dataset.path=a dataset.decimal=x", "point or comma"),
        ("dataset.path=a dataset.encoding=klingon", "Unknown dataset.encoding"),
        ("dataset.path=a repeats=1000000000", "past the limit"),
    ],
)
def test_bad_keys_are_refused_before_the_file_is_opened(line, message):
    with pytest.raises(InputError, match=message):
        config(line)


def test_a_path_needs_dataset_file():
    with pytest.raises(InputError, match="Add dataset=file"):
        sweep_jobs(["dataset.path=a.csv"])


def test_a_test_file_is_scored_once_as_scikit_learn_scores_it(capsys):
    train, test = save("train.csv"), save("test.csv", seed=1)
    line = "run dataset=file dataset.path=train.csv dataset.test_path=test.csv dataset.label=0"
    line += " solver=upsvm C=0.1 class_weight={m:2} n_jobs=1 output=out"
    assert main(line.split()) == 0
    assert "2 classes: B (40)" in capsys.readouterr().out
    ridge = make_pipeline(StandardScaler(), RidgeClassifier(alpha=10, class_weight={"M": 2}))
    expected = 100 * ridge.fit(*train).score(*test)
    assert read_run(Path("out")).trials["accuracy"].tolist() == [pytest.approx(expected)]


def test_a_bad_file_exits_with_2_and_writes_nothing(capsys):
    Path("bad.csv").write_text("x,y\n1,a\n2,b\n3,a\n[bold]x,b\n")
    assert main(["run", "dataset=file", "dataset.path=bad.csv", "dataset.folds=2"]) == 2
    assert "bad.csv, row 5, column x: '[bold]x'" in capsys.readouterr().err
    assert not Path("results").exists()


# Written by commit 6f5da35, whose features included the column Id. Never write it again.
WITHOUT_LIST = Path(__file__).parents[1] / "datasets" / "saved_run_with_row_numbers"
ITS_KEYS = "dataset.path=numbered.csv dataset.folds=3 repeats=3 C=1 solver=upsvm n_jobs=1"


def test_a_run_that_records_no_left_out_columns_verifies_with_the_columns_that_it_had():
    shutil.copytree(WITHOUT_LIST, "old")
    assert read_run(Path("old")).manifest.data.features == 3
    assert main(["verify", "old", "n_jobs=1"]) == 0


def test_keys_that_are_not_given_change_neither_the_saved_form_nor_the_folder():
    (job,) = sweep_jobs(["dataset=file", *ITS_KEYS.split()])
    saved = read_run(WITHOUT_LIST).config.dataset
    assert list(job.config.dataset.items()) == list(saved.items())
    assert job.output.name == "file-cf12decf"


@pytest.mark.parametrize("keep", ["", "dataset.keep=Id"])
def test_row_numbers_raise_the_accuracy_only_if_they_are_kept(keep):
    shutil.copy(WITHOUT_LIST / "numbered.csv", ".")
    assert main(f"run dataset=file {ITS_KEYS} {keep} output=new".split()) == 0
    assert (read_run(Path("new")).trials["accuracy"].mean() > 90) == bool(keep)
    assert ("may give the label away" in Path("new/report.md").read_text()) == bool(keep)
    assert main(["verify", "new", "n_jobs=1"]) == 0
