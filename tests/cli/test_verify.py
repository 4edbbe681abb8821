import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.datasets import load_wine

from svmrepro.cli import main
from svmrepro.common.files import read_csv, write_file
from svmrepro.harness.storage import tables
from svmrepro.harness.storage.run_folder import read_run
from svmrepro.workflow.reporting import run_tables

FORMAT_1 = Path(__file__).parents[1] / "saved_run_v1"
FILE = ["dataset=file", "~dataset.n_train", "~dataset.n_test", "solver=upsvm"]


def write_tables(folder):
    """The tables of `svmrepro report`, without the seconds that its figures take."""
    for name, frame in run_tables(read_run(folder)).items():
        write_file(folder / name, frame)


def edit_cell(path, column, change, row=0):
    table = read_csv(path)
    cells = table[column].tolist()
    cells[row] = change(cells[row])
    write_file(path, table.assign(**{column: cells}))


def edit_mapping(path, change):
    content = yaml.safe_load(path.read_text(encoding="utf-8"))
    change(content)
    path.write_text((json.dumps if path.suffix == ".json" else yaml.safe_dump)(content))


def as_if_from_elsewhere(folder):
    edit_mapping(folder / "manifest.json", lambda saved: saved["versions"].update(numpy="1.0"))


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    """Where the first test that trains the default sweep leaves a copy for the others."""
    return tmp_path_factory.mktemp("verify") / "run"


@pytest.fixture
def saved(sweep, default_run, tmp_path, monkeypatch):
    """Train a run, and move it without its store."""
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "far" / "moved"

    def train(*words, **options):
        if not words and default_run.exists():
            return shutil.copytree(default_run, folder)
        sweep(*words, **options)
        (tmp_path / "run" / "trials.sqlite").unlink()
        folder.parent.mkdir()
        write_tables((tmp_path / "run").rename(folder))
        if not words:
            shutil.copytree(folder, default_run)
        return folder

    return train


@pytest.fixture
def verify(capsys):
    def command(folder, *words):
        capsys.readouterr()
        exit_code = main(["verify", str(folder), "n_jobs=1", *map(str, words)])
        return exit_code, "".join(capsys.readouterr())

    return command


def test_an_honest_run_holds_exactly_and_is_left_alone(saved, verify):
    folder = saved("class_weight={1:2}", "solver.smo.tol=1e-5")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    exit_code, printed = verify(folder)
    assert (exit_code, "Tolerance: none" in printed) == (0, True)
    assert "Verified: the 18 trials" in printed
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "column", "change", "elsewhere", "tables_rebuilt"),
    [
        ("trials.csv", "accuracy", lambda x: x - 1, False, True),
        ("trials.csv", "w1", lambda x: x * (1 + 1e-14), False, True),
        ("trials.csv", "n_iter", lambda x: x + 1, False, True),
        ("boundaries.csv", "x1", lambda x: x + 0.01, False, True),
        ("trials.csv", "accuracy", lambda x: x - 1, True, False),
        ("trials.csv", "accuracy", lambda x: x - 0.001, True, True),
        ("trials.csv", "accuracy", lambda x: x - 3, True, True),
        ("trials.csv", "accuracy", lambda _: None, True, True),
        ("trials.csv", "b", lambda x: x + 0.1, True, True),
        ("trials.csv", "n_support", lambda x: x + 6, True, True),
        ("trials.csv", "n_iter", lambda x: 3 * x + 51, True, True),
        ("trials.csv", "status", lambda _: "one_class", True, True),
        ("summary.csv", "accuracy", lambda x: x + 0.001, True, False),
        ("summary.csv", "accuracy", lambda _: "high", True, False),
        ("points.csv", "x2", lambda x: x + 1e-6, True, True),
    ],
)
def test_one_edit_is_named(saved, verify, name, column, change, elsewhere, tables_rebuilt):
    folder = saved()
    edit_cell(folder / name, column, change)
    if elsewhere:
        as_if_from_elsewhere(folder)
    if tables_rebuilt:
        write_tables(folder)
    exit_code, printed = verify(folder)
    assert (exit_code, f": {column} is saved as" in printed) == (1, True)
    if name == "trials.csv" and tables_rebuilt:
        assert "trials.csv, smo C=0.1 repeat=0" in printed
        assert "1 difference in" in printed


def test_another_path_of_the_solver_holds_elsewhere_and_the_versions_are_listed(saved, verify):
    folder = saved()
    for column, change in {
        "accuracy": lambda x: x - 2,
        "balanced_accuracy": lambda x: x - 2,
        "n_iter": lambda x: x + 30,
        "n_support": lambda x: x - 1,
        "w1": lambda x: x * 1.002,
        "solve_seconds": lambda x: x * 50,
    }.items():
        edit_cell(folder / "trials.csv", column, change)
    edit_cell(folder / "boundaries.csv", "x1", lambda x: x + 0.001)
    as_if_from_elsewhere(folder)
    write_tables(folder)
    exit_code, printed = verify(folder)
    assert (exit_code, "Changed since the run: numpy 1.0 -> " in printed) == (0, True)


