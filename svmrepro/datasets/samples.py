"""Real data after reading and before anything is fitted to it."""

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
        Each word's rank among the words of its column.
    y : ndarray of shape (n_rows,)
    """

    numbers: Any
    categories: np.ndarray
    y: np.ndarray

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.numbers[rows], self.categories[rows], self.y[rows])


@dataclass
class Remarks:
    """Sentences for the user. Reading leaves one for whatever it guesses, skips or changes."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Samples:
    """The training rows, any test rows, and the names of the label and of a plane's two axes."""

    train: Rows
    test: Rows | None
    label: str
    axes: list[str] | None
