"""How output is written: whole or not at all."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from svmrepro.locations import CONF_DIR

__all__ = ["CONF_DIR", "atomic_path", "read_csv", "write_csv", "write_text"]

# What a spreadsheet would evaluate, a signed number aside. Leading apostrophes are part of the
# pattern, so that adding one more can be undone.
_FORMULA = re.compile(r"'*(?![+-]\d*\.?\d+(e[+-]?\d+)?\Z)[=+\-@\t\r]")
# From 3.1 on, pandas always reads floats exactly, and warns about the option.
_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary sibling with the same suffix, which replaces `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.stem}.{os.getpid()}.tmp{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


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
