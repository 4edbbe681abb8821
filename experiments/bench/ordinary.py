"""Ordinary problems

A seeded draw of 80 problems shows the losses that lie between the named races. It picks the
estimator, the kernel, 100 to 3,000 rows, 4 to 2,000 features, 2 to 30 classes, dense or sparse
data, C from 0.1 to 100, and a batch of 1 to 1,000 rows to predict. `NuSVC` has `tol=1e-6`, except
with the sigmoid kernel, because at the default two correct solvers can differ by a fifth.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from experiments.bench.inputs import PEER, Data, Inputs, csr, namesakes, same_values
from experiments.bench.race import Group, Match, Race, Task
from experiments.bench.training import NAMESAKES, REGRESSORS

_N_PROBLEMS, _TARGET = 80, 0.8
_CHOICES: dict[str, tuple] = {
    "name": ("SVC", "SVM", *NAMESAKES),  # SVC is drawn twice as often as the others
    "kernel": ("rbf", "rbf", "linear", "poly", "sigmoid"),
    "n_rows": (100, 300, 1000, 3000),
    "n_features": (4, 20, 100),
    "n_classes": (2, 2, 3, 10, 30),
    "is_sparse": (False, False, True),
    "C": (0.1, 1, 1, 10, 100),
    "batch": (1, 30, 1000),
}
_SPARSE_WIDTH = 20  # sparse data have this many times the features, and as many non-zeros


class Problem(NamedTuple):
    name: str
    kernel: str
    n_rows: int
    n_features: int
    n_classes: int
    is_sparse: bool
    C: float
    batch: int

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Problem":
        values: dict[str, Any] = {
            key: each[rng.integers(len(each))] for key, each in _CHOICES.items()
        }
        if (values["name"], values["kernel"]) == ("SVM", "sigmoid"):
            values["name"] = "SVC"  # SVM does not seek LIBSVM's local optimum
        return cls(**values)

    @property
    def options(self) -> dict[str, Any]:
        # NuSVC divides its solution by the margin, which magnifies what tol leaves open.
        # With the sigmoid kernel both take the same steps, so it keeps the default.
        tol = {} if self.kernel == "sigmoid" else {"tol": 1e-6}
        own = {"NuSVC": tol, "OneClassSVM": {}}.get(self.name, {"C": self.C})
        return {"kernel": self.kernel, **own}

    def __str__(self) -> str:
        width = self.n_features * (_SPARSE_WIDTH if self.is_sparse else 1)
        phrases = [self.kernel, f"{self.n_rows:,} × {width:,}"]
        phrases += ["sparse"] * self.is_sparse + [f"C = {self.C}"] * ("C" in self.options)
        phrases += [f"{self.n_classes} classes"] * (self.name in ("SVC", "NuSVC", "SVM"))
        return ", ".join([*phrases, f"batch of {self.batch:,}"])

    def data(self, rng: np.random.Generator) -> Data:
        """The training rows and then the batch: overlapping clusters of about unit length."""
        n_rows, width = self.n_rows + self.batch, self.n_features
        codes = (
            np.concatenate([rng.permutation(n) for n in (self.n_rows, self.batch)]) % self.n_classes
        )
        if self.is_sparse:  # counts of words, of which each class favours some
            rates = rng.gamma(2, size=(self.n_classes, width * _SPARSE_WIDTH)) / (2 * _SPARSE_WIDTH)
            X = rng.poisson(rates[codes]) / np.sqrt(width)
        else:
            centers = rng.normal(size=(self.n_classes, width)) * 2.5 / np.sqrt(width)
            X = (centers[codes] + rng.normal(size=(n_rows, width)) + 0.5) / np.sqrt(width)
        signal = X @ rng.normal(size=X.shape[1])
        targets = signal + np.sin(2 * signal) + rng.normal(0, 0.3, n_rows)
        return csr(X) if self.is_sparse else X, targets if self.name in REGRESSORS else codes


def tasks(inputs: Inputs) -> Iterator[Task]:
    for number in range(6 if inputs.quick else _N_PROBLEMS):
        problem = Problem.drawn(rng := np.random.default_rng([0, number]))
        if inputs.quick:
            problem = problem._replace(n_rows=100)
        yield Task(str(problem), partial(_race, problem, rng), Group("Ordinary problems"))


def _race(problem: Problem, rng: np.random.Generator) -> Race:
    X, y = problem.data(rng)
    X, y, batch = X[: problem.n_rows], y[: problem.n_rows], X[problem.n_rows :]
    models = namesakes(problem.name, **problem.options)
    calls: dict[str, Any] = {}
    matches = []
    agree = cache(lambda: same_values(X)(*models.values()))
    for method, arguments in ("fit", (X, y)), ("predict", (batch,)):
        ours, peer = f"{problem.name}.{method}", f"{PEER}'s {method}"
        calls[ours], calls[peer] = (
            partial(getattr(m, method), *arguments) for m in models.values()
        )
        matches.append(Match(ours, peer, lambda *_: agree(), _TARGET))
    return Race(calls, matches, seconds=0.2)
