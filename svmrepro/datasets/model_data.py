"""The data of `svmrepro fit FILE`, and the rows that are held out to test its model."""

import dataclasses
from typing import Any

import numpy as np

from svmrepro.common.text import count
from svmrepro.datasets.files import read_files
from svmrepro.datasets.fold_rules import Groups
from svmrepro.datasets.protocols import Folds, Holdout, Protocol
from svmrepro.datasets.real import Real
from svmrepro.datasets.repeated_rows import are_copies, copy_keys
from svmrepro.datasets.samples import Reading, Rows
from svmrepro.errors import InputError

N_FOLDS = 5
# In a larger file, one fold has enough rows for a score. Each further fold would cost a search.
_MOST_ROWS_FOR_ALL_FOLDS = 2000


class ModelData(Real):
    """A file from which one model is made. No row is tested after training on a copy of it.

    Unless the user `chose_folds`, there are five, or as many as the rows allow.
    """

    def __init__(self, reading: Reading, chose_folds: bool) -> None:
        if not chose_folds:
            # An identifier then keeps its rows together, however few values it has.
            settings = reading.settings.model_copy(update={"folds": 2})
            reading = dataclasses.replace(reading, settings=settings)
        samples = read_files(reading)
        self._chose_folds = chose_folds or bool(reading.settings.fold_column)
        self._copies = copy_keys(samples.train)
        self._note_on_copies = "No row is tested after training on a copy of it."
        if self._copies is None:
            self._note_on_copies = "The features have so few values that this happens by chance."
        super().__init__(reading.settings.file_names, samples, reading)
        self.require_memory()
        if self._test:
            self._test = self._without_copies(self._test)

    def _without_copies(self, test: Rows) -> Rows:
        is_copy, summary = are_copies(test, self._train), self._summary
        if is_copy.all():
            raise InputError(
                f"Every row of {summary.test_source} is in {summary.source} too, so it cannot "
                "test the model. Leave dataset.test_path out."
            )
        if is_copy.any():
            summary.notes.append(
                f"The score leaves out {count(int(is_copy.sum()), 'row')} of {summary.test_source} "
                "with the same features as a training row. svmrepro predict scores a whole file."
            )
        return test.take(np.flatnonzero(~is_copy))

    def _checked_protocol(self) -> Protocol:
        protocol, rule = self._summary.protocol, self._summary.protocol.rule
        if self._copies is not None and not rule.column:
            rule = Groups(rule.stratified, "set of equal rows")
            self._train = dataclasses.replace(self._train, keys=self._copies)
            protocol = dataclasses.replace(protocol, rule=rule)
        if isinstance(protocol, Folds) and not self._chose_folds:
            most = rule.most_folds(self._train)
            if rule.stratifies_rows:
                most = max(size for _, size in self._summary.classes)
            protocol = Folds.of(self._summary.protocol.rule, max(2, min(N_FOLDS, most)), most)
            protocol = dataclasses.replace(protocol, rule=rule)
        protocol.check(self._train, self._summary.classes)
        if column := self._samples.fold_column:
            # The saved model learns every class, so a test that lacks one is no reason to refuse.
            self._check_classes_are_learned(protocol, column, refuses=False)
        return protocol

    def all_rows(self) -> Rows:
        return dataclasses.replace(super().all_rows(), keys=self._train.keys)

    def held_out(self, seed: int) -> tuple[list[tuple[Rows, Rows]], str]:
        """The training rows and the test rows of each test, and a description of the tests."""
        rows, protocol = self.all_rows(), self.protocol
        if self._test:
            folds = []
            tests = [(rows, dataclasses.replace(self._test, classes=rows.classes))]
        else:
            n_folds = protocol.fixed_repeats or getattr(protocol, "n_folds", 1)
            # The last comes first, since in order of time it is the most like the future.
            folds = [protocol.outer_fold(rows, seed, at) for at in reversed(range(n_folds))]
            tests = [(rows.take(a), rows.take(self._unseen(rows, a, b))) for a, b in folds]
        tests = [pair for pair in tests if len(pair[1].codes) and self.search_folds(pair[0], seed)]
        if not tests:
            raise InputError(
                f"{self._summary.source} has {count(len(rows.codes), 'row')}, and too few of them "
                "differ to train, tune and test a model. Add rows."
            )
        if not self._chose_folds and len(rows.codes) > _MOST_ROWS_FOR_ALL_FOLDS:
            tests = tests[:1]
        description = protocol.description
        if isinstance(protocol, Holdout):
            rule = self._summary.protocol.rule
            description = rule.describe(f"a {{}}holdout of {100 * protocol.share:g}% of the rows")
        return tests, f"{len(tests)} of " * (len(tests) < len(folds)) + description

    def search_folds(self, rows: Rows, seed: int) -> list[Any]:
        """The folds of these rows that choose a setting. There are none if the rows are too few."""
        if self.protocol.rule.most_folds(rows) < 2:
            return []
        folds = self.protocol.inner_folds(rows, N_FOLDS, seed)
        folds = [(train, self._unseen(rows, train, test)) for train, test in folds]
        return [(train, test) for train, test in folds if len(test) and np.ptp(rows.codes[train])]

    def _unseen(self, rows: Rows, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """The test rows without a copy in training, which a column of groups or times allows."""
        if self._copies is None:
            return test
        copies = self._copies[self._train.index.searchsorted(rows.index)]
        return test[~np.isin(copies[test], copies[train])]
