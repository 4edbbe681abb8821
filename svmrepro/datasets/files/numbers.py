"""Tells columns of numbers from columns of words, and finds the file's decimal mark."""

import math
import re
from dataclasses import dataclass

import numpy as np

from svmrepro.datasets.files.cells import (
    MINUS_SIGNS,
    MISSING,
    SIGN,
    TWO_WAY,
    is_number,
    number_pattern,
    quoted,
)
from svmrepro.datasets.files.grid import CELL_END, Column, Grid
from svmrepro.datasets.samples import Remarks
from svmrepro.errors import InputError

# Beyond this, a sum of squares overflows.
MAX_MAGNITUDE = 1e150
# This many different fractions make a column numeric, however much text it holds.
_MEASUREMENTS = 3
_MARKS = {".": "point", ",": "comma"}
_OTHER = {".": ",", ",": "."}
_NUMBER_BY_MARK = {mark: re.compile(number_pattern(mark)) for mark in _MARKS}
_TWO_WAY = re.compile(TWO_WAY)
# Amounts such as $5, 12% or (3.5) are not read, but they are no categories either.
_AMOUNT = re.compile(r"[-+(]?[$€£¥]? ?[-+]?[\d.,' ]*\d\s?[%$€£¥)-]?|[-+]?inf(inity)?|[-+]?∞", re.I)


def _cell(pattern: str) -> re.Pattern:
    """Finds whole cells in a column's text, to which CELL_END is added at each end."""
    return re.compile(rf"{CELL_END}({pattern})(?={CELL_END})")


def _marked(mark: str) -> str:
    return rf"(?=[^{CELL_END}]*[{mark}])"


# Cells that are numbers under one decimal mark only, by that mark.
_PROOF = {
    mark: _cell(rf"{_marked('.,')}(?!{TWO_WAY}{CELL_END}){number_pattern(mark)}") for mark in _MARKS
}
# Cells in which the mark groups thousands beyond doubt, and cells in which it may.
_GROUPING = {mark: _cell(rf"{SIGN}\d{{1,3}}[{mark}]\d{{3}}[.,][^{CELL_END}]*") for mark in _MARKS}
_AMBIGUOUS = {mark: _cell(_marked(mark) + TWO_WAY) for mark in _MARKS}
_SMALL_WHOLE = _cell(r"[+-]?[1-9]\d{0,2}")


@dataclass(frozen=True)
class _Match:
    column: Column
    index: int
    cell: str


def read_numbers(grid: Grid, column: Column, required: bool = False) -> np.ndarray | None:
    """Return the values, or None for a column of words. Call `apply_decimal_mark` on them next.

    A column that is numeric but for some stray text is refused, and so are words where numbers
    are `required`.
    """
    # Python would read 2024_01 as a number.
    plain = column.text.replace("_", "x").replace(",", ".").split(CELL_END)
    try:
        values = np.fromiter(map(float, plain), float, len(plain))
    except ValueError:
        known = {cell: _float_or_nan(cell) for cell in set(plain)}
        values = np.fromiter(map(known.__getitem__, plain), float, len(plain))
    stray: dict[int, str] = {}
    if len(unread := np.flatnonzero(~(np.abs(values) <= MAX_MAGNITUDE))):
        cells = column.cells()
        odd = {cell: _grouped(cell) for cell in {cells[index] for index in unread.tolist()}}
        values[unread] = [odd[cells[index]] for index in unread.tolist()]
        unread = np.flatnonzero(np.isnan(values))
        stray = {index: cells[index] for index in unread.tolist() if cells[index] not in MISSING}
    if not stray:
        return values + 0.0  # Makes -0 and 0 one value.
    if not required and _are_words(list(stray.values()), values[~np.isnan(values)]):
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


def _are_words(texts: list[str], numbers: np.ndarray) -> bool:
    """Whether a column holds words: they must outnumber its numbers and be no less varied.

    So the word "none" in a column of weights is stray text, and not a category.
    """
    if len(np.unique(numbers[numbers != np.round(numbers)])) >= _MEASUREMENTS:
        return False
    distinct = set(texts)
    amounts = {text for text in distinct if _AMOUNT.fullmatch(text) and not _is_dotted_code(text)}
    n_words = len(texts) - (sum(text in amounts for text in texts) if amounts else 0)
    return 2 * n_words > len(texts) + len(numbers) and (
        len(distinct) - len(amounts) >= len(np.unique(numbers)) + len(amounts)
    )


