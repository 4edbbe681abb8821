"""Each kind of study, through resuming, workers, report, verify, fit and predict."""

import shlex

import numpy as np
import pandas as pd
import pytest

from svmrepro.cli import main
from svmrepro.common.files import read_csv

STUDIES = {
    "groups": "dataset.groups=who dataset.label=kind solver=[svm,upsvm] metric=[roc_auc,f1] "
    "control=svm dataset.folds=3 train_size=[0.5,1] tune=2",
    "time": "dataset.time=day dataset.label=amount solver=[svr,upsvr] metric=[rmse,r2] "
    "dataset.folds=3 tune=2",
}


def write_rows(path, seed):
    rng, n_rows = np.random.default_rng(seed), 96
    rows = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["u", "v"])
    rows["who"] = np.arange(n_rows) // 4
    rows["day"] = pd.date_range("2020-01-01", periods=n_rows).astype(str)
    rows["kind"] = np.where(rows["who"] % 2, "ill", "well")
    rows["amount"] = 100 + 10 * rows["u"] + rng.normal(size=n_rows)
    rows.to_csv(path, index=False)


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_resumes_on_workers_verifies_and_gives_a_model(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sets").mkdir()
    for seed in range(2):
        write_rows(tmp_path / "sets" / f"set{seed}.csv", seed)
    unused = "day" if name == "groups" else "who"
    run = shlex.split(f"run dataset=file dataset.path=sets dataset.drop=[{unused}] {STUDIES[name]}")
    run += ["C=[0.1,1]", "repeats=3", "output=out"]
    assert main([*run, "n_jobs=1", "dataset.path=sets/set0.csv", "output=out/set0"]) == 0
    capsys.readouterr()
    assert main([*run, "n_jobs=2"]) == 0
    printed = capsys.readouterr().out
    assert ("set0: Reused" in printed, "set1: Trained" in printed) == (True, True)
    tables = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.csv")}
    assert main(["report", "out"]) == 0
    assert {path: path.read_bytes() for path in tables} == tables
    assert main(["verify", "out", "n_jobs=1"]) == 0
    assert "Tolerance: none" in capsys.readouterr().out
    assert main(["fit", "out/set1", "model.joblib"]) == 0
    assert main(["predict", "model.joblib", "sets/set1.csv", "output=new.csv"]) == 0
    assert len(read_csv(tmp_path / "new.csv")) == 96
