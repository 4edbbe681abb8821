"""Damaged rows are trained again, and one run at a time has the folder."""

import errno
import fcntl
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from svmrepro.cli import main
from svmrepro.errors import InputError
from svmrepro.harness.storage.lock import lock_folder
from svmrepro.harness.storage.trial_cache import open_store
from tests.processes import assert_same_numbers


@pytest.mark.parametrize(
    "damage",
    [
        """outcome = replace(outcome, '"accuracy": ', '"accuracy": 1')""",
        """outcome = replace(outcome, '"status"', '"statvs"')""",
        """outcome = replace(outcome, '"checksum"', '"checksun"')""",
        "outcome = substr(outcome, 1, 40)",
        "outcome = x'fffe80'",
        "outcome = '[]'",
        "outcome = '3'",
        "outcome = (SELECT outcome FROM trials WHERE rowid = 2)",
        "outcome = (SELECT outcome FROM trials WHERE rowid = 3)",
        "repeat = -1",
    ],
)
def test_a_damaged_row_is_trained_again(sweep, tmp_path, damage):
    first, _ = sweep("solver=upsvm")
    with closing(sqlite3.connect(tmp_path / "run" / "trials.sqlite")) as store, store:
        store.execute(f"UPDATE trials SET {damage} WHERE rowid = 1")
    again, printed = sweep("solver=upsvm")
    assert "Reused 5 of 6" in printed
    assert_same_numbers(first, again)


@pytest.mark.parametrize("find", [bytes.find, bytes.rfind], ids=["first", "last"])
def test_a_changed_byte_in_a_key_spoils_no_later_run(sweep, tmp_path, find):
    first, _ = sweep("solver=upsvm")
    path = tmp_path / "run" / "trials.sqlite"
    with closing(sqlite3.connect(path)) as store:
        (key,) = store.execute("SELECT key FROM trials").fetchone()
    content = path.read_bytes()
    place = find(content, key.encode())
    path.write_bytes(content[:place] + b"z" + content[place + 1 :])
    for resume in ("true", "false"):
        assert_same_numbers(first, sweep("solver=upsvm", f"resume={resume}")[0])


def test_of_runs_that_start_together_one_at_a_time_has_the_folder(tmp_path):
    inside, crowds = [], []

    def enter(_):
        with suppress(InputError), lock_folder(tmp_path / "new" / "run"):
            inside.append(None)
            time.sleep(0.001)
            crowds.append(len(inside))
            inside.pop()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(enter, range(400)))
    assert set(crowds) == {1}


def test_a_file_system_without_locks_is_used_with_a_warning(small, tmp_path, monkeypatch, capsys):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    folder = tmp_path / "a?b #%20"
    command = ["run", *small, "solver=upsvm", "C=1", f"output={folder}"]
    assert (main(command), "no locks" in capsys.readouterr().out) == (0, False)
    # While this store is open, SQLite fails to lock it, as on such a file system.
    with open_store(folder, has_locks=True):
        monkeypatch.setattr(fcntl, "flock", no_locks)
        assert main(command) == 0
    printed = capsys.readouterr().out
    assert ("has no locks" in printed, "Reused 3 of 3" in printed) == (True, True)
