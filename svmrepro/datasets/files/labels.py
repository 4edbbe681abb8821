"""Turns a label column into classes or into numbers, and checks that they are usable."""

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from svmrepro.common.text import count, listing
from svmrepro.datasets.base import label_key
from svmrepro.datasets.files.cells import SIGNS, is_number, quoted, tidy
from svmrepro.datasets.files.numbers import column_values, read_numbers, shared_sign
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.samples import Reading, Schema
from svmrepro.errors import ContinuousLabelError, InputError

MAX_CLASSES = 1000
_MOST_FRACTIONAL_CLASSES = 10
_FEW_CLASSES, _MANY_CLASSES = 10, 20
_FEW_ROWS = 5
# A NumPy string array pads every row to the longest label, so longer labels are stored as objects.
_LONGEST_IN_AN_ARRAY = 32
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
# Labels such as 007 and 1e5 would lose their spelling if they were read as numbers.
_NUMERIC_CODE = re.compile(r"0\d+|\d+[eE]\d+")
_OR_REGRESS = (
    "To predict numbers, use solver=[svr,upsvr] with run, dataset.target=numbers with fit, or "
    'target="numbers" with svmrepro.read.'
)
_CHOOSE = "Choose the column of classes with dataset.label."

# Unlike NA or null, these are never the name of a class.
NO_LABEL = frozenset({"", "?"})

Key = str | float


@dataclass(frozen=True)
class Labels:
    """The labels of the training file and of any test file.

    `codes` has an array of indices into `classes` for each file. `spelt` lists the classes as the
    files spell them.
    """

    codes: list[np.ndarray]
    classes: np.ndarray
    spelt: list
    are_exact: bool
    sign: str | None = None


def with_label(table: Table, at: int, reading: Reading) -> Table:
    """The table with this column as its label, in which `exact_labels` makes NA a class."""
    if not reading.settings.exact_labels or reading.settings.na_values is not None:
        return table
    missing = [own & NO_LABEL if i == at else own for i, own in enumerate(table.missing)]
    return dataclasses.replace(table, missing=missing)


def without_total_row(table: Table, at: int, reading: Reading) -> Table:
    """Skip a last row whose label is the sum of all others, as in a spreadsheet's totals."""
    if not reading.rules.skips_total_row or len(table.frame) <= _FEW_ROWS:
        return table
    try:
        values = _amounts(table, at, shared_sign(table, at), reading)
    except InputError:
        return table
    last, others = values[-1], values[:-1]
    if abs(last) <= 2 * np.abs(others).max() or not np.isclose(last, others.sum(), 1e-3, 0):
        return table
    reading.warnings.append(
        f"{table.place(at, -1)} holds the sum of that column, so the row is skipped as a total."
    )
    return table.take(np.arange(len(values)) < len(others))


def read_target(labelled: list[tuple[Table, int]], reading: Reading) -> Labels:
    """The labels in this column of the training table, and of a test table if there is one."""
    are_amounts = reading.settings.target == "numbers"
    if reading.guesses_target:
        are_amounts = _holds_amounts(*labelled[0], reading)
    return (_read_amounts if are_amounts else _read_classes)(labelled, reading)


def _holds_amounts(table: Table, at: int, reading: Reading) -> bool:
    """Whether a label column is more like prices or years than like the names of classes."""
    codes, texts = table.texts(at)
    sizes: Counter = Counter()
    for text, size in zip(texts, np.bincount(codes).tolist(), strict=True):
        sizes[class_key(tidy(text))] += size
    settings = reading.settings
    declared = table.nominal | table.find_all("categorical", settings.categorical)
    if len(sizes) <= 2 or at in declared or settings.exact_labels:
        return False
    if shared_sign(table, at):
        return True
    # A few words among many numbers are taken for faulty cells, which `_read_amounts` reports.
    numbers = [text for text in texts if is_number(text) and not re.match(r"0\d", text)]
    if len(numbers) < len(texts) and len(numbers) <= max(_FEW_CLASSES, len(texts) / 2):
        return False
    values = [key for key in sizes if isinstance(key, float) and key.is_integer()]
    if len(values) < len(sizes) or np.median(list(sizes.values())) < 2:
        return True
    # More than ten whole numbers are classes only if they run from 0 or 1 without a gap and are
    # about equally common. In a column of counts, the large values are rare.
    is_numbering = min(values) in (0, 1) and np.ptp(values) == len(values) - 1
    is_even = min(sizes.values()) >= max(_FEW_ROWS, max(sizes.values()) / 10)
    return len(values) > _FEW_CLASSES and not (is_numbering and is_even)


