"""`LinearSVC` and `LinearSVR` against scikit-learn's, with default settings on both sides."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from experiments.bench.drop_in import PEER, namesakes
from experiments.bench.inputs import Inputs, fitting, texts
from experiments.bench.race import Match, Race, require

_NAMES = ("LinearSVC", "LinearSVR")
GROUP_TARGETS = {f"{name} against scikit-learn's": 3.0 for name in _NAMES}
# Objectives that differ by less than this share count as equal.
_EQUAL = 1e-6


def races(inputs: Inputs) -> Iterator[Race]:
    n_texts = inputs.rows(100_000)
    sets: dict[str, Callable[[], Any]] = {
        "spambase": lambda: inputs.dataset("spambase.data", scale="standard"),
        "a9a": lambda: inputs.dataset("a9a"),
        "dna": lambda: inputs.dataset("dna.scale"),
        "digits": lambda: [
            part[: 200 if inputs.quick else None] for part in load_digits(return_X_y=True)
        ],
        "text, 600 × 20,000": lambda: texts(600, 20_000, 2),
        f"text, {n_texts:,} × 50,000": lambda: texts(n_texts, 50_000, 2),
    }
    for data, load in sets.items():
        names = [name for name in _NAMES if inputs.wants(f"{name}, {data}")]
        if names and (loaded := load()):
            yield from (_race(name, data, *loaded) for name in names)


def _race(name: str, data: str, X: Any, y: np.ndarray) -> Race:
    def objective(model: Any) -> float:
        if name == "LinearSVR":  # whose targets are the numbers of the classes
            loss = np.abs(y - model.predict(X)).sum()
        else:
            signs = np.where(y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
            margins = signs * model.decision_function(X).reshape(signs.shape)
            loss = (np.maximum(0, 1 - margins) ** 2).sum()
        return loss + ((model.coef_**2).sum() + (model.intercept_**2).sum()) / 2

    def agree(ours: Any, peer: Any) -> str:
        excess = objective(peer) / objective(ours) - 1
        finding = f"the peer's objective is {excess:.0e} above ours"
        return require(ours.status_ == "ok" and excess >= -_EQUAL, finding)

    calls = {key: fitting(model, X, y) for key, model in namesakes(name, random_state=0).items()}
    matches, group = [Match(name, (PEER,), agree, 1)], f"{name} against scikit-learn's"
    return Race(f"{name}, {data}", calls, matches, group=group, most_seconds=1.0)
