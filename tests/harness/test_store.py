"""Damaged rows are trained again, and one run at a time has the folder."""

import errno
import fcntl
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from svmrepro.errors import InputError
from svmrepro.harness.storage import trial_cache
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


def test_of_two_runs_that_start_together_one_gets_the_folder(tmp_path, monkeypatch):
    both_have_read, one_is_refused = threading.Barrier(2), threading.Event()
    first_tries = set()

    # This is called after a run's first read and before its first write.
    def meet(path, version):
        if threading.get_ident() not in first_tries:
            first_tries.add(threading.get_ident())
            both_have_read.wait(30)

    def start(_):
        try:
            with open_store(tmp_path):
                one_is_refused.wait(30)
                return "ran"
        except InputError as error:
            one_is_refused.set()
            return str(error)[:20]

    monkeypatch.setattr(trial_cache, "refuse_newer_format", meet)
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(start, "ab")) == ["Another run is using", "ran"]


def test_a_file_system_without_locks_is_used_with_a_warning(sweep, tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    assert "no locks" not in sweep("solver=upsvm", output="a?b #%20")[1]
    # While this lock is held, any attempt to take one fails, as on such a file system.
    with open_store(tmp_path / "a?b #%20"):
        monkeypatch.setattr(fcntl, "lockf", no_locks)
        _, printed = sweep("solver=upsvm", output="a?b #%20")
    assert "has no locks" in printed
    assert "Reused 6 of 6" in printed
