"""Training a linear model

`LinearSVC` and `LinearSVR` meet their namesakes with default settings, and must reach an objective
that is at least as good, within 1e-6. Linear `SVM` meets scikit-learn's `LinearSVC` at equal
quality: the peer gets the loosest tolerance at which it reaches our primal objective. It may never
do so, because it penalises the intercept or runs out of iterations. It then gets the loosest at
which it does its best, and the row's finding says how far short that is.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_iris, make_classification
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from experiments.bench.inputs import (
    PEER,
    Data,
    Inputs,
    fitting,
    namesakes,
    same_labels,
    sparse_rows,
    texts,
)
from experiments.bench.race import Group, Match, Race, Task, require
from svmrepro import SVM

NAMESAKES = {name: Group(name, 3) for name in ("LinearSVC", "LinearSVR")}
_SVM = Group("Linear SVM")
_TOLERANCES = [10.0**-power for power in range(1, 9)]
# Objectives that differ by less than this share count as equal.
_EQUAL = 1e-6


def tasks(inputs: Inputs) -> Iterator[Task]:
    n_dense, n_sparse, n_texts = map(inputs.rows, (15_000, 50_000, 30_000))
    spambase, a9a = partial(inputs.standardised, "spambase"), partial(inputs.dataset, "a9a")
    few_texts = partial(texts, inputs.rows(600), 20_000, 2)
    sets: dict[str, Callable[[], Data]] = {
        "spambase": spambase,
        "a9a": a9a,
        "dna": partial(inputs.dataset, "dna"),
        "digits": partial(inputs.dataset, "digits"),
        "text, 600 × 20,000": few_texts,
        f"text, {n_texts:,} × 50,000": partial(texts, n_texts, 50_000, 2),
    }
    for name, group in NAMESAKES.items():
        for work, load in sets.items():
            yield Task(work, partial(_against_namesake, name, load), group)
    narrow = partial(make_classification, n_dense, 10, n_informative=5, flip_y=0.05, random_state=0)
    wide = partial(sparse_rows, n_sparse, n_sparse, flipped=0.05)
    # The data, and the target for each p.
    cases: dict[str, tuple[Callable[[], Data], dict[int, float]]] = {
        "spambase": (spambase, {1: 3, 2: 4}),
        "a9a": (a9a, {1: 1, 2: 4}),
        f"{n_dense:,} × 10": (narrow, {1: 3, 2: 4}),
        f"sparse, {n_sparse:,} × {n_sparse:,}": (wide, {1: 1, 2: 1}),
        "text, 600 × 20,000": (few_texts, {1: 1}),
        "iris": (lambda: (scale(load_iris().data), load_iris().target), {2: 1}),
    }
    for work, (load, targets) in cases.items():
        for p, target in targets.items():
            yield Task(f"{work}, p = {p}", partial(_at_equal_quality, load, p, target), _SVM)
    n_texts = 100 if inputs.quick else 1400
    yield Task(f"text, {n_texts:,} × 129,000, 20 classes", partial(_many_texts, n_texts), _SVM)


def _slacks(model: Any, X: Any, y: np.ndarray) -> np.ndarray:
    """With more than two classes, those of one class against the rest."""
    signs = np.where(y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
    return np.maximum(0, 1 - signs * model.decision_function(X).reshape(signs.shape))


def _against_namesake(name: str, load: Callable[[], Data]) -> Race:
    X, y = load()

    def objective(model: Any) -> float:
        # LinearSVR's targets are the numbers of the classes.
        losses = abs(y - model.predict(X)) if name == "LinearSVR" else _slacks(model, X, y) ** 2
        return losses.sum() + ((model.coef_**2).sum() + (model.intercept_**2).sum()) / 2

    def agree(ours: Any, peer: Any) -> str:
        excess = objective(peer) / objective(ours) - 1
        finding = f"the peer's objective is {excess:.0e} above ours"
        return require(ours.status_ == "ok" and excess >= -_EQUAL, finding)

    return Race(fitting(namesakes(name, random_state=0), X, y), [Match(name, PEER, agree, 1)])


def _at_equal_quality(load: Callable[[], Data], p: int, target: float) -> Race:
    (X, y), ours = load(), SVM(kernel="linear", p=p, multi_class="ovr")
    # Its squared hinge loss lacks the factor ½.
    peer = LinearSVC(C=1 / p, loss="hinge" if p == 1 else "squared_hinge", random_state=0)

    def objective(model: Any) -> float:
        return (model.coef_**2).sum() / 2 + (_slacks(model, X, y) ** p).sum() / p

    goal, reached = objective(ours.fit(X, y)), {}
    for tol in _TOLERANCES:
        reached[tol] = objective(peer.set_params(tol=tol).fit(X, y))
        if reached[tol] <= goal * (1 + _EQUAL) or peer.n_iter_ >= peer.max_iter:
            break
    best = max(goal, min(reached.values()))
    peer.tol = next(tol for tol in reached if reached[tol] <= best * (1 + _EQUAL))

    def agree(ours: SVM, peer: LinearSVC) -> str:
        excess = objective(peer) / objective(ours) - 1
        finding = f"at tol={peer.tol:g}, the peer's objective is {excess:.0e} above ours"
        return require(ours.status_ == "ok" and abs(excess) < 0.05, finding)

    # Memory must grow in step with the entries: 32 bytes for each, where X itself takes 12.
    memory = 32 + 32 * X.nnz / 2**20 if sparse.issparse(X) else np.nan
    calls = fitting({"SVM": ours, "LinearSVC": peer}, X, y)
    return Race(calls, [Match("SVM", "LinearSVC", agree, target, memory)])


def _many_texts(n_texts: int) -> Race:
    X, y = texts(n_texts, 129_000, 20)
    calls = fitting(namesakes("SVM", kernel="linear"), X, y)
    return Race(calls, [Match("SVM", PEER, same_labels(X[:200]), 1)])
