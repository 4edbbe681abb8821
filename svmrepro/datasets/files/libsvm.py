"""LIBSVM format: a label, then index:value pairs, on each line."""

import array
import itertools
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_files

from svmrepro.common.text import count
from svmrepro.datasets.files.cells import missing_texts, quoted
from svmrepro.datasets.files.column_warnings import ENOUGH_ROWS
from svmrepro.datasets.files.content import Text
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.files.labels import read_labels, with_label_text
from svmrepro.datasets.files.numbers import MAX_MAGNITUDE
from svmrepro.datasets.samples import Remarks, Rows, Samples, Schema
from svmrepro.datasets.settings import FileSettings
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


def libsvm_samples(
    train: Text, test: Text | None, settings: FileSettings, remarks: Remarks
) -> Samples:
    for key in _TABLE_KEYS:
        if getattr(settings, key) not in (None, []):
            raise InputError(
                f"{train.source} is in LIBSVM format, to which dataset.{key} does not apply. "
                "Leave the key out, or give dataset.sep if the file is a table."
            )
    matrices, grids = zip(*(parse(text, settings) for text in (train, test) if text), strict=True)
    base = int(all(X.indices.min(initial=1) > 0 for X in matrices))
    width = int(matrices[0].indices.max(initial=base)) + 1
    if not settings.first_release:
        _check_first_feature(train.source, matrices[0], base, width, remarks)
    remarks.notes.append(f"{train.source} is in LIBSVM format, with indices from {base}.")
    if test and (beyond := int((matrices[1].indices >= width).sum())):
        remarks.notes.append(
            f"Left out {count(beyond, 'value')} of {test.source} past index {width - 1}, "
            "the last that training has."
        )
    return sparse_samples(matrices, grids, (base, width), settings, remarks)


def sparse_samples(
    matrices: Sequence,
    grids: Sequence[Grid],
    indices: tuple[int, int],
    settings: FileSettings,
    remarks: Remarks,
) -> Samples:
    """Join CSR matrices, of which this range of `indices` is kept, to one-column label tables."""
    grids = [with_label_text(grid, settings) for grid in grids]
    if (gaps := grids[0].columns[0].gaps()).any():
        raise InputError(f"{grids[0].source}, row {grids[0].rows[gaps][0]} has no label.")
    labels = read_labels([(grid, grid.columns[0]) for grid in grids], settings, remarks)
    rows = [
        Rows.of_numbers(feature_range(X, *indices), codes, labels.classes)
        for X, codes in zip(matrices, labels.codes, strict=True)
    ]
    axes = [f"feature {index}" for index in range(*indices)] if np.ptp(indices) == 2 else None
    schema = Schema(source=grids[0].source, labels=labels.spelt, indices=indices)
    return Samples(rows[0], rows[1] if rows[1:] else None, grids[0].columns[0].title, axes, schema)


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.lines(), start=1):
        if content := line.partition("#")[0].strip():
            yield number, content


def parse(text: Text, settings: FileSettings, needs_labels: bool = True) -> tuple[Any, Grid]:
    """Return the features, at their indices as written, and the labels as a one-column table."""
    # The labels are read apart, since they may be words.
    pairs, numbers, labels = text.content.temporary("w+b"), array.array("q"), []
    for number, line in _lines(text):
        label = line.split(None, 1)[0]
        if not needs_labels and ":" in label:
            label = ""
        numbers.append(number)
        labels.append(sys.intern(label))
        # Python would read 1_0 as a number.
        pairs.write(f"0 {line[len(label) :]}\n".replace("_", "x").encode())
    column = Column.of_text(0, "", labels, missing_texts(settings.na_values))
    grid = Grid(text.source, [column], np.array(numbers), False, lambda _: [column])
    column = with_label_text(grid, settings).columns[0]
    gaps = column.missing if needs_labels else ()
    if found := column.first(lambda label: _NOT_A_LABEL.search(label) or label in gaps):
        raise _error(text, numbers[found[0]], f"{quoted(found[1])} stands where one label should")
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
    return X, grid


def _check_first_feature(source: str, X: Any, base: int, width: int, remarks: Remarks) -> None:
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
        remarks.warnings.append(leak)
        remarks.leaks.append(leak)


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
    return InputError(
        f"{text.source}, row {number}: {cause}. Correct the row. LIBSVM format has no missing "
        "values; for those, give dataset.path a table."
    )


def feature_range(X: Any, base: int, width: int) -> Any:
    X = X[:, base:width]
    X.eliminate_zeros()
    # SVC refuses 64-bit indices.
    parts = X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return sparse.csr_matrix(parts, shape=X.shape)
