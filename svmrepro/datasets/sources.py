"""The two sources of real data: scikit-learn's bundled data sets, and a user's files."""

from pathlib import Path

import numpy as np
import sklearn.datasets

from svmrepro.datasets.files import read_files
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.files.table import table_samples
from svmrepro.datasets.folds import Real
from svmrepro.datasets.samples import Remarks
from svmrepro.datasets.settings import BundledSettings, FileSettings


class Bundled(Real):
    """One of scikit-learn's small data sets. It is read as a table, so that `drop` applies."""

    def __init__(self, settings: BundledSettings) -> None:
        bunch = getattr(sklearn.datasets, f"load_{settings.source}")()
        names = [*map(str, bunch.feature_names), "class"]
        cells = [*bunch.data.T, bunch.target_names[bunch.target]]
        columns = [
            Column.of(position, names[position], map(str, values.tolist()))
            for position, values in enumerate(cells)
        ]
        grid = Grid(settings.source, columns, np.arange(len(bunch.target)) + 1, has_header=True)
        as_file = FileSettings.model_construct(
            **dict(settings), label=None, categorical=[], missing="impute", decimal="."
        )
        samples = table_samples(grid, None, as_file, remarks := Remarks())
        super().__init__(settings, [settings.source], samples, remarks)


class File(Real):
    """Delimited text, a workbook or LIBSVM format, with or without a test file."""

    def __init__(self, settings: FileSettings) -> None:
        samples = read_files(settings, remarks := Remarks())
        names = [Path(path).name for path in (settings.path, settings.test_path) if path]
        super().__init__(settings, names, samples, remarks)
