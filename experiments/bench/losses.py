"""Work for which another solver is the better choice. These races have no target."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.linear_model import RidgeClassifier
from sklearn.svm import SVC, LinearSVC

from experiments.bench.inputs import Inputs, fitting, same_accuracy, same_labels, within
from experiments.bench.race import Match, Race
from svmrepro import SVM, UPSVM


def races(inputs: Inputs) -> Iterator[Race]:
    yield _many_small_classes(10 if inputs.quick else 50)
    if spambase := inputs.spambase():
        yield _against_liblinear(*spambase)
    yield _wide_and_sparse(inputs.rows(5000), 20_000)


def _many_small_classes(n_classes: int) -> Race:
    X, y = make_blobs(20 * n_classes, 10, centers=n_classes, random_state=0)
    return Race(
        f"{n_classes} classes of 20 rows",
        {"SVM": fitting(SVM(), X, y), "SVC": fitting(SVC(), X, y)},
        [Match("SVM", ("SVC",), same_labels(X), math.nan)],
    )


def _against_liblinear(X: np.ndarray, y: np.ndarray) -> Race:
    # Half the C gives the same loss. The models still differ, since the peer penalises b.
    ours, peer = SVM(kernel="linear", p=2), LinearSVC(C=0.5)
    return Race(
        "spambase, linear, p = 2",
        {"SVM": fitting(ours, X, y), "LinearSVC": fitting(peer, X, y)},
        [Match("SVM", ("LinearSVC",), same_accuracy(X, y), math.nan)],
    )


def _wide_and_sparse(n_rows: int, n_features: int) -> Race:
    rng = np.random.default_rng(0)
    X = sparse.random(n_rows, n_features, 0.002, "csr", random_state=rng)
    y = np.where(X @ rng.standard_normal(n_features) > 0, 1, -1)

    def agree(ours: Any, peer: Any) -> str:
        return within(ours.decision_function(X), peer.decision_function(X), 1e-2)

    return Race(
        f"linear, sparse, {n_rows:,} × {n_features:,}",
        {
            "UPSVM": fitting(UPSVM(kernel="linear"), X, y),
            "RidgeClassifier": fitting(RidgeClassifier(), X, y),
        },
        [Match("UPSVM", ("RidgeClassifier",), agree, math.nan)],
    )
