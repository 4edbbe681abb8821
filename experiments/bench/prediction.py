"""Predictions of `SVC` against scikit-learn's: one row, as a server asks, and a large batch."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from experiments.bench.drop_in import PEER, namesakes, same_values
from experiments.bench.inputs import Inputs, many_classes, texts, within
from experiments.bench.race import Match, Race
from experiments.common import example_2

_METHODS = ("predict", "decision_function", "predict_proba")


def races(inputs: Inputs) -> Iterator[Race]:
    n_classes, n_texts = (6, 60) if inputs.quick else (100, 600)
    split = example_2()
    problems = {
        "Gaussians": (split.X_train, split.y_train, "rbf"),
        "digits": (*(part[: 3 * n_texts] for part in load_digits(return_X_y=True)), "rbf"),
        f"{n_classes} classes": (*many_classes(n_classes, 5), "rbf"),
        "text of 2 classes": (*texts(n_texts, 20_000, 2), "linear"),
        "text of 2 classes, rbf": (*texts(n_texts, 20_000, 2), "rbf"),
        "text of 20 classes": (*texts(n_texts, 20_000, 20), "linear"),
    }
    for name, (X, y, kernel) in problems.items():
        works = {method: f"{method}, one row, {name}" for method in _METHODS}
        if any(map(inputs.wants, works.values())):
            models = fitted(namesakes("SVC", kernel=kernel, probability=True, random_state=0), X, y)
            for method, work in works.items():
                yield replace(predicting(work, models, method, X[:1], X), most_seconds=0.5)
    n_rows = inputs.rows(20_000)
    if inputs.wants(work := f"predict, {n_rows:,} rows, {n_classes} classes"):
        models = fitted(namesakes("SVC"), *many_classes(n_classes, 5))
        X = many_classes(n_classes, n_rows // n_classes)[0]
        race = predicting(work, models, "predict", X, X)
        matches = [replace(match, target=2, memory_mib=64) for match in race.matches]
        yield replace(race, matches=matches, once=(PEER,))


def fitted(models: dict[str, Any], X: Any, y: np.ndarray) -> dict[str, Any]:
    return {name: model.fit(X, y) for name, model in models.items()}


def predicting(
    work: str, models: dict[str, Any], method: str, batch: Any, X: Any, target: float = 1
) -> Race:
    """A race of `method` on `batch`, between two fitted `namesakes` that must agree on X."""
    (name, ours), (_, peer) = models.items()

    def agree(*_: np.ndarray) -> str:
        if method != "predict_proba":
            return same_values(X)(ours, peer)
        # Random folds decide the sigmoids, so only equal ones can give equal probabilities.
        alike = copy(ours)
        alike.probA_, alike.probB_ = peer.probA_, peer.probB_
        return within(alike.predict_proba(X[:50]), peer.predict_proba(X[:50]), 0.01)

    calls: dict = {key: partial(getattr(model, method), batch) for key, model in models.items()}
    return Race(work, calls, [Match(name, (PEER,), agree, target)])
