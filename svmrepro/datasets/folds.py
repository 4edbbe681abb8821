"""A fixed set of rows, tested by repeated stratified folds or on a test file."""

import hashlib
from abc import abstractmethod
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.model_selection import StratifiedKFold

from svmrepro import checks
from svmrepro.common.hashing import digest
from svmrepro.datasets.base import Dataset, Split
from svmrepro.datasets.preprocessing import prepare, prepared_width
from svmrepro.datasets.samples import Remarks, Rows, Samples
from svmrepro.runtime.memory import require_memory

PROTOCOL_KEYS = ("folds", "scale")
# How many copies of the prepared data exist at once while a split is made.
_COPIES = 3
# How many numbers the scaler holds for each feature of sparse data.
_STATISTICS = 8


class Real(Dataset):
    """Repeat r of k folds is fold r % k of shuffle r // k."""

    @staticmethod
    @abstractmethod
    def read(settings: dict, remarks: Remarks) -> Samples:
        """The rows that the settings describe."""

    @staticmethod
    def normalise_protocol(settings: dict) -> dict:
        return {
            "folds": checks.integer("dataset.folds", settings["folds"], minimum=2),
            "scale": checks.choice("dataset.scale", settings["scale"], ("standard", "none")),
        }

    def __init__(self, settings: dict) -> None:
        remarks = Remarks()
        samples = self.read(settings, remarks)
        self._train, self._test = samples.train, samples.test
        self._folds = settings["folds"]
        self._scale = settings["scale"] == "standard"
        _require_room(samples.train)
        self.labels = np.unique(samples.train.y).tolist()
        contents = [_hash_rows(rows) for rows in (samples.train, samples.test) if rows]
        self.fingerprint = digest([contents, None if samples.test else self._folds, self._scale])
        self._summary = self._summarise(settings, samples, remarks)

    def split(self, seed: int, repeat: int) -> Split:
        if self._test is not None:
            return prepare(self._train, self._test, self._scale)
        shuffle, fold = divmod(repeat, self._folds)
        state = int(np.random.SeedSequence(seed, spawn_key=(shuffle,)).generate_state(1)[0])
        folds = StratifiedKFold(self._folds, shuffle=True, random_state=state)
        y = self._train.y
        train, test = next(rows for index, rows in enumerate(folds.split(y, y)) if index == fold)
        return prepare(self._train.take(train), self._train.take(test), self._scale)

    def summary(self) -> dict:
        return self._summary

    def _summarise(self, settings: dict, samples: Samples, remarks: Remarks) -> dict:
        train, test = samples.train, samples.test
        counts = np.unique(train.y, return_counts=True)[1].tolist()
        suffix = " (scaled)" if self._scale else ""
        return {
            "source": settings.get("source") or Path(settings["path"]).name,
            "test_source": Path(settings["test_path"]).name if test else None,
            "rows": len(train.y),
            "test_rows": len(test.y) if test else None,
            "features": train.numbers.shape[1] + train.categories.shape[1],
            "label": samples.label,
            "classes": [[str(y), count] for y, count in zip(self.labels, counts, strict=True)],
            "folds": None if test else self._folds,
            "notes": remarks.notes + self._scaling_notes(),
            "warnings": remarks.warnings,
            "axes": samples.axes and [name + suffix for name in samples.axes],
        }

    def _scaling_notes(self) -> list[str]:
        if not self._train.numbers.shape[1]:
            return []
        if not self._scale:
            return ["Features are not scaled."]
        if sparse.issparse(self._train.numbers):
            return ["Features are scaled to variance 1 on the training rows, and stay sparse."]
        return ["Numeric features are scaled to mean 0 and variance 1 on the training rows."]


def _require_room(rows: Rows) -> None:
    width = prepared_width(rows)
    if sparse.issparse(rows.numbers):
        needed, way_out = _STATISTICS * width, "Number the features without gaps."
    else:
        needed, way_out = _COPIES * len(rows.y) * width, "Leave columns out with dataset.drop."
    require_memory(needed, f"Preparing {len(rows.y):,} rows of {width:,} features", way_out)


def _hash_rows(rows: Rows) -> list:
    X = rows.numbers
    labels, codes = np.unique(rows.y, return_inverse=True)
    parts = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,)
    contents = hashlib.sha256()
    for part in (*parts, rows.categories, codes.astype(np.int64)):
        contents.update(part.ravel().data)
    return [X.shape, rows.categories.shape, labels.tolist(), contents.hexdigest()]
