"""The data that the races run on, their peers, and the ways in which two answers must agree."""

from collections.abc import Callable
from copy import copy
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

import svmrepro
from experiments.bench.race import INTELEX, MissingInputError, require
from experiments.common import example_2

PEER = "scikit-learn"
Data = tuple[Any, np.ndarray]
Agreement = Callable[[Any, Any], str]
_FILES = {
    "banknote": "banknote_authentication.csv",
    "dna": "dna.scale",
    "heart": "heart_scale",
    "ionosphere": "ionosphere.data",
    "spambase": "spambase.data",
}
_QUICK_ROWS = 300


class Inputs(NamedTuple):
    """The options `--quick` and `--data`."""

    quick: bool = False
    folder: Path | None = None

    def rows(self, full: int) -> int:
        """The size to use. A quick run keeps a hundredth of anything large."""
        return min(full, max(_QUICK_ROWS, full // 100)) if self.quick else full

    def path(self, name: str) -> Path:
        file = _FILES.get(name, name)
        if self.folder and (path := self.folder / file).is_file():
            return path
        raise MissingInputError(f"pass --data with a folder that holds {file}")

    def dataset(self, name: str, most_rows: int | None = None) -> Data:
        """Real data, or a random sample of their rows. The labels are ±1, or 0, 1, 2 and so on."""
        X, y = load_digits(return_X_y=True) if name == "digits" else svmrepro.read(self.path(name))
        X = csr(X) if sparse.issparse(X) else np.asarray(X, float)
        y = np.unique(y, return_inverse=True)[1]
        rows = np.sort(
            np.random.default_rng(0).permutation(len(y))[: self.rows(most_rows or len(y))]
        )
        return X[rows], (2 * y - 1 if y.max() == 1 else y)[rows]

    def standardised(self, name: str, most_rows: int | None = None) -> Data:
        X, y = self.dataset(name, most_rows)
        return scale(X.toarray() if sparse.issparse(X) else X), y

    def regression(self, name: str, most_rows: int | None = None) -> Data:
        """One column to be predicted from the others, all standardised."""
        X = self.dataset(name, most_rows)[0]
        if name == "spambase":  # the last three columns all count capital letters
            return scale(X[:, :-3]), scale(np.log(X[:, -1]))
        X = scale(X.toarray())
        return X[:, 1:].copy(), X[:, 0].copy()


def csr(X: Any) -> sparse.csr_matrix:
    """A sparse copy with 32-bit indices, on which SVC insists."""
    X = sparse.csr_matrix(X)
    X.indices, X.indptr = X.indices.astype("i4"), X.indptr.astype("i4")
    return X


def gaussians(n_rows: int) -> Data:
    split = example_2(n_rows)
    return split.X_train, split.y_train


def texts(n_texts: int, n_words: int, n_classes: int) -> Data:
    """TF-IDF of about 250 words a text, drawn by Zipf's law. One word in 20 shows the class."""
    rng = np.random.default_rng(0)
    y = np.arange(n_texts) % n_classes
    rows = np.repeat(np.arange(n_texts), rng.geometric(1 / 240, n_texts) + 10)
    words = (n_words ** rng.random(len(rows))).astype(int) - 1
    words = (words + 1000 * (y[rows] + 1) * (rng.random(len(rows)) < 0.05)) % n_words
    counts = sparse.csr_matrix((np.ones(len(rows)), (rows, words)), (n_texts, n_words))
    return csr(TfidfTransformer().fit_transform(counts)), y


def sparse_rows(n_rows: int, n_features: int, flipped: float = 0) -> Data:
    """50 uniform entries a row, labelled by a random plane, with a share of the labels flipped."""
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(n_rows), 50)
    values, columns = rng.random(len(rows)), rng.integers(n_features, size=len(rows))
    X = csr(sparse.csr_matrix((values, (rows, columns)), (n_rows, n_features)))
    positive = (X @ rng.standard_normal(n_features) > 0) ^ (rng.random(n_rows) < flipped)
    return X, np.where(positive, 1, -1)


def many_classes(n_classes: int, size: int) -> Data:
    """Classes of `size` rows, each a standard Gaussian in 20 features around a random centre."""
    rng, y = np.random.default_rng(0), np.arange(n_classes).repeat(size)
    return rng.normal(size=(n_classes, 20))[y] + rng.normal(size=(len(y), 20)), y


def namesakes(name: str, **options: Any) -> dict[str, Any]:
    """Our estimator and scikit-learn's. `SVM` meets an `SVC` that settles tied votes as it does."""
    peer = svm.SVC(**options, break_ties=True) if name == "SVM" else getattr(svm, name)(**options)
    return {name: getattr(svmrepro, name)(**options), PEER: peer}


def has_intelex() -> bool:
    return find_spec("sklearnex") is not None


def intelex(name: str, threads: int, **options: Any) -> Any:
    require(has_intelex(), f"install {INTELEX}, which is the extra intelex", MissingInputError)
    return getattr(import_module("sklearnex.svm"), name)(n_jobs=threads, **options)


def fitting(models: dict[str, Any], X: Any, y: np.ndarray) -> dict[str, Callable[[], Any]]:
    """The calls of a race in which every model is fitted to the same data."""
    return {name: partial(model.fit, X, y) for name, model in models.items()}


def within(ours: np.ndarray, theirs: np.ndarray, limit: float) -> str:
    difference = np.abs(ours - theirs).max()
    return require(difference <= limit, f"values differ by {difference:.0e} at most")


def same_labels(X: Any, least_percent: float = 99.5) -> Agreement:
    """For two solvers of one problem, which stop at different points within its tolerance."""

    def agree(ours: Any, peer: Any) -> str:
        share = 100 * np.mean(ours.predict(X) == peer.predict(X))
        finding = f"{share:.2f}% of labels agree; KKT gap {ours.kkt_gap_:.1e}"
        return require(share >= least_percent and ours.kkt_gap_ <= ours.tol, finding)

    return agree


def same_values(X: Any) -> Agreement:
    """Whether two fitted `namesakes` have the same functions, on up to 300 rows of X."""
    X = X[:: X.shape[0] // 300 + 1]

    def values(model: Any) -> np.ndarray:
        if hasattr(model, "decision_function_shape"):
            model = copy(model).set_params(decision_function_shape="ovo")
        return getattr(model, "decision_function", model.predict)(X)

    def agree(ours: Any, peer: Any) -> str:
        if isinstance(ours, svmrepro.SVM):  # which does not offer the values of its pairs
            return same_labels(X)(ours, peer)
        theirs = values(peer)
        errors = np.abs(values(ours) - theirs).max(axis=0)
        # With an indefinite kernel, rounding can lead a few pairs to another local optimum.
        share = np.quantile(errors, 0.95 if ours.status_ == "indefinite" else 1) / abs(theirs).max()
        finding = f"values differ by {share:.0e} of the largest; KKT gap {ours.kkt_gap_:.1e}"
        is_solved = ours.kkt_gap_ <= ours.tol or (ours.fit_status_ and peer.fit_status_)
        return require(share <= 0.02 and is_solved, finding)

    return agree


def same_accuracy(X: np.ndarray, y: np.ndarray) -> Agreement:
    """For different models of one task."""

    def agree(ours: Any, peer: Any) -> str:
        mine, theirs = (100 * np.mean(np.sign(model.predict(X)) == y) for model in (ours, peer))
        return require(mine >= theirs - 1, f"accuracy {mine:.2f} against {theirs:.2f}")

    return agree
