"""Reads delimited text with one call of `pandas.read_csv`.

pandas silently pads a short row, and gives no line numbers. Rows that may have been padded are
therefore looked up in the text and checked.
"""

import dataclasses
import itertools
import warnings
from collections.abc import Iterable
from typing import IO

import pandas as pd

from svmrepro.common.files import exact_floats
from svmrepro.datasets.files.cells import is_number, proves
from svmrepro.datasets.files.content import Text, blocks
from svmrepro.datasets.files.layout import Layout
from svmrepro.datasets.files.roles import columns_needing_text
from svmrepro.datasets.files.separators import SEPARATORS, Dialect
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.samples import Reading
from svmrepro.errors import InputError

# Given this decimal mark, pandas parses whole numbers and leaves all others as text.
_NO_MARK = "\x01"
_WIDE = 1000


def delimited_table(text: Text, reading: Reading) -> Table:
    dialect = Dialect.detect(text, reading.settings.sep, _likely_separators(reading))
    sep = dialect.sep
    reading.notes.append(f"{text.source} is separated by {SEPARATORS.get(sep, repr(sep))}.")
    layout = Layout.find(text.source, dialect.rows(text), sep, reading)
    head = layout.table(pd.DataFrame(layout.sample, dtype=object).iloc[:, : layout.width], reading)
    numeric = _first_numbers(head, layout, columns_needing_text(head, reading))
    mark = _shown_mark(numeric.values(), sep, reading)
    gaps = {at: head.missing[at] for at in numeric}
    if is_wide := layout.width > _WIDE:
        # pandas is slow to set up missing values, so only columns with a gap in the sample get
        # them. A column with a later gap is read as text, and converted afterwards.
        gaps = {
            at: gaps[at] if len(numeric[at]) < len(layout.sample) else frozenset() for at in gaps
        }
    frame = _parse(text, dialect, layout, gaps, reading.settings.decimal or mark or _NO_MARK)
    # Copying joins the columns in one block, on which pandas works faster.
    table = _numbered(frame.copy() if is_wide else frame, text, dialect, layout, reading)
    # Without a header, separators at the ends of the rows have made empty columns.
    least = max(layout.width, len(reading.precedent.features) * reading.is_new)
    while (width := len(table.names)) > least and not any(table.texts(width - 1)[1]):
        table = dataclasses.replace(table, frame=table.frame.iloc[:, :-1], names=table.names[:-1])
    mark = None if reading.settings.decimal else mark
    return dataclasses.replace(table, decimal=mark, written_mark=mark or table.written_mark)


def _likely_separators(reading: Reading) -> list[str]:
    training = reading.precedent
    usual = list(SEPARATORS)
    if reading.is_new and len(training.features) == 1:
        # The file may have one column, whose cells hold spaces or the commas of numbers.
        has_commas = training.decimal == "," or training.groups_thousands
        usual = [sep for sep in usual if sep != " " and not (sep == "," and has_commas)]
    return [*filter(None, [training.sep]), *usual]


def _first_numbers(head: Table, layout: Layout, as_text: set[int]) -> dict[int, list[str]]:
    """The first cells of each column that starts with a number, and so should be parsed."""
    numeric = {}
    for at, cells in zip(range(layout.width), zip(*layout.sample, strict=True), strict=False):
        present = list(itertools.filterfalse(head.missing[at].__contains__, cells))
        if at not in as_text and present and is_number(present[0]):
            numeric[at] = present
    return numeric


def _shown_mark(columns: Iterable[list[str]], sep: str, reading: Reading) -> str | None:
    """The decimal mark if the first rows prove it. If not, numbers.py decides from the text."""
    joined = [(cells, "".join(cells)) for cells in columns]
    having = {mark: [cells for cells, text in joined if mark in text] for mark in ".,"}
    shown = [
        mark
        for mark in ".,"
        if any(
            any(proves(mark, cell) for cell in cells) and all(map(is_number, cells))
            for cells in having[mark]
        )
    ]
    if not shown and sep == "," and having["."] and not having[","]:
        return None if reading.precedent.decimal == "," else "."
    return shown[0] if len(shown) == 1 else None


