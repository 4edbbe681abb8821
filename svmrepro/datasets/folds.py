"""A fixed set of rows, tested by repeated stratified folds or on a test file."""

import hashlib

import numpy as np
from scipy import sparse
from sklearn.model_selection import StratifiedKFold

from svmrepro.common.hashing import digest
from svmrepro.datasets.base import Dataset, Split, require_memory_in_each
from svmrepro.datasets.preprocessing import prepare, prepared_width
from svmrepro.datasets.samples import Remarks, Rows, Samples
from svmrepro.datasets.settings import BundledSettings, FileSettings
from svmrepro.datasets.summary import DataSummary

# How many copies of the prepared data exist at once while a split is made. The previous repeat's
# split, which a worker still holds, is one of them.
_COPIES = 5
# How many numbers the scaler holds for each feature of sparse data.
_STATISTICS = 8


class Real(Dataset):
    """Real data. With k folds, repeat r tests on fold r % k of shuffle r // k.

    `sources` names the training data and any test data.
    """

    def __init__(
        self,
        settings: BundledSettings | FileSettings,
        sources: list[str],
        samples: Samples,
        remarks: Remarks,
    ) -> None:
        self._train, self._test = samples.train, samples.test
        self._folds = settings.folds
        self._scale = settings.scale == "standard"
        self.labels = np.unique(samples.train.y).tolist()
        contents = [_hash_rows(rows) for rows in (samples.train, samples.test) if rows]
        self.fingerprint = digest([contents, None if samples.test else self._folds, self._scale])
        self._summary = self._summarise(sources, samples, remarks)

    def split(self, seed: int, repeat: int) -> Split:
        if self._test is not None:
            return prepare(self._train, self._test, self._scale)
        shuffle, fold = divmod(repeat, self._folds)
        state = int(np.random.SeedSequence(seed, spawn_key=(shuffle,)).generate_state(1)[0])
        folds = StratifiedKFold(self._folds, shuffle=True, random_state=state)
        y = self._train.y
        train, test = next(rows for index, rows in enumerate(folds.split(y, y)) if index == fold)
        return prepare(self._train.take(train), self._train.take(test), self._scale)

    def require_memory(self, processes: int = 1) -> None:
        parts = [rows for rows in (self._train, self._test) if rows]
        n_rows, width = sum(len(rows.y) for rows in parts), prepared_width(self._train)
        if sparse.issparse(self._train.numbers):
            # A stored value and its index take a float and a half.
            values = 1.5 * sum(rows.numbers.nnz for rows in parts)
            needed = _COPIES * values + _STATISTICS * width
            way_out = "Number the features without gaps, or use fewer rows."
        else:
            needed = _COPIES * n_rows * width
            way_out = "Leave columns out with dataset.drop, or use fewer rows."
        purpose = f"Preparing {n_rows:,} rows of {width:,} features"
        require_memory_in_each(processes, needed, purpose, way_out)

    def summary(self) -> DataSummary:
        return self._summary

    def _summarise(self, sources: list[str], samples: Samples, remarks: Remarks) -> DataSummary:
        train, test, axes = samples.train, samples.test, samples.axes
        counts = np.unique(train.y, return_counts=True)[1].tolist()
        suffix = " (scaled)" if self._scale else ""
        return DataSummary(
            source=sources[0],
            test_source=sources[1] if test else None,
            rows=len(train.y),
            test_rows=len(test.y) if test else None,
            features=train.numbers.shape[1] + train.categories.shape[1],
            label=samples.label,
            classes=[(str(y), size) for y, size in zip(self.labels, counts, strict=True)],
            folds=None if test else self._folds,
            notes=remarks.notes + self._scaling_notes(),
            warnings=remarks.warnings,
            axes=(axes[0] + suffix, axes[1] + suffix) if axes else None,
        )

    def _scaling_notes(self) -> list[str]:
        if not self._train.numbers.shape[1]:
            return []
        if not self._scale:
            return ["Features are not scaled."]
        if sparse.issparse(self._train.numbers):
            return ["Features are scaled to variance 1 on the training rows, and stay sparse."]
        return ["Numeric features are scaled to mean 0 and variance 1 on the training rows."]


def _hash_rows(rows: Rows) -> list:
    X = rows.numbers
    labels, codes = np.unique(rows.y, return_inverse=True)
    parts = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,)
    contents = hashlib.sha256()
    for part in (*parts, rows.categories, codes.astype(np.int64)):
        contents.update(part.ravel().data)
    return [X.shape, rows.categories.shape, labels.tolist(), contents.hexdigest()]
