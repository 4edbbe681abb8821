import io
import re
import shutil
import subprocess
import sys
from importlib import metadata

import pytest
import yaml

from svmrepro.cli import main
from svmrepro.common.files import read_csv, write_file
from svmrepro.config import PRESETS
from svmrepro.locations import group_options


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_lists_the_choices():
    command = [sys.executable, "-m", "svmrepro", "run", "--help"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(name in text for name in (*group_options("solver"), *PRESETS, "--multirun"))


def test_ctrl_c_is_handled_before_any_numerical_library_loads():
    code = "import sys, svmrepro.cli; print('numpy' in sys.modules, 'SVM' in dir(svmrepro))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False True\n"


def test_a_mistyped_key_is_refused_before_any_numerical_library_loads():
    code = (
        "import sys, svmrepro.cli as c; print(c.main(['run', 'repets=3']), 'numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "2 False\n"


def test_version_is_printed(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"{metadata.version('svmrepro')}\n"


def test_an_error_spells_out_control_characters(capsys):
    assert main(["report", "a\u202eb\x1b[2J"]) == 2
    assert capsys.readouterr().err.rstrip().isprintable()


def test_output_in_an_encoding_without_greek_letters_is_escaped(monkeypatch, small):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := io.BytesIO(), "cp1252"))
    assert main(["run", *small, "solver=upsvm", "C=1", "output=γ"]) == 0
    assert b"Report: \\u03b3" in pipe.getvalue()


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
        "verify .",
        "run backend=spark",
        "run scheduler=nowhere",
        "run backend=local scheduler=tcp://127.0.0.1:1",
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


def test_what_was_read_is_said_before_training_and_again_by_report(capsys):
    words = ["dataset=breast_cancer", "solver=upsvm", "C=1", "repeats=2", "n_jobs=1", "output=o"]
    assert main(["run", *words, "class_weight={MALIGNANT:2}"]) == 0
    said = capsys.readouterr().out.partition("breast_cancer: Trained")[0]
    assert "569 rows" in said
    assert main(["report", "o"]) == 0
    assert capsys.readouterr().out.startswith(said)


@pytest.mark.parametrize(
    ("command", "name"),
    [("reproduce", "table2.csv"), ("reproduce", "circles/report.md"), ("run", "figures/time.png")],
)
def test_a_users_file_in_the_way_is_refused_before_training(tmp_path, capsys, command, name):
    mine = tmp_path / "o" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert main([command, "output=o"]) == 2
    assert mine.name in capsys.readouterr().err
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "mine"


def test_reproduce_writes_the_papers_tables_above_the_presets_and_verifies(tmp_path, capsys):
    (tmp_path / "results" / "studies").mkdir(parents=True)
    assert main(["reproduce", "repeats=2", "C=[1e-4,1]", "n_jobs=1"]) == 0
    written = {path.name for path in (tmp_path / "results").iterdir()}
    assert {*PRESETS, "table2.csv", "table4.tex", "comparison.csv", "report.html"} <= written

    shutil.copytree("results", "moved", ignore=shutil.ignore_patterns("trials.sqlite*"))
    table = read_csv(tmp_path / "moved" / "table4.csv")
    table.loc[1, "accuracy"] += 0.01
    write_file(tmp_path / "moved" / "table4.csv", table)
    assert main(["verify", "moved", "n_jobs=1"]) == 1
    printed = capsys.readouterr().out
    assert "table4.csv, line 3: accuracy is saved as" in printed
    assert re.findall(r"(\d+) differences? in", printed) == ["1"]
