"""A table as columns, each of which holds either parsed numbers or text."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from svmrepro.common.text import listing, suggest
from svmrepro.datasets.files.cells import name_key, tidy
from svmrepro.errors import InputError

_MOST_CHOICES = 60


@dataclass(frozen=True)
class Column:
    """One column of a table.

    Attributes
    ----------
    cells : ndarray
        Numbers as a library parsed them, with NaN for a gap, or else indices in `texts`.
    texts : list of str, or None for numbers
        The distinct cells, in the order in which they first occur.
    missing : frozenset
        The texts that stand for a missing value.
    needs_mark : bool
        Whether the parsed numbers may depend on the decimal mark, as 1.000 does.
    mark : str or None
        The decimal mark with which the numbers were parsed, if one of them proves it right.
    is_nominal : bool
        Whether the file declares the cells to be words.
    """

    position: int
    name: str
    cells: np.ndarray
    texts: list[str] | None = None
    missing: frozenset[str] = frozenset()
    needs_mark: bool = False
    mark: str | None = None
    is_nominal: bool = False

    @classmethod
    def of_text(cls, position: int, name: str, cells: Any, missing: frozenset[str]) -> "Column":
        codes, texts = pd.factorize(np.asarray(cells, dtype=object))
        return cls(position, name, codes, [text.strip() for text in texts], missing)

    @property
    def title(self) -> str:
        return self.name or str(self.position)

    def gaps(self) -> np.ndarray:
        if self.texts is None:
            return np.isnan(self.cells)
        return np.array([text in self.missing for text in self.texts])[self.cells]

    def is_whole(self) -> bool:
        """Whether every cell is a whole number that was parsed exactly."""
        if self.texts is not None:
            return False
        return bool((self.cells == np.round(self.cells)).all() and np.abs(self.cells).max() < 2**53)

    def words(self) -> tuple[np.ndarray, list[str]]:
        """Each cell's index among the distinct spellings, and those. Numbers must be whole."""
        if self.texts is not None:
            return self.cells, [tidy(text) for text in self.texts]
        codes, numbers = pd.factorize(self.cells)
        return codes, [str(int(number)) for number in numbers.tolist()]

    def first(self, wanted: Callable[[str], object]) -> tuple[int, str] | None:
        """The index and the text of the first cell whose text is wanted."""
        found = ((code, text) for code, text in enumerate(self.texts or []) if wanted(text))
        return next(((int((self.cells == code).argmax()), text) for code, text in found), None)

    def take(self, rows: Any) -> "Column":
        if self.texts is None:
            return dataclasses.replace(self, cells=self.cells[rows])
        codes, used = pd.factorize(self.cells[rows])
        return dataclasses.replace(self, cells=codes, texts=[self.texts[code] for code in used])


@dataclass(frozen=True)
class Grid:
    """A table without its title, header and blank rows.

    Attributes
    ----------
    rows : ndarray
        The number of each row in the file, from 1, as an editor or a spreadsheet shows it.
    read_as_text : callable
        Reads the columns at the given positions again, as text.
    sep : str or None
        The file's separator, which is a hint at its decimal mark.
    label : int or None
        The position of the column that the file declares to be the label.
    """

    source: str
    columns: list[Column]
    rows: np.ndarray
    has_header: bool
    read_as_text: Callable[[list[int]], list[Column]]
    sep: str | None = None
    label: int | None = None

    def place(self, column: Column, index: int) -> str:
        return f"{self.source}, row {self.rows[index]}, column {column.title}"

    def select(self, positions: list[int]) -> "Grid":
        return dataclasses.replace(self, columns=[self.columns[at] for at in positions])

    def take(self, rows: np.ndarray) -> "Grid":
        return dataclasses.replace(
            self,
            columns=[column.take(rows) for column in self.columns],
            rows=self.rows[rows],
            read_as_text=lambda positions: [c.take(rows) for c in self.read_as_text(positions)],
        )

    def with_text(self, columns: list[Column]) -> "Grid":
        """The same table, in which these columns hold text."""
        positions = [column.position for column in columns if column.texts is None]
        texts = {c.position: c for c in (self.read_as_text(positions) if positions else [])}
        return dataclasses.replace(self, columns=[texts.get(c.position, c) for c in self.columns])

    def find(self, key: str, typed: str) -> int:
        """The position of the column that `dataset.<key>` gives by name, or else by position."""
        found = [c.position for c in self.columns if c.name == tidy(typed)] or [
            c.position for c in self.columns if name_key(c.name) == name_key(typed)
        ]
        if len(found) > 1:
            raise InputError(
                f"{self.source} has {len(found)} columns named {typed!r}. "
                f"Give dataset.{key} a position: {listing(map(str, found))}."
            )
        if found:
            return found[0]
        width = len(self.columns)
        if typed.removeprefix("-").isdecimal() and -width <= int(typed) < width:
            return int(typed) % width
        if self.has_header:
            choices = suggest(typed, [c.title for c in self.columns], _MOST_CHOICES)
        else:
            choices = (
                f"No header was found, so give a position from 0 to {width - 1}, "
                "or dataset.header=true."
            )
        raise InputError(f"dataset.{key}: {self.source} has no column {typed!r}. {choices}")
