"""The store: an SQLite file that keeps finished trials, so that no run trains them twice."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from svmrepro.common.hashing import digest
from svmrepro.common.validation import Unchecked
from svmrepro.datasets import Dataset
from svmrepro.errors import InputError
from svmrepro.harness.code_versions import code_versions
from svmrepro.harness.measure.outcome import Outcome
from svmrepro.harness.plan import Setting
from svmrepro.harness.recipes import targets_of
from svmrepro.harness.storage.lock import in_use
from svmrepro.harness.storage.names import FORMAT_VERSION, STORE, refuse_newer_format

_CANNOT_WRITE = ("SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_PERM", "SQLITE_READONLY")


def setting_key(setting: Setting, dataset: Dataset, seed: int) -> str:
    """Two trials with the same key and repeat number have the same outcome, times aside."""
    code = code_versions(targets_of(setting.recipes()))
    return digest([setting.identity(), seed, dataset.cache_key, code])


@dataclass(frozen=True)
class Store:
    """Outcomes by setting key and repeat. Only the parent process uses it."""

    connection: sqlite3.Connection
    path: Path

    def load(self, key: str, repeats: int) -> dict[int, Outcome]:
        """The outcomes by repeat, without their predictions.

        A damaged row is left out, and so its trial is trained again.
        """
        query = (
            "SELECT repeat, CAST(outcome AS BLOB), CAST(predictions AS BLOB) FROM trials "
            "WHERE key = ? AND repeat < ?"
        )
        outcomes = {}
        with _plain_errors(self.path):
            for repeat, text, predictions in self.connection.execute(query, (key, repeats)):
                with suppress(ValueError, TypeError, KeyError, AttributeError):
                    fields = json.loads(text)
                    if fields.pop("checksum") == _checksum(key, repeat, fields, predictions):
                        outcomes[repeat] = Outcome(**fields)
        return outcomes

    def predictions(self, key: str, repeat: int) -> bytes:
        query = "SELECT predictions FROM trials WHERE key = ? AND repeat = ?"
        with _plain_errors(self.path):
            return self.connection.execute(query, (key, repeat)).fetchone()[0]

    def save(self, trials: Iterable[tuple[str, int, Outcome]]) -> None:
        """Commit trials, each given as its setting's key, its repeat and its outcome."""
        rows = []
        for key, repeat, outcome in trials:
            fields = vars(outcome).copy()
            predictions = fields.pop("predictions")
            fields["checksum"] = _checksum(key, repeat, fields, predictions)
            rows.append((key, repeat, json.dumps(fields), predictions))
        with _plain_errors(self.path), self.connection:
            self.connection.executemany("REPLACE INTO trials VALUES (?, ?, ?, ?)", rows)


def _checksum(key: str, repeat: int, fields: Unchecked, predictions: bytes | None) -> str:
    return digest([key, repeat, fields, zlib.crc32(predictions or b"")])


@contextmanager
def open_store(folder: Path | None = None, has_locks: bool = True) -> Iterator[Store]:
    """Open or create the folder's store. `has_locks` is what `lock_folder` found.

    Without a folder it is temporary: SQLite holds it in memory while it is small.
    """
    path, address = Path(f"a temporary {STORE}"), ""
    if folder:
        folder.mkdir(exist_ok=True)
        path = folder.absolute() / STORE
        # SQLite would report a file system without locks as a busy database.
        address = path.as_uri() + ("" if has_locks else "?vfs=unix-none")
    with _plain_errors(path):
        connection = sqlite3.connect(address, timeout=0, uri=True)
    with closing(connection):
        with _plain_errors(path):
            _prepare(connection, path)
        yield Store(connection, path)


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    # This lets the write-ahead log, which makes each commit cheap, work without shared memory.
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    refuse_newer_format(path, version)
    tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    if (version, tables) not in ((0, []), (FORMAT_VERSION, [("trials",)])):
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
    if "predictions" not in [row[1] for row in connection.execute("PRAGMA table_info(trials)")]:
        connection.execute("ALTER TABLE trials ADD COLUMN predictions BLOB")
    # A changed byte in a key leaves the index at odds with the table, and later writes would fail.
    if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        # A plain REINDEX would fail if the damage has made two keys equal.
        connection.executescript("""
            BEGIN;
            CREATE TEMP TABLE saved AS SELECT * FROM trials NOT INDEXED;
            DELETE FROM trials;
            REPLACE INTO trials SELECT * FROM saved;
            COMMIT;
        """)


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into messages that name the cause and the remedy."""
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeError) as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith("SQLITE_BUSY"):
            raise in_use(path.parent) from error
        if name.startswith(_CANNOT_WRITE):
            message = (
                f"Cannot write {path}: {error}. Check the disk's free space and the folder's "
                "permissions. The same command then reuses what was stored."
            )
        else:
            message = (
                f"{path} is damaged: {error}. Move it away to train again, or choose another "
                "output."
            )
        raise InputError(message) from error
