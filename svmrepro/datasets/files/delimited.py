"""Reads delimited text with one call of `pandas.read_csv`.

That function pads a short row in silence and does not number the rows. So if its result shows that
a row may be blank, ragged or several lines long, the rows are checked one by one and read again.
"""

import array
import csv
import itertools
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import pandas as pd

from svmrepro.datasets.files.cells import is_number, missing_texts
from svmrepro.datasets.files.content import Text, blocks
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.files.layout import SAMPLE_ROWS, Layout, Row, below_titles
from svmrepro.datasets.files.numbers import is_in_range, proves
from svmrepro.datasets.files.separators import (
    SEPARATORS,
    detect_quote,
    detect_separator,
    split_lines,
)
from svmrepro.datasets.samples import Remarks
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError

MAX_COLUMNS = 1_000_000
_MOST_ROWS_IN_A_CELL = 3
_CHUNK_CELLS, _CHUNK_ROWS = 2**19, 1000
# Before pandas 3.1, the default conversion of numbers can be wrong in the last bit.
_IS_OLD = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT = {"float_precision": "round_trip"} if _IS_OLD else {}


def delimited_grid(text: Text, settings: FileSettings, names: list[str], remarks: Remarks) -> Grid:
    source = text.source
    lines = list(itertools.islice(filter(str.strip, text.lines()), SAMPLE_ROWS))
    if any(line.count(sep) >= MAX_COLUMNS for line in lines for sep in SEPARATORS):
        raise InputError(
            f"{source} is past the limit of {MAX_COLUMNS:,} columns. "
            "Save such data in LIBSVM format, and give that as dataset.path."
        )
    quote = detect_quote(below_titles(lines))
    sep = settings.sep or detect_separator(below_titles(lines), quote)
    remarks.notes.append(f"{source} is separated by {SEPARATORS.get(sep, repr(sep))}.")
    filled = (row for row in _rows(text, sep, quote) if any(row[1]))
    layout = Layout.find(source, filled, sep, settings, names, remarks)

    def body() -> IO[str]:
        lines = text.lines()
        for _ in range(layout.start - 1):
            lines.readline()
        return lines

    rows = np.arange(layout.start, text.n_lines + 1)
    is_padded = any(f"{sep} " in line for line in lines) or _has_padded_quote(text, quote)
    parser = _Parser(body, sep, quote, is_padded, layout, settings, len(rows))
    if (columns := parser.columns_if_regular()) is None:
        checked, rows = _checked_rows(text, quote, layout, remarks)
        parser = _Parser(checked, "\t", '"', False, layout, settings, len(rows))
        columns = parser.columns()
    while len(columns) > layout.width and not any(columns[-1].texts or []):
        columns.pop()
    return Grid(source, columns, rows, layout.has_header, parser.as_text, sep)


