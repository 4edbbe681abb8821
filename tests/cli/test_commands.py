import shutil
import subprocess
import sys

import pytest
import yaml

from svmrepro.cli import main
from svmrepro.config import PRESETS
from svmrepro.locations import group_options


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_lists_the_choices():
    command = [sys.executable, "-m", "svmrepro", "run", "--help"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(name in text for name in (*group_options("solver"), *PRESETS, "--multirun"))


def test_cfg_prints_the_resolved_job_and_writes_nothing(tmp_path, capsys):
    assert main(["run", "C=1", "--cfg", "job", "solver.smo.tol=1e-5", "seed=${repeats}"]) == 0
    config = yaml.safe_load(capsys.readouterr().out)
    assert (config["C"], config["seed"], config["solver"]["smo"]["tol"]) == ([1.0], 100, 1e-5)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "line",
    [
        "run repets=3",
        "run solver=none",
        "run --multirun C=1,0",
        "run --config-dir nowhere",
        "run output=file/below",
        "reproduce output=file",
        "reproduce C=-1",
        "report .",
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2_before_training(tmp_path, capsys, line):
    (tmp_path / "file").touch()
    assert main(line.split()) == 2
    printed = capsys.readouterr()
    assert (printed.out, len(printed.err.splitlines())) == ("", 1)
    assert list(tmp_path.iterdir()) == [tmp_path / "file"]


def test_a_failed_trial_gives_exit_code_1_and_a_report(tmp_path, small, user_dir, capsys):
    (user_dir / "fault").touch()
    assert main(["run", "--config-dir", str(user_dir), *small, "solver=probe", "output=o"]) == 1
    assert "3 trials failed" in capsys.readouterr().err
    assert "failed" in (tmp_path / "o" / "report.md").read_text(encoding="utf-8")


def test_report_rebuilds_a_moved_run_without_its_store(tmp_path, small):
    assert main(["run", *small]) == 0
    (folder,) = (tmp_path / "results" / "runs").iterdir()
    written = {name: (folder / name).read_bytes() for name in ("summary.csv", "report.md")}
    for name in (*written, "trials.sqlite"):
        (folder / name).unlink()
    shutil.move(folder, "moved")
    assert main(["report", "moved"]) == 0
    assert written == {name: (tmp_path / "moved" / name).read_bytes() for name in written}


def test_reproduce_writes_the_papers_tables_above_the_presets(tmp_path):
    assert main(["reproduce", "repeats=2", "C=[1e-4,1]", "n_jobs=1"]) == 0
    written = {path.name for path in (tmp_path / "results").iterdir()}
    assert {*PRESETS, "table2.csv", "table4.tex", "comparison.csv", "report.html"} <= written
