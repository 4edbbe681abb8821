"""A tuned study, a run and four Pipelines that commit 18f9069 saved. Never write them again."""

import shutil
from pathlib import Path

import joblib
import pandas as pd
import pytest

from svmrepro.cli import main
from svmrepro.harness.verify import table_differences

SAVED = Path(__file__).parents[1] / "saved_runs_v2"
DATA_OF_MODEL = {
    "patients_svm": "patients.csv",
    "patients_svm_cv": "patients.csv",
    "plants_upsvm": "plants.csv",
    "signals_svm": "signals.t",
}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAVED, tmp_path / "copy"))


@pytest.mark.parametrize("folder", ["study", "recall"])
def test_a_saved_folder_verifies_before_and_after_its_report_is_rebuilt(folder):
    trials = {path: path.read_bytes() for path in Path(folder).rglob("trials.csv")}
    assert main(["verify", folder, "n_jobs=1"]) == 0
    Path(folder, "report.md").unlink()
    assert main(["report", folder]) == 0
    assert "Conclusion" in Path(folder, "report.md").read_text(encoding="utf-8")
    assert main(["verify", folder, "n_jobs=1"]) == 0
    assert {path: path.read_bytes() for path in trials} == trials


@pytest.mark.parametrize(("folder", "keys"), [("study/patients", []), ("recall", ["solver=psvm"])])
def test_a_saved_folder_still_gives_a_model(folder, keys, capsys):
    assert main(["fit", folder, "new.joblib", *keys]) == 0
    capsys.readouterr()
    assert main(["predict", "new.joblib", "sets/patients.csv"]) == 0
    header, *labels = capsys.readouterr().out.split()
    assert (header, len(labels), set(labels)) == ("prediction", 48, {"cancer", "healthy"})


@pytest.mark.parametrize("table", ["ranks.csv", "patients/best.csv", "patients/summary.csv"])
def test_an_edit_is_found_in_a_table_that_earlier_rules_derived(table):
    path = Path("study", table)
    header, first, *rest = path.read_text().splitlines()
    path.write_text("\n".join([header, f"other{first}", *rest]))
    expected = pd.DataFrame({"solver": [line.split(",")[0] for line in [first, *rest]]})
    assert list(table_differences(path.parent, {path.name: expected}))


@pytest.mark.parametrize(("model", "data"), DATA_OF_MODEL.items())
def test_a_saved_pipeline_predicts_as_it_did(model, data, capsys):
    assert main(["predict", f"{model}.joblib", f"sets/{data}"]) == 0
    assert capsys.readouterr().out == Path(f"{model}_predictions.csv").read_text()


@pytest.mark.parametrize("model", ["patients_svm", "patients_svm_cv", "plants_upsvm"])
def test_a_saved_pipeline_takes_a_data_frame(model):
    rows = pd.read_csv(Path("sets", DATA_OF_MODEL[model])).iloc[:, :-1]
    expected = pd.read_csv(f"{model}_predictions.csv")["prediction"]
    assert joblib.load(f"{model}.joblib").predict(rows).tolist() == expected.tolist()
