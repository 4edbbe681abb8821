"""Turns the text of a label column into classes, and checks that they are usable."""

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from svmrepro.common.text import count, listing
from svmrepro.datasets.base import label_key
from svmrepro.datasets.files.cells import quoted
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.samples import Remarks
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError

MAX_CLASSES = 1000
_MOST_FRACTIONAL_CLASSES = 10
_MANY_CLASSES = 20
_FEW_ROWS = 5
# An array of text gives every row the room of the longest. Longer labels are shared objects.
_LONGEST_IN_AN_ARRAY = 32
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_CHOOSE = "Choose the column of classes with dataset.label."

# Unlike NA or null, these are never the name of a class.
NO_LABEL = frozenset({"", "?"})

Key = str | float


@dataclass(frozen=True)
class Labels:
    """`codes` has each file's indices in `classes`, which `spelt` gives as the files spell them."""

    codes: list[np.ndarray]
    classes: np.ndarray
    spelt: list
    are_exact: bool


def with_label_text(grid: Grid, settings: FileSettings) -> Grid:
    """The grid with its last column, the label, in a form whose `words` can be read."""
    if settings.exact_labels or not grid.columns[-1].is_whole():
        grid = grid.with_text(grid.columns[-1:])
    if not settings.exact_labels or settings.na_values is not None:
        return grid
    label = dataclasses.replace(grid.columns[-1], missing=grid.columns[-1].missing & NO_LABEL)
    return dataclasses.replace(grid, columns=[*grid.columns[:-1], label])


def read_labels(
    labelled: list[tuple[Grid, Column]], settings: FileSettings, remarks: Remarks
) -> Labels:
    """The labels of the training file, and of a test file if there is one.

    They are integers if all are whole numbers, and otherwise each class's commonest spelling.
    """
    spellings: dict[Key, Counter] = defaultdict(Counter)
    coded = []
    exact = are_exact(labelled[0][1], settings)
    for grid, column in labelled:
        codes, words = column.words()
        known = set() if settings.first_release else set(spellings)
        keys = [class_key(word, exact, known) for word in words]
        matched = []
        for key, word, size in zip(keys, words, np.bincount(codes).tolist(), strict=True):
            if key == class_key(word, exact):
                spellings[key][word] += size
            else:
                matched.append(word)
        if matched:
            remarks.notes.append(
                f"Labels of {grid.source} differ from the training labels by a final full stop, "
                f"and are matched to them: {listing(map(quoted, matched))}."
            )
        coded.append((codes, keys))

    keys, classes, spelt = _classes(spellings)
    rank = {key: index for index, key in enumerate(keys)}
    labels = Labels(
        [np.array([rank[k] for k in own])[at] for at, own in coded], classes, spelt, exact
    )
    _check_classes(*labelled[0], labels, set(coded[0][1]))
    _check_sizes(*labelled[0], labels, settings, remarks)
    if len(labelled) > 1:
        _check_test_classes(labelled[1][0], labels, remarks)
    for kind, sentences in ((float, remarks.notes), (str, remarks.warnings)):
        groups = (words for key, words in spellings.items() if isinstance(key, kind))
        if merged := [" = ".join(words) for words in groups if len(words) > 1]:
            sentences.append(
                f"Spellings read as one class: {listing(merged)}. "
                "To keep them apart, give dataset.exact_labels=true."
            )
    return labels


def are_exact(column: Column, settings: FileSettings) -> bool:
    """Whether each spelling is a class: by the key, or because the file declares AA and Aa."""
    declared = (column.texts or []) if column.is_nominal else []
    return settings.exact_labels or len(set(map(label_key, declared))) < len(set(declared))


def class_key(word: str, exact: bool, known: Collection[Key] = ()) -> Key:
    """What all spellings of a class share. A final full stop may differ from a `known` class's."""
    key = label_key(word.replace(",", ".") if _DECIMAL_COMMA.fullmatch(word) else word)
    if exact:
        return key if isinstance(key, float) and word == f"{key:.0f}" else word
    if isinstance(key, str) and key not in known:
        return next((other for other in (key.removesuffix("."), f"{key}.") if other in known), key)
    return key


def _classes(spellings: dict[Key, Counter]) -> tuple[list[Key], np.ndarray, list]:
    """The keys in the order of the classes, the classes, and their commonest spellings."""
    if all(isinstance(key, float) and key.is_integer() and abs(key) < 2**53 for key in spellings):
        keys = sorted(spellings, key=float)
        return keys, np.array(keys).astype(int), list(map(int, keys))
    keys = sorted(spellings, key=str)
    spelt = [spellings[key].most_common(1)[0][0] for key in keys]
    # Solvers take the classes in sorted order, which the letter case must not change.
    names = spelt if spelt == sorted(spelt) else list(map(str, keys))
    is_short = max(map(len, names)) <= _LONGEST_IN_AN_ARRAY
    return keys, np.array(names, dtype=str if is_short else object), spelt


def _listed(labels: Labels, codes: np.ndarray, most: int = 8) -> str:
    return listing((str(label)[:60] for label in labels.classes[np.unique(codes)]), most)


def _check_classes(grid: Grid, column: Column, labels: Labels, keys: set[Key]) -> None:
    subject, y = f"The label column {column.title} of {grid.source}", labels.codes[0]
    if len(keys) == 1:
        raise InputError(f"{subject} holds a single class, {_listed(labels, y)}. {_CHOOSE}")
    numbers = [key for key in keys if isinstance(key, float)]
    sizes = np.bincount(y)
    usual_size = float(np.median(sizes[sizes > 0]))
    if any(not number.is_integer() for number in numbers):
        is_continuous = len(numbers) > _MOST_FRACTIONAL_CLASSES or usual_size < 2
    else:
        is_continuous = len(numbers) > _MANY_CLASSES and usual_size < _FEW_ROWS
    if is_continuous or len(keys) > MAX_CLASSES:
        values = f"{len(keys):,} different values in {len(y):,} rows ({_listed(labels, y, 4)})"
        if is_continuous:
            raise InputError(f"{subject} looks continuous: it has {values}. {_CHOOSE}")
        raise InputError(f"{subject} has {values}, past the limit of {MAX_CLASSES:,}. {_CHOOSE}")


def _check_sizes(
    grid: Grid, column: Column, labels: Labels, settings: FileSettings, remarks: Remarks
) -> None:
    sizes = np.bincount(y := labels.codes[0])
    rarest = int(np.where(sizes > 0, sizes, len(y)).argmin())
    n_rows, first = int(sizes[rarest]), int((y == rarest).argmax())
    fact = (
        f"{grid.place(column, first)}: the class {quoted(str(labels.classes[rarest]))} has "
        f"{count(n_rows, 'row')}"
    )
    if n_rows == 1 and first == 0 and not grid.has_header:
        fact += " (if that row is a header, give dataset.header=true)"
    if n_rows == 1:
        remarks.warnings.append(f"{fact}, so it cannot be both learned and tested.")


def _check_test_classes(grid: Grid, labels: Labels, remarks: Remarks) -> None:
    train, test = labels.codes
    unseen = ~np.isin(test, train)
    new = _listed(labels, test[unseen])
    if unseen.all():
        raise InputError(
            f"The labels of {grid.source} ({new}) are not those of the training file "
            f"({_listed(labels, train)}). Check dataset.test_path and dataset.label."
        )
    if unseen.any():
        remarks.warnings.append(
            f"{grid.source} has {count(int(unseen.sum()), 'row')} of classes that training lacks "
            f"({new}), first in row {grid.rows[unseen][0]}. They count as errors."
        )
