"""Writing files whole or not at all, and CSV tables that keep text as text."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from svmrepro.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# A cell that a spreadsheet would evaluate, other than a signed number. The pattern includes
# leading apostrophes, so that reading can tell the one that writing added from the user's own.
_FORMULA = re.compile(r"'*(?![+-]\d*\.?\d+(e[+-]?\d+)?\Z)[=+\-@\t\r]")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary sibling with the same suffix, which replaces `path` on success."""
    prefix = f".{path.stem}.svmrepro-"
    temporary = path.with_name(f"{prefix}{os.getpid()}{path.suffix}")
    try:
        with _naming_the_file(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            _remove_abandoned(path.parent, prefix)
            # A private file stays private, even while it is being written.
            if replaces := path.is_file() and not path.is_symlink():
                temporary.touch(0o600)
            yield temporary
            if replaces:
                shutil.copymode(path, temporary)
            temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def _naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check the disk's free space and the "
            "folder's permissions, and give the same command again."
        ) from error


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Remove the temporary files of writers that were killed."""
    for path in folder.glob(f"{prefix}*"):
        writer = path.stem.removeprefix(prefix)
        if writer.isdecimal() and not psutil.pid_exists(int(writer)):
            path.unlink(missing_ok=True)


def as_bytes(content: bytes | str | pd.DataFrame) -> bytes:
    """Text becomes UTF-8. A frame becomes CSV, with an apostrophe before any would-be formula."""
    if not isinstance(content, bytes | str):
        content = _map_text(content, _escape_formula).to_csv(index=False, lineterminator="\n")
    return content if isinstance(content, bytes) else content.encode(errors="backslashreplace")


def write_file(path: Path, content: bytes | str | pd.DataFrame) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(as_bytes(content))


def write_output(path: Path, content: bytes) -> None:
    """Write to a path that the user typed, which may be a link, a pipe or a device.

    A run folder's files are not written this way, since its links may be untrusted.
    """
    if path.exists() and not path.is_file():
        with _naming_the_file(path):
            path.write_bytes(content)
    else:
        write_file(path.resolve() if path.is_symlink() else path, content)


def read_csv(path: Path, text_columns: Sequence[str] = ()) -> pd.DataFrame:
    """Read a frame that we wrote. Only an empty cell is missing, and `text_columns` stay text."""
    import pandas as pd

    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys(text_columns, str),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
        **exact_floats(),
    )
    return _map_text(frame, _unescape_formula)


def exact_floats() -> dict[str, str]:
    """The options with which `pandas.read_csv` reads every float to its last bit."""
    import pandas as pd

    # From 3.1 on, pandas always does, and warns about the option.
    is_old = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    return {"float_precision": "round_trip"} if is_old else {}


def _escape_formula(text: str) -> str:
    # Signs alone, such as the labels + and -, make no formula.
    return f"'{text}" if _FORMULA.match(text) and text.strip("+-/") else text


def _unescape_formula(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def _map_text(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    import pandas as pd

    def change_cell(cell: object) -> object:
        return change(cell) if isinstance(cell, str) else cell

    frame = frame.copy()
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        cells = frame[column]
        # Checking the distinct cells first is quick, and most columns need no change.
        if pd.api.types.is_string_dtype(cells) and all(change_cell(c) is c for c in cells.unique()):
            continue
        kind = cells.dtype if isinstance(cells.dtype, pd.StringDtype) else object
        # Series.map would turn whole numbers into floats beside an empty cell.
        frame[column] = pd.Series(map(change_cell, cells), cells.index, kind)
    return frame.rename(columns=change_cell)
