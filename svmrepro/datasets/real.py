"""A fixed set of rows, tested by folds, by holding some rows out, or on a test file."""

import dataclasses
import hashlib
from typing import Any

import numpy as np
from scipy import sparse

from svmrepro.common.hashing import checksum, digest
from svmrepro.datasets.base import Dataset, SearchFolds, Split, label_key, require_memory_in_each
from svmrepro.datasets.preprocessing import Preparation, prepared_width
from svmrepro.datasets.protocols import Protocol
from svmrepro.datasets.samples import FoldColumn, Reading, Rows, Samples, Schema
from svmrepro.datasets.settings import LEAVE_ONE_OUT
from svmrepro.datasets.summary import DataSummary, ReadingRules
from svmrepro.errors import InputError

# How many copies of the prepared data exist at once while a split is made. The previous repeat's
# split, which a worker still holds, is one of them.
_COPIES, _ONE_HOT_COPIES = 5, 3
# How many numbers the scaler holds for each feature of sparse data.
_STATISTICS = 8


class Real(Dataset):
    """Real data. `sources` names the training data and any test data."""

    _note_on_copies = "Copies can fall into both training and test, which rewards memorising."

    def __init__(self, sources: list[str], samples: Samples, reading: Reading) -> None:
        self._settings, self._samples = reading.settings, samples
        self._train, self._test = samples.train, samples.test
        sizes = _class_sizes(samples.train) if samples.schema.labels else {}
        self.labels = list(sizes)
        self.positive = self._choose_positive(sizes, reading.rules)
        self._summary = self._summarise(sources, sizes, reading)
        self.protocol = self._checked_protocol()
        self.fingerprint = self._fingerprint()
        places = [checksum(rows.index.tobytes()) for rows in (self._train, self._test) if rows]
        self._presentation = digest([samples.schema.headings(), samples.words, places])

    @property
    def cache_key(self) -> str:
        return self.fingerprint + self._presentation

    def divide(self, seed: int, repeat: int) -> tuple[Rows, Rows]:
        if self._test is not None:
            return self._train, self._test
        train, test = self.protocol.outer_fold(self._train, seed, repeat)
        return self._train.take(train), self._train.take(test)

    def prepare(self, train: Rows, test: Rows, raw: bool = False) -> Split:
        if raw:
            X_train, X_test = map(self._samples.features, (train, test))
        else:
            fitted = Preparation.fit(train.numbers, train.categories, self._settings.scale)
            X_train, X_test = (fitted.apply(one.numbers, one.categories) for one in (train, test))
        rule, search_folds = self.protocol.rule, None
        if rule.column or not self._settings.stratify:
            # Folds do not depend on the features, so these are dropped to save memory.
            bare = dataclasses.replace(train, numbers=None, categories=np.empty(0))
            search_folds = SearchFolds(self.protocol, bare)
        groups = test.keys if rule.key == "groups" else None
        return Split(
            X_train, train.y, X_test, test.y, train.index, test.index, groups, search_folds
        )

    def require_memory(self, processes: int = 1) -> None:
        parts = [rows for rows in (self._train, self._test) if rows]
        n_rows = sum(len(rows.codes) for rows in parts)
        width = prepared_width(self._train)
        needed: float = _COPIES * n_rows * width
        if not sparse.issparse(self._train.numbers):
            needed -= (_COPIES - _ONE_HOT_COPIES) * n_rows * (width - self._train.numbers.shape[1])
            way_out = "Leave columns out with dataset.drop, or use fewer rows."
        elif self._settings.scale == "minmax":
            way_out = "dataset.scale=minmax makes sparse data dense. Give standard or none."
        else:
            # A stored value and its index take the memory of 1.5 floats.
            values = 1.5 * sum(rows.numbers.nnz for rows in parts)
            needed = _COPIES * values + _STATISTICS * width
            way_out = "Number the features without gaps, or use fewer rows."
        purpose = f"Preparing {n_rows:,} rows of {width:,} features"
        require_memory_in_each(processes, needed, purpose, way_out)

    def summary(self) -> DataSummary:
        return self._summary

    @property
    def schema(self) -> Schema:
        return self._samples.schema

    @property
    def spelt_positive(self) -> Any:
        """The positive class among the labels of `all_rows`."""
        spelt = dict(zip(self._train.classes.tolist(), self.schema.labels, strict=False))
        return spelt.get(self.positive)

    def all_rows(self) -> Rows:
        """The training file's rows, with the labels as the file spells them."""
        return self._samples.spelt_rows()

    def table(self) -> tuple[Any, np.ndarray]:
        """The features and the labels of `all_rows`, as `svmrepro.read` returns them."""
        return self._samples.table()

    def transformer(self, raw: bool = False) -> Any:
        """An unfitted scikit-learn transformer that prepares `table` as a split is prepared."""
        from svmrepro.datasets.new_rows import FeatureReader  # No worker needs the readers.

        return FeatureReader(self.schema.model_dump(), None if raw else self._settings.scale)

    def _fingerprint(self) -> str:
        """Hash the data and the settings that decide a split.

        Saved runs hold hashes of the first three parts, so the others are added only where they
        differ from their defaults.
        """
        settings, rule = self._settings, self.protocol.rule
        contents = [_hash_rows(rows, self.schema) for rows in (self._train, self._test) if rows]
        scale = {"standard": True, "none": False}.get(settings.scale, settings.scale)
        parts = [contents, self.protocol.identity, scale]
        if self.positive is not None and self.positive != _one_or_last(self.labels):
            parts.append(self.positive)
        if not rule.stratifies_rows:
            parts.append([rule.key, rule.stratified, settings.target])
        return digest(parts)

    def _choose_positive(self, sizes: dict[Any, int], rules: ReadingRules) -> Any:
        typed = self._settings.positive
        if len(self.labels) != 2:
            if typed is not None:
                raise InputError(
                    f"dataset.positive needs two classes, but there are {len(self.labels)}."
                )
            return None
        if typed is not None:
            try:
                return self.label_of(typed)
            except InputError as error:
                raise InputError(f"dataset.positive: {error}") from error
        if not rules.prefers_rarer_class:
            return _one_or_last(self.labels)
        named = (label for label in self.labels if label_key(label) in (1, "true"))
        return next(named, min(reversed(sizes), key=sizes.__getitem__))

    def _checked_protocol(self) -> Protocol:
        protocol, column = self._summary.protocol, self._samples.fold_column
        protocol.check(self._train, self._summary.classes)
        if column:
            self._check_classes_are_learned(protocol, column, refuses=not column.is_guessed)
        return protocol

    def _check_classes_are_learned(
        self, protocol: Protocol, column: FoldColumn, refuses: bool
    ) -> None:
        if not self.labels or self._test or not (lost := protocol.unlearned_classes(self._train)):
            return
        where = "is all in one" if column.key == "groups" else "is not spread over"
        fault = f"The class {lost[0]!r} {where} {column.title}, so a training set would lack it."
        if refuses:
            raise InputError(
                f"{fault} Delete its rows, or change dataset.{column.key} or the folds."
            )
        self._summary.warnings.append(fault)

    def _summarise(
        self, sources: list[str], sizes: dict[Any, int], reading: Reading
    ) -> DataSummary:
        from svmrepro.datasets.repeated_rows import repeat_notes  # No worker needs pandas.

        samples = self._samples
        train, test, axes, settings = samples.train, samples.test, samples.axes, self._settings
        suffix = "" if settings.scale == "none" else " (scaled)"
        column = samples.fold_column
        n_values = len(np.unique(column.keys[column.keys >= 0])) if column else 0
        if column and (column.key == "fold_column" or settings.folds == LEAVE_ONE_OUT):
            n_folds = n_values
        else:
            n_folds = len(train.codes) if settings.folds == LEAVE_ONE_OUT else int(settings.folds)
        repeats = repeat_notes(sources, samples, self._note_on_copies)
        return DataSummary(
            rules=reading.rules.version,
            source=sources[0],
            test_source=sources[1] if test else None,
            rows=len(train.codes),
            test_rows=len(test.codes) if test else None,
            features=train.numbers.shape[1] + train.categories.shape[1],
            label=samples.label,
            classes=[(str(y), size) for y, size in sizes.items()],
            positive=None if self.positive is None else str(self.positive),
            folds=None if test or settings.test_size else n_folds,
            leave_one_out=settings.folds == LEAVE_ONE_OUT and not column,
            stratified=settings.stratify and bool(self.labels),
            fold_key=column.key if column else "",
            fold_column=column.title if column else None,
            fold_values=n_values,
            test_size=settings.test_size,
            notes=reading.notes + repeats + self._scaling_notes(),
            warnings=reading.warnings,
            leaks=reading.leaks,
            identifiers=samples.identifiers,
            axes=(axes[0] + suffix, axes[1] + suffix) if axes else None,
        )

    def _scaling_notes(self) -> list[str]:
        if not self._train.numbers.shape[1]:
            return []
        if self._settings.scale == "none":
            return ["Features are not scaled."]
        if self._settings.scale == "minmax":
            return ["Numeric features are scaled to [−1, 1] on the training rows."]
        if sparse.issparse(self._train.numbers):
            return ["Features are scaled to variance 1 on the training rows, and stay sparse."]
        return ["Numeric features are scaled to mean 0 and variance 1 on the training rows."]


def _class_sizes(rows: Rows) -> dict[Any, int]:
    """`rows.classes` may also hold those that only a test file has."""
    sizes = zip(rows.classes.tolist(), np.bincount(rows.codes).tolist(), strict=False)
    return {label: size for label, size in sizes if size}


def _one_or_last(labels: list) -> Any:
    return 1 if 1 in labels else labels[-1]


def _hash_rows(rows: Rows, schema: Schema) -> list:
    X, is_present = rows.numbers, np.bincount(rows.codes, minlength=len(rows.classes)) > 0
    codes = (np.cumsum(is_present, dtype=np.int64) - 1)[rows.codes] if schema.labels else rows.y
    parts = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,)
    # The words that only a test file has are all alike to a solver.
    categories = np.minimum(rows.categories, [len(words) for words in schema.words.values()])
    contents = hashlib.sha256()
    for part in (*parts, categories, codes, rows.keys):
        contents.update(b"" if part is None else part.ravel().data)
    classes = rows.classes[is_present].tolist() if schema.labels else []
    return [X.shape, categories.shape, classes, contents.hexdigest()]
