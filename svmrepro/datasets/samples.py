"""Real data as they were read, before imputing, scaling and one-hot coding."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmrepro.common.validation import Record


@dataclass(frozen=True)
class Rows:
    """The rows of one file. NaN is a missing value.

    Attributes
    ----------
    numbers : ndarray or CSR matrix of shape (n_rows, n_numeric_columns)
    categories : ndarray of shape (n_rows, n_columns_of_words)
        Each word's index among the sorted words of its column.
    codes : ndarray of shape (n_rows,)
        Each row's index in `classes`, the sorted labels.
    index : ndarray of shape (n_rows,)
        Each row's place among the data rows of its file, from 0. Skipped rows count too.
    """

    numbers: Any
    categories: np.ndarray
    codes: np.ndarray
    classes: np.ndarray
    index: np.ndarray

    @classmethod
    def of_numbers(cls, X: Any, codes: np.ndarray, classes: np.ndarray) -> "Rows":
        return cls(X, np.empty((len(codes), 0)), codes, classes, np.arange(len(codes)))

    @property
    def y(self) -> np.ndarray:
        return self.classes[self.codes]

    def take(self, rows: np.ndarray) -> "Rows":
        features = self.numbers[rows], self.categories[rows]
        return Rows(*features, self.codes[rows], self.classes, self.index[rows])


@dataclass
class Remarks:
    """Sentences for the user. The readers add one whenever they guess, skip or change something.

    A suspicion that a column gives the label away is both a warning and one of the `leaks`.
    """

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    leaks: list[str] = field(default_factory=list)


class Schema(Record):
    """What a model must remember of its training file in order to read new rows.

    Attributes
    ----------
    labels
        The classes, as the file spells them.
    names
        The name of every column but a nameless row index. They are empty without a header.
    features, words, label
        Indices in `names`: of the features, of the features that are words, and of the label.
    indices
        For sparse data, which have no columns, the first feature's index and the last plus one.
    """

    source: str
    labels: list[Any]
    exact_labels: bool = False
    na_values: list[str] | None = None
    has_header: bool = False
    names: list[str] = []  # noqa: RUF012 (pydantic copies a default)
    features: list[int] = []  # noqa: RUF012
    words: list[int] = []  # noqa: RUF012
    label: int = 0
    indices: tuple[int, int] | None = None

    def headings(self) -> list:
        """The features' names in a DataFrame. As in pandas, a repeated name gets a suffix."""
        if not self.has_header:
            return list(range(len(self.features)))
        headings: dict[str, None] = {}
        for at in self.features:
            name = heading = self.names[at] or f"Unnamed: {at}"
            repeats = 0
            while heading in headings:
                repeats += 1
                heading = f"{name}.{repeats}"
            headings[heading] = None
        return list(headings)


@dataclass(frozen=True)
class Samples:
    """The training rows and any test rows.

    `label`, `axes` and `row_numbers` are as in `DataSummary`. `words` has the sorted words of each
    column of `Rows.categories`.
    """

    train: Rows
    test: Rows | None
    label: str
    axes: list[str] | None
    schema: Schema
    words: list[list[str]] = field(default_factory=list)
    row_numbers: list[str] = field(default_factory=list)
