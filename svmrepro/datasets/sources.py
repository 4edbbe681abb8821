"""The sources of real data: scikit-learn's bundled data sets, a user's files, and memory."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn.datasets
from scipy import sparse

from svmrepro.datasets.files import read_files
from svmrepro.datasets.files.frames import frame_grid
from svmrepro.datasets.files.libsvm import sparse_samples
from svmrepro.datasets.files.numbers import MAX_MAGNITUDE
from svmrepro.datasets.files.table import table_samples
from svmrepro.datasets.folds import Real
from svmrepro.datasets.samples import Remarks
from svmrepro.datasets.settings import (
    PLAIN_FILE,
    BundledSettings,
    FileSettings,
    RealSettings,
    TableSettings,
)
from svmrepro.errors import InputError


class Bundled(Real):
    """One of scikit-learn's small data sets. It is read as a table, so that `drop` applies."""

    def __init__(self, settings: BundledSettings, rules: int) -> None:
        bunch = getattr(sklearn.datasets, f"load_{settings.source}")()
        frame = pd.DataFrame(bunch.data, columns=bunch.feature_names)
        frame["class"] = bunch.target_names[bunch.target]
        as_file = _as_file(settings)
        grid = frame_grid(settings.source, frame, as_file)
        samples = table_samples(grid, None, as_file, remarks := Remarks())
        super().__init__(settings, [settings.source], samples, remarks, rules)


class File(Real):
    """A file in any supported format, with or without a test file."""

    def __init__(self, settings: FileSettings, rules: int) -> None:
        samples = read_files(settings, remarks := Remarks())
        names = [Path(path).name for path in (settings.path, settings.test_path) if path]
        super().__init__(settings, names, samples, remarks, rules)


class InMemory(Real):
    """A DataFrame, an array or a sparse matrix. Without `y`, a column of `X` is the label."""

    def __init__(self, settings: TableSettings, X: Any, y: Any, name: str) -> None:
        as_file, remarks = _as_file(settings), Remarks()
        table = X if sparse.issparse(X) else _as_frame(X)
        labels = None if y is None else _as_labels(y, table.shape[0], settings)
        if sparse.issparse(table):
            if labels is None:
                raise InputError("A sparse X needs its labels in y.")
            matrix = sparse.csr_matrix(table, dtype=float, copy=True)
            matrix.sum_duplicates()
            if not (np.abs(matrix.data) <= MAX_MAGNITUDE).all():
                raise InputError(f"X holds NaN, an infinity or a number past {MAX_MAGNITUDE:g}.")
            grid = frame_grid(name, labels, as_file)
            samples = sparse_samples([matrix], [grid], (0, matrix.shape[1]), as_file, remarks)
        else:
            if labels is not None:
                as_file = as_file.model_copy(update={"label": "-1"})
            grid = frame_grid(name, table, as_file, labels)
            samples = table_samples(grid, None, as_file, remarks)
        super().__init__(settings, [name], samples, remarks)


def _as_file(settings: RealSettings) -> FileSettings:
    """The settings of a file with these keys, and with every other left to be detected."""
    return FileSettings.model_construct(**PLAIN_FILE | dict(settings))


def _as_frame(X: Any) -> pd.DataFrame:
    if hasattr(X, "columns") and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: np.asarray(X[name]) for name in X.columns})
    if not isinstance(X, pd.DataFrame):
        X = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X must be a table with a row for each sample, but has shape {X.shape}.")
    return pd.DataFrame(X)


def _as_labels(y: Any, n_rows: int, settings: TableSettings) -> pd.DataFrame:
    if settings.label is not None:
        raise InputError("Both y and dataset.label give the labels. Leave one of them out.")
    if np.shape(y) not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"y must have {n_rows:,} labels, as X has rows, but has shape {np.shape(y)}."
        )
    return pd.DataFrame({getattr(y, "name", None) or "y": np.asarray(y).ravel()})
