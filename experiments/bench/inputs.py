"""The data that the races run on, and the ways in which two answers must agree."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from experiments.bench.race import require
from experiments.common import preset
from svmrepro.datasets import load_dataset

# What the reader cannot tell from these files by itself.
_FILE_KEYS: dict[str, dict[str, Any]] = {
    "agaricus-lepiota.data": {"label": 0},
    "breast-cancer-wisconsin.data": {"drop": [0]},
}


@dataclass(frozen=True)
class Inputs:
    """The options of a run, and what it had to leave out, with advice for each."""

    quick: bool = False
    folder: Path | None = None
    match: str = ""
    left_out: dict[str, str] = field(default_factory=dict)

    def wants(self, work: str) -> bool:
        """Whether `--match` picks this work. Ask before building data that are slow to build."""
        return self.match.casefold() in work.casefold()

    def complete(self) -> bool:
        return not self.match and not self.left_out

    def rows(self, full: int) -> int:
        """The size to use: quick mode keeps a twentieth of anything large."""
        return min(full, max(1200, full // 20)) if self.quick else full

    def dataset(self, name: str, **keys: Any) -> tuple[Any, np.ndarray] | None:
        """X and y of a whole file in the folder of `--data`, or None if it is not there.

        `keys` are those of `dataset=file`, such as `scale="standard"`. X is unscaled by default,
        and a CSR matrix if the file is in LIBSVM format. The labels are ±1, or 0, 1, 2 and so on.
        """
        if not (self.folder and (path := self.folder / name).is_file()):
            self.left_out[name] = "pass --data with a folder that holds it"
            return None
        # With the file as its own test set, the training set is the whole file.
        keys = {"scale": "none", "test_path": str(path)} | _FILE_KEYS.get(name, {}) | keys
        split = load_dataset(preset("file", path=str(path), **keys)).split(0, 0)
        n_rows = len(split.y_train)
        rows = np.linspace(0, n_rows - 1, self.rows(n_rows)).round().astype(int)
        X, y = split.X_train[rows], np.unique(split.y_train, return_inverse=True)[1]
        return csr(X) if sparse.issparse(X) else X, (2 * y - 1 if y.max() == 1 else y)[rows]

    def has_intelex(self) -> bool:
        if find_spec("sklearnex") is None:
            self.left_out["intelex"] = "install the extra of that name"
        return "intelex" not in self.left_out


def csr(X: Any) -> sparse.csr_matrix:
    """A sparse copy with 32-bit indices, on which SVC insists."""
    X = sparse.csr_matrix(X)
    X.indices, X.indptr = X.indices.astype("i4"), X.indptr.astype("i4")
    return X


def texts(n_texts: int, n_words: int, n_classes: int) -> tuple[Any, np.ndarray]:
    """TF-IDF of about 250 words a text, drawn by Zipf's law. One word in 20 shows the class."""
    rng = np.random.default_rng(0)
    y = np.arange(n_texts) % n_classes
    rows = np.repeat(np.arange(n_texts), rng.geometric(1 / 240, n_texts) + 10)
    words = (n_words ** rng.random(len(rows))).astype(int) - 1
    words = (words + 1000 * (y[rows] + 1) * (rng.random(len(rows)) < 0.05)) % n_words
    counts = sparse.csr_matrix((np.ones(len(rows)), (rows, words)), (n_texts, n_words))
    return csr(TfidfTransformer().fit_transform(counts)), y


def many_classes(n_classes: int, size: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Classes of `size` rows, each a standard Gaussian in 20 features around a random centre."""
    rng, y = np.random.default_rng(seed), np.arange(n_classes).repeat(size)
    return rng.normal(size=(n_classes, 20))[y] + rng.normal(size=(len(y), 20)), y


def fitting(model: Any, X: Any, y: np.ndarray) -> Callable[[], Any]:
    return lambda: model.fit(X, y)


def within(ours: np.ndarray, theirs: np.ndarray, limit: float) -> str:
    difference = np.abs(ours - theirs).max()
    return require(difference <= limit, f"values differ by {difference:.0e} at most")


def same_labels(X: Any) -> Callable[[Any, Any], str]:
    """For two solvers of one problem, which stop at different points within its tolerance."""

    def agree(ours: Any, peer: Any) -> str:
        share = 100 * np.mean(ours.predict(X) == peer.predict(X))
        finding = f"{share:.2f}% of labels agree; KKT gap {ours.kkt_gap_:.1e}"
        return require(share >= 99.5 and ours.kkt_gap_ <= ours.tol, finding)

    return agree


def same_accuracy(X: np.ndarray, y: np.ndarray, least: float = 0) -> Callable[[Any, Any], str]:
    """For different models of one task."""

    def agree(ours: Any, peer: Any) -> str:
        mine, theirs = (100 * np.mean(np.sign(model.predict(X)) == y) for model in (ours, peer))
        finding = f"accuracy {mine:.2f} against {theirs:.2f}"
        return require(mine >= max(least, theirs - 1), finding)

    return agree
