"""Splits delimited text into rows of cells, detecting its separator and its quotes."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from svmrepro.datasets.files.cells import is_number
from svmrepro.datasets.files.content import Text
from svmrepro.datasets.files.grid import Grid
from svmrepro.datasets.files.layout import SAMPLE_ROWS, Row, below_titles, make_grid
from svmrepro.datasets.samples import Remarks
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError

MAX_COLUMNS = 1_000_000
# In order of preference: a file with tabs or semicolons often holds commas too.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_SEPARATOR_OR_QUOTE = re.compile(r'[\t;,|"]')
_SINGLE_QUOTED = re.compile(r"(^|[\t;,| ])'[^']+'($|[\t;,| ])")
_MOST_ROWS_IN_A_CELL = 3
_SAMPLE_CELLS = 30


def delimited_grid(text: Text, settings: FileSettings, names: list[str], remarks: Remarks) -> Grid:
    lines = list(itertools.islice(filter(str.strip, text.lines()), SAMPLE_ROWS))
    if any(line.count(sep) >= MAX_COLUMNS for line in lines for sep in _SEPARATORS):
        raise InputError(
            f"{text.source} is past the limit of {MAX_COLUMNS:,} columns. "
            "Save such data in LIBSVM format, and give that as dataset.path."
        )
    lines = below_titles(lines)
    quote = _detect_quote(lines)
    sep = settings.sep or _detect_separator(lines, quote)
    remarks.notes.append(f"{text.source} is separated by {_SEPARATORS.get(sep, repr(sep))}.")
    return make_grid(text.source, _rows(text, sep, quote), sep, settings.header, names, remarks)


def _reader(lines: Iterable[str], sep: str, quote: str) -> Any:
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=sep, quotechar=quote, skipinitialspace=True)


def _rows(text: Text, sep: str, quote: str) -> Iterator[Row]:
    reader, done = _reader(text.lines(), sep, quote), 0
    try:
        for cells in reader:
            if reader.line_num > done + 1 and _has_unclosed_quote(cells, sep):
                raise csv.Error("a quote is not closed")
            yield done + 1, cells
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


def _detect_quote(lines: list[str]) -> str:
    n_single = sum(bool(_SINGLE_QUOTED.search(line)) for line in lines)
    return "'" if 2 * n_single > len(lines) and not any('"' in line for line in lines) else '"'


def _detect_separator(lines: list[str], quote: str) -> str:
    scores = {sep: _score(lines, sep, quote) for sep in _SEPARATORS}
    # Splitting at spaces splits at tabs too, and would cut up the cells of a tab-separated file.
    if _is_tab_separated(lines):
        del scores[" "]
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ","


def _is_tab_separated(lines: list[str]) -> bool:
    def usual(lengths: Iterable[int]) -> int:
        return max(Counter(lengths).values(), default=0)

    rows = [line.split("\t") for line in lines if "\t" in line]
    pieces = (cell.split() for row in rows for cell in row[:_SAMPLE_CELLS])
    if any(len(words) > 1 and all(map(is_number, words)) for words in pieces):
        return False
    return usual(map(len, rows)) >= usual(len(line.split()) for line in lines)


def _score(lines: list[str], sep: str, quote: str) -> float:
    """Score a separator. Prefer one that gives equally long rows and leaves no other in a cell."""
    rows = []
    try:
        for cells in _reader(lines, sep, quote):
            rows.append((len(cells), cells[:_SAMPLE_CELLS]))
    except csv.Error:
        pass  # The rows so far still count, and reading the whole file reports the fault.
    widths = Counter(width for width, _ in rows if width > 1)
    if not widths:
        return 0
    usual, count = widths.most_common(1)[0]
    # Some rows may end in a separator while others do not.
    count += sum(width == usual + 1 and not cells[-1].strip() for width, cells in rows)
    cells = [cell.strip() for width, row in rows if width == usual for cell in row]
    return count / len(rows) * (1 + sum(map(_cell_score, cells)) / len(cells))


def _cell_score(cell: str) -> float:
    if is_number(cell):
        return 1
    return 0 if _SEPARATOR_OR_QUOTE.search(cell) else 0.75 if " " in cell else 1
