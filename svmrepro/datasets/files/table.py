"""Turns the grids of a training table and a test table into `Samples`."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from svmrepro.common.text import count, listing
from svmrepro.datasets.files.cells import MISSING
from svmrepro.datasets.files.column_warnings import numeric_warnings, word_warnings
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.files.labels import read_labels
from svmrepro.datasets.files.numbers import apply_decimal_mark, read_numbers
from svmrepro.datasets.files.roles import choose_columns, content_columns, match_columns
from svmrepro.datasets.preprocessing import MAX_CATEGORIES
from svmrepro.datasets.samples import Remarks, Rows, Samples, Schema
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError


@dataclass(frozen=True)
class _Feature:
    """A column's values in each file, and its words unless it is numeric."""

    column: Column
    values: list[np.ndarray]
    words: list[str] | None


def table_samples(
    train: Grid, test: Grid | None, settings: FileSettings, remarks: Remarks
) -> Samples:
    used = choose_columns(train, settings, remarks)
    declared = {train.find("categorical", name) for name in settings.categorical}
    content = sorted({*used, *(column.position for column in content_columns(train))})
    schema = Schema(
        source=train.source,
        labels=[],
        has_header=train.has_header,
        names=[train.columns[position].name for position in content],
        features=[content.index(position) for position in used[:-1]],
        label=content.index(used[-1]),
    )
    # From here on, the grids have the same columns in the same order, with the label last.
    grids = [_select(train, used)]
    if test is not None:
        grids.append(_select(test, match_columns(schema, test, remarks)))
    grids = [_usable_rows(grid, settings.missing == "drop", remarks) for grid in grids]
    labels = read_labels([(grid, grid.columns[-1]) for grid in grids], settings, remarks)

    features = [_feature(grids, at, used[at] in declared) for at in range(len(used) - 1)]
    numeric = [feature for feature in features if feature.words is None]
    worded = [feature for feature in features if feature.words is not None]
    rows = []
    for part, (grid, y) in enumerate(zip(grids, labels.codes, strict=True)):
        pairs = zip(grid.columns, features, strict=False)
        read = [(column, f.values[part]) for column, f in pairs if f.words is None]
        apply_decimal_mark(grid, read, settings.decimal, remarks)
        rows.append(
            Rows(_stack(numeric, part, len(y)), _stack(worded, part, len(y)), y, labels.classes)
        )
        remarks.notes += _missing_notes(grid, features, part)
    _remark_on_features(features, remarks)
    can_be_plotted = len(numeric) == 2 and not worded
    axes = (
        [f.column.name or f"column {f.column.title}" for f in numeric] if can_be_plotted else None
    )
    words = [at for at, f in zip(schema.features, features, strict=True) if f.words is not None]
    schema = schema.model_copy(update={"labels": labels.spelt, "words": words})
    label, known = grids[0].columns[-1].title, [f.words or [] for f in worded]
    return Samples(rows[0], rows[1] if test else None, label, axes, schema, known)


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
            # Skipping most of a file deserves a warning, and not just a note.
            sentences = remarks.warnings if gaps.mean() > 0.5 else remarks.notes
            sentences.append(
                f"Skipped {count(int(gaps.sum()), 'row')} of {grid.source} with {reason}: "
                f"row {listing(map(str, grid.rows[gaps].tolist()), 5)}."
            )
    return grid if kept.all() else grid.keep(kept)


def _feature(grids: list[Grid], at: int, is_declared_words: bool) -> _Feature:
    """Read one feature from each file. The training file decides whether it is numeric."""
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
    if not (total := sum(n for _, n in counts)):
        return []
    where = listing([f"column {title} ({n:,})" for title, n in counts if n])
    return [
        f"Imputed {count(total, 'missing value')} of {grid.source} with the training rows' "
        f"median or commonest word: {where}."
    ]


def _remark_on_features(features: list[_Feature], remarks: Remarks) -> None:
    coded, capped, unseen = [], [], []
    for feature in features:
        column, words, (train, *test) = feature.column, feature.words, feature.values
        if words is None:
            remarks.warnings += numeric_warnings(column, train)
            continue
        remarks.warnings += word_warnings(column, words, len(train))
        coded.append(f"{column.title} ({count(len(words), 'word')})")
        if len(words) > MAX_CATEGORIES:
            capped.append(column.title)
        if test and (n_unseen := int((test[0] == len(words)).sum())):
            unseen.append(f"column {column.title} ({count(n_unseen, 'cell')})")
    if coded:
        remarks.notes.append(f"One-hot coded {count(len(coded), 'column')}: {listing(coded)}.")
    if capped:
        remarks.notes.append(
            f"All but the {MAX_CATEGORIES - 1} commonest words share one feature in: "
            f"{listing(capped)}."
        )
    if unseen:
        remarks.warnings.append(f"The test file has words that training lacks: {listing(unseen)}.")
