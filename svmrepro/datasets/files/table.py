"""Turns the grids of a training table and a test table into `Samples`."""

import shlex

import numpy as np

from svmrepro.common.text import count, listing
from svmrepro.datasets.files.cells import is_number, quoted
from svmrepro.datasets.files.column_warnings import numbers_the_rows, warn_of_numbers, warn_of_words
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.files.labels import NO_LABEL, read_labels, with_label_text
from svmrepro.datasets.files.numbers import apply_decimal_mark, read_numbers
from svmrepro.datasets.files.roles import choose_columns, content_columns, match_columns
from svmrepro.datasets.preprocessing import MAX_CATEGORIES
from svmrepro.datasets.samples import Remarks, Rows, Samples, Schema
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError

# Copying this many values at a time keeps the transposition within the processor's cache.
_BLOCK_VALUES = 2**16


def table_samples(
    train: Grid, test: Grid | None, settings: FileSettings, remarks: Remarks
) -> Samples:
    declared = {train.find("categorical", name) for name in settings.categorical}
    declared |= {column.position for column in train.columns if column.is_nominal}
    # From here on, a grid holds the features and then the label.
    grid = _usable_rows(train.select(choose_columns(train, settings, remarks)), settings, remarks)
    *features, label = grid.columns
    values = {
        c.position: None if c.position in declared else read_numbers(grid, c) for c in features
    }
    row_numbers = _row_numbers(train, grid, values, settings, remarks)
    features = [column for column in features if column.position not in row_numbers]
    grid = grid.select([at for at, c in enumerate(grid.columns) if c.position not in row_numbers])
    is_words = [values[column.position] is None for column in features]

    content = sorted({column.position for column in (*grid.columns, *content_columns(train))})
    order = {position: at for at, position in enumerate(content)}
    schema = Schema(
        source=train.source,
        labels=[],
        na_values=settings.na_values,
        has_header=train.has_header,
        names=[train.columns[position].name for position in content],
        features=[order[column.position] for column in features],
        words=[order[c.position] for c in features if values[c.position] is None],
        label=order[label.position],
    )
    grids = [grid]
    if test is not None:
        grids.append(
            _usable_rows(test.select(match_columns(schema, test, remarks)), settings, remarks)
        )
    labels = read_labels([(one, one.columns[-1]) for one in grids], settings, remarks)

    rows: list[Rows] = []
    words: list[list[str]] = []
    for one, codes in zip(grids, labels.codes, strict=True):
        numbers, worded = read_features(one, is_words, settings, remarks, None if rows else values)
        words = words or [sorted(set(column.words()[1]) - column.missing) for column in worded]
        ranks = [_ranks(column, known) for column, known in zip(worded, words, strict=True)]
        index = np.searchsorted((test if rows and test else train).rows, one.rows)
        stacked = _stack(numbers, len(codes)), _stack(ranks, len(codes))
        rows.append(Rows(*stacked, codes, labels.classes, index))
        _note_gaps(one, remarks)
    _remark_on_features(features, values, words, rows, remarks)
    can_be_plotted = is_words == [False, False]
    return Samples(
        train=rows[0],
        test=rows[1] if test else None,
        label=label.title,
        axes=[c.name or f"column {c.title}" for c in features] if can_be_plotted else None,
        schema=schema.model_copy(update={"labels": labels.spelt, "exact_labels": labels.are_exact}),
        words=words,
        row_numbers=[train.columns[position].title for position in row_numbers],
    )


def read_features(
    grid: Grid,
    is_words: list[bool],
    settings: FileSettings,
    remarks: Remarks,
    read: dict | None = None,
) -> tuple[list[np.ndarray], list[Column]]:
    """The values of the numeric features, and the columns of words. The grid starts with them.

    `read` has what `read_numbers` has already given, by position.
    """
    numeric = grid.select([at for at, words in enumerate(is_words) if not words])
    worded = grid.select([at for at, words in enumerate(is_words) if words])
    values: list = [
        read[c.position] if read else read_numbers(grid, c, True) for c in numeric.columns
    ]
    numbers = apply_decimal_mark(numeric, values, settings.decimal, remarks)
    return numbers, worded.with_text(worded.columns).columns


