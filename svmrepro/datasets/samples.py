"""Real data as they were read, before imputing, scaling and one-hot coding."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rows:
    """The rows of one file. NaN is a missing value.

    Attributes
    ----------
    numbers : ndarray or CSR matrix of shape (n_rows, n_numeric_columns)
    categories : ndarray of shape (n_rows, n_columns_of_words)
        Each word's index among the sorted words of its column.
    y : ndarray of shape (n_rows,)
    """

    numbers: Any
    categories: np.ndarray
    y: np.ndarray

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.numbers[rows], self.categories[rows], self.y[rows])


@dataclass
class Remarks:
    """Sentences for the user. The readers add one whenever they guess, skip or change something."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Samples:
    """The training rows and any test rows. `label` and `axes` are as in `DataSummary`."""

    train: Rows
    test: Rows | None
    label: str
    axes: list[str] | None
