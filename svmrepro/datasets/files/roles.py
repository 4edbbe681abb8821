"""Chooses the label and feature columns, and finds the same columns in a test table."""

import re
from collections import Counter
from collections.abc import Iterator

from svmrepro.common.text import count, listing
from svmrepro.datasets.files.cells import name_key
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.samples import Remarks, Schema
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError

# No name, or the one that pandas gives to a column without one.
_NO_NAME = re.compile(r"(Unnamed: \d+(\.\d+)?)?")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+")


def choose_columns(grid: Grid, settings: FileSettings, remarks: Remarks) -> list[int]:
    """The positions of the features, followed by that of the label."""
    dropped = {grid.find("drop", name) for name in settings.drop}
    kept = {grid.find("keep", name) for name in settings.keep}
    if both := listing(grid.columns[position].title for position in kept & dropped):
        raise InputError(f"dataset.drop and dataset.keep both name {both}. Choose one.")
    index = _index_columns(grid) - kept
    rest = [c for c in grid.columns if c.position not in dropped and c.position not in index]
    if settings.label is not None:
        label = grid.find("label", settings.label)
    elif grid.label is not None:
        label = grid.label
    else:
        label = next((c.position for c in reversed(rest) if c.name or not c.gaps().all()), 0)
    if label in dropped and settings.label is not None:
        raise InputError(f"dataset.drop names the label column, {grid.columns[label].title}.")
    empty = {c.position for c in rest if c.position != label and c.gaps().all()}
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


def match_columns(
    schema: Schema, grid: Grid, remarks: Remarks, needs_label: bool = True
) -> list[int]:
    """The positions in `grid` of the training file's features and label. -1 stands for no label.

    Columns are matched by name if both files have a header, and otherwise by their order.
    """
    used, columns = [*schema.features, schema.label], content_columns(grid)
    if schema.has_header and grid.has_header:
        if any(_NO_NAME.fullmatch(name) for name in schema.names[:1]):
            columns = grid.columns
        theirs = dict(zip(_keys([c.name for c in columns]), columns, strict=True))
        partners = {at: theirs.pop(key, None) for at, key in enumerate(_keys(schema.names))}
        if extra := listing(column.title for column in theirs.values()):
            remarks.notes.append(f"Left out of {grid.source}, as training lacks them: {extra}.")
    else:
        whole = list(range(len(schema.names)))
        unlabelled = [[at for at in whole if at != schema.label], schema.features]
        fitting = [at for at in [whole, *unlabelled * (not needs_label)] if len(at) == len(columns)]
        if not fitting:
            raise InputError(
                f"{grid.source} has {len(columns)} columns, but {schema.source} has {len(whole)}. "
                "Give both a header, so that they are matched by name, or check the file's path."
            )
        partners = dict(zip(fitting[0], columns, strict=True))
        remarks.notes.append(f"The columns of {grid.source} are matched by position.")
    needed = used if needs_label else schema.features
    if lacking := [schema.names[at] or str(at) for at in needed if partners.get(at) is None]:
        raise InputError(
            f"{grid.source} lacks {count(len(lacking), 'column')} of {schema.source}: "
            f"{listing(lacking)}. It has {listing([c.title for c in grid.columns])}. "
            "Check the file's path, or train without these features by dataset.drop."
        )
    return [column.position if (column := partners.get(at)) else -1 for at in used]


def _index_columns(grid: Grid) -> set[int]:
    """Leading columns with no name, as pandas and R write them, unless they hold measurements."""
    positions = set()
    for column in grid.columns if grid.has_header else []:
        if not _NO_NAME.fullmatch(column.name):
            break
        if column.first(_FRACTION.fullmatch) or column.mark or (column.cells % 1 > 0).any():
            break
        if not column.gaps().all():
            positions.add(column.position)
    return positions


def content_columns(grid: Grid) -> list[Column]:
    index = _index_columns(grid)
    return [column for column in grid.columns if column.position not in index]


def _keys(names: list[str]) -> Iterator[tuple[str, int]]:
    """A key for each name, by which columns are matched. Columns of one name are numbered."""
    spellings = Counter(map(name_key, set(names)))
    seen: Counter = Counter()
    for name in names:
        # The letter case counts only where it tells two columns apart, such as x and X.
        key = name if spellings[name_key(name)] > 1 else name_key(name)
        yield key, seen[key]
        seen[key] += 1
