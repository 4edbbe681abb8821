"""LIBSVM format: a label, then index:value pairs, on each line."""

import array
import dataclasses
import itertools
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_svmlight_files

from svmrepro.common.text import count
from svmrepro.datasets.files.cells import quoted
from svmrepro.datasets.files.content import Text
from svmrepro.datasets.files.identifiers import ENOUGH_ROWS
from svmrepro.datasets.files.labels import read_target, with_label
from svmrepro.datasets.files.numbers import MAX_MAGNITUDE
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.samples import Reading, Rows, Samples, Schema
from svmrepro.errors import InputError

MAX_INDEX = 100_000_000
_TABLE_KEYS = ("label", "drop", "keep", "categorical", "header", "decimal", "sheet")
_START = re.compile(r"[^\s;:,]+(,\d+){0,50}\s+(qid:\d+\s+)?\d+:[^\s;:,]+(,\d+)?(\s+\S+:|$)")
_SAMPLE_LINES = 50
_NOT_A_LABEL = re.compile(r"[:,]|^[-+]?(inf|infinity|nan)$", re.I)


def is_libsvm(text: Text) -> bool:
    lines = [line for _, line in itertools.islice(_lines(text), _SAMPLE_LINES)]
    # A row of zeros is written as a label alone, which does not show the format.
    informative = [line for line in lines if re.search(r"[\s,;]", line)]
    return 2 * sum(bool(_START.match(line)) for line in informative) >= len(informative) > 0


def libsvm_samples(train: Text, test: Text | None, reading: Reading) -> Samples:
    for key in _TABLE_KEYS:
        if getattr(reading.settings, key) not in (None, []):
            raise InputError(
                f"{train.source} is in LIBSVM format, to which dataset.{key} does not apply. "
                "Leave the key out, or give dataset.sep if the file is a table."
            )
    matrices, tables = zip(*(_parse(text, reading) for text in (train, test) if text), strict=True)
    base = int(all(X.indices.min(initial=1) > 0 for X in matrices))
    width = int(matrices[0].indices.max(initial=base)) + 1
    if reading.rules.knows_arff_and_kernel_files:
        _check_first_feature(train.source, matrices[0], base, width, reading)
    reading.notes.append(f"{train.source} is in LIBSVM format, with indices from {base}.")
    if test:
        _remark_on_width(test.source, matrices[1], width, reading.notes)
    return sparse_samples(matrices, tables, (base, width), reading)


def sparse_samples(
    matrices: Sequence, tables: Sequence[Table], indices: tuple[int, int], reading: Reading
) -> Samples:
    """Join CSR matrices, of which this range of `indices` is kept, to one-column label tables."""
    if named := reading.settings.fold_key:
        raise InputError(
            f"dataset.{named[0]} names a column, but {tables[0].source} is sparse and has none."
        )
    train = with_label(tables[0], 0, reading)
    if (gaps := train.gaps([0])[0]).any():
        raise InputError(f"{train.source}, row {train.frame.index[gaps][0]} has no label.")
    labels = read_target([(table, 0) for table in tables], reading)
    rows = [
        Rows.of_numbers(feature_range(X, *indices), codes, labels.classes)
        for X, codes in zip(matrices, labels.codes, strict=True)
    ]
    axes = [f"feature {index}" for index in range(*indices)] if np.ptp(indices) == 2 else None
    schema = Schema(
        source=train.source,
        labels=labels.spelt,
        exact_labels=labels.are_exact,
        na_values=reading.settings.na_values,
        encoding=reading.settings.encoding,
        indices=indices,
    )
    return Samples(rows[0], rows[1] if rows[1:] else None, train.title(0), axes, schema)


def new_rows(text: Text, indices: tuple[int, int], reading: Reading) -> tuple[Any, Table]:
    """The features of a training file with these `indices`, and the labels, which may be absent."""
    X, labels = _parse(text, reading)
    if indices[0] > X.indices.min(initial=1):
        raise InputError(f"{text.source} has an index 0, but the training file counts from 1.")
    _remark_on_width(text.source, X, indices[1], reading.warnings)
    numbers = range(labels.frame.index[0], labels.frame.index[-1])
    empty = [n for n, line in enumerate(text.lines(), 1) if line.isspace() and n in numbers]
    return feature_range(X, *indices), dataclasses.replace(labels, empty_lines=empty)


def checked_matrix(X: Any) -> Any:
    """A copy of a program's own matrix, in CSR format."""
    matrix = sparse.csr_matrix(X, dtype=float, copy=True)
    matrix.sum_duplicates()
    if not (np.abs(matrix.data) <= MAX_MAGNITUDE).all():
        raise InputError(f"X holds NaN, an infinity or a number past {MAX_MAGNITUDE:g}.")
    return matrix


