"""Chooses the label and feature columns, and finds the same columns in another table."""

import re
from collections import Counter
from collections.abc import Iterator

from svmrepro.common.text import count, listing
from svmrepro.datasets.files.cells import name_key
from svmrepro.datasets.files.identifiers import holds_fractions
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.samples import Reading, Schema
from svmrepro.errors import InputError

# No name, or the one that pandas gives to a column without one.
_NO_NAME = re.compile(r"(Unnamed: \d+(\.\d+)?)?")


def choose_columns(table: Table, reading: Reading) -> tuple[list[int], int]:
    """The positions of the features, and that of the label."""
    settings, label = reading.settings, _label_column(table, reading)
    dropped, kept = table.find_all("drop", settings.drop), table.find_all("keep", settings.keep)
    if both := listing(map(table.title, kept & dropped)):
        raise InputError(f"dataset.drop and dataset.keep both name {both}. Choose one.")
    if label in dropped and settings.label is not None:
        raise InputError(f"dataset.drop names the label column, {table.title(label)}.")
    features = set(range(len(table.names))) - {label}
    for reason, columns in (
        ("by dataset.drop", dropped),
        ("for deciding the folds", _fold_columns(table, reading)),
        ("as a row index with no name", _index_columns(table) - kept),
        ("that the file does not declare as input", table.unused - kept),
        ("for holding no value", table.empty_columns()),
    ):
        if titles := [table.title(at) for at in sorted(features & columns)]:
            reading.notes.append(
                f"Left out {count(len(titles), 'column')} {reason}: {listing(titles)}."
            )
        features -= columns
    if not features:
        raise InputError(
            f"{table.source} has no feature left beside the label. Check dataset.drop and "
            "dataset.sep."
        )
    return sorted(features), label


def columns_needing_text(head: Table, reading: Reading) -> set[int]:
    """The columns whose spelling matters or that are not used, judged by a table's first rows."""
    settings, schema = reading.settings, reading.schema
    if schema is None:
        words = head.find_all("categorical", settings.categorical)
        label = {_label_column(head, reading)} if settings.target == "classes" else set()
        return words | label | head.find_all("drop", settings.drop)
    try:
        partners = match_columns(schema, head, reading.silent())
    except InputError:
        return set(head.frame)  # These first rows may lack a column that later rows have.
    return set(head.frame) - {partners[at] for at in schema.features if at not in schema.words}


def _fold_columns(table: Table, reading: Reading) -> set[int]:
    return {table.find(*named)} if (named := reading.settings.fold_key) else set()


def _label_column(table: Table, reading: Reading) -> int:
    if reading.settings.label is not None:
        return table.find("label", reading.settings.label)
    if table.label is not None:
        return table.label
    passed = table.find_all("drop", reading.settings.drop) | _index_columns(table)
    passed |= _fold_columns(table, reading)
    rest = (at for at in reversed(range(len(table.names))) if at not in passed)
    return next((at for at in rest if table.names[at] or not table.gaps([at]).all()), 0)


def match_columns(schema: Schema, table: Table, reading: Reading) -> dict[int, int]:
    """The position in `table` of each of the training file's columns that it has.

    Columns are matched by name if both files have a header, and otherwise by their order.
    """
    columns = content_columns(table)
    if reading.is_new and table.names == schema.headings():
        return dict(zip(schema.features, table.frame, strict=True))
    if schema.has_header and table.has_header:
        columns = list(table.frame) if _NO_NAME.fullmatch(schema.names[0]) else columns
        names = _without_suffixes([table.names[at] for at in columns], set(schema.names))
        theirs = dict(zip(_keys(names), columns, strict=True))
        ours = enumerate(_keys(schema.names))
        partners = {at: theirs.pop(key) for at, key in ours if key in theirs}
        if extra := listing(map(table.title, theirs.values())):
            reading.notes.append(f"Left out of {table.source}, as training lacks them: {extra}.")
    else:
        whole = list(range(len(schema.names)))
        unlabelled = [[at for at in whole if at != schema.label], schema.features]
        fitting = [at for at in [whole, *unlabelled * reading.is_new] if len(at) == len(columns)]
        if not fitting:
            raise InputError(
                f"{table.source} has {len(columns)} columns, but {schema.source} has {len(whole)}. "
                "Give both a header, so that they are matched by name, or check the file's path."
            )
        partners = dict(zip(fitting[0], columns, strict=True))
        reading.notes.append(f"The columns of {table.source} are matched by position.")
    needed = [*schema.features, *[schema.label] * (not reading.is_new)]
    if lacking := [schema.names[at] or str(at) for at in needed if at not in partners]:
        raise InputError(
            f"{table.source} lacks {count(len(lacking), 'column')} of {schema.source}: "
            f"{listing(lacking)}. It has {listing(map(table.title, table.frame))}. "
            "Check the file's path, or train again with these columns in dataset.drop."
        )
    return partners


def _index_columns(table: Table) -> set[int]:
    """Leading columns with no name, as pandas and R write them, unless they hold measurements."""
    positions = set()
    for at, name in enumerate(table.names if table.has_header else []):
        if not _NO_NAME.fullmatch(name) or holds_fractions(table, at):
            break
        if not table.gaps([at]).all():
            positions.add(at)
    return positions


def content_columns(table: Table) -> list[int]:
    return sorted(set(table.frame) - _index_columns(table))


def _without_suffixes(names: list[str], expected: set[str]) -> list[str]:
    """Undo pandas' renaming of repeated and empty names, unless training had the new name."""
    given = set(names)

    def original(name: str) -> str:
        stem = re.sub(r"\.\d+$", "", name)
        return "" if _NO_NAME.fullmatch(name) else stem if stem in given else name

    return [name if name in expected else original(name) for name in names]


def _keys(names: list[str]) -> Iterator[tuple[str, int]]:
    """A key for each name, by which columns are matched. Columns of one name are numbered."""
    spellings = Counter(map(name_key, set(names)))
    seen: Counter = Counter()
    for name in names:
        # The letter case counts only where it tells two columns apart, such as x and X.
        key = name if spellings[name_key(name)] > 1 else name_key(name)
        yield key, seen[key]
        seen[key] += 1