def _body(text: Text, layout: Layout) -> IO[str]:
    lines = text.lines()
    for _ in range(layout.start - 1):
        lines.readline()
    return lines


def _parse(
    text: Text, dialect: Dialect, layout: Layout, gaps: dict, mark: str, cuts_rows: bool = False
) -> pd.DataFrame:
    """Parse the columns in `gaps` as numbers, with those missing values. The others stay text."""
    # pandas does not always notice a long row, but it puts its last cell in a spare column.
    columns = range(max(len(layout.head), layout.length) + 1)
    spare = dict.fromkeys(columns[len(layout.head) :], ("",))
    is_padded = dialect.is_padded or _has_padded_quote(text, dialect.quote)
    try:
        # pandas warns of a column that mixes numbers and text. numbers.py deals with those.
        with warnings.catch_warnings(action="ignore"):
            return pd.read_csv(
                _body(text, layout),
                sep=r"\s+" if dialect.sep == " " else dialect.sep,
                quotechar=dialect.quote,
                skipinitialspace=is_padded,
                names=columns,
                usecols=columns if cuts_rows else None,
                index_col=False,
                dtype={at: object for at in columns if at not in gaps and at not in spare},
                keep_default_na=False,
                na_values=gaps | spare,
                decimal=mark,
                engine="c",
                **exact_floats(),
            )
    except ValueError as error:
        # pandas does not name the faulty row, so look for it. If there is none, some row only ends
        # in extra separators, which a second parse cuts off.
        layout.check(dialect.rows(text))
        if not cuts_rows:
            return _parse(text, dialect, layout, gaps, mark, cuts_rows=True)
        raise InputError(f"Cannot read {text.source}: {error}. Check its quotes.") from error


def _has_padded_quote(text: Text, quote: str) -> bool:
    """Whether a space may come before a quote, where pandas would take the quote for text."""
    mark = quote.encode()
    with_quotes = (block for block in blocks(text.content.rewound()) if mark in block)
    return any(block.startswith(mark) or b" " + mark in block for block in with_quotes)


def _numbered(
    frame: pd.DataFrame, text: Text, dialect: Dialect, layout: Layout, reading: Reading
) -> Table:
    """Give the parsed rows their numbers in the file, and refuse a ragged one."""
    numbers, empty = pd.RangeIndex(layout.start, text.n_lines + 1), []
    if len(frame) != len(numbers):
        blanks = " \t\n".replace(dialect.sep.strip(" "), "")
        body = enumerate(_body(text, layout), layout.start)
        empty = [number for number, line in body if not line.strip(blanks)]
        numbers = numbers.difference(empty)
    if not (rows_are_lines := len(frame) == len(numbers)):
        # Some cells span several lines, or the last rows hold only tabs.
        numbers = pd.Index(layout.check(dialect.rows(text))).difference(empty)
    if len(frame) != len(numbers):
        raise InputError(f"Cannot tell the rows of {text.source} apart. Check its quotes.")
    table = layout.table(frame.iloc[:, : len(layout.head)].set_axis(numbers), reading)
    # A short row leaves the last column empty.
    is_long = frame.iloc[:, len(layout.head) :].notna().to_numpy().any(axis=1)
    doubted = numbers[table.gaps([layout.width - 1])[0] | is_long].tolist()
    if rows_are_lines and (wanted := set(doubted)):
        lines = (line for number, line in enumerate(text.lines(), 1) if number in wanted)
        rows = ([cell.strip() for cell in cells] for cells in dialect.split(lines))
        layout.check(zip(doubted, rows, strict=False))
    return dataclasses.replace(table, empty_lines=[n for n in empty if n < numbers[-1]])
