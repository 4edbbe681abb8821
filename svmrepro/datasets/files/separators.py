"""Finds how delimited text is written from its first lines, and splits it into rows."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from svmrepro.datasets.files.cells import is_number
from svmrepro.datasets.files.content import Text
from svmrepro.datasets.files.layout import SAMPLE_ROWS, Row, below_titles
from svmrepro.errors import InputError

MAX_COLUMNS = 1_000_000
# In order of preference: a file with tabs or semicolons often holds commas too.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_SEPARATOR_OR_QUOTE = re.compile(r'[\t;,|"]')
_SINGLE_QUOTED = re.compile(r"(^|[\t;,| ])'[^']+'($|[\t;,| ])")
_SAMPLE_CELLS = 30
_MOST_ROWS_IN_A_CELL = 3


class Dialect(NamedTuple):
    sep: str
    quote: str
    is_padded: bool = False  # whether cells start with spaces, which slows pandas by half

    @classmethod
    def detect(cls, text: Text, sep: str | None, candidates: list[str]) -> "Dialect":
        """Unless `sep` is given, take the candidate that fits best. The first wins a tie."""
        first_lines = list(itertools.islice(filter(str.strip, text.lines()), SAMPLE_ROWS))
        if any(line.count(one) >= MAX_COLUMNS for line in first_lines for one in SEPARATORS):
            raise InputError(
                f"{text.source} is past the limit of {MAX_COLUMNS:,} columns. "
                "Save such data in LIBSVM format, and give that as dataset.path."
            )
        lines = below_titles(first_lines)
        n_single = sum("'" in line and bool(_SINGLE_QUOTED.search(line)) for line in lines)
        is_single = 2 * n_single > len(lines) and not any('"' in line for line in lines)
        quote = "'" if is_single else '"'
        if sep is None:
            # Splitting at spaces splits at tabs too, and would cut up tab-separated cells.
            tried = [one for one in candidates if one != " " or not _is_tab_separated(lines)]
            scores = {one: _score(lines, cls(one, quote)) for one in tried}
            sep = max(scores, key=lambda one: (scores[one], not scores[one] and one == ","))
        return cls(sep, quote, any(f"{sep} " in line for line in first_lines))

    def split(self, lines: Iterable[str]) -> Any:
        if self.sep == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        return csv.reader(lines, delimiter=self.sep, quotechar=self.quote, skipinitialspace=True)

    def rows(self, text: Text) -> Iterator[Row]:
        """Every row with its number, blank or not."""
        reader, done = self.split(text.lines()), 0
        try:
            for cells in reader:
                if reader.line_num > done + 1 and _has_unclosed_quote(cells, self.sep):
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


def _is_tab_separated(lines: list[str]) -> bool:
    def usual(lengths: Iterable[int]) -> int:
        return max(Counter(lengths).values(), default=0)

    rows = [line.split("\t") for line in lines if "\t" in line]
    pieces = (cell.split() for row in rows for cell in row[:_SAMPLE_CELLS])
    if any(len(words) > 1 and all(map(is_number, words)) for words in pieces):
        return False
    return usual(map(len, rows)) >= usual(len(line.split()) for line in lines)


def _score(lines: list[str], dialect: Dialect) -> float:
    """Score a separator. Prefer one that gives equally long rows and leaves no other in a cell."""
    rows = []
    try:
        for cells in dialect.split(lines):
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
