"""Finds the separator and the quote character of delimited text, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from svmrepro.datasets.files.cells import is_number

# In order of preference: a file with tabs or semicolons often holds commas too.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_SEPARATOR_OR_QUOTE = re.compile(r'[\t;,|"]')
_SINGLE_QUOTED = re.compile(r"(^|[\t;,| ])'[^']+'($|[\t;,| ])")
_SAMPLE_CELLS = 30


def split_lines(lines: Iterable[str], sep: str, quote: str) -> Any:
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=sep, quotechar=quote, skipinitialspace=True)


def detect_quote(lines: list[str]) -> str:
    n_single = sum(bool(_SINGLE_QUOTED.search(line)) for line in lines)
    return "'" if 2 * n_single > len(lines) and not any('"' in line for line in lines) else '"'


def detect_separator(lines: list[str], quote: str) -> str:
    scores = {sep: _score(lines, sep, quote) for sep in SEPARATORS}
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
        for cells in split_lines(lines, sep, quote):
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
