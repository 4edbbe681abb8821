"""A run replaces or deletes only the files that it wrote."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmrepro.errors import InputError
from svmrepro.harness.storage import own_files
from svmrepro.harness.storage.own_files import write_files
from svmrepro.harness.storage.run_folder import read_run

WITHOUT_LIST = Path(__file__).parents[1] / "saved_run_v1"
REAL = ["~dataset.n_train", "~dataset.n_test", "solver=upsvm", "C=1", "repeats=2"]
WINE = ["dataset=wine", *REAL]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".sqlite")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def manifest(folder):
    return json.loads((folder / "manifest.json").read_bytes())


def edit_manifest(folder, change):
    fields = manifest(folder)
    change(fields)
    (folder / "manifest.json").write_text(json.dumps(fields))


def drop_the_list(folder):
    edit_manifest(folder, lambda fields: fields.pop("files"))
    for name in ("confusions.csv", "predictions.csv"):
        (folder / name).unlink()


def save_data(path, columns=("x1", "x2")):
    X = np.random.default_rng(0).normal(size=(44, len(columns)))
    pd.DataFrame(X, columns=columns).assign(label=X[:, 0] > 0).to_csv(path, index=False)
    return ["dataset=file", f"dataset.path={path}", *REAL]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def refused(sweep, folder):
    def check(words, message):
        before, store = contents(folder), folder / "trials.sqlite"
        size = store.exists() and store.stat().st_size
        with pytest.raises(InputError, match=message):
            sweep(*words)
        assert contents(folder) == before
        assert (store.exists() and store.stat().st_size) == size

    return check


def test_the_manifest_lists_what_was_written(sweep, folder):
    run, _ = sweep()
    assert set(run.manifest.files) == set(contents(folder)) - {"manifest.json"}
    assert len(run.manifest.files) == 5
    without_points = {"config.yaml", "trials.csv", "confusions.csv"}
    sweep(*WINE)
    assert set(manifest(folder)["files"]) == {*without_points, "predictions.csv"}
    assert set(contents(folder)) == {*without_points, "predictions.csv", "manifest.json"}
    sweep()
    assert "predictions.csv" not in contents(folder)


@pytest.mark.parametrize("name", ["points.csv", "boundaries.csv", "config.yaml", "trials.csv"])
@pytest.mark.parametrize("earlier", [WINE, []], ids=["13 features", "2 features"])
def test_the_users_data_under_the_name_of_an_output_are_kept(sweep, refused, folder, name, earlier):
    sweep(*earlier)
    words = save_data(folder / name)
    refused(words, f"{name} is not from a run")
    refused([], f"{name} is not from a run")


def test_the_runs_own_points_are_no_input_for_the_same_folder(sweep, refused, folder, tmp_path):
    sweep()
    (tmp_path / "link.csv").symlink_to(folder / "points.csv")
    words = save_data(tmp_path / "mine.csv")
    refused([*words, f"dataset.test_path={tmp_path / 'link.csv'}"], "link.csv is an input")
    refused(["dataset=file", f"dataset.path={folder / 'points.csv'}", *REAL], "is an input")


def test_an_input_in_the_folder_that_is_not_in_the_way_is_used_and_kept(sweep, folder):
    sweep()
    words = save_data(folder / "points.csv", ("x1", "x2", "x3"))
    mine = (folder / "points.csv").read_bytes()
    run, _ = sweep(*words)
    assert run.points is None
    assert contents(folder)["points.csv"] == mine
    assert "boundaries.csv" not in contents(folder)


def test_an_edited_configuration_is_the_users(sweep, refused, folder):
    sweep("solver=upsvm")
    with (folder / "config.yaml").open("a") as config:
        config.write("# My notes on this run.\n")
    refused([], "config.yaml is not from a run")


def test_edited_tables_and_changed_line_endings_are_still_ours(sweep, folder):
    sweep()
    for name, content in contents(folder).items():
        (folder / name).write_bytes(content.replace(b"\n", b"\r\n"))
    (folder / "trials.csv").write_bytes(contents(folder)["trials.csv"][:200])
    assert len(sweep()[0].trials) == 18


@pytest.mark.parametrize("stop_at", range(1, 7))
@pytest.mark.parametrize("is_first", [True, False])
def test_a_run_that_stopped_between_two_files_resumes(sweep, monkeypatch, stop_at, is_first):
    if not is_first:
        sweep("solver=upsvm", "seed=1")
    real, written = own_files.write_file, []

    def write_then_stop(path, content):
        real(path, content)
        written.append(path)
        if len(written) == stop_at:
            raise KeyboardInterrupt

    monkeypatch.setattr(own_files, "write_file", write_then_stop)
    with pytest.raises(KeyboardInterrupt):
        sweep("solver=upsvm")
    run, printed = sweep("solver=upsvm")
    assert "Reused 6 of 6" in printed
    assert (len(run.manifest.files), run.manifest.pending_files) == (5, {})


def test_names_that_leave_the_folder_are_dropped(sweep, folder, tmp_path):
    sweep()
    outside = Path(shutil.copy(folder / "points.csv", tmp_path))
    names = [str(outside), "../points.csv"]
    same = dict.fromkeys(names, manifest(folder)["files"]["points.csv"])
    edit_manifest(folder, lambda fields: fields["files"].update(same))
    write_files(folder, {"report.md": "text"}, replaces=names)
    assert outside.exists()
    assert not set(names) & set(manifest(folder)["files"])


def test_a_folder_without_a_run_gets_a_list_too(folder):
    names = ["a.csv", "b.csv", "figures/c.png"]
    write_files(folder, dict.fromkeys(names, "ours"))
    (folder / "b.csv").write_text("mine")
    with pytest.raises(InputError, match=r"b\.csv is not from a run"):
        write_files(folder, {"a.csv": "new", "b.csv": "new"})
    assert (folder / "a.csv").read_text() == "ours"
    write_files(folder, {"a.csv": "new"}, replaces=names)
    assert contents(folder).keys() == {"a.csv", "b.csv", "manifest.json"}
    assert list(manifest(folder)["files"]) == ["a.csv"]


def test_a_folder_without_a_list_gets_a_list_and_keeps_the_rest(folder):
    shutil.copytree(WITHOUT_LIST, folder)
    (folder / "best.csv").write_text("mine")
    write_files(folder, {"summary.csv": "new"}, replaces=["best.csv"])
    after = manifest(folder)
    assert set(after.pop("files")) == set(contents(WITHOUT_LIST)) - {"manifest.json"}
    assert manifest(WITHOUT_LIST).items() <= after.items()
    assert (folder / "best.csv").read_text() == "mine"
    assert len(read_run(folder).points) == 20


def test_a_folder_without_a_list_resumes_unless_its_points_are_the_users(sweep, refused, folder):
    shutil.copytree(WITHOUT_LIST, folder)
    save_data(folder / "points.csv")
    refused([], "points.csv is not from a run")
    shutil.copy(WITHOUT_LIST / "points.csv", folder)
    assert len(sweep()[0].points) == 60


def test_the_points_of_real_data_are_recognised_without_a_list(sweep, refused, folder, tmp_path):
    words = save_data(tmp_path / "mine.csv")
    sweep(*words)
    drop_the_list(folder)
    assert "Reused 2 of 2" in sweep(*words)[1]
    drop_the_list(folder)
    save_data(folder / "points.csv")
    refused(words, "points.csv is not from a run")