def _read_amounts(labelled: list[tuple[Table, int]], reading: Reading) -> Labels:
    train, at = labelled[0]
    subject = f"The label column {train.title(at)} of {train.source}"
    sign = shared_sign(train, at)
    if sign is None and not len(column_values(train, at)):
        raise InputError(
            f"{subject} holds words such as {quoted(train.words(at)[0])}, but a regressor needs "
            "numbers. Choose classifiers, or another dataset.label."
        )
    columns = [_amounts(table, at, sign, reading) for table, at in labelled]
    if np.ptp(columns[0]) == 0:
        raise InputError(f"{subject} holds a single value. Choose another dataset.label.")
    values = np.unique(np.concatenate(columns))
    return Labels([values.searchsorted(column) for column in columns], values, [], False, sign)


def _amounts(table: Table, at: int, sign: str | None, reading: Reading) -> np.ndarray:
    return read_numbers(table, [at], {at: sign} if sign else {}, reading.silent())[0].ravel()


def _read_classes(labelled: list[tuple[Table, int]], reading: Reading) -> Labels:
    """Classes are integers if all are whole numbers, and otherwise their commonest spellings."""
    spellings: dict[Key, Counter] = defaultdict(Counter)
    coded = []
    exact = reading.settings.exact_labels or _declares_spellings(*labelled[0])
    for table, at in labelled:
        codes, texts = table.texts(at)
        words = list(map(tidy, texts))
        known = set(spellings) if reading.rules.ignores_final_full_stop else set()
        keys = [class_key(word, exact, known) for word in words]
        matched = []
        for key, word, size in zip(keys, words, np.bincount(codes).tolist(), strict=True):
            if key == class_key(word, exact):
                spellings[key][word] += size
            else:
                matched.append(word)
        if matched:
            reading.notes.append(
                f"Labels of {table.source} differ from the training labels by a final full stop, "
                f"and are matched to them: {listing(map(quoted, matched))}."
            )
        coded.append((codes, keys))

    keys, classes, spelt = _classes(spellings, reading.rules.keeps_labels_like_007)
    rank = {key: index for index, key in enumerate(keys)}
    labels = Labels(
        [np.array([rank[k] for k in own])[at] for at, own in coded], classes, spelt, exact
    )
    _check_classes(*labelled[0], labels, set(coded[0][1]))
    _warn_of_single_rows(*labelled[0], labels, reading)
    if len(labelled) > 1:
        _check_test_classes(labelled[1][0], labels, reading)
    for kind, sentences in ((float, reading.notes), (str, reading.warnings)):
        groups = (words for key, words in spellings.items() if isinstance(key, kind))
        if merged := [" = ".join(words) for words in groups if len(words) > 1]:
            sentences.append(
                f"Spellings read as one class: {listing(merged)}. "
                "To keep them apart, give dataset.exact_labels=true."
            )
    return labels


def known_labels(table: Table, at: int, schema: Schema, reading: Reading) -> np.ndarray | None:
    """A column of new rows in the training file's spelling, with None for a gap."""
    if not schema.labels:
        values = _amounts(table, at, schema.signs.get(schema.label), reading)
        return None if np.isnan(values).all() else values
    exact, (codes, texts) = schema.exact_labels, table.texts(at)
    known = {class_key(str(label), exact): label for label in schema.labels}
    gaps = with_label(table, at, reading).missing[at] - set(schema.labels)
    words = (None if text in gaps else tidy(text) for text in texts)
    labels = [word and known.get(class_key(word, exact, known), word) for word in words]
    return None if labels.count(None) == len(labels) else np.array(labels, object)[codes]


def _declares_spellings(table: Table, at: int) -> bool:
    """Whether each spelling is a class, because the file declares both AA and Aa."""
    declared = table.texts(at)[1] if at in table.nominal else []
    return len(set(map(label_key, declared))) < len(set(declared))


