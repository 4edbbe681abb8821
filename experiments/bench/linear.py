"""The linear SVM against LIBLINEAR, at equal quality.

`LinearSVC` gets the loosest tolerance at which it reaches our primal objective. It may reach it at
none, because it penalises the intercept or stops after 1,000 iterations. Then it gets the loosest
at which it does as well as it can, and the row says how far short that is.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

from experiments.bench.inputs import Inputs, csr, fitting, same_labels, texts
from experiments.bench.race import Match, Race, require
from svmrepro import SVM

_TOLERANCES = [10.0**-power for power in range(1, 9)]
# Objectives that differ by less than this share count as equal.
_EQUAL = 1e-6
_ENTRIES_IN_ROW = 50


def races(inputs: Inputs) -> Iterator[Race]:
    n_dense, n_sparse = inputs.rows(15_000), inputs.rows(100_000)
    # The name, the data, and the targets for p = 2 and p = 1.
    sets: list[tuple[str, Callable[[], Any], tuple[float, float]]] = [
        ("spambase", lambda: inputs.dataset("spambase.data", scale="standard"), (4, 3)),
        ("a9a", lambda: inputs.dataset("a9a"), (4, 1)),
        (f"{n_dense:,} × 10", lambda: _narrow(n_dense), (4, 3)),
        (f"sparse, {n_sparse:,} × {n_sparse:,}", lambda: _wide(n_sparse), (1, 1)),
    ]
    for name, load, targets in sets:
        load_once = cache(load)
        for p, target in zip((2, 1), targets, strict=True):
            if inputs.wants(work := f"linear, p = {p}, {name}") and (data := load_once()):
                yield against_liblinear(work, data[0], data[1], p, target)
    n_texts = 300 if inputs.quick else 2800
    if inputs.wants(work := f"linear, 20 classes of text, {n_texts:,} × 129,000"):
        X, y = texts(n_texts, 129_000, 20)
        calls = {kind.__name__: fitting(kind(kernel="linear"), X, y) for kind in (SVM, SVC)}
        yield Race(work, calls, [Match("SVM", ("SVC",), same_labels(X[:200]), 1)], once=("SVC",))


def _narrow(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = make_classification(n_rows, 10, n_informative=5, flip_y=0.05, random_state=0)
    return X, 2 * y - 1


def _wide(size: int) -> tuple[Any, np.ndarray]:
    """Uniform entries in random places, labelled by a random plane, with 5% of labels flipped."""
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(size), _ENTRIES_IN_ROW)
    values, columns = rng.random(len(rows)), rng.integers(size, size=len(rows))
    X = csr(sparse.csr_matrix((values, (rows, columns)), (size, size)))
    positive = (X @ rng.standard_normal(size) > 0) ^ (rng.random(size) < 0.05)
    return X, np.where(positive, 1, -1)


def against_liblinear(work: str, X: Any, y: np.ndarray, p: int, target: float) -> Race:
    """Both take more than two classes one against the rest."""

    def objective(model: Any) -> float:
        signs = np.where(y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
        slack = np.maximum(0, 1 - signs * model.decision_function(X).reshape(signs.shape))
        return (model.coef_**2).sum() / 2 + (slack**p).sum() / p

    def fit_peer(tol: float) -> LinearSVC:
        # Its squared hinge loss lacks the factor ½.
        loss = "hinge" if p == 1 else "squared_hinge"
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return LinearSVC(C=1 / p, loss=loss, tol=tol, random_state=0).fit(X, y)

    ours = SVM(kernel="linear", p=p, multi_class="ovr")
    goal, reached = objective(ours.fit(X, y)), {}
    for tol in _TOLERANCES:
        peer = fit_peer(tol)
        reached[tol] = objective(peer)
        if reached[tol] <= goal * (1 + _EQUAL) or peer.n_iter_ >= peer.max_iter:
            break
    best = max(goal, min(reached.values()))
    chosen = next(tol for tol in reached if reached[tol] <= best * (1 + _EQUAL))
    cause = "runs out of iterations" if peer.n_iter_ >= peer.max_iter else "penalises the intercept"

    def agree(ours: SVM, peer: LinearSVC) -> str:
        excess = objective(peer) / objective(ours) - 1
        if excess <= _EQUAL:
            finding = f"the peer reaches our objective at tol={chosen:g}"
        else:
            finding = (
                f"the peer {cause}: at tol={chosen:g} its objective is {excess:.0e} above ours"
            )
        return require(ours.status_ == "ok" and abs(excess) < 0.05, finding)

    # Memory must grow in step with the entries: 32 bytes for each, where X itself takes 12.
    memory = 32 + 32 * X.nnz / 2**20 if sparse.issparse(X) else np.inf
    calls = {"SVM": fitting(ours, X, y), "LinearSVC": lambda: fit_peer(chosen)}
    return Race(work, calls, [Match("SVM", ("LinearSVC",), agree, target, memory)])
