"""Tells columns of numbers from columns of words, and finds the file's decimal mark."""

import math
import re
from typing import NamedTuple

import numpy as np

from svmrepro.datasets.files.cells import (
    GROUPING,
    MINUS_SIGNS,
    NUMBER_BY_MARK,
    OTHER_MARK,
    SIGN,
    SIGNS,
    TWO_WAY,
    is_code,
    is_number,
    proves,
    quoted,
)
from svmrepro.datasets.files.table import Cell, Table
from svmrepro.datasets.samples import Reading
from svmrepro.errors import InputError

# Beyond this, a sum of squares overflows.
MAX_MAGNITUDE = 1e150
# This many different fractions make a column numeric, however much text it holds.
_MEASUREMENTS = 3
# A column of whole numbers is read as words if this share of it is codes such as A12.
_SHARE_OF_CODES = 0.1
# Copying this many values at a time keeps the transposition within the processor's cache.
_BLOCK_VALUES = 2**17
_MARKS = {".": "point", ",": "comma"}
_SMALL_WHOLE = re.compile(r"[+-]?[1-9]\d{0,2}")
# Amounts such as (3.5), or $5 mixed with 12%, cannot be read. They are refused, and not taken for
# categories.
_AMOUNT = re.compile(r"[-+(]?[$€£¥]? ?[-+]?[\d.,' ]*\d\s?[%$€£¥)-]?|[-+]?inf(inity)?|[-+]?∞", re.I)


class Notation(NamedTuple):
    """How a file writes its numbers. The fields are as in `Schema`."""

    decimal: str | None
    groups_thousands: bool