def _remark_on_width(source: str, X: Any, width: int, sentences: list[str]) -> None:
    if beyond := int((X.indices >= width).sum()):
        sentences.append(
            f"Left out {count(beyond, 'value')} of {source} past index {width - 1}, "
            "the highest index in the training data."
        )


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.lines(), start=1):
        if content := line.partition("#")[0].strip():
            yield number, content


def _parse(text: Text, reading: Reading) -> tuple[Any, Table]:
    """Return the features, at their indices as written, and the labels as a one-column table."""
    # The labels are read apart, since they may be words.
    pairs, numbers, labels = text.content.temporary(), array.array("q"), []
    for number, line in _lines(text):
        label = line.split(None, 1)[0]
        if reading.is_new and ":" in label:
            label = ""
        numbers.append(number)
        labels.append(sys.intern(label))
        # Python would read 1_0 as a number.
        pairs.write(f"0 {line[len(label) :]}\n".replace("_", "x").encode())
    frame = pd.DataFrame({0: labels}, numbers.tolist(), dtype=object)
    table = with_label(Table.of(text.source, frame, [""], reading), 0, reading)
    gaps = () if reading.is_new else table.missing[0]
    if found := table.first([0], lambda label: _NOT_A_LABEL.search(label) or label in gaps):
        number = numbers[labels.index(found.text)]
        if "," in found.text:
            raise InputError(
                f"{text.source}, row {number}: {quoted(found.text)} gives the row several labels, "
                "but each row must have one. Save a file for each label, with the classes 1 and 0."
            )
        raise _error(text, number, f"{quoted(found.text)} stands where one label should")
    try:
        pairs.seek(0)
        X = load_svmlight_files([pairs], zero_based=True, n_features=MAX_INDEX + 1)[0]
        if not (np.abs(X.data) <= MAX_MAGNITUDE).all():
            raise ValueError("a value is not a finite number")
    except (ValueError, OverflowError) as error:
        # scikit-learn's error does not name the row, so look for it.
        rows = zip(_lines(text), labels, strict=True)
        faults = ((n, fault) for (n, line), y in rows if (fault := _fault(line[len(y) :].strip())))
        raise _error(text, *next(faults, (numbers[0], f"{error}, here or below"))) from error
    return X, table


def _check_first_feature(source: str, X: Any, base: int, width: int, reading: Reading) -> None:
    """Refuse a kernel matrix, whose index 0 numbers the rows, and warn of other row numbers."""
    first = X[:, base].toarray().ravel()
    is_serial = len(np.unique(first)) == len(first) and (first % 1 == 0).all() and first.min() > 0
    if base == 0 and is_serial and first.max() < width:
        raise InputError(
            f"{source} is in LIBSVM's precomputed kernel format: index 0 numbers the rows, and the "
            "other values are a kernel matrix. Give dataset.path the features, or pass the matrix "
            'to SVM(kernel="precomputed") in Python.'
        )
    if len(first) >= ENOUGH_ROWS and (np.diff(first) == 1).all():
        leak = f"Feature {base} of {source} numbers the rows, and may give the label away."
        reading.warn_of_leak(leak)


def _fault(pairs: str) -> str | None:
    last = -1
    for pair in re.sub(r"^qid:\d+", "", pairs).split():
        try:
            left, right = pair.replace("_", "x").split(":")
            index, value = int(left), float(right)
        except ValueError:
            return f"{quoted(pair)} is not index:number"
        if not abs(value) <= MAX_MAGNITUDE:
            return f"{quoted(pair)} is NaN, infinite or past the limit of {MAX_MAGNITUDE:g}"
        if index > MAX_INDEX:
            return f"the feature index {index:,} is past the limit of {MAX_INDEX:,}"
        if index <= last:
            return f"the indices must rise from 0 or 1, but {quoted(pair)} is out of order"
        last = index
    return None


def _error(text: Text, number: int, cause: str) -> InputError:
    gaps = " LIBSVM format has no missing values; for those, give dataset.path a table."
    has_gap = re.search(r"[':](\?|NA|nan|null|)'", cause, re.I)
    return InputError(
        f"{text.source}, row {number}: {cause}. Correct the row.{gaps * bool(has_gap)}"
    )


def feature_range(X: Any, base: int, width: int) -> Any:
    X = X[:, base:width]
    X.eliminate_zeros()
    # SVC refuses 64-bit indices.
    parts = X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return sparse.csr_matrix(parts, shape=X.shape)
