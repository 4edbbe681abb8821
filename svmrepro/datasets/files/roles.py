"""Chooses the label and feature columns, and finds the same columns in a test table."""

import re
from collections import Counter

from svmrepro.common.text import count, listing
from svmrepro.datasets.files.cells import name_key
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.samples import Remarks
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError

# No name, or the one that pandas gives to a column without one.
_NO_NAME = re.compile(r"(Unnamed: \d+(\.\d+)?)?")
_FRACTION = re.compile(r"(?:^|\0)[+-]?\d*[.,]\d+(?:$|\0)")


def choose_columns(grid: Grid, settings: FileSettings, remarks: Remarks) -> list[int]:
    """The positions of the features, followed by that of the label."""
    dropped = {grid.find("drop", name) for name in settings.drop}
    index = _index_columns(grid)
    rest = [c for c in grid.columns if c.position not in dropped and c.position not in index]
    if settings.label is not None:
        label = grid.find("label", settings.label)
    else:
        label = next((c.position for c in reversed(rest) if c.name or not c.is_empty()), 0)
    if label in dropped and settings.label is not None:
        raise InputError(f"dataset.drop names the label column, {grid.columns[label].title}.")
    empty = {c.position for c in rest if c.position != label and c.is_empty()}
    features = [c.position for c in rest if c.position != label and c.position not in empty]
    if not features:
        raise InputError(
            f"{grid.source} has no feature left beside the label. Check dataset.drop and "
            "dataset.sep."
        )
    for reason, positions in (
        ("by dataset.drop", dropped),
        ("as a row index with no name", index - dropped - {label}),
        ("for holding no value", empty),
    ):
        if positions:
            titles = [grid.columns[position].title for position in sorted(positions)]
            remarks.notes.append(
                f"Left out {count(len(titles), 'column')} {reason}: {listing(titles)}."
            )
    return [*features, label]


def match_columns(train: Grid, test: Grid, used: list[int], remarks: Remarks) -> list[int]:
    """The test table's positions for the training table's: by name if both have a header."""
    if train.has_header and test.has_header:
        ours, theirs = _by_name(train), _by_name(test)
    else:
        ours, theirs = _by_order(train), _by_order(test)
        if len(ours) != len(theirs):
            raise InputError(
                f"{test.source} has {len(theirs)} columns, but {train.source} has {len(ours)}. "
                "Give both a header, so that they are matched by name, or check dataset.test_path."
            )
        remarks.notes.append(f"The columns of {test.source} are matched by position.")
    partner = {position: theirs.get(key) for key, position in ours.items()}
    if lacking := [train.columns[at].title for at in used if partner.get(at) is None]:
        raise InputError(
            f"{test.source} lacks {count(len(lacking), 'column')} of {train.source}: "
            f"{listing(lacking)}. It has {listing([c.title for c in test.columns])}. "
            "Check dataset.test_path, or leave features out with dataset.drop."
        )
    if extra := [test.columns[at].title for key, at in theirs.items() if key not in ours]:
        remarks.notes.append(
            f"Left out of {test.source}, as training lacks them: {listing(extra)}."
        )
    return [theirs[key] for key in map({at: key for key, at in ours.items()}.get, used)]


def _index_columns(grid: Grid) -> set[int]:
    """Leading columns with no name, as pandas and R write them, unless they hold measurements."""
    positions = set()
    for column in grid.columns if grid.has_header else []:
        if not _NO_NAME.fullmatch(column.name) or _FRACTION.search(column.text):
            break
        if not column.is_empty():
            positions.add(column.position)
    return positions


def _content(grid: Grid) -> list[Column]:
    index = _index_columns(grid)
    return [column for column in grid.columns if column.position not in index]


def _by_order(grid: Grid) -> dict[object, int]:
    return {order: column.position for order, column in enumerate(_content(grid))}


def _by_name(grid: Grid) -> dict[object, int]:
    """Map each column's name to its position. Columns of one name are numbered in order."""
    spellings = Counter(map(name_key, {column.name for column in grid.columns}))
    seen: Counter = Counter()
    positions: dict[object, int] = {}
    for column in grid.columns:
        # The letter case counts only where it tells two columns apart, such as x and X.
        name = column.name if spellings[name_key(column.name)] > 1 else name_key(column.name)
        positions[name, seen[name]] = column.position
        seen[name] += 1
    return positions
