"""Tells columns of numbers from columns of words, and finds the file's decimal mark."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from svmrepro.datasets.files.cells import (
    MINUS_SIGNS,
    SIGN,
    TWO_WAY,
    is_code,
    is_number,
    number_pattern,
    quoted,
)
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.samples import Remarks
from svmrepro.errors import InputError

# Beyond this, a sum of squares overflows.
MAX_MAGNITUDE = 1e150
# This many different fractions make a column numeric, however much text it holds.
_MEASUREMENTS = 3
# Whole numbers are codes if this share of their column is codes with letters.
_SHARE_OF_CODES = 0.1
_MARKS = {".": "point", ",": "comma"}
_OTHER = {".": ",", ",": "."}
_NUMBER_BY_MARK = {mark: re.compile(number_pattern(mark)) for mark in _MARKS}
_TWO_WAY = re.compile(TWO_WAY)
# Cells in which the mark groups thousands beyond doubt.
_GROUPING = {mark: re.compile(rf"{SIGN}\d{{1,3}}[{mark}]\d{{3}}[.,].*") for mark in _MARKS}
_SMALL_WHOLE = re.compile(r"[+-]?[1-9]\d{0,2}")
# Amounts such as $5, 12% or (3.5) are not read, but they are no categories either.
_AMOUNT = re.compile(r"[-+(]?[$€£¥]? ?[-+]?[\d.,' ]*\d\s?[%$€£¥)-]?|[-+]?inf(inity)?|[-+]?∞", re.I)


class _Find(NamedTuple):
    place: str
    cell: str


def is_in_range(values: np.ndarray) -> bool:
    """Whether no value is infinite or too large. NaN is a gap, and passes."""
    return not (np.fmax.reduce(values) > MAX_MAGNITUDE or np.fmin.reduce(values) < -MAX_MAGNITUDE)


def proves(mark: str, cell: str) -> bool:
    """Whether the cell is a number only if this is the decimal mark."""
    if _OTHER[mark] in cell and _GROUPING[_OTHER[mark]].fullmatch(cell):
        return True
    return bool(
        mark in cell and _NUMBER_BY_MARK[mark].fullmatch(cell) and not _TWO_WAY.fullmatch(cell)
    )


def read_numbers(grid: Grid, column: Column, required: bool = False) -> np.ndarray | None:
    """Return the values, or None for a column of words. Call `apply_decimal_mark` on them next.

    A column that is numeric but for some stray text is refused, and so are words where numbers
    are `required`.
    """
    if (texts := column.texts) is None:
        return column.cells
    is_gap = np.array([text in column.missing for text in texts])
    # Python would read 2024_01 as a number.
    values = np.array([_float_or_nan(text.replace("_", "x").replace(",", ".")) for text in texts])
    unread = np.flatnonzero(~(np.abs(values) <= MAX_MAGNITUDE))
    values[unread] = [_grouped(texts[code]) for code in unread]
    values[is_gap] = np.nan
    if not (is_stray := np.isnan(values) & ~is_gap).any():
        return values[column.cells]
    sizes = np.bincount(column.cells)
    stray: dict[str, int] = {}
    for code in np.flatnonzero(is_stray):
        stray[texts[code]] = stray.get(texts[code], 0) + int(sizes[code])
    is_value = ~np.isnan(values)
    if not required and _are_words(stray, np.unique(values[is_value]), sizes[is_value].sum()):
        return None
    raise _stray_error(grid, column, stray)


def _float_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def _grouped(cell: str) -> float:
    """Read a number with grouped thousands or a typographic minus. Other text gives NaN."""
    for mark, pattern in _NUMBER_BY_MARK.items():
        if pattern.fullmatch(cell):
            grouping = "" if _TWO_WAY.fullmatch(cell) else _OTHER[mark]
            digits = re.sub(rf"[\s'’{grouping}]", "", cell)
            value = float(re.sub(f"[{MINUS_SIGNS}]", "-", digits.replace(",", ".")))
            return value if abs(value) <= MAX_MAGNITUDE else math.nan
    return math.nan


def _are_words(texts: dict[str, int], numbers: np.ndarray, n_numbers: int) -> bool:
    """Whether a column holds words, given how often each text occurs and its distinct numbers.

    The words must outnumber the numbers and be no less varied, so "none" in a column of weights is
    stray text. Or else they must be several codes with digits in them, among whole numbers.
    """
    if (n_fractions := (numbers != np.round(numbers)).sum()) >= _MEASUREMENTS:
        return False
    n_cells = sum(texts.values()) + n_numbers
    codes = [size for text, size in texts.items() if is_code(text)]
    if (
        not n_fractions
        and len(codes) > max(1, len(texts) / 2)
        and sum(codes) >= _SHARE_OF_CODES * n_cells
    ):
        return True
    words = [n for text, n in texts.items() if not _AMOUNT.fullmatch(text) or _is_dotted_code(text)]
    return 2 * sum(words) > n_cells and len(words) >= len(numbers) + len(texts) - len(words)


def _is_dotted_code(text: str) -> bool:
    """Whether the text is like the date 24.12.2020 or the version 1.2.3."""
    return text.count(".") > 1 and text.replace(".", "").isdecimal()


def _stray_error(grid: Grid, column: Column, stray: dict[str, int]) -> InputError:
    index, cell = column.first(stray.__contains__) or (0, "")
    if is_number(cell) or math.isinf(_float_or_nan(cell)):
        cause = f"is infinite, or past the limit of {MAX_MAGNITUDE:g}"
    else:
        cause = "is not a plain number, but the column is numeric"
    others = f" ({more:,} more such cells follow)" if (more := sum(stray.values()) - 1) else ""
    header = " If that row is the header, give dataset.header=true." * (
        index == 0 and not grid.has_header
    )
    return InputError(
        f"{grid.place(column, index)}: {quoted(cell)} {cause}{others}. Correct or empty the cell, "
        "leave the column out with dataset.drop, or declare it words with dataset.categorical."
        + header
    )


def apply_decimal_mark(
    grid: Grid, numeric: list[np.ndarray], decimal: str | None, remarks: Remarks
) -> list[np.ndarray]:
    """Find the file's one decimal mark, and correct the values in which the other groups digits.

    `numeric` has the values of the grid's columns from `read_numbers`, which takes
    1.234 and 1,234 alike for a little more than 1.
    """
    columns = grid.columns
    mark = next((column.mark for column in columns if column.mark), None)
    if mark is None or _search(grid, columns, lambda cell: _OTHER[mark or ""] in cell):
        # The parsed numbers settle nothing, or other cells contradict them. Their text decides.
        in_doubt = [column for column in columns if column.needs_mark]
        columns = grid.with_text(in_doubt).columns
        mark = decimal or _detect_mark(grid, columns)
    other = _OTHER[mark]
    if decimal and (clash := _search(grid, columns, lambda cell: proves(other, cell))):
        raise InputError(
            f"{clash.place}: {quoted(clash.cell)} does not fit dataset.decimal={_MARKS[mark]}. "
            "Correct the cell, or that key."
        )

    def is_ambiguous(cell: str) -> bool:
        return other in cell and bool(_TWO_WAY.fullmatch(cell))

    ambiguous = _search(grid, columns, is_ambiguous)
    grouped = _search(grid, columns, _GROUPING[other].fullmatch)
    if ambiguous and not grouped and not decimal:
        raise _two_way_error(ambiguous)
    if mark == "," and grid.sep:
        remarks.notes.append(f"Numbers in {grid.source} have a decimal comma.")
    if example := ambiguous or grouped:
        remarks.notes.append(
            f"In {grid.source}, a {_MARKS[other]} groups thousands, as in {example.cell}."
        )
    corrected = list(numeric)
    for at, column in enumerate(columns if ambiguous else []):
        if column.texts is not None:
            is_grouped = np.array([is_ambiguous(text) for text in column.texts])[column.cells]
            corrected[at] = np.where(is_grouped, np.round(numeric[at] * 1000), numeric[at])
    return corrected


def _detect_mark(grid: Grid, columns: list[Column]) -> str:
    point = _search(grid, columns, lambda cell: proves(".", cell))
    comma = _search(grid, columns, lambda cell: proves(",", cell))
    if point and comma:
        raise InputError(
            f"{point.place} holds {quoted(point.cell)}, but {comma.place} holds "
            f"{quoted(comma.cell)}. A file has one decimal mark: correct the odd one out, or leave "
            "its column out with dataset.drop."
        )
    if point or comma:
        return "." if point else ","
    # Semicolons hint at a country that writes 1.234 for 1234. So does 850 in the same column.
    for column in columns if grid.sep != "," else []:
        ambiguous = _search(grid, [column], lambda cell: "." in cell and _TWO_WAY.fullmatch(cell))
        if ambiguous and (grid.sep == ";" or column.first(_SMALL_WHOLE.fullmatch)):
            raise _two_way_error(ambiguous)
    return "."


def _search(grid: Grid, columns: list[Column], wanted: Callable[[str], object]) -> _Find | None:
    for column in columns:
        if found := column.first(wanted):
            return _Find(grid.place(column, found[0]), found[1])
    return None


def _two_way_error(find: _Find) -> InputError:
    cell = find.cell
    mark = "." if "." in cell else ","
    return InputError(
        f"{find.place}: {quoted(cell)} could be read two ways. Give "
        f"dataset.decimal={_MARKS[mark]} for {cell.replace(',', '.')}, or "
        f"dataset.decimal={_MARKS[_OTHER[mark]]} for {cell.replace(mark, '')}."
    )
