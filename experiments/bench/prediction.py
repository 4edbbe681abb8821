"""Predicting

One row, as a server asks for it, and large batches. Random folds decide the sigmoids behind
`predict_proba`, so it is checked with the peer's sigmoids, and must then agree within 0.01.
"""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from experiments.bench.inputs import (
    PEER,
    Data,
    Inputs,
    gaussians,
    many_classes,
    namesakes,
    same_values,
    texts,
    within,
)
from experiments.bench.race import Group, Match, Race, Task

ONE_ROW, BATCHES = Group("Predicting one row"), Group("Predicting a large batch")


def tasks(inputs: Inputs) -> Iterator[Task]:
    n_classes, n_texts = (6, 60) if inputs.quick else (100, 600)
    classes = partial(many_classes, n_classes, 5)
    problems: dict[str, tuple[Callable[[], Data], str]] = {
        "Gaussians": (partial(gaussians, 400), "rbf"),
        "digits": (partial(inputs.dataset, "digits"), "rbf"),
        f"{n_classes} classes": (classes, "rbf"),
        "text of 2 classes, linear": (partial(texts, n_texts, 20_000, 2), "linear"),
        "text of 2 classes, rbf": (partial(texts, n_texts, 20_000, 2), "rbf"),
        "text of 20 classes, linear": (partial(texts, n_texts, 20_000, 20), "linear"),
    }
    for name, (load, kernel) in problems.items():
        yield Task(f"one row, {name}", partial(_one_row, load, kernel), ONE_ROW)
    n_rows = inputs.rows(20_000)
    race = partial(_batch, classes, partial(many_classes, n_classes, n_rows // n_classes), 2)
    yield Task(f"{n_rows:,} rows, {n_classes} classes", race, BATCHES)
    n_train, n_rows = inputs.rows(4000), inputs.rows(100_000)
    race = partial(_batch, partial(gaussians, n_train), partial(gaussians, n_rows), 5)
    yield Task(f"{n_rows:,} rows, Gaussians, trained on {n_train:,}", race, BATCHES)


def _one_row(load: Callable[[], Data], kernel: str) -> Race:
    X, y = load()
    models = namesakes("SVC", kernel=kernel, probability=True, random_state=0).values()
    ours, peer = (model.fit(X, y) for model in models)

    def agree(method: str, *_: np.ndarray) -> str:
        if method != "predict_proba":
            return same_values(X[:100])(ours, peer)
        alike = copy(ours)
        alike.probA_, alike.probB_ = peer.probA_, peer.probB_
        return within(alike.predict_proba(X[:50]), peer.predict_proba(X[:50]), 0.01)

    calls: dict[str, Any] = {}
    matches = []
    for method in "predict", "decision_function", "predict_proba":
        names = f"SVC.{method}", f"{PEER}'s {method}"
        calls[names[0]], calls[names[1]] = (partial(getattr(m, method), X[:1]) for m in models)
        matches.append(Match(*names, partial(agree, method), 1))
    return Race(calls, matches)


def _batch(load: Callable[[], Data], load_batch: Callable[[], Data], target: float) -> Race:
    X = load_batch()[0]
    ours, peer = (model.fit(*load()) for model in namesakes("SVC").values())
    calls = {"SVC.predict": lambda: ours.predict(X), PEER: lambda: peer.predict(X)}
    match = Match("SVC.predict", PEER, lambda *_: same_values(X)(ours, peer), target, 64)
    return Race(calls, [match])
