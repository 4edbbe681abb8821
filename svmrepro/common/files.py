"""How output is written: whole or not at all."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil

from svmrepro.errors import InputError

# What a spreadsheet would evaluate, a signed number aside. Leading apostrophes are part of the
# pattern, so that adding one more can be undone.
_FORMULA = re.compile(r"'*(?![+-]\d*\.?\d+(e[+-]?\d+)?\Z)[=+\-@\t\r]")
# From 3.1 on, pandas always reads floats exactly, and warns about the option.
_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary sibling with the same suffix, which replaces `path` on success."""
    prefix = f".{path.stem}.svmrepro-"
    temporary = path.with_name(f"{prefix}{os.getpid()}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path.parent, prefix)
        yield temporary
        temporary.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check the disk's free space and the "
            "folder's permissions, and give the same command again."
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Remove the temporary files of writers that were killed."""
    for path in folder.glob(f"{prefix}*"):
        writer = path.stem.removeprefix(prefix)
        if writer.isdecimal() and not psutil.pid_exists(int(writer)):
            path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """Write `frame` without its index. Text that looks like a formula gets an apostrophe."""
    with atomic_path(path) as temporary:
        _map_text(frame, _guard).to_csv(temporary, index=False, lineterminator="\n")


def read_csv(path: Path, text_columns: Sequence[str] = ()) -> pd.DataFrame:
    """Undo `write_csv`. Only an empty cell is missing; `text_columns` never become numbers."""
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys(text_columns, str),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
        **_EXACT_FLOATS,
    )
    return _map_text(frame, _unguard)


def _guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _unguard(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def _map_text(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    def change_cell(cell: object) -> object:
        return change(cell) if isinstance(cell, str) else cell

    frame = frame.copy()
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        frame[column] = frame[column].map(change_cell)
    return frame.rename(columns=change_cell)
