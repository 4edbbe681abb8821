"""Work for which another solver is the better choice. These races have no target."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.svm import LinearSVC

from experiments.bench.inputs import Inputs, fitting, same_accuracy
from experiments.bench.margin import against_svc
from experiments.bench.proximal import against_ridge
from experiments.bench.race import Match, Race
from svmrepro import SVM


def races(inputs: Inputs) -> Iterator[Race]:
    yield _many_small_classes(10 if inputs.quick else 50)
    work = "spambase, linear, p = 2"
    if inputs.wants(work) and (spambase := inputs.dataset("spambase.data", scale="standard")):
        yield _against_liblinear(work, *spambase)
    n_rows = inputs.rows(5000)
    if inputs.wants(work := f"linear, sparse, {n_rows:,} × 20,000"):
        yield _wide_and_sparse(work, n_rows, 20_000)


def _many_small_classes(n_classes: int) -> Race:
    X, y = make_blobs(20 * n_classes, 10, centers=n_classes, random_state=0)
    return against_svc(f"{n_classes} classes of 20 rows", X, y, target=math.nan, group="")


def _against_liblinear(work: str, X: np.ndarray, y: np.ndarray) -> Race:
    # Half the C gives the same loss. The models still differ, since the peer penalises b.
    ours, peer = SVM(kernel="linear", p=2), LinearSVC(C=0.5)
    return Race(
        work,
        {"SVM": fitting(ours, X, y), "LinearSVC": fitting(peer, X, y)},
        [Match("SVM", ("LinearSVC",), same_accuracy(X, y), math.nan)],
    )


def _wide_and_sparse(work: str, n_rows: int, n_features: int) -> Race:
    rng = np.random.default_rng(0)
    X = sparse.random(n_rows, n_features, 0.002, "csr", random_state=rng)
    y = np.where(X @ rng.standard_normal(n_features) > 0, 1, -1)
    return against_ridge(work, X, y, limit=1e-2, target=math.nan)
