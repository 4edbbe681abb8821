"""Turns rows of cells into a `Grid`: finds the width and the header, and refuses ragged rows."""

import array
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from svmrepro.common.text import count, listing
from svmrepro.datasets.files.cells import quoted, tidy
from svmrepro.datasets.files.grid import CELL_END, Column, Grid
from svmrepro.datasets.files.header import HeaderFinder
from svmrepro.datasets.samples import Remarks
from svmrepro.errors import InputError

SAMPLE_ROWS = 200
_FEW_ROWS = 20
_CHUNK_CELLS = 20_000
_CHUNK_ROWS = 20

# A row's number in the file, and its cells.
Row = tuple[int, list[str]]


def make_grid(
    source: str,
    rows: Iterable[Row],
    sep: str | None,
    header: bool | int | None,
    names: list[str],
    remarks: Remarks,
) -> Grid:
    """Build the grid of one file. `header` is the value of `dataset.header`.

    `sep` is None for a workbook's sheet, whose rows may end early, at their last value.
    """
    blank = array.array("q")
    body = _filled_rows(rows, blank)
    sample = list(itertools.islice(body, SAMPLE_ROWS))
    if not sample:
        raise InputError(f"{source} is empty. Check dataset.path and dataset.test_path.")
    if sep is None:
        widest = max(len(cells) for _, cells in sample)
        sample = [(number, _fitted(cells, widest)) for number, cells in sample]
    width, length = _measure(source, [cells for _, cells in sample])
    finder = HeaderFinder(
        [_uncommented(cells, width) for _, cells in sample], width, names, sep == " "
    )
    if header is None or isinstance(header, bool):
        at, start = finder.locate(header)
    else:
        at = _index_of_row(source, sample, header)
        start = at + 1

    if at is None:
        # Only the whole file shows whether the last columns are empty.
        head = [""] * (width if sep is None else length)
    else:
        cells = _uncommented(sample[at][1], width)
        head = [""] * finder.lacks_index_name(cells) + [tidy(cell) for cell in cells]
        width = max(width, _extent(head))
        head = _fitted(head, width)
    data = itertools.chain(sample[start:], body)
    numbers, texts = _transpose(_even_rows(source, data, width, length, len(head), sep), len(head))
    if not len(numbers):
        raise InputError(f"{source} has no rows of data. Check dataset.path and dataset.header.")
    while len(texts) > width and not texts[-1].strip(CELL_END):
        texts.pop()
    titles = [row for index, row in enumerate(sample[:start]) if index != at]
    n_blank = int(np.diff(np.searchsorted(blank, numbers[[0, -1]]))[0])
    remarks.notes += _layout_notes(source, None if at is None else sample[at], titles, n_blank)
    columns = [Column(index, head[index], text) for index, text in enumerate(texts)]
    return Grid(source, columns, numbers, at is not None, sep)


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


def _filled_rows(rows: Iterable[Row], blank: array.array) -> Iterator[Row]:
    for number, cells in rows:
        cells = list(map(str.strip, cells))
        if any(cells):
            yield number, cells
        else:
            blank.append(number)


def _extent(cells: list[str]) -> int:
    """The length of a row without the empty cells at its end."""
    return next((index + 1 for index in reversed(range(len(cells))) if cells[index]), 0)


def _measure(source: str, rows: list[list[str]]) -> tuple[int, int]:
    """The number of columns, and the usual length of a row with its trailing separators."""
    lengths = Counter(map(len, below_titles(rows)))
    length = max(lengths, key=lambda length: (lengths[length], length))
    extents = sorted(_extent(row) for row in rows if len(row) == length)
    # A few overlong rows are faults, and not a column.
    width = extents[-1 - len(extents) // 20]
    if width < 2:
        raise InputError(
            f"{source} has one column, but needs features and a label. Its first row is "
            f"{quoted(' '.join(rows[0]))}. Check dataset.sep, or dataset.sheet in a workbook."
        )
    return width, length


def _even_rows(
    source: str, rows: Iterable[Row], width: int, length: int, size: int, sep: str | None
) -> Iterator[Row]:
    """Pad or cut each row to `size` cells. `width` and `length` come from `_measure`."""
    for number, cells in rows:
        # Among rows that end in a separator, one that does so too early has lost a cell.
        is_short = len(cells) < width or (len(cells) == width < length and not cells[-1])
        if (is_short and sep is not None) or any(cells[size:]):
            found = _extent(cells) if len(cells) >= width else len(cells)
            raise InputError(
                f"{source}, row {number} has {count(found, 'cell')}, but the table has {width} "
                f"columns: {quoted((sep or ' ').join(cells))}. Mend or delete the row, or check "
                "dataset.sep and dataset.header."
            )
        yield number, _fitted(cells, size)


def _transpose(rows: Iterator[Row], width: int) -> tuple[np.ndarray, list[str]]:
    numbers = array.array("q")
    pieces: list[list[str]] = [[] for _ in range(width)]
    while chunk := list(itertools.islice(rows, max(_CHUNK_ROWS, _CHUNK_CELLS // width))):
        numbers.extend(number for number, _ in chunk)
        for column, cells in zip(pieces, zip(*(row for _, row in chunk), strict=True), strict=True):
            column.append(CELL_END.join(cells))
    # Popping frees each column's pieces as soon as they are joined.
    pieces.reverse()
    return np.array(numbers), [CELL_END.join(pieces.pop()) for _ in range(width)]


def _layout_notes(source: str, header: Row | None, titles: list[Row], n_blank: int) -> list[str]:
    if header is None:
        notes = [f"{source} has no header, so its columns go by position, from 0."]
    else:
        names = listing([tidy(name) for name in header[1] if name], 4)
        notes = [f"The header of {source} is row {header[0]}: {names}."]
    if titles:
        shown = [f"row {n} ({quoted(' '.join(filter(None, cells)))})" for n, cells in titles]
        notes.append(f"Skipped above the data of {source}: {listing(shown, 4)}.")
    if n_blank:
        notes.append(f"Skipped {count(n_blank, 'blank row')} in {source}.")
    return notes
