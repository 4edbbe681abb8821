"""The SQLite file that keeps finished trials, so that no run trains them twice."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from svmrepro.errors import InputError
from svmrepro.harness.storage.run_folder import FORMAT_VERSION, newer_format

STORE = "trials.sqlite"
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"


class Store:
    """Outcomes by setting key and repeat. Only the parent process touches it."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection = connection
        self._path = path

    def load(self, key: str, repeats: int) -> dict[int, dict]:
        with _explained(self._path):
            rows = self._connection.execute(
                "SELECT repeat, CAST(outcome AS BLOB) FROM trials WHERE key = ? AND repeat < ?",
                (key, repeats),
            )
            return {repeat: json.loads(outcome) for repeat, outcome in rows}

    def save(self, rows: Iterable[tuple[str, int, dict]]) -> None:
        """Commit outcomes, each after its key and its repeat."""
        encoded = [(key, repeat, json.dumps(outcome)) for key, repeat, outcome in rows]
        with _explained(self._path), self._connection:
            self._connection.executemany("REPLACE INTO trials VALUES (?, ?, ?)", encoded)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Open or create the folder's store, and keep any other run out of the folder meanwhile."""
    path = folder / STORE
    with _explained(path):
        connection = sqlite3.connect(path, timeout=0)
    with closing(connection):
        with _explained(path):
            _prepare(connection, path)
        yield Store(connection, path)


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    # The lock lasts until the connection closes or its process dies. It also lets the write-ahead
    # log, which makes a commit for each trial cheap, work without shared memory.
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise newer_format(path, version)
    tables = [name for (name,) in connection.execute(_TABLES)]
    if (version, tables) not in ((0, []), (FORMAT_VERSION, ["trials"])):
        raise InputError(f"{path} is not a store of svmrepro. Choose another output.")
    (finding,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if finding != "ok":
        raise sqlite3.DatabaseError(finding.splitlines()[-1])
    connection.executescript(f"""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        BEGIN;
        CREATE TABLE IF NOT EXISTS trials (
            key TEXT, repeat INTEGER, outcome TEXT NOT NULL, PRIMARY KEY (key, repeat)
        );
        PRAGMA user_version = {FORMAT_VERSION};
        COMMIT;
    """)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise InputError(
                f"Another run is using {path.parent}. Wait for it, or choose another output."
            ) from error
        raise InputError(
            f"Cannot write {path}: {error}. Check the disk's free space and the folder's "
            "permissions. The same command then reuses what was stored."
        ) from error
    except (sqlite3.DatabaseError, json.JSONDecodeError, UnicodeError) as error:
        raise InputError(
            f"{path} is damaged: {error}. Move it away to train again, or choose another output."
        ) from error
