"""Finds a table's width, its header and the start of its data, from its first rows."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from svmrepro.common.text import count, listing
from svmrepro.datasets.files.cells import missing_texts, quoted, tidy
from svmrepro.datasets.files.header import HeaderFinder
from svmrepro.datasets.samples import Remarks
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError

SAMPLE_ROWS = 200
_FEW_ROWS = 20

# A row's number in the file, and its cells.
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
        The number of the first row of data.
    sample : list of list of str
        The first rows of data.
    """

    source: str
    sep: str | None
    has_header: bool
    head: list[str]
    width: int
    length: int
    start: int
    sample: list[list[str]]

    @classmethod
    def find(
        cls,
        source: str,
        rows: Iterable[Row],
        sep: str | None,
        settings: FileSettings,
        names: list[str],
        remarks: Remarks,
    ) -> "Layout":
        """`rows` are stripped and not blank. `names` are some that the header may hold."""
        sample, header = list(itertools.islice(rows, SAMPLE_ROWS)), settings.header
        if not sample:
            raise InputError(f"{source} is empty. Check dataset.path and dataset.test_path.")
        width, length = _measure(source, [cells for _, cells in sample], settings.least_columns)
        gaps = missing_texts(settings.na_values) - {""}
        examined = [
            ["?" if c in gaps else c for c in _uncommented(row, width)] for _, row in sample
        ]
        finder = HeaderFinder(examined, width, names, sep == " ")
        if header is None or isinstance(header, bool):
            at, start = finder.locate(header)
        else:
            start = (at := _index_of_row(source, sample, header)) + 1
        if start >= len(sample):
            raise InputError(
                f"{source} has no rows of data. Check dataset.path and dataset.header."
            )

        if at is None:
            head = [""] * (width if sep is None else length)
            remarks.notes.append(f"{source} has no header, so its columns go by position, from 0.")
        else:
            cells = _uncommented(sample[at][1], width)
            head = [""] * finder.lacks_index_name(cells) + [tidy(cell) for cell in cells]
            head = _fitted(head, width := max(width, _extent(head)))
            shown = listing(filter(None, head), 4)
            remarks.notes.append(f"The header of {source} is row {sample[at][0]}: {shown}.")
        if titles := [row for index, row in enumerate(sample[:start]) if index != at]:
            skipped = (f"row {n} ({quoted(' '.join(filter(None, row)))})" for n, row in titles)
            remarks.notes.append(f"Skipped above the data of {source}: {listing(skipped, 4)}.")
        data = [_fitted(cells, len(head)) for _, cells in sample[start:]]
        return cls(source, sep, at is not None, head, width, length, sample[start][0], data)

    def fit(self, row: Row) -> list[str]:
        """Pad or cut a row to the size of `head`, or refuse it if it has lost or gained a cell."""
        (number, cells), width = row, self.width
        # Among rows that end in a separator, one that does so too early has lost a cell.
        is_short = len(cells) < width or (len(cells) == width < self.length and not cells[-1])
        if (is_short and self.sep is not None) or any(cells[len(self.head) :]):
            found = _extent(cells) if len(cells) >= width else len(cells)
            raise InputError(
                f"{self.source}, row {number} has {count(found, 'cell')}, but the table has "
                f"{width} columns: {quoted((self.sep or ' ').join(cells))}. Mend or delete the "
                "row, or check dataset.sep and dataset.header."
            )
        return _fitted(cells, len(self.head))

    def blank_notes(self, n_blank: int) -> list[str]:
        return [f"Skipped {count(n_blank, 'blank row')} in {self.source}."] * bool(n_blank)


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