def _usable_rows(grid: Grid, settings: FileSettings, remarks: Remarks) -> Grid:
    grid = with_label_text(grid, settings)
    *features, label = grid.columns
    if (named := label.first(lambda text: text in label.missing and text not in NO_LABEL)) and (
        settings.na_values is None
        and label.first(lambda text: text not in label.missing and not is_number(text))
    ):
        remarks.warnings.append(
            f"{grid.place(label, named[0])}: the label {quoted(named[1])} counts as missing, and "
            "its rows are skipped. If it is a class, give dataset.exact_labels=true, or list the "
            "missing values, as in 'dataset.na_values=[?]'."
        )
    kept = np.ones(len(grid.rows), dtype=bool)
    complete = features if settings.missing == "drop" else []
    for columns, reason, advice in (
        ([label], f"no label in column {label.title}", "Choose another dataset.label"),
        (complete, "a missing value", "Give dataset.missing=impute"),
    ):
        gaps = kept & np.any([column.gaps() for column in columns], axis=0)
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
    return grid if kept.all() else grid.take(kept)


def _row_numbers(
    train: Grid, grid: Grid, values: dict, settings: FileSettings, remarks: Remarks
) -> list[int]:
    """The positions of the features to leave out, since in a sorted file they reveal the label."""
    kept = {train.find("keep", name) for name in settings.keep}
    found = [
        column
        for column in grid.columns[:-1]
        if column.position not in kept
        and values[column.position] is not None
        and numbers_the_rows(column, values[column.position], grid.rows)
    ]
    # If no other feature is left, the user can only have meant these. A warning follows.
    if settings.first_release or len(found) == len(values):
        return []
    remarks.notes += [
        f"Left out column {column.title}, which only numbers the rows. "
        f"dataset.keep={shlex.quote(column.title)} brings it back."
        for column in found
    ]
    return [column.position for column in found]


def _ranks(column: Column, words: list[str]) -> np.ndarray:
    rank = {word: float(at) for at, word in enumerate(words)} | dict.fromkeys(
        column.missing, np.nan
    )
    codes, found = column.words()
    # Words that only the test file has share a rank, which training never sees.
    return np.array([rank.get(word, len(words)) for word in found], float)[codes]


def _stack(columns: list[np.ndarray], n_rows: int) -> np.ndarray:
    table = np.empty((n_rows, len(columns)))
    step = max(1024, _BLOCK_VALUES // max(1, len(columns)))
    for start in range(0, n_rows if columns else 0, step):
        block = np.array([column[start : start + step] for column in columns], float)
        np.add(block.T, 0.0, out=table[start : start + step])  # Makes -0 and 0 one value.
    return table


def _note_gaps(grid: Grid, remarks: Remarks) -> None:
    counts = [(column.title, int(np.count_nonzero(column.gaps()))) for column in grid.columns[:-1]]
    if total := sum(n for _, n in counts):
        where = listing([f"column {title} ({n:,})" for title, n in counts if n])
        remarks.notes.append(
            f"Imputed {count(total, 'missing value')} of {grid.source} with the training rows' "
            f"median or commonest word: {where}."
        )


def _remark_on_features(
    features: list[Column], values: dict, words: list[list[str]], rows: list[Rows], remarks: Remarks
) -> None:
    coded: list[str] = []
    capped, unseen = [], []
    for column in features:
        if values[column.position] is not None:
            warn_of_numbers(column, values[column.position], remarks)
            continue
        at = len(coded)
        warn_of_words(column, known := words[at], len(column.cells), remarks)
        coded.append(f"{column.title} ({count(len(known), 'word')})")
        if len(known) > MAX_CATEGORIES:
            capped.append(column.title)
        if n_unseen := sum(int((test.categories[:, at] == len(known)).sum()) for test in rows[1:]):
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
