"""Reads delimited text with one call of `pandas.read_csv`.

That function pads a short row in silence and does not number the rows. So if its result shows that
a row may be blank, ragged or several lines long, the rows are checked one by one and read again.
"""

import array
import csv
import itertools
import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import pandas as pd

from svmrepro.datasets.files.cells import is_number, missing_texts
from svmrepro.datasets.files.content import Text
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
_CHUNK_CELLS, _CHUNK_ROWS = 2**18, 1000
# Before pandas 3.1, the default conversion of numbers can be wrong in the last bit.
_IS_OLD = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT = {"float_precision": "round_trip"} if _IS_OLD else {}


def delimited_grid(text: Text, settings: FileSettings, names: list[str], remarks: Remarks) -> Grid:
    source, lines = (
        text.source,
        list(itertools.islice(filter(str.strip, text.lines()), SAMPLE_ROWS)),
    )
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
    parser = _Parser(body, sep, quote, layout, settings, len(rows))
    if (columns := parser.columns_if_regular()) is None:
        checked, rows = _checked_rows(text, quote, layout, remarks)
        parser = _Parser(checked, "\t", '"', layout, settings, len(rows))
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
    layout: Layout
    settings: FileSettings
    n_rows: int

    def columns_if_regular(self) -> list[Column] | None:
        try:
            columns = self.columns()
        except ValueError:
            return None
        # A short row leaves the last column empty, and a long one fills a spare column.
        is_short = columns[self.layout.width - 1].gaps().any()
        is_long = any(any(column.texts or []) for column in columns[len(self.layout.head) :])
        return None if is_short or is_long else columns

    def as_text(self, positions: list[int]) -> list[Column]:
        columns = self.columns(as_text=set(positions))
        return [columns[position] for position in positions]

    def columns(self, as_text: Collection[int] = ()) -> list[Column]:
        """Every column and at least one spare. Those that start with numbers are parsed."""
        layout, missing = self.layout, missing_texts(self.settings.na_values)
        names = layout.head + [""] * (max(0, layout.length - len(layout.head)) + 1)
        samples = {
            at: present
            for at, cells in zip(
                range(layout.width), zip(*layout.sample, strict=True), strict=False
            )
            if at not in as_text
            and (present := [cell for cell in cells if cell not in missing])
            and is_number(present[0])
        }
        ends = (cell for cells in samples.values() for cell in (cells[0], cells[-1]))
        mark = self.settings.decimal or ("," if any(proves(",", cell) for cell in ends) else ".")
        cells = [
            np.empty(self.n_rows, float if at in samples else object) for at in range(len(names))
        ]
        # NumPy's kinds of type: i for integers and f for floats.
        kinds: dict[int, set[str]] = {at: set() for at in samples}
        done = 0
        with warnings.catch_warnings(action="ignore"):
            for chunk in self._chunks(len(names), dict.fromkeys(samples, missing), mark):
                rows = slice(done, done := done + len(chunk))
                for at, series in chunk.items():
                    values = series.to_numpy()
                    if at in samples:
                        is_read = values.dtype.kind in "if" and is_in_range(values)
                        kinds[at].add(values.dtype.kind if is_read else "text")
                    if "text" not in kinds.get(at, ()):
                        cells[at][rows] = values
        if done != self.n_rows:
            raise ValueError("the rows are not the lines")
        if mixed := {at for at in samples if "text" in kinds[at]}:
            cells.clear()
            return self.columns({*as_text, *mixed})

        def column(at: int) -> Column:
            if at not in samples:
                return Column.of_text(at, names[at], cells[at], missing)
            in_doubt = "f" in kinds[at]
            is_proven = in_doubt and any(proves(mark, cell) for cell in samples[at])
            return Column(
                at, names[at], cells[at], mark=mark if is_proven else None, needs_mark=in_doubt
            )

        return list(map(column, range(len(names))))

    def _chunks(self, width: int, gaps: dict, mark: str) -> Iterator[pd.DataFrame]:
        """`gaps` has the missing values of each column to parse. The others stay text."""
        # In chunks, since pandas would hold three copies of a whole table.
        return pd.read_csv(
            self.body(),
            sep=r"\s+" if self.sep == " " else self.sep,
            quotechar=self.quote,
            skipinitialspace=True,
            header=None,
            names=range(width),
            index_col=False,
            dtype={at: object for at in range(width) if at not in gaps},
            keep_default_na=False,
            na_values=gaps,
            decimal=mark,
            engine="c",
            chunksize=max(_CHUNK_ROWS, _CHUNK_CELLS // width),
            low_memory=False,
            **_EXACT,
        )


def _checked_rows(
    text: Text, quote: str, layout: Layout, remarks: Remarks
) -> tuple[Callable[[], IO[str]], np.ndarray]:
    """Copy the rows of data to a regular file. Return its opener, and the rows' numbers."""
    copy, numbers, n_blank = text.content.temporary("w+"), array.array("q"), 0
    writer = csv.writer(copy, delimiter="\t", lineterminator="\n")
    for row in _rows(text, layout.sep or "", quote):
        if layout.start <= row[0] <= text.n_lines:
            if any(row[1]):
                writer.writerow(layout.fit(row))
                numbers.append(row[0])
            else:
                n_blank += 1
    remarks.notes += layout.blank_notes(n_blank)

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