def _is_dotted_code(text: str) -> bool:
    """Whether the text is like the date 24.12.2020 or the version 1.2.3."""
    return text.count(".") > 1 and text.replace(".", "").isdecimal()


def _stray_error(grid: Grid, column: Column, stray: dict[int, str]) -> InputError:
    index, cell = next(iter(stray.items()))
    if is_number(cell) or math.isinf(_float_or_nan(cell)):
        cause = f"is infinite, or past the limit of {MAX_MAGNITUDE:g}"
    else:
        cause = "is not a plain number, but the column is numeric"
    others = f" ({len(stray) - 1:,} more such cells follow)" if len(stray) > 1 else ""
    header = " If that row is the header, give dataset.header=true." * (
        index == 0 and not grid.has_header
    )
    return InputError(
        f"{grid.place(column, index)}: {quoted(cell)} {cause}{others}. Correct or empty the cell, "
        "leave the column out with dataset.drop, or declare it words with dataset.categorical."
        + header
    )


def apply_decimal_mark(
    grid: Grid, numeric: list[tuple[Column, np.ndarray]], decimal: str | None, remarks: Remarks
) -> None:
    """Find the file's one decimal mark, and correct the values in which the other groups digits.

    `read_numbers` takes 1.234 and 1,234 alike for a little more than 1.
    """
    columns = [column for column, _ in numeric]
    mark = decimal or _detect_mark(grid, columns)
    other = _OTHER[mark]
    if decimal and (clash := _proof(other, columns)):
        raise InputError(
            f"{grid.place(clash.column, clash.index)}: {quoted(clash.cell)} does not fit "
            f"dataset.decimal={_MARKS[mark]}. Correct the cell, or that key."
        )
    ambiguous = _search(_AMBIGUOUS[other], columns, other)
    grouped = _search(_GROUPING[other], columns, other)
    if ambiguous and not grouped and not decimal:
        raise _two_way_error(grid, ambiguous)
    if mark == "," and _has(columns, ","):
        remarks.notes.append(f"Numbers in {grid.source} have a decimal comma.")
    if example := ambiguous or grouped:
        remarks.notes.append(
            f"In {grid.source}, a {_MARKS[other]} groups thousands, as in {example.cell}."
        )
    for column, values in numeric if ambiguous else []:
        if other in column.text:
            rows = [other in cell and bool(_TWO_WAY.fullmatch(cell)) for cell in column.cells()]
            values[rows] = np.round(values[rows] * 1000)


def _detect_mark(grid: Grid, columns: list[Column]) -> str:
    point, comma = _proof(".", columns), _proof(",", columns)
    if point and comma:
        raise InputError(
            f"{grid.place(point.column, point.index)} holds {quoted(point.cell)}, but "
            f"{grid.place(comma.column, comma.index)} holds {quoted(comma.cell)}. A file has one "
            "decimal mark: correct the odd one out, or leave its column out with dataset.drop."
        )
    if point or comma:
        return "." if point else ","
    # Semicolons hint at a country that writes 1.234 for 1234. So does 850 in the same column.
    for column in columns if grid.sep != "," else []:
        ambiguous = _search(_AMBIGUOUS["."], [column], ".")
        if ambiguous and (grid.sep == ";" or _search(_SMALL_WHOLE, [column], ".")):
            raise _two_way_error(grid, ambiguous)
    return "."


def _proof(mark: str, columns: list[Column]) -> _Match | None:
    """A cell that is a number only if this is the decimal mark."""
    other = _OTHER[mark]
    return _search(_PROOF[mark], columns, mark) or _search(_GROUPING[other], columns, other)


def _has(columns: list[Column], mark: str) -> bool:
    return any(mark in column.text for column in columns)


def _search(pattern: re.Pattern, columns: list[Column], mark: str) -> _Match | None:
    """The first match in the columns that hold the mark."""
    for column in columns:
        if mark in column.text:
            text = f"{CELL_END}{column.text}{CELL_END}"
            if match := pattern.search(text):
                return _Match(column, text.count(CELL_END, 0, match.start()), match[1])
    return None


def _two_way_error(grid: Grid, find: _Match) -> InputError:
    cell = find.cell
    mark = "." if "." in cell else ","
    return InputError(
        f"{grid.place(find.column, find.index)}: {quoted(cell)} could be read two ways. Give "
        f"dataset.decimal={_MARKS[mark]} for {cell.replace(',', '.')}, or "
        f"dataset.decimal={_MARKS[_OTHER[mark]]} for {cell.replace(mark, '')}."
    )