def read_numbers(
    table: Table, columns: list[int], signs: dict[int, str], reading: Reading
) -> tuple[np.ndarray, Notation]:
    """The values of numeric columns. A cell may have its column's sign, but no other text."""
    table = without_signs(table, signs)
    written = [at for at in columns if at not in table.parsed]
    values = {at: column_values(table, at, required=True) for at in written}
    notation = _notation(table, written, signs, reading)
    cells = table.frame[columns]
    for at in written:
        codes, texts = table.texts(at)
        is_grouped = np.array([_groups(text, notation.decimal or ".") for text in texts])[codes]
        cells.isetitem(
            columns.index(at), np.where(is_grouped, np.round(values[at] * 1e3), values[at])
        )
    numbers = np.empty(cells.shape)
    step = max(4096, _BLOCK_VALUES // max(1, len(columns)))
    for start in range(0, len(numbers) if columns else 0, step):
        rows = slice(start, start + step)
        np.add(cells[rows].to_numpy(float), 0.0, out=numbers[rows])  # Makes -0 and 0 one value.
        if (is_vast := np.abs(numbers[rows]) > MAX_MAGNITUDE).any():
            row, slot = np.argwhere(is_vast)[0] + (start, 0)
            place = table.place(at := columns[slot], row)
            raise _stray_error(table, Cell(place, at, str(numbers[row, slot])), 1)
    return numbers, notation


def shared_sign(table: Table, at: int) -> str | None:
    """The sign of a column in which every cell is an amount such as $5, or every cell 12%."""
    texts = [] if at in table.parsed else table.texts(at)[1]
    present = [text for text in texts if text not in table.missing[at]]
    for sign in (sign for sign in SIGNS if present and sign in present[0]):
        if all(sign in text and is_number(_unsigned(text, sign)) for text in present):
            return sign
    return None


def without_signs(table: Table, signs: dict[int, str]) -> Table:
    frame = table.frame.copy(deep=False)
    for at in signs.keys() - table.parsed:
        codes, texts = table.texts(at)
        frame[at] = np.array([_unsigned(text, signs[at]) for text in texts], object)[codes]
    return table.with_cells(frame) if signs else table


def _unsigned(text: str, sign: str) -> str:
    unsigned = re.sub(rf"^({SIGN})[{sign}]\s*|\s*[{sign}]$", r"\1", text, count=1)
    return unsigned if is_number(unsigned) else text


def column_values(table: Table, at: int, required: bool = False) -> np.ndarray:
    """A column's values, or an empty array for a column of words.

    Both 1.234 and 1,234 are read as 1.234 here. `read_numbers` corrects that once the decimal mark
    is known.

    A column that is numeric but for some stray text is refused, and so are words where numbers
    are `required`.
    """
    if at in table.parsed:
        return table.frame[at].to_numpy(float)
    codes, texts = table.texts(at)
    is_gap = np.array([text in table.missing[at] for text in texts])
    # Python would read 2024_01 as a number.
    values = np.array([_float_or_nan(text.replace("_", "x").replace(",", ".")) for text in texts])
    unread = np.flatnonzero(~(np.abs(values) <= MAX_MAGNITUDE))
    values[unread] = [_grouped(texts[code]) for code in unread]
    values[is_gap] = np.nan
    if not (is_stray := np.isnan(values) & ~is_gap).any():
        return values[codes]
    sizes = np.bincount(codes)
    stray: dict[str, int] = {}
    for code in np.flatnonzero(is_stray):
        stray[texts[code]] = stray.get(texts[code], 0) + int(sizes[code])
    is_value = ~np.isnan(values)
    if not required and _are_words(stray, np.unique(values[is_value]), sizes[is_value].sum()):
        return np.empty(0)
    row = int(is_stray[codes].argmax())
    cell = Cell(table.place(at, row), at, texts[codes[row]])
    raise _stray_error(table, cell, sum(stray.values()), may_redeclare=not required)


def _float_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def _grouped(cell: str) -> float:
    """Read a number with grouped thousands or a typographic minus. Other text gives NaN."""
    for mark, pattern in NUMBER_BY_MARK.items():
        if pattern.fullmatch(cell):
            grouping = "" if TWO_WAY.fullmatch(cell) else OTHER_MARK[mark]
            digits = re.sub(rf"[\s'’{grouping}]", "", cell)
            value = float(re.sub(f"[{MINUS_SIGNS}]", "-", digits.replace(",", ".")))
            return value if abs(value) <= MAX_MAGNITUDE else math.nan
    return math.nan


def _are_words(texts: dict[str, int], numbers: np.ndarray, n_numbers: int) -> bool:
    """Whether a column holds words, given how often each text occurs and its distinct numbers.

    It does if its words outnumber its numbers and have at least as many distinct values. So "none"
    in a column of weights is stray text. It also does if its numbers are whole, and it has several
    codes such as A12.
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


def _stray_error(table: Table, cell: Cell, n_cells: int, may_redeclare: bool = False) -> InputError:
    if is_number(cell.text) or math.isinf(_float_or_nan(cell.text)):
        cause = f"is infinite, or past the limit of {MAX_MAGNITUDE:g}"
    else:
        cause = "is not a plain number, but the column is numeric"
    others = f" ({n_cells - 1:,} more such cells follow)" * (n_cells > 1)
    keys = ", leave the column out with dataset.drop, or name it in dataset.categorical"
    header = " If that row is the header, give dataset.header=true." * (
        cell.place == table.place(cell.column, 0) and not table.has_header
    )
    advice = f"Correct or empty the cell{keys * may_redeclare}.{header}"
    return InputError(f"{cell} {cause}{others}. {advice}")


def _groups(cell: str, mark: str) -> bool:
    """Whether this is a cell such as 1,234, whose mark is not the decimal one."""
    return OTHER_MARK[mark] in cell and bool(TWO_WAY.fullmatch(cell))


def _notation(
    table: Table, columns: list[int], signs: dict[int, str], reading: Reading
) -> Notation:
    """Find the file's one decimal mark from these columns of text, or refuse to guess."""
    given, training = reading.settings.decimal, reading.precedent
    shown = _shown_mark(table, columns, given) or training.decimal or _assumed_mark(table, columns)
    mark = shown or "."
    other = OTHER_MARK[mark]
    ambiguous = table.first(columns, lambda cell: _groups(cell, mark))
    grouped = table.first(columns, GROUPING[other].fullmatch)
    # A price such as $1,234 cannot have three decimals, so its comma groups thousands. Euros often
    # have a decimal comma, so they count only in a comma-separated file.
    currencies = "$£¥₹" + "€" * (table.sep == ",")
    prices = [at for at in columns if mark == "." and signs.get(at, "%") in currencies]
    groups_thousands = bool(
        given
        or grouped
        or table.first(prices, lambda cell: _groups(cell, mark))
        or (training.groups_thousands and training.decimal == mark)
    )
    if ambiguous and not groups_thousands:
        raise _two_way_error(ambiguous)
    if mark == "," and table.sep:
        reading.notes.append(f"Numbers in {table.source} have a decimal comma.")
    if example := ambiguous or grouped:
        reading.notes.append(
            f"In {table.source}, a {_MARKS[other]} groups thousands, as in {example.text}."
        )
    return Notation(mark if groups_thousands else shown, groups_thousands)


def _shown_mark(table: Table, columns: list[int], given: str | None) -> str | None:
    """The mark that is given or that some cell proves. No cell may contradict it."""
    point = table.first(columns, lambda cell: proves(".", cell))
    comma = table.first(columns, lambda cell: proves(",", cell))
    mark = given or table.decimal or ("." if point else "," if comma else None)
    agreeing, clash = (point, comma) if mark == "." else (comma, point)
    if not clash:
        return mark
    if given:
        raise InputError(
            f"{clash} does not fit dataset.decimal={_MARKS[given]}. Correct the cell, or that key."
        )
    others = f"The first rows have a decimal {_MARKS[mark or '.']}"
    if agreeing:
        others = f"{agreeing.place} holds {quoted(agreeing.text)}"
    raise InputError(
        f"{others}, but {clash.place} holds {quoted(clash.text)}. A file has one decimal mark: "
        "correct the cell that differs, or leave its column out with dataset.drop."
    )


def _assumed_mark(table: Table, columns: list[int]) -> str | None:
    """Take the point in 1.234 for the decimal mark, unless something hints otherwise."""
    mark = None
    for at in columns:
        if ambiguous := table.first([at], lambda cell: _groups(cell, ",")):
            # 1.234 may mean 1234 in a file with semicolons, which come from countries that write it
            # so. It may also do so in a column with small whole numbers such as 850, unless the
            # file is comma-separated.
            if table.sep == ";" or (table.sep != "," and table.first([at], _SMALL_WHOLE.fullmatch)):
                raise _two_way_error(ambiguous)
            mark = "."
    return mark


def _two_way_error(cell: Cell) -> InputError:
    text = cell.text
    mark = "." if "." in text else ","
    return InputError(
        f"{cell} could be read two ways. Give "
        f"dataset.decimal={_MARKS[mark]} for {text.replace(',', '.')}, or "
        f"dataset.decimal={_MARKS[OTHER_MARK[mark]]} for {text.replace(mark, '')}."
    )
