"""Recognises columns that can be read, but are probably not meant as they are read."""

import re
import shlex
from collections import defaultdict

import numpy as np

from svmrepro.datasets.files.cells import is_code, is_number, quoted
from svmrepro.datasets.files.grid import Column
from svmrepro.datasets.samples import Remarks

# With fewer rows, values differ by chance.
ENOUGH_ROWS = 20
_ENOUGH_ROWS_UNDER_AN_ID_NAME = 6
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|idx|no|nr|number|code)($|[\W_]))|[a-z]I[dD]$"
)
_QUANTITY = re.compile(r"[-+<>~]?\d(?!\d*-[A-Z]+$)")
_MOST_RANGES = 15


def numbers_the_rows(column: Column, values: np.ndarray, rows: np.ndarray) -> bool:
    """Whether whole values count the rows, up or down. `rows` has the rows' numbers in the file.

    Under a name such as Id, the count may also have gaps, or be shuffled.
    """
    has_id_name = _ID_NAME.search(column.name)
    enough = _ENOUGH_ROWS_UNDER_AN_ID_NAME if has_id_name else ENOUGH_ROWS
    if len(values) < enough or not _are_whole(values):
        return False
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    if has_id_name:
        return bool((steps > 0).all()) or _is_shuffled_count(values)
    return bool(((steps >= 1) & (steps <= np.diff(rows))).all())


def warn_of_numbers(column: Column, values: np.ndarray, remarks: Remarks) -> None:
    if not _are_whole(values[:ENOUGH_ROWS][~np.isnan(values[:ENOUGH_ROWS])]):
        return
    values = values[~np.isnan(values)]
    if len(values) < ENOUGH_ROWS or not _are_whole(values):
        return
    has_id_name, rises = _ID_NAME.search(column.name), np.mean(np.diff(values) > 0)
    # Amounts, such as prices, also differ from row to row, but they come in no order.
    if has_id_name or not 0.05 < rises < 0.8 or _is_shuffled_count(values):
        n_distinct = len(np.unique(values))
        if n_distinct >= (0.5 if has_id_name else 0.9) * len(values):
            _warn_of_id(column, n_distinct, len(values), remarks)


def warn_of_words(column: Column, words: list[str], n_rows: int, remarks: Remarks) -> None:
    spellings = defaultdict(list)
    for word in words:
        spellings[word.casefold().rstrip(".")].append(word)
    if n_rows >= ENOUGH_ROWS and 2 * len(words) > n_rows:
        _warn_of_id(column, len(words), n_rows, remarks)
    elif any(map(is_number, words)) and any(map(is_code, words)):
        remarks.warnings.append(
            f"Column {column.title} mixes numbers with codes such as "
            f"{quoted(next(filter(is_code, words)))}, so all its cells are read as words."
        )
    elif alike := next((group for group in spellings.values() if len(group) > 1), None):
        remarks.warnings.append(
            f"Column {column.title} has both {quoted(alike[0])} and {quoted(alike[1])}, which "
            "count as different words."
        )
    quantities = list(filter(_QUANTITY.match, words))
    # Dates and units vary in their digits, and codes in their letters too.
    n_forms = len({re.sub(r"[^A-Za-z]", "", word) for word in quantities})
    if len(quantities) > max(_MOST_RANGES, len(words) / 2) and n_forms <= _MOST_RANGES:
        remarks.warnings.append(
            f"Column {column.title} is read as words, but looks like dates or numbers with a unit, "
            f"such as {quoted(quantities[0])}. To use their size, save them as plain numbers."
        )


def _are_whole(values: np.ndarray) -> bool:
    # The first values spare most columns the whole check.
    return all((part == np.round(part)).all() for part in (values[:ENOUGH_ROWS], values))


def _is_shuffled_count(values: np.ndarray) -> bool:
    return bool(np.ptp(values) == len(values) - 1) and len(np.unique(values)) == len(values)


def _warn_of_id(column: Column, n_distinct: int, n_rows: int, remarks: Remarks) -> None:
    warning = (
        f"Column {column.title} looks like an ID, which may give the label away: it has "
        f"{n_distinct:,} different values in {n_rows:,} rows. If it is one, add "
        f"dataset.drop={shlex.quote(column.title)}."
    )
    remarks.warnings.append(warning)
    remarks.leaks.append(warning)
