"""Reads the column that gives each row its group, its time or its fold."""

import re
import shlex
import warnings

import numpy as np
import pandas as pd

from svmrepro.common.text import count
from svmrepro.datasets.files.cells import is_number, quoted, tidy
from svmrepro.datasets.files.identifiers import group_candidates
from svmrepro.datasets.files.labels import class_key
from svmrepro.datasets.files.numbers import read_numbers
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.samples import FoldColumn, Reading
from svmrepro.errors import InputError

_NEVER_TESTED = (-1, "train", "training")
_FEWEST_GROUPS = 10
# A date that ends with its year. 24-01-15 does not match, since its year may come first.
_DAY_AND_MONTH = re.compile(
    r"(?<![\d:./-])(\d\d?)(?:([./]) ?|-(?=\d\d?-\d{4}))(\d\d?)[./-] ?(\d\d+)"
)
_SHORT_DATE = re.compile(r"\d\d?-\d\d?-\d\d(?!\d)")


def read_fold_column(
    table: Table, label: int, codes: np.ndarray | None, reading: Reading
) -> FoldColumn | None:
    """The column that a key names, or else an identifier with repeated values.

    `codes` gives each row's class, and is None for a numeric target.
    """
    if (named := reading.settings.fold_key) is None:
        is_wanted = (
            reading.rules.drops_and_groups_by_identifiers and reading.settings.groups is None
        )
        return _guess_groups(table, label, codes, reading) if is_wanted else None
    key, typed = named
    if (at := table.find(key, typed)) == label:
        raise InputError(f"dataset.{key} names the label column, {table.title(at)}.")
    if (gaps := table.gaps([at])[0]).any():
        raise InputError(
            f"{table.place(at, int(gaps.argmax()))} is missing, but dataset.{key} needs a value "
            "in every row. Fill the cell, or delete the row."
        )
    if key == "time":
        keys = np.unique(_times(table, at, reading), return_inverse=True)[1]
    else:
        keys = _ranks(table, at, are_folds=key == "fold_column")
    return FoldColumn(key, table.title(at), at, keys)


def independent_test_rows(
    train: Table, column: FoldColumn, test: Table, at: int, reading: Reading
) -> np.ndarray:
    """The rows of a test file that are in no training group, or later than all training rows.

    `at` is the column's position in the test file.
    """
    is_known = ~test.gaps([at])[0]
    if column.key == "groups":
        trained, (codes, texts) = set(map(_key, train.words(column.position))), test.texts(at)
        is_dependent = is_known & np.array([_key(text) in trained for text in texts])[codes]
        cause = f"a {column.title} that {train.source} has too"
        way_out = "give dataset.groups=false"
    else:
        cause = f"a {column.title} that is no later than the last of {train.source}"
        way_out = f"give dataset.drop={shlex.quote(column.title)} in place of dataset.time"
        is_dependent = np.zeros(len(is_known), bool)
        if is_known.any():
            last = _times(train, column.position, reading).max()
            times = _times(test.take(is_known), at, reading)
            if (times.dtype.kind == "M") != (last.dtype.kind == "M"):
                raise InputError(
                    f"Column {column.title} holds dates in one of {train.source} and "
                    f"{test.source}, and numbers in the other. Write both the same way."
                )
            is_dependent[is_known] = times <= last
    if is_dependent.all():
        raise InputError(
            f"Every row of {test.source} has {cause}, so its score would be too high. If that is "
            f"the test you want, {way_out}."
        )
    if n_rows := int(is_dependent.sum()):
        reading.warnings.append(
            f"Left out {count(n_rows, 'row')} of {test.source} with {cause}, since testing on "
            f"such rows makes a score too high. To keep them, {way_out}."
        )
    return np.flatnonzero(~is_dependent)


def _guess_groups(
    table: Table, label: int, codes: np.ndarray | None, reading: Reading
) -> FoldColumn | None:
    settings = reading.settings
    enough = settings.folds if isinstance(settings.folds, int) else _FEWEST_GROUPS
    passed = {label, *table.find_all("keep", settings.keep)}
    for at in (at for at in group_candidates(table) if at not in passed):
        keys, gaps = _ranks(table, at), table.gaps([at])[0]
        if not enough <= len(pd.unique(keys[~gaps])) < (~gaps).sum():
            continue
        keys[gaps] = len(keys) + np.arange(gaps.sum())
        # Where each class is one group, as under class_id, no class could ever be learned.
        if codes is None or (pd.Series(keys).groupby(codes).nunique() > 1).sum() > 1:
            title = table.title(at)
            alone = " A row without one is a group of its own." * bool(gaps.any())
            reading.notes.append(
                f"Rows with the same {title} stay together, as with dataset.groups="
                f"{shlex.quote(title)}.{alone} dataset.groups=false shuffles the rows one by one."
            )
            return FoldColumn("groups", title, at, keys, is_guessed=True)
    return None


def _ranks(table: Table, at: int, are_folds: bool = False) -> np.ndarray:
    """Each cell's place among the sorted values. Spellings such as p1 and P1 are one value."""
    codes, texts = table.texts(at)
    keys = list(map(_key, texts))
    untested = dict.fromkeys(_NEVER_TESTED, -1) if are_folds else {}
    ordered = sorted(set(keys) - untested.keys(), key=lambda key: (isinstance(key, str), key))
    rank = {key: place for place, key in enumerate(ordered)} | untested
    return np.array([rank[key] for key in keys])[codes]


def _key(text: str) -> int | float | str:
    # A float would merge long numbers.
    return int(text) if text.isdecimal() and len(text) < 99 else class_key(tidy(text))


def _times(table: Table, at: int, reading: Reading) -> np.ndarray:
    if at in table.parsed:
        values = table.frame[at].to_numpy()
    elif all(map(is_number, table.texts(at)[1])):
        values = read_numbers(table, [at], {}, reading.silent())[0].ravel()
    else:
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(
                _month_first(table, at), errors="coerce", format="mixed", utc=True
            )
        codes, texts = table.texts(at)
        is_unread = dates.isna() | [bool(_SHORT_DATE.match(text)) for text in texts]
        if (unread := is_unread[codes]).any():
            row = int(unread.argmax())
            raise InputError(
                f"{table.place(at, row)}: {quoted(texts[codes[row]])} is not a clear date or time. "
                "Write it like 2024-03-01 or 2024-03-01 14:30."
            )
        values = dates.tz_localize(None).to_numpy()[codes]
    return values


def _month_first(table: Table, at: int) -> list[str]:
    """The distinct cells, with the month before the day. A day past 12 tells which is which."""
    texts = table.texts(at)[1]
    dates = [found for text in texts if (found := _DAY_AND_MONTH.search(text))]
    day_first = next((date.string for date in dates if int(date[1]) > 12), None)
    day_second = next((date.string for date in dates if int(date[3]) > 12), None)
    unclear = next((date.string for date in dates if int(date[1]) != int(date[3])), None)
    if unclear and bool(day_first) == bool(day_second):
        cause = f"{quoted(unclear)} may have its day or its month first"
        if day_first and day_second:
            cause = f"{quoted(day_first)} has its day first, and {quoted(day_second)} its month"
        raise InputError(
            f"The order of day and month is ambiguous in column {table.title(at)} of "
            f"{table.source}: {cause}. Write the dates like 2024-03-01."
        )
    return [_DAY_AND_MONTH.sub(r"\3/\1/\4" if day_first else r"\1/\3/\4", text) for text in texts]