def test_another_instruction_set_alone_allows_the_tolerance(saved, verify):
    folder = saved("solver=upsvm")
    edit_mapping(folder / "manifest.json", lambda saved: saved.update(numerics=["other"]))
    edit_cell(folder / "trials.csv", "w1", lambda x: x * (1 + 1e-14))
    exit_code, printed = verify(folder)
    assert (exit_code, "Changed since the run: the instruction set" in printed) == (0, True)


def test_lost_and_doubled_trials_a_lost_table_and_a_moved_boundary_are_named(saved, verify):
    folder = saved()
    trials, lines = (read_csv(folder / name) for name in ("trials.csv", "boundaries.csv"))
    write_file(folder / "trials.csv", pd.concat([trials[1:], trials[-1:]]))
    write_file(folder / "boundaries.csv", lines.assign(x1=lines["x1"] + 1))
    (folder / "summary.csv").unlink()
    as_if_from_elsewhere(folder)
    exit_code, printed = verify(folder)
    assert exit_code == 1
    for words in ("repeat=0: missing", "saved twice", "summary.csv cannot", "another boundary"):
        assert words in printed


def test_an_outside_solver_needs_the_users_yaml(saved, verify, user_dir):
    folder = saved("solver=probe", config_dir=user_dir)
    exit_code, printed = verify(folder)
    assert (exit_code, "solver/probe.yaml" in printed) == (2, True)
    assert verify(folder, "--config-dir", user_dir)[0] == 0
    (user_dir / "fault").touch()
    exit_code, printed = verify(folder, "--config-dir", user_dir)
    assert (exit_code, "retraining failed: RuntimeError" in printed) == (1, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c["solver"]["smo"].update(_target_="unasked.Class"), "smo._target_ is"),
        (
            lambda c: c["solver"]["smo"].update(tol=[{"_target_": "unasked.Class"}]),
            "0._target_",
        ),
        (lambda c: c["solver"].update(mine={"_target_": "unasked.Class"}), "is not built in"),
        (lambda c: c["dataset"].update(_target_="unasked.Class"), "dataset has a _target_"),
        (lambda c: c["solver"]["smo"].update(memory="cache"), "smo.memory is"),
        (lambda c: c["solver"]["smo"].update(tol="${repeats}"), "${repeats}"),
        (lambda c: c.update(hydra={"callbacks": {}}), "Unknown key hydra"),
        (lambda c: c.update(scheduler="tcp://127.0.0.1:1"), "Unknown key scheduler"),
    ],
)
def test_a_saved_configuration_chooses_no_code(saved, verify, monkeypatch, change, message):
    folder = saved()
    (folder / "unasked.py").write_text("class Class: pass\n")
    monkeypatch.syspath_prepend(folder)
    edit_mapping(folder / "config.yaml", change)
    exit_code, printed = verify(folder)
    assert (exit_code, message in printed, "unasked" in sys.modules) == (2, True, False)


def test_a_moved_data_file_is_found_and_an_edited_one_is_named(saved, verify, tmp_path):
    table, file = load_wine(as_frame=True).frame, tmp_path / "wine, é.csv"
    table.to_csv(file, index=False)
    folder = saved(*FILE, f"dataset.path={file.name}")
    assert verify(folder)[0] == 0
    for place in (folder, folder.parent):
        file = file.rename(place / file.name)
        assert verify(folder)[0] == 0

    file = file.rename(tmp_path / "2024_01")
    exit_code, printed = verify(folder)
    assert (exit_code, "dataset.path=FILE" in printed) == (2, True)
    assert verify(folder, "dataset.path=2024_01")[0] == 0

    table.iloc[0, 0] += 0.01
    table.to_csv(file, index=False)
    exit_code, printed = verify(folder, "dataset.path=2024_01")
    assert (exit_code, "2024_01: these are not the run's data" in printed) == (1, True)


def test_a_run_of_format_1_still_opens(tmp_path, verify):
    folder = shutil.copytree(FORMAT_1, tmp_path / "old")
    assert main(["report", str(folder)]) == 0
    rebuilt, old = (read_csv(place / "summary.csv") for place in (folder, FORMAT_1))
    for column in ("accuracy", "accuracy_se", "seconds"):
        assert rebuilt[column].tolist() == pytest.approx(old[column].tolist())
    assert verify(folder)[0] == 0


def test_boundaries_beyond_those_that_are_drawn_are_checked(saved, verify, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(tables, "drawn_settings", list)
        folder = saved("solver=upsvm", "repeats=1", f"C={list(range(1, 19))}")
    lines = read_csv(folder / "boundaries.csv")
    assert (lines["C"].nunique(), verify(folder)[0]) == (18, 0)
    edit_cell(folder / "boundaries.csv", "x1", lambda x: x + 1, row=lines["C"].tolist().index(2))
    assert verify(folder)[0] == 1
    for lacking, exit_code in ((2, 0), (1, 1)):
        write_file(folder / "boundaries.csv", lines[lines["C"] != lacking])
        assert verify(folder)[0] == exit_code


def test_only_a_folder_without_a_list_may_lack_a_table(saved, verify):
    exit_code, printed = verify(FORMAT_1)
    assert (exit_code, "has no best.csv to check" in printed) == (0, True)
    folder = saved("solver=upsvm")
    (folder / "best.csv").unlink()
    exit_code, printed = verify(folder)
    assert (exit_code, "best.csv cannot be read" in printed) == (1, True)
