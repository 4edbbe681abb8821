"""A folder that is damaged, newer or somebody else's is named and left as it is."""

import json
import sqlite3
from contextlib import closing

import pytest

from svmrepro.errors import InputError
from svmrepro.harness.storage.run_folder import read_run


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def assert_refused(sweep, folder, message):
    before = contents(folder)
    with pytest.raises(InputError, match=message):
        sweep(output=folder.name)
    assert contents(folder) == before


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "run").mkdir()
    return tmp_path / "run"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "trials.sqlite has format version 2.*Upgrade"),
        ("CREATE TABLE trials (patient)", "trials.sqlite is not a store of svmrepro"),
    ],
)
def test_another_database_is_refused(sweep, folder, statement, message):
    with closing(sqlite3.connect(folder / "trials.sqlite")) as connection:
        connection.execute(statement)
    assert_refused(sweep, folder, message)


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: whole[:5000],
        lambda whole: whole[:8192] + b"\xff" * 4096 + whole[12288:],
        lambda whole: whole[:47] + b"\x09" + whole[48:],
    ],
    ids=["cut off", "a page overwritten", "the header changed"],
)
def test_a_damaged_store_is_refused(sweep, folder, damage):
    sweep()
    store = folder / "trials.sqlite"
    store.write_bytes(damage(store.read_bytes()))
    assert_refused(sweep, folder, "trials.sqlite is damaged.*Move it away")


@pytest.mark.parametrize(
    ("names", "text", "message"),
    [
        ("trials.sqlite", "mine " * 100, "trials.sqlite is damaged"),
        ("config.yaml", "mine", "config.yaml is not from a run"),
        ("config.yaml manifest.json trials.csv", "{}", "config.yaml is not from a run"),
        ("manifest.json", '{"format_version": 2}', "manifest.json has format version 2"),
    ],
)
def test_a_file_that_is_not_ours_is_refused(sweep, folder, names, text, message):
    for name in names.split():
        (folder / name).write_text(text)
    assert_refused(sweep, folder, message)


def test_a_users_table_named_like_one_that_the_run_lacks_is_kept(sweep, folder):
    words = [f"dataset.{side}.0.mean=[0,0,1]" for side in ("positive", "negative")]
    sweep("dataset=gaussians", *words)
    (folder / "points.csv").write_text("team,points\na,3\n")
    assert sweep("dataset=gaussians", *words)[0].points is None
    assert (folder / "points.csv").read_text() == "team,points\na,3\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("manifest.json", '{"format_version": 2}'),
        ("manifest.json", '{"format_version": 1}'),
        ("manifest.json", "{"),
        ("manifest.json", "[]"),
        ("config.yaml", "!!python/name:os.getcwd"),
        ("config.yaml", "dataset: &loop [*loop]"),
        ("config.yaml", "dataset: 3"),
        ("trials.csv", "solver,C\nsmo,1\n"),
    ],
)
def test_reading_a_damaged_run_names_the_file(sweep, folder, name, text):
    sweep()
    (folder / name).write_text(text)
    with pytest.raises(InputError, match=name):
        read_run(folder)


@pytest.mark.parametrize(
    ("field", "value", "named"),
    [
        ("data", {"classes": [1, 2]}, "data.classes"),
        ("data", {"notes": [1]}, "data.notes"),
        ("versions", {"numpy": []}, "versions.numpy"),
        ("paper", {"preset": 3}, "paper.preset"),
        ("solvers", {"upsvm": 3}, "solvers.upsvm"),
        ("files", {"trials.csv": 3}, "files.trials.csv"),
    ],
)
def test_a_faulty_field_of_the_manifest_is_named(sweep, folder, field, value, named):
    sweep("dataset=wine", "~dataset.n_train", "~dataset.n_test", "solver=upsvm", "repeats=1")
    fields = json.loads((folder / "manifest.json").read_bytes())
    fields[field] |= value
    (folder / "manifest.json").write_text(json.dumps(fields))
    with pytest.raises(InputError, match=f"manifest.json: .*{named}"):
        read_run(folder)


def test_fields_of_a_later_release_are_ignored(sweep, folder):
    run, _ = sweep("solver=upsvm")
    fields = json.loads((folder / "manifest.json").read_bytes())
    (folder / "manifest.json").write_text(json.dumps(fields | {"added": 1}))
    assert read_run(folder).manifest == run.manifest
