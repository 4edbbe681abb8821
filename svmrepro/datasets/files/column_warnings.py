"""Warnings about columns that can be read, but are probably not meant as they are read."""

import re
import shlex
from collections import defaultdict

import numpy as np

from svmrepro.datasets.files.cells import quoted
from svmrepro.datasets.files.grid import Column

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|idx|no|nr|number|code)($|[\W_]))|[a-z]I[dD]$"
)
_QUANTITY = re.compile(r"[-+<>~]?\d")
# With fewer rows, values differ by chance.
_ENOUGH_ROWS = 20
_MOST_RANGES = 15


def numeric_warnings(column: Column, values: np.ndarray) -> list[str]:
    values = values[~np.isnan(values)]
    if len(values) < _ENOUGH_ROWS or (values != np.round(values)).any():
        return []
    n_distinct = len(np.unique(values))
    has_id_name = _ID_NAME.search(column.name) is not None
    if n_distinct < (0.5 if has_id_name else 0.9) * len(values):
        return []
    # Named amounts, such as prices, also differ from row to row.
    is_serial = (np.diff(values) > 0).all() or np.ptp(values) < 2 * len(values)
    if has_id_name or is_serial or not column.name or values.min() >= 1e6:
        return [_id_warning(column, n_distinct, len(values))]
    return []


def word_warnings(column: Column, words: list[str], n_rows: int) -> list[str]:
    if n_rows >= _ENOUGH_ROWS and 2 * len(words) > n_rows:
        return [_id_warning(column, len(words), n_rows), *_quantity_warning(column, words)]
    spellings = defaultdict(list)
    for word in words:
        spellings[word.casefold().rstrip(".")].append(word)
    alike = next((group for group in spellings.values() if len(group) > 1), None)
    if alike:
        return [
            f"Column {column.title} has both {quoted(alike[0])} and {quoted(alike[1])}, which "
            "count as different words."
        ]
    return _quantity_warning(column, words)


def _quantity_warning(column: Column, words: list[str]) -> list[str]:
    quantities = list(filter(_QUANTITY.match, words))
    if len(quantities) <= max(_MOST_RANGES, len(words) / 2):
        return []
    return [
        f"Column {column.title} is read as words, but looks like dates or numbers with a unit, "
        f"such as {quoted(quantities[0])}. To use their size, save them as plain numbers."
    ]


def _id_warning(column: Column, n_distinct: int, n_rows: int) -> str:
    return (
        f"Column {column.title} looks like an ID: it has {n_distinct:,} different values in "
        f"{n_rows:,} rows. If it is one, add dataset.drop={shlex.quote(column.title)}."
    )
