"""Recognises numbers and missing values in the text of one cell."""

import re
import unicodedata

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})


def missing_texts(na_values: list[str] | None) -> frozenset[str]:
    """The texts that mean a missing value. If `na_values` has -999, so does -999.0."""
    if na_values is None:
        return MISSING
    whole = [f"{text}.0" for text in na_values if text.removeprefix("-").isdecimal()]
    return frozenset({"", *na_values, *whole})


# Word processors turn a hyphen into a minus sign or a dash.
MINUS_SIGNS = "−–"
SIGN = rf"[+\-{MINUS_SIGNS}]?"
# The signs that an amount may have before or after it.
SIGNS = "%$€£¥₹"


def number_pattern(decimal: str) -> str:
    """Numbers with this decimal mark. The other mark, a space or an apostrophe groups thousands."""
    mark, other = re.escape(decimal), "," if decimal == "." else "."
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{other} \xa0\u202f'’]\d{{3}})+|\d+)"
    return rf"{SIGN}(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?"


# 1.234 and 1,234 are each a number under either mark, but not the same one.
TWO_WAY = re.compile(rf"{SIGN}[1-9]\d{{0,2}}[.,]\d{{3}}")
OTHER_MARK = {".": ",", ",": "."}
NUMBER_BY_MARK = {mark: re.compile(number_pattern(mark)) for mark in OTHER_MARK}
# Cells such as 1,234.5, in which the first mark can only be a thousands separator.
GROUPING = {mark: re.compile(rf"{SIGN}\d{{1,3}}[{mark}]\d{{3}}[.,].*") for mark in OTHER_MARK}
# The start of a number, a date or a bound such as <0.1.
QUANTITY = re.compile(r"[-+<>~≤≥]?=? ?[.,]?\d(?!\d*-[A-Z]+$)")
_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}")


def is_number(cell: str) -> bool:
    return cell.isdecimal() or _NUMBER.fullmatch(cell) is not None


def proves(mark: str, cell: str) -> bool:
    """Whether the cell proves that `mark` is the decimal mark, as 1,5 does for the comma."""
    if OTHER_MARK[mark] in cell and GROUPING[OTHER_MARK[mark]].fullmatch(cell):
        return True
    return bool(
        mark in cell and NUMBER_BY_MARK[mark].fullmatch(cell) and not TWO_WAY.fullmatch(cell)
    )


def cell_text(value: object, decimal: str) -> str:
    if not isinstance(value, float):
        return str(value)
    text = str(value).removesuffix(".0").replace(".", decimal)
    # A fourth decimal keeps a numeric cell such as 1.234 from being taken for 1234.
    return f"{text}0" if TWO_WAY.fullmatch(text) else text


def is_code(cell: str) -> bool:
    """Whether the cell is like KX 5521, B/7 204 or 1037-QZ, and not like 12 kg or ca. 12."""
    return re.match(r"[A-Z].*\d|[a-z]+[-_/]?\d|\d+[-/][A-Z]", cell) is not None


def tidy(cell: str) -> str:
    """Put a cell on one line, with composed accents, single spaces and no control codes."""
    text = " ".join(unicodedata.normalize("NFC", cell).split())
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def name_key(name: str) -> str:
    return tidy(name).casefold()


def quoted(cell: str) -> str:
    """Quote a cell for a message, and shorten it if it is long."""
    return repr(cell if len(cell) <= 60 else f"{cell[:57]}...")