def class_key(word: str, exact: bool = False, known: Collection[Key] = ()) -> Key:
    """A key that is equal for all spellings of a class.

    A word that differs from a `known` key only by a final full stop gets that key.
    """
    key = label_key(word.replace(",", ".") if _DECIMAL_COMMA.fullmatch(word) else word)
    if exact:
        return key if isinstance(key, float) and word == f"{key:.0f}" else word
    if isinstance(key, str) and key not in known:
        return next((other for other in (key.removesuffix("."), f"{key}.") if other in known), key)
    return key


def _classes(
    spellings: dict[Key, Counter], keeps_codes: bool
) -> tuple[list[Key], np.ndarray, list]:
    """The keys in the order of the classes, the classes, and their commonest spellings."""
    commonest = {key: words.most_common(1)[0][0] for key, words in spellings.items()}
    if keeps_codes and any(map(_NUMERIC_CODE.fullmatch, commonest.values())):
        keys = sorted(spellings, key=commonest.__getitem__)
    elif all(isinstance(key, float) and key.is_integer() and abs(key) < 2**53 for key in spellings):
        keys = sorted(spellings, key=float)
        return keys, np.array(keys).astype(int), list(map(int, keys))
    else:
        keys = sorted(spellings, key=str)
    spelt = [commonest[key] for key in keys]
    # Solvers take the classes in sorted order, which the letter case must not change.
    names = spelt if spelt == sorted(spelt) else list(map(str, keys))
    is_short = max(map(len, names)) <= _LONGEST_IN_AN_ARRAY
    return keys, np.array(names, dtype=str if is_short else object), spelt


def _listed(labels: Labels, codes: np.ndarray, most: int = 8) -> str:
    return listing((str(label)[:60] for label in labels.classes[np.unique(codes)]), most)


def _check_classes(table: Table, at: int, labels: Labels, keys: set[Key]) -> None:
    subject, y = f"The label column {table.title(at)} of {table.source}", labels.codes[0]
    if len(keys) == 1:
        raise InputError(f"{subject} holds a single class, {_listed(labels, y)}. {_CHOOSE}")
    amounts = (
        label_key(key.strip(f"{SIGNS} ").replace(",", "")) if isinstance(key, str) else key
        for key in keys
    )
    numbers = [key for key in amounts if isinstance(key, float)]
    sizes = np.bincount(y)
    usual_size = float(np.median(sizes[sizes > 0]))
    if any(not number.is_integer() for number in numbers):
        is_continuous = len(numbers) > _MOST_FRACTIONAL_CLASSES or usual_size < 2
    else:
        is_continuous = len(numbers) > _MANY_CLASSES and usual_size < _FEW_ROWS
    if is_continuous or len(keys) > MAX_CLASSES:
        values = f"{len(keys):,} different values in {len(y):,} rows ({_listed(labels, y, 4)})"
        if is_continuous:
            raise ContinuousLabelError(
                f"{subject} looks continuous: it has {values}. {_CHOOSE} {_OR_REGRESS}"
            )
        raise InputError(f"{subject} has {values}, past the limit of {MAX_CLASSES:,}. {_CHOOSE}")


def _warn_of_single_rows(table: Table, at: int, labels: Labels, reading: Reading) -> None:
    y = labels.codes[0]
    if len(rows := np.flatnonzero((np.bincount(y) == 1)[y])):
        label = quoted(str(labels.classes[y[rows[0]]]))
        others = f" The same holds for {_listed(labels, y[rows[1:]])}." * (len(rows) > 1)
        header = " If that row is a header, give dataset.header=true."
        reading.warnings.append(
            f"{table.place(at, rows[0])}: the class {label} has 1 row, so it cannot be both "
            f"learned and tested.{others}{header * bool(rows[0] == 0 and not table.has_header)}"
        )


def _check_test_classes(table: Table, labels: Labels, reading: Reading) -> None:
    train, test = labels.codes
    unseen = ~np.isin(test, train)
    new = _listed(labels, test[unseen])
    if unseen.all():
        raise InputError(
            f"The labels of {table.source} ({new}) are not those of the training file "
            f"({_listed(labels, train)}). Check dataset.test_path and dataset.label."
        )
    if unseen.any():
        reading.warnings.append(
            f"{table.source} has {count(int(unseen.sum()), 'row')} of classes that training lacks "
            f"({new}), first in row {table.frame.index[unseen][0]}. They count as errors."
        )
