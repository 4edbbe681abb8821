"""The sources of real data: scikit-learn's bundled data sets, a user's files, and memory."""

from typing import Any

import numpy as np
import pandas as pd
import sklearn.datasets
from scipy import sparse

from svmrepro.datasets.files import read_files
from svmrepro.datasets.files.frames import as_frame, frame_table
from svmrepro.datasets.files.libsvm import checked_matrix, sparse_samples
from svmrepro.datasets.files.training import table_samples
from svmrepro.datasets.real import Real
from svmrepro.datasets.samples import Reading
from svmrepro.datasets.settings import (
    PLAIN_FILE,
    BundledSettings,
    FileSettings,
    RealSettings,
    TableSettings,
)
from svmrepro.datasets.summary import ReadingRules
from svmrepro.errors import InputError


def bundled(settings: BundledSettings, rules: ReadingRules) -> Real:
    """One of scikit-learn's small data sets. It is read as a table, so that `drop` applies."""
    options = {"scaled": False} if settings.source == "diabetes" else {}
    bunch = getattr(sklearn.datasets, f"load_{settings.source}")(**options)
    frame = pd.DataFrame(bunch.data, columns=bunch.feature_names)
    if "target_names" in bunch:
        frame["class"] = bunch.target_names[bunch.target]
    else:
        frame["progression"] = bunch.target
    reading = Reading(_as_file(settings), rules)
    samples = table_samples(frame_table(settings.source, frame, reading), reading)
    return Real([settings.source], samples, reading)


def file(settings: FileSettings, rules: ReadingRules) -> Real:
    """A file in any supported format, with or without a test file."""
    return Real(settings.file_names, read_files(reading := Reading(settings, rules)), reading)


def in_memory(settings: TableSettings, X: Any, y: Any, name: str) -> Real:
    """A DataFrame, an array or a sparse matrix. Without `y`, a column of `X` is the label."""
    cells = checked_matrix(X) if sparse.issparse(X) else as_frame(X)
    labels = None if y is None else _as_labels(y, cells.shape[0], settings)
    reading = Reading(_as_file(settings, **({} if labels is None else {"label": "-1"})))
    if sparse.issparse(cells):
        if labels is None:
            raise InputError("A sparse X needs its labels in y.")
        table = frame_table(name, labels.to_frame(), reading)
        return Real([name], sparse_samples([cells], [table], (0, cells.shape[1]), reading), reading)
    if labels is not None:
        has_header = list(cells.columns) != list(range(cells.shape[1]))
        labels = labels if has_header else labels.rename(cells.shape[1])
        cells = pd.concat([cells.reset_index(drop=True), labels], axis=1)
    return Real([name], table_samples(frame_table(name, cells, reading), reading), reading)


def _as_file(settings: RealSettings, **changes: Any) -> FileSettings:
    """The settings of a file with these keys, and with every other left to be detected."""
    return FileSettings.model_construct(**PLAIN_FILE | dict(settings) | changes)


def _as_labels(y: Any, n_rows: int, settings: TableSettings) -> pd.Series:
    if settings.label is not None:
        raise InputError("Both y and dataset.label give the labels. Leave one of them out.")
    if np.shape(y) not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"y must have {n_rows:,} labels, as X has rows, but has shape {np.shape(y)}."
        )
    return pd.Series(np.asarray(y).ravel(), name=getattr(y, "name", None) or "y")
