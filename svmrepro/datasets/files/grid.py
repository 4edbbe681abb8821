"""A table as columns of text."""

import dataclasses
import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from svmrepro.common.text import listing, suggest
from svmrepro.datasets.files.cells import MISSING, name_key, tidy
from svmrepro.errors import InputError

# Separates the cells in a column's text. No cell holds this character.
CELL_END = "\0"
_MOST_CHOICES = 60


@dataclass(frozen=True)
class Column:
    """The cells are joined into one string: a list of them would take ten times the memory."""

    position: int
    name: str
    text: str

    @classmethod
    def of(cls, position: int, name: str, cells: Iterable[str]) -> "Column":
        return cls(position, name, CELL_END.join(cells))

    @property
    def title(self) -> str:
        return self.name or str(self.position)

    def cells(self) -> list[str]:
        return self.text.split(CELL_END)

    def is_empty(self) -> bool:
        return self.text.partition(CELL_END)[0] in MISSING and MISSING.issuperset(self.cells())

    def words(self) -> tuple[np.ndarray, list[str]]:
        """Each cell's index among the distinct spellings, and those spellings."""
        codes, distinct = pd.factorize(np.array(self.cells(), dtype=object))
        return codes, [tidy(cell) for cell in distinct]


@dataclass(frozen=True)
class Grid:
    """A table without its title, header and blank rows.

    Attributes
    ----------
    rows : ndarray
        The number of each row in the file, from 1, as an editor or a spreadsheet shows it.
    sep : str or None
        The file's separator, which is a hint at its decimal mark.
    """

    source: str
    columns: list[Column]
    rows: np.ndarray
    has_header: bool
    sep: str | None = None

    def place(self, column: Column, index: int) -> str:
        return f"{self.source}, row {self.rows[index]}, column {column.title}"

    def keep(self, wanted: np.ndarray) -> "Grid":
        columns = [
            Column.of(c.position, c.name, itertools.compress(c.cells(), wanted.tolist()))
            for c in self.columns
        ]
        return dataclasses.replace(self, columns=columns, rows=self.rows[wanted])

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
