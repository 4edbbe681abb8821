"""Fits away from the defaults: a large C, many tiny classes, a tiny cache, and small problems."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.datasets import load_iris, make_blobs, make_classification
from sklearn.preprocessing import scale

from experiments.bench.drop_in import PEER, against_namesake, namesakes, same_log_loss
from experiments.bench.inputs import Inputs, csr, fitting, many_classes, texts
from experiments.bench.linear import against_liblinear
from experiments.bench.race import Match, Race

_LARGE_C = "SVC at a large C"
GROUP_TARGETS = {_LARGE_C: 4.5}
_FILES = ("spambase.data", "svmguide1", "svmguide3", "banknote_authentication.csv", "dna.scale")
_MOST_ROWS = 2000


def races(inputs: Inputs) -> Iterator[Race]:
    for part in (_large_c, _tiny_classes, _easy_classes, _tiny_cache, _small_problems):
        yield from (replace(race, most_seconds=1.0) for race in part(inputs))


def _large_c(inputs: Inputs) -> Iterator[Race]:
    for file in _FILES:
        name = file.partition(".")[0].partition("_")[0]
        works = {C: f"SVC, {name}, C = {C:,}" for C in (100, 1000)}
        if any(map(inputs.wants, works.values())) and (data := inputs.dataset(file)):
            rows = np.sort(np.random.default_rng(0).permutation(len(data[1]))[:_MOST_ROWS])
            X, y = scale(csr(data[0])[rows].toarray()), data[1][rows]
            for C, work in works.items():
                yield replace(against_namesake(work, "SVC", X, y, C=C), group=_LARGE_C)


def _tiny_classes(inputs: Inputs) -> Iterator[Race]:
    cases: list[tuple[str, int, int, dict[str, Any]]] = [
        ("NuSVC", 100, 5, {}),
        ("NuSVC", 40, 10, {}),
        ("SVC", 100, 5, {"kernel": "sigmoid"}),
        ("SVC", 40, 10, {"kernel": "poly", "coef0": -1}),
        ("SVC", 40, 10, {"max_iter": 20}),
    ]
    for name, n_classes, size, options in cases:
        X, y = many_classes(6 if inputs.quick else n_classes, size)
        settings = [f"{key} = {value}" for key, value in options.items()]
        work = ", ".join([name, f"{y[-1] + 1} classes of {size} rows", *settings])
        yield against_namesake(work, name, X, y, 1.5 if name == "NuSVC" else 1, **options)
    X, y = load_iris(return_X_y=True)
    yield against_namesake("NuSVC, iris", "NuSVC", X, y, 1.5)


def _easy_classes(inputs: Inputs) -> Iterator[Race]:
    X, y = make_blobs(inputs.rows(20_000), 10, centers=10, random_state=0)
    for kernel in "rbf", "linear", "poly":
        work = f"SVC, 10 separate classes, {len(y):,} × 10, {kernel}"
        yield against_namesake(work, "SVC", X, y, kernel=kernel)


def _tiny_cache(inputs: Inputs) -> Iterator[Race]:
    X, y = make_classification(200 if inputs.quick else 768, 8, flip_y=0.3, random_state=0)
    for megabytes in 1, 0.1:
        work = f"SVC, {len(y)} × 8, poly, C = 30, cache_size = {megabytes}"
        yield against_namesake(work, "SVC", scale(X), y, kernel="poly", C=30, cache_size=megabytes)


def _small_problems(inputs: Inputs) -> Iterator[Race]:
    X, y = load_iris(return_X_y=True)
    yield _with_probabilities(X, y)
    if inputs.wants(work := "linear, p = 2, iris"):
        yield against_liblinear(work, scale(X), y, 2, 1)
    if inputs.wants(work := "linear, p = 1, text, 600 × 20,000"):
        X, y = texts(600, 20_000, 2)
        yield against_liblinear(work, X, y, 1, 1)


def _with_probabilities(X: np.ndarray, y: np.ndarray) -> Race:
    models = namesakes("SVC", probability=True, random_state=0)
    calls = {name: fitting(model, X, y) for name, model in models.items()}
    return Race(
        "SVC with probabilities, iris", calls, [Match("SVC", (PEER,), same_log_loss(X, y), 1)]
    )
