"""Turns the text of a label column into classes, and checks that they are usable."""

import re
from collections import Counter, defaultdict

import numpy as np

from svmrepro.common.text import count, listing
from svmrepro.datasets.base import label_key
from svmrepro.datasets.files.cells import quoted
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.samples import Remarks
from svmrepro.errors import InputError

MAX_CLASSES = 1000
_MOST_FRACTIONAL_CLASSES = 10
_MANY_CLASSES = 20
_FEW_ROWS = 5
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_CHOOSE = "Choose the column of classes with dataset.label."

Key = str | float


def read_labels(
    labelled: list[tuple[Grid, Column]], folds: int, remarks: Remarks
) -> list[np.ndarray]:
    """The labels of the training file, and of a test file if there is one.

    They are integers if all are whole numbers, and otherwise each class's commonest spelling.
    """
    spellings: dict[Key, Counter] = defaultdict(Counter)
    coded = []
    for _, column in labelled:
        codes, words = column.words()
        keys = [label_key(w.replace(",", ".") if _DECIMAL_COMMA.fullmatch(w) else w) for w in words]
        for key, word, size in zip(keys, words, np.bincount(codes).tolist(), strict=True):
            spellings[key][word] += size
        coded.append((codes, keys))
    names = _class_names(spellings)
    labels = [np.array([names[key] for key in keys])[codes] for codes, keys in coded]

    grid, column = labelled[0]
    _check_classes(grid, column, labels[0], set(coded[0][1]))
    _check_sizes(grid, column, labels[0], folds if len(labels) == 1 else None, remarks)
    if len(labels) > 1:
        _check_test_classes(labelled[1][0], labels[0], labels[1], remarks)
    if merged := [" = ".join(words) for words in spellings.values() if len(words) > 1]:
        remarks.notes.append(f"Spellings read as one class: {listing(merged)}.")
    return labels


def _class_names(spellings: dict[Key, Counter]) -> dict:
    if all(isinstance(key, float) and key.is_integer() and abs(key) < 2**53 for key in spellings):
        return {key: int(key) for key in spellings}
    keys = sorted(spellings, key=str)
    names = [spellings[key].most_common(1)[0][0] for key in keys]
    # Solvers take the classes in sorted order, which the letter case must not change.
    return dict(zip(keys, names if names == sorted(names) else map(str, keys), strict=True))


def _check_classes(grid: Grid, column: Column, y: np.ndarray, keys: set[Key]) -> None:
    subject = f"The label column {column.title} of {grid.source}"
    labels, counts = np.unique(y, return_counts=True)
    if len(labels) == 1:
        raise InputError(f"{subject} holds a single class, {labels[0]}. {_CHOOSE}")
    numbers = [key for key in keys if isinstance(key, float)]
    usual_size = float(np.median(counts))
    if any(not number.is_integer() for number in numbers):
        is_continuous = len(numbers) > _MOST_FRACTIONAL_CLASSES or usual_size < 2
    else:
        is_continuous = len(numbers) > _MANY_CLASSES and usual_size < _FEW_ROWS
    examples = listing(map(str, labels), 4)
    values = f"{len(labels):,} different values in {len(y):,} rows ({examples})"
    if is_continuous:
        raise InputError(f"{subject} looks continuous: it has {values}. {_CHOOSE}")
    if len(labels) > MAX_CLASSES:
        raise InputError(f"{subject} has {values}, past the limit of {MAX_CLASSES:,}. {_CHOOSE}")


def _check_sizes(
    grid: Grid, column: Column, y: np.ndarray, folds: int | None, remarks: Remarks
) -> None:
    labels, first, counts = np.unique(y, return_index=True, return_counts=True)
    rarest = int(counts.argmin())
    n_rows = int(counts[rarest])
    fact = (
        f"{grid.place(column, first[rarest])}: the class {quoted(str(labels[rarest]))} has "
        f"{count(n_rows, 'row')}"
    )
    if n_rows == 1 and first[rarest] == 0 and not grid.has_header:
        fact += " (if that row is a header, give dataset.header=true)"
    if folds is not None and n_rows < folds:
        lower = f"Give dataset.folds={n_rows}" if n_rows > 1 else "No dataset.folds is low enough"
        raise InputError(
            f"{fact}, fewer than the {folds} folds. {lower}; or correct or delete the class's "
            "rows, or choose another dataset.label."
        )
    if n_rows == 1:
        remarks.warnings.append(f"{fact}.")


def _check_test_classes(grid: Grid, train: np.ndarray, test: np.ndarray, remarks: Remarks) -> None:
    unseen = ~np.isin(test, train)
    new = listing(map(str, np.unique(test[unseen])))
    if unseen.all():
        raise InputError(
            f"The labels of {grid.source} ({new}) are not those of the training file "
            f"({listing(map(str, np.unique(train)))}). Check dataset.test_path and "
            "dataset.label."
        )
    if unseen.any():
        remarks.warnings.append(
            f"{grid.source} has {count(int(unseen.sum()), 'row')} of classes that training lacks "
            f"({new}), first in row {grid.rows[unseen][0]}. They count as errors."
        )