@dataclass(frozen=True)
class _Parser:
    """Parses the rows of data, which `body` opens."""

    body: Callable[[], IO[str]]
    sep: str
    quote: str
    is_padded: bool  # Skipping spaces before cells takes pandas half as long again.
    layout: Layout
    settings: FileSettings
    n_rows: int

    def columns_if_regular(self) -> list[Column] | None:
        try:
            columns = self.columns()
        except ValueError:
            return None
        # A short row leaves the last column empty.
        return None if columns[self.layout.width - 1].gaps().any() else columns

    def as_text(self, positions: list[int]) -> list[Column]:
        columns = self.columns(as_text=set(positions))
        return [columns[position] for position in positions]

    def columns(self, as_text: Collection[int] = ()) -> list[Column]:
        """Columns that start with numbers are parsed, unless they hold text further down."""
        missing = missing_texts(self.settings.na_values)
        first_cells = enumerate(zip(*self.layout.sample, strict=True))
        present = {at: [c for c in cells if c not in missing] for at, cells in first_cells}
        samples = {
            at: cells
            for at, cells in present.items()
            if at < self.layout.width and at not in as_text and cells and is_number(cells[0])
        }
        ends = (cell for cells in samples.values() for cell in (cells[0], cells[-1]))
        mark = self.settings.decimal or ("," if any(proves(",", cell) for cell in ends) else ".")
        cells, kinds = self._read(dict.fromkeys(samples, missing), mark)
        if mixed := {at for at in samples if "text" in kinds[at]}:
            del cells
            return self.columns({*as_text, *mixed})
        columns = []
        for at, name in enumerate(self.layout.head):
            if at in samples:
                needs_mark = "f" in kinds[at]
                proven = mark if needs_mark and any(proves(mark, c) for c in samples[at]) else None
                columns.append(Column(at, name, cells[at], needs_mark=needs_mark, mark=proven))
            else:
                columns.append(Column.of_text(at, name, cells[at], missing))
        return columns

    def _read(self, gaps: dict, mark: str) -> tuple[list[np.ndarray], dict[int, set[str]]]:
        """Parse the columns whose missing values `gaps` has, and leave the others text.

        Returns the cells, and what each parsed column holds: integers (i), floats (f) or text.
        Raises ValueError if a row is too long, or if the rows are not the lines.
        """
        size = len(self.layout.head)
        # pandas does not always notice a long row, but it puts its last cell in a spare column.
        spare = range(size, max(size, self.layout.length) + 1)
        cells = [np.empty(self.n_rows, float if at in gaps else object) for at in range(size)]
        kinds, done = defaultdict(set), 0
        with warnings.catch_warnings(action="ignore"):
            # In chunks, since pandas would hold three copies of a whole table.
            for chunk in pd.read_csv(
                self.body(),
                sep=r"\s+" if self.sep == " " else self.sep,
                quotechar=self.quote,
                skipinitialspace=self.is_padded,
                header=None,
                names=range(spare.stop),
                index_col=False,
                dtype={at: object for at in range(size) if at not in gaps},
                keep_default_na=False,
                na_values=gaps | dict.fromkeys(spare, ("",)),
                decimal=mark,
                engine="c",
                chunksize=max(_CHUNK_ROWS, _CHUNK_CELLS // size),
                low_memory=False,
                **_EXACT,
            ):
                rows = slice(done, done := done + len(chunk))
                if done > self.n_rows or chunk.iloc[:, size:].notna().any(axis=None):
                    raise ValueError("a row is too long")
                for at in range(size):
                    values = chunk[at].to_numpy()
                    is_parsed = values.dtype.kind in "if" and is_in_range(values)
                    kinds[at].add(values.dtype.kind if is_parsed else "text")
                    if is_parsed or at not in gaps:
                        cells[at][rows] = values
        if done < self.n_rows:
            raise ValueError("a row is blank, or longer than a line")
        return cells, kinds


def _has_padded_quote(text: Text, quote: str) -> bool:
    """Whether a space may come before a quote, where pandas would take the quote for text."""
    mark = quote.encode()
    with_quotes = (block for block in blocks(text.content.rewound()) if mark in block)
    return any(block.startswith(mark) or b" " + mark in block for block in with_quotes)


def _checked_rows(
    text: Text, quote: str, layout: Layout, remarks: Remarks
) -> tuple[Callable[[], IO[str]], np.ndarray]:
    """Copy the rows of data to a regular file. Return its opener, and the rows' numbers."""
    copy, numbers, blank = text.content.temporary("w+"), array.array("q"), array.array("q")
    writer = csv.writer(copy, delimiter="\t", lineterminator="\n")
    for row in _rows(text, layout.sep or "", quote):
        if not any(row[1]):
            blank.append(row[0])
        elif row[0] >= layout.start:
            writer.writerow(layout.fit(row))
            numbers.append(row[0])
    remarks.notes += layout.blank_notes(sum(numbers[0] < number < numbers[-1] for number in blank))

    def rewound() -> IO[str]:
        copy.seek(0)
        return copy

    return rewound, np.array(numbers)


def _rows(text: Text, sep: str, quote: str) -> Iterator[Row]:
    reader, done = split_lines(text.lines(), sep, quote), 0
    try:
        for cells in reader:
            if reader.line_num > done + 1 and _has_unclosed_quote(cells, sep):
                raise csv.Error("a quote is not closed")
            yield done + 1, list(map(str.strip, cells))
            done = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{text.source}, row {done + 1}: {error}. Check its quotes, and dataset.sep."
        ) from error


def _has_unclosed_quote(cells: list[str], sep: str) -> bool:
    """Whether a quoted cell runs on over rows of the table, and not just over a line break."""
    later_lines = (line for cell in cells for line in cell.split("\n")[1:])
    n_rows = sum(line.count(sep) >= len(cells) - 1 > 0 for line in later_lines)
    return n_rows > _MOST_ROWS_IN_A_CELL or (n_rows > 0 and cells[-1].endswith("\n"))
