"""Finds a table's width, its header and the start of its data, from its first rows."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from svmrepro.common.text import count, listing
from svmrepro.datasets.files.cells import missing_texts, quoted, tidy
from svmrepro.datasets.files.header import HeaderFinder, locate_orange
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.samples import Reading
from svmrepro.errors import InputError

SAMPLE_ROWS = 200
_FEW_ROWS = 20

# A row's number in the file, and its stripped cells.
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    """The shape of one table.

    Attributes
    ----------
    sep : str or None
        None for a workbook's sheet, whose rows may end early, at their last value.
    head : list of str
        The columns' names. Without a header they are empty, and those past `width` may be unused.
    width, length : int
        The number of columns, and the usual length of a row with its trailing separators.
    start : int
        The number of the first row of data, which may be empty.
    sample : list of list of str
        The first rows of data that are not empty.
    preamble : list of list of str
        The filled cells of each row above the data, other than the header.
    roles : list of str
        Each column's role, in a file of Orange.
    """

    source: str
    sep: str | None
    has_header: bool
    head: list[str]
    width: int
    length: int
    start: int
    sample: list[list[str]]
    preamble: list[list[str]]
    roles: list[str]

    @classmethod
    def find(cls, source: str, rows: Iterable[Row], sep: str | None, reading: Reading) -> "Layout":
        rows, numbered = itertools.tee(rows)
        sample = list(itertools.islice((row for row in rows if any(row[1])), SAMPLE_ROWS))
        if not sample:
            raise InputError(f"{source} is empty. Check dataset.path and dataset.test_path.")
        width, length = _measure(source, [cells for _, cells in sample], 2 - reading.is_new)
        gaps = missing_texts(reading.settings.na_values) - {""}
        examined = [
            ["?" if cell in gaps else cell for cell in row] if gaps.intersection(row) else row
            for row in (_uncommented(cells, width) for _, cells in sample)
        ]
        finder = HeaderFinder(examined, width, sep == " ", reading)
        at, start, roles = _locate(source, sample, finder, reading)
        if start >= len(sample):
            raise InputError(
                f"{source} has no rows of data. Check dataset.path and dataset.header."
            )

        if at is None:
            head = [""] * (width if sep is None else length)
            reading.notes.append(f"{source} has no header, so its columns go by position, from 0.")
        else:
            cells = _uncommented(sample[at][1], width)
            head = [""] * finder.lacks_index_name(cells) + [tidy(cell) for cell in cells]
            head = _fitted(head, width := max(width, _extent(head)))
            shown = listing(filter(None, head), 4)
            reading.notes.append(f"The header of {source} is row {sample[at][0]}: {shown}.")
        titles = {n: [*filter(None, row)] for i, (n, row) in enumerate(sample[:start]) if i != at}
        if titles:
            skipped = (f"row {n} ({quoted(' '.join(row))})" for n, row in titles.items())
            reading.notes.append(f"Skipped above the data of {source}: {listing(skipped, 4)}.")
        first = next(n for n, _ in numbered if not start or n > sample[start - 1][0])
        data = [_fitted(cells, len(head)) for _, cells in sample[start:]]
        preamble = list(titles.values())
        return cls(source, sep, at is not None, head, width, length, first, data, preamble, roles)

    def check(self, rows: Iterable[Row]) -> list[int]:
        """Refuse a row of data that has lost or gained a cell. Return the numbers of the rest."""
        numbers, width = [], self.width
        for number, cells in (row for row in rows if row[0] >= self.start):
            # If the rows end in a separator, a short row's empty last cell may hide a lost cell.
            is_short = len(cells) < width or (len(cells) == width < self.length and not cells[-1])
            if (is_short and self.sep is not None and any(cells)) or any(cells[len(self.head) :]):
                found = _extent(cells) if len(cells) >= width else len(cells)
                raise InputError(
                    f"{self.source}, row {number} has {count(found, 'cell')}, but the table has "
                    f"{width} columns: {quoted((self.sep or ' ').join(cells))}. Correct or delete "
                    "the row, or check dataset.sep and dataset.header."
                )
            numbers.append(number)
        return numbers

    def table(self, frame: pd.DataFrame, reading: Reading) -> Table:
        """Make a table of these rows of data, with this layout's names and roles."""
        roles = dict(zip(frame, self.roles, strict=False))
        return dataclasses.replace(
            Table.of(self.source, frame, self.head[: frame.shape[1]], reading),
            has_header=self.has_header,
            sep=self.sep,
            preamble=self.preamble,
            label=next((at for at, role in roles.items() if role in ("class", "c")), None),
            unused=frozenset(at for at, role in roles.items() if role),
        )


def _locate(
    source: str, sample: list[Row], finder: HeaderFinder, reading: Reading
) -> tuple[int | None, int, list[str]]:
    """The index in `sample` of any header and of the first row of data, and Orange's roles."""
    header = reading.settings.header
    if (
        reading.rules.obeys_declared_roles
        and header is not False
        and (found := locate_orange(finder.rows))
    ):
        return found
    if header is None or isinstance(header, bool):
        at, start = finder.locate(header)
    else:
        start = (at := _index_of_row(source, sample, header)) + 1
    if reading.is_new:
        at, start = finder.locate_in_new_rows(at, start, is_given=header is not None)
    return at, start, []


def below_titles(sample: list) -> list:
    """Return the later of a file's first rows, which hold data even below a long preamble."""
    return sample[-max(_FEW_ROWS, len(sample) // 2) :]


def _uncommented(cells: list[str], width: int) -> list[str]:
    """Remove the # that NumPy writes before a header."""
    if cells[0] == "#" and len(cells) == width + 1 and cells[-1]:
        return cells[1:]
    return [cells[0].removeprefix("# "), *cells[1:]]


def _index_of_row(source: str, sample: list[Row], wanted: int) -> int:
    for index, (number, _) in enumerate(sample):
        if number == wanted:
            return index
    raise InputError(f"dataset.header={wanted}, but {source} has no header in that row.")


def _fitted(cells: list[str], size: int) -> list[str]:
    return cells if len(cells) == size else (cells + [""] * size)[:size]


def _extent(cells: list[str]) -> int:
    """The length of a row without the empty cells at its end."""
    return next((index + 1 for index in reversed(range(len(cells))) if cells[index]), 0)


def _measure(source: str, rows: list[list[str]], least: int) -> tuple[int, int]:
    """The number of columns, and the usual length of a row with its trailing separators."""
    lengths = Counter(map(len, below_titles(rows)))
    length = max(lengths, key=lambda length: (lengths[length], length))
    extents = sorted(_extent(row) for row in rows if len(row) == length)
    # A few overlong rows are faults, and not a column.
    width = extents[-1 - len(extents) // 20]
    if width < least:
        raise InputError(
            f"{source} has one column, but needs features and a label. Its first row is "
            f"{quoted(' '.join(rows[0]))}. Check dataset.sep, or dataset.sheet in a workbook."
        )
    return width, length
