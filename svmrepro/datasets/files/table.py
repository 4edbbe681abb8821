"""From the grids of a training table and a test table to `Samples`."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from svmrepro.datasets.files.cells import MISSING
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.files.labels import read_labels
from svmrepro.datasets.files.numbers import read_numbers, settle_marks
from svmrepro.datasets.files.roles import choose_columns, match_columns
from svmrepro.datasets.files.suspects import doubt_numbers, doubt_words
from svmrepro.datasets.preprocessing import MAX_CATEGORIES
from svmrepro.datasets.samples import Remarks, Rows, Samples
from svmrepro.datasets.summary import counted, listed
from svmrepro.errors import InputError


@dataclass(frozen=True)
class _Feature:
    """A column's values in each file, and its words unless it is numeric."""

    column: Column
    values: list[np.ndarray]
    words: list[str] | None


def table_samples(train: Grid, test: Grid | None, settings: dict, remarks: Remarks) -> Samples:
    used = choose_columns(train, settings, remarks)
    declared = {train.find("categorical", name) for name in settings["categorical"]}
    # From here on, the grids have the same columns in the same order, with the label last.
    grids = [_select(train, used)]
    if test is not None:
        grids.append(_select(test, match_columns(train, test, used, remarks)))
    grids = [_usable_rows(grid, settings["missing"] == "drop", remarks) for grid in grids]
    labels = read_labels([(grid, grid.columns[-1]) for grid in grids], settings["folds"], remarks)

    features = [_feature(grids, at, used[at] in declared) for at in range(len(used) - 1)]
    numeric = [feature for feature in features if feature.words is None]
    worded = [feature for feature in features if feature.words is not None]
    rows = []
    for part, (grid, y) in enumerate(zip(grids, labels, strict=True)):
        pairs = zip(grid.columns, features, strict=False)
        read = [(column, f.values[part]) for column, f in pairs if f.words is None]
        settle_marks(grid, read, settings["decimal"], remarks)
        rows.append(Rows(_stack(numeric, part, len(y)), _stack(worded, part, len(y)), y))
        remarks.notes += _missing_notes(grid, features, part)
    _remark_on_features(features, remarks)
    is_plane = len(numeric) == 2 and not worded
    axes = [f.column.name or f"column {f.column.title}" for f in numeric] if is_plane else None
    return Samples(rows[0], rows[1] if test else None, grids[0].columns[-1].title, axes)


def _select(grid: Grid, positions: list[int]) -> Grid:
    return dataclasses.replace(grid, columns=[grid.columns[position] for position in positions])


def _usable_rows(grid: Grid, drop_incomplete: bool, remarks: Remarks) -> Grid:
    *features, label = grid.columns
    kept = np.ones(len(grid.rows), dtype=bool)
    for columns, reason, advice in (
        ([label], f"no label in column {label.title}", "Choose another dataset.label"),
        (features if drop_incomplete else [], "a missing value", "Give dataset.missing=impute"),
    ):
        gaps = np.zeros_like(kept)
        for column in columns:
            gaps |= np.fromiter(map(MISSING.__contains__, column.cells()), bool) & kept
        kept &= ~gaps
        if not kept.any():
            raise InputError(f"Every row of {grid.source} has {reason}. {advice}.")
        if gaps.any():
            # Losing most of a file is more than a footnote.
            sentences = remarks.warnings if gaps.mean() > 0.5 else remarks.notes
            sentences.append(
                f"Skipped {counted(int(gaps.sum()), 'row')} of {grid.source} with {reason}: "
                f"row {listed(grid.rows[gaps].tolist(), 5)}."
            )
    return grid if kept.all() else grid.keep(kept)


def _feature(grids: list[Grid], at: int, is_declared_words: bool) -> _Feature:
    """The training file alone decides whether a column is numeric."""
    column = grids[0].columns[at]
    if not is_declared_words and (first := read_numbers(grids[0], column)) is not None:
        others = [read_numbers(grid, grid.columns[at], required=True) for grid in grids[1:]]
        return _Feature(column, [first, *(v for v in others if v is not None)], None)
    coded = [grid.columns[at].words() for grid in grids]
    words = sorted(set(coded[0][1]) - MISSING)
    rank = {word: float(index) for index, word in enumerate(words)} | dict.fromkeys(MISSING, np.nan)
    # Words that only the test file has share a rank, which training never sees.
    values = [np.array([rank.get(w, len(words)) for w in found], float)[at] for at, found in coded]
    return _Feature(column, values, words)


def _stack(features: list[_Feature], part: int, n_rows: int) -> np.ndarray:
    if not features:
        return np.empty((n_rows, 0))
    return np.column_stack([feature.values[part] for feature in features])


def _missing_notes(grid: Grid, features: list[_Feature], part: int) -> list[str]:
    counts = [(f.column.title, int(np.isnan(f.values[part]).sum())) for f in features]
    if not (total := sum(count for _, count in counts)):
        return []
    where = listed([f"column {title} ({count:,})" for title, count in counts if count])
    return [
        f"Imputed {counted(total, 'missing value')} of {grid.source} with the training rows' "
        f"median or commonest word: {where}."
    ]


def _remark_on_features(features: list[_Feature], remarks: Remarks) -> None:
    coded, capped, unseen = [], [], []
    for feature in features:
        column, words, (train, *test) = feature.column, feature.words, feature.values
        if words is None:
            remarks.warnings += doubt_numbers(column, train)
            continue
        remarks.warnings += doubt_words(column, words, len(train))
        coded.append(f"{column.title} ({counted(len(words), 'word')})")
        if len(words) > MAX_CATEGORIES:
            capped.append(column.title)
        if test and (count := int((test[0] == len(words)).sum())):
            unseen.append(f"column {column.title} ({counted(count, 'cell')})")
    if coded:
        remarks.notes.append(f"One-hot coded {counted(len(coded), 'column')}: {listed(coded)}.")
    if capped:
        remarks.notes.append(
            f"All but the {MAX_CATEGORIES - 1} commonest words share one feature in: "
            f"{listed(capped)}."
        )
    if unseen:
        remarks.warnings.append(f"The test file has words that training lacks: {listed(unseen)}.")
