"""A table as every reader returns it: a DataFrame, and what the file says about its columns."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from svmrepro.common.text import listing, suggest
from svmrepro.datasets.files.cells import cell_text, missing_texts, name_key, quoted, tidy
from svmrepro.datasets.samples import Reading
from svmrepro.errors import InputError

_MOST_CHOICES = 60


class Cell(NamedTuple):
    place: str
    column: int
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {quoted(self.text)}"


@dataclass(frozen=True)
class Table:
    """A table without its titles and its header.

    Attributes
    ----------
    frame : DataFrame
        Its columns are the positions, from 0. Its index is each row's number in the file, from 1,
        as an editor or a spreadsheet shows it. A column holds parsed numbers, or else objects.
    names : list of str
        They are empty without a header.
    missing : list of frozenset
        For each column, the texts that stand for a missing value.
    nominal, label, unused
        The columns that the file declares as categorical, as the label, and as not being features.
    decimal : str or None
        The decimal mark that the parsed numbers of a text file have shown.
    written_mark : str
        The decimal mark with which a parsed number is written, where its text is needed.
    empty_lines : list of int
        The numbers of the lines among the data that have no cells at all, and so are no rows.
    sep, sheet, preamble
        As in `Schema`.
    """

    source: str
    frame: pd.DataFrame
    names: list[str]
    has_header: bool
    missing: list[frozenset[str]]
    nominal: frozenset[int] = frozenset()
    label: int | None = None
    unused: frozenset[int] = frozenset()
    decimal: str | None = None
    written_mark: str = "."
    empty_lines: Sequence[int] = ()
    sep: str | None = None
    sheet: str | None = None
    preamble: list[list[str]] = field(default_factory=list)
    # The cache of `texts`. A copy with other cells needs an empty one.
    _distinct: dict[int, tuple[np.ndarray, list[str]]] = field(default_factory=dict)

    @classmethod
    def of(cls, source: str, frame: pd.DataFrame, names: list[str], reading: Reading) -> "Table":
        missing = [missing_texts(reading.settings.na_values)] * len(names)
        mark = reading.settings.decimal or reading.precedent.decimal or "."
        return cls(source, frame, names, any(names), missing, written_mark=mark)

    @cached_property
    def parsed(self) -> set[int]:
        """The columns that hold parsed numbers."""
        return {at for at, dtype in self.frame.dtypes.items() if dtype.kind in "iuf"}

    def title(self, at: int) -> str:
        return self.names[at] or str(at)

    def place(self, at: int, row: int) -> str:
        return f"{self.source}, row {self.frame.index[row]}, column {self.title(at)}"

    def texts(self, at: int) -> tuple[np.ndarray, list[str]]:
        """Factorise a column: each cell's code, and the distinct cells as text."""
        if at not in self._distinct:
            cells, mark = self.frame[at], self.written_mark
            if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
                # Convert to text first, since True would be merged with 1, and a list cannot be
                # hashed.
                cells = cells.map(lambda cell: cell_text(cell, mark), na_action="ignore")
            codes, distinct = pd.factorize(cells.to_numpy())
            texts = [cell_text(cell, mark).strip() for cell in distinct.tolist()]
            if (is_gap := codes < 0).any():
                codes[is_gap] = len(texts)
                texts.append("")
            self._distinct[at] = codes, texts
        return self._distinct[at]

    def words(self, at: int) -> list[str]:
        """The distinct cells of a column that are not missing, tidied and sorted."""
        return sorted({tidy(text) for text in self.texts(at)[1] if text not in self.missing[at]})

    def gaps(self, columns: Sequence[int]) -> np.ndarray:
        """Whether each cell is missing, with a row for each of these columns."""
        gaps = np.zeros((len(columns), len(self.frame)), bool)
        dtypes = self.frame.dtypes.tolist()
        if floats := [slot for slot, at in enumerate(columns) if dtypes[at].kind == "f"]:
            gaps[floats] = self.frame[[columns[slot] for slot in floats]].isna().T
        for slot, at in enumerate(columns):
            codes, texts = ((), []) if at in self.parsed else self.texts(at)
            if any(is_missing := [text in self.missing[at] for text in texts]):
                gaps[slot] = np.array(is_missing)[codes]
        return gaps

    def empty_columns(self) -> set[int]:
        is_gap = self.with_cells(self.frame[:1]).gaps(range(len(self.names)))[:, 0]
        columns = np.flatnonzero(is_gap).tolist()
        return {at for at, gaps in zip(columns, self.gaps(columns), strict=True) if gaps.all()}

    def empty_rows(self) -> np.ndarray:
        is_empty = self.gaps([len(self.names) - 1])[0]
        if is_empty.any():
            is_empty[is_empty] = self.take(is_empty).gaps(range(len(self.names))).all(axis=0)
        return is_empty

    def first(self, columns: Iterable[int], wanted: Callable[[str], object]) -> Cell | None:
        """The first cell whose text is wanted. Parsed numbers are passed over."""
        for at in columns:
            codes, texts = ((), []) if at in self.parsed else self.texts(at)
            for code, text in enumerate(texts):
                if wanted(text):
                    return Cell(self.place(at, int(np.argmax(codes == code))), at, text)
        return None

    def take(self, is_kept: np.ndarray) -> "Table":
        return self if is_kept.all() else self.with_cells(self.frame[is_kept])

    def with_cells(self, frame: pd.DataFrame) -> "Table":
        return dataclasses.replace(self, frame=frame, _distinct={})

    def find(self, key: str, typed: str) -> int:
        """The column that `dataset.<key>` gives by name, or else by position."""
        for spelling in (tidy, name_key):
            wanted = spelling(typed)
            if found := [at for at, name in enumerate(self.names) if spelling(name) == wanted]:
                if len(found) > 1:
                    raise InputError(
                        f"{self.source} has {len(found)} columns named {typed!r}. "
                        f"Give dataset.{key} a position: {listing(map(str, found))}."
                    )
                return found[0]
        width = len(self.names)
        if typed.removeprefix("-").isdecimal() and -width <= int(typed) < width:
            return int(typed) % width
        if self.has_header:
            choices = suggest(typed, map(self.title, range(width)), _MOST_CHOICES)
        else:
            choices = (
                f"No header was found, so give a position from 0 to {width - 1}, "
                "or dataset.header=true."
            )
        raise InputError(f"dataset.{key}: {self.source} has no column {typed!r}. {choices}")

    def find_all(self, key: str, typed: Iterable[str]) -> set[int]:
        return {self.find(key, one) for one in typed}
