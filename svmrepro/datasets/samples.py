"""Real data as they were read, before imputing, scaling and one-hot coding."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from svmrepro.common.validation import Record
from svmrepro.datasets.settings import FileSettings
from svmrepro.datasets.summary import LATEST_RULES, ReadingRules


@dataclass(frozen=True)
class Rows:
    """The rows of one file. NaN is a missing value.

    Attributes
    ----------
    numbers : ndarray or CSR matrix of shape (n_rows, n_numeric_columns)
    categories : ndarray of shape (n_rows, n_columns_of_words)
        Each word's index among the sorted words of its column.
    codes : ndarray of shape (n_rows,)
        Each row's index in `classes`, the sorted labels or the distinct values of a target.
    index : ndarray of shape (n_rows,)
        Each row's place among the data rows of its file, from 0. Skipped rows count too.
    keys : ndarray of shape (n_rows,), optional
        Each row's rank among the values of the column that decides the folds.
    """

    numbers: Any
    categories: np.ndarray
    codes: np.ndarray
    classes: np.ndarray
    index: np.ndarray
    keys: Any = None

    @classmethod
    def of_numbers(cls, X: Any, codes: np.ndarray, classes: np.ndarray) -> "Rows":
        return cls(X, np.empty((len(codes), 0)), codes, classes, np.arange(len(codes)))

    @property
    def y(self) -> np.ndarray:
        return self.classes[self.codes]

    def take(self, rows: np.ndarray | list[int]) -> "Rows":
        features = self.numbers[rows], self.categories[rows]
        keys = None if self.keys is None else self.keys[rows]
        return Rows(*features, self.codes[rows], self.classes, self.index[rows], keys)


class FoldColumn(NamedTuple):
    """The column that decides the folds, with the `dataset.*` key that it serves."""

    key: str
    title: str
    position: int
    keys: np.ndarray
    is_guessed: bool = False


class Schema(Record):
    """How a training file was read, so that a test file and new rows are read in the same way.

    Saved models hold these fields, so a new one needs a default.

    Attributes
    ----------
    labels
        The classes, as the file spells them. A numeric target has none.
    names
        The name of every column but a nameless row index. They are empty without a header.
    features, label
        Columns, as indices in `names`. The keys of `words`, `gap_words` and `signs` are too.
    words
        The sorted words of each feature that is not numeric.
    gap_words
        The word that a gap stands for, in a feature where it is not a missing value.
    signs
        The currency or per cent sign of a numeric column.
    decimal, groups_thousands
        The decimal mark if the file showed one, and whether the other mark separates thousands.
    preamble
        The rows above the data other than the header, such as titles and units. None if unknown.
    indices
        For sparse data, which have no columns, the first feature's index and the last plus one.
    """

    source: str
    labels: list[Any] = []  # noqa: RUF012 (pydantic copies a default)
    exact_labels: bool = False
    na_values: list[str] | None = None
    has_header: bool = False
    names: list[str] = []  # noqa: RUF012
    features: list[int] = []  # noqa: RUF012
    label: int = 0
    words: dict[int, list[str]] = {}  # noqa: RUF012
    gap_words: dict[int, str] = {}  # noqa: RUF012
    signs: dict[int, str] = {}  # noqa: RUF012
    decimal: str | None = None
    groups_thousands: bool = False
    sep: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    preamble: list[list[str]] | None = None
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
class Reading:
    """The settings that every file reader gets, and the messages that it adds for the user.

    Attributes
    ----------
    schema
        The training file's, when a test file or new rows are read.
    is_new
        Whether these are rows to predict for. They need no label, and none may be skipped.
    guesses_target
        Whether the label's values decide between classes and numbers, and not `dataset.target`.
    notes, warnings, leaks
        Notes say what was guessed, skipped or changed. Warnings name likely mistakes. Leaks are
        the warnings that a column may give the label away.
    """

    settings: FileSettings
    rules: ReadingRules = LATEST_RULES
    schema: Schema | None = None
    is_new: bool = False
    guesses_target: bool = False
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    leaks: list[str] = field(default_factory=list)

    @property
    def precedent(self) -> Schema:
        """The training file's schema, which settles any ambiguity in this file."""
        return (
            self.schema
            if self.schema and self.rules.reads_test_file_as_training
            else Schema(source="")
        )

    def silent(self) -> "Reading":
        """A copy whose messages are discarded, for reading something tentatively."""
        return dataclasses.replace(self, notes=[], warnings=[], leaks=[])

    def warn_of_leak(self, warning: str) -> None:
        self.warnings.append(warning)
        self.leaks.append(warning)


@dataclass(frozen=True)
class Samples:
    """The training rows and any test rows.

    `words` is the schema's, followed by those that only the test rows have. `label`, `axes` and
    `identifiers` are as in `DataSummary`.
    """

    train: Rows
    test: Rows | None
    label: str
    axes: list[str] | None
    schema: Schema
    words: dict[int, list[str]] = field(default_factory=dict)
    identifiers: list[str] = field(default_factory=list)
    fold_column: FoldColumn | None = None

    def spelt_rows(self) -> Rows:
        """The training rows, with the labels as the file spells them."""
        if self.train.classes.dtype.kind in "if":
            return self.train
        return dataclasses.replace(self.train, classes=np.array(self.schema.labels, object))

    def features(self, rows: Rows) -> Any:
        """Some of the rows as they were read: a DataFrame, or a CSR matrix."""
        from svmrepro.datasets.files.features import feature_frame  # Few workers need pandas.

        if self.schema.indices:
            return rows.numbers
        frame = feature_frame(rows.numbers, rows.categories, self.words, self.schema)
        return frame.set_axis(rows.index)

    def table(self) -> tuple[Any, np.ndarray]:
        return self.features(self.train), self.spelt_rows().y
