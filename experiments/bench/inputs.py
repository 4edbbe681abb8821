"""The data that the races run on, and the ways in which two answers must agree."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import scale

from experiments.bench.race import require

SPAMBASE, A9A = "spambase.data", "a9a"


@dataclass(frozen=True)
class Inputs:
    quick: bool = False
    folder: Path | None = None

    def rows(self, full: int) -> int:
        """The size to use: quick mode keeps a twentieth of anything large."""
        return min(full, max(1200, full // 20)) if self.quick else full

    def spambase(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Standardised, with labels ±1."""
        if (path := self._file(SPAMBASE)) is None:
            return None
        table = np.loadtxt(path, delimiter=",")[:: 4 if self.quick else 1]
        return scale(table[:, :-1]), 2 * table[:, -1] - 1

    def a9a(self) -> tuple[Any, np.ndarray] | None:
        if (path := self._file(A9A)) is None:
            return None
        X, y = load_svmlight_file(path)
        X, y = X[: self.rows(len(y))], y[: self.rows(len(y))]
        X.indices, X.indptr = X.indices.astype("i4"), X.indptr.astype("i4")  # as SVC insists
        return X, y

    def _file(self, name: str) -> Path | None:
        return self.folder / name if self.folder and (self.folder / name).is_file() else None

    def left_out(self) -> list[str]:
        """What this run cannot measure, and why."""
        notes = [
            f"{name}: pass --data with a folder that holds it"
            for name in (SPAMBASE, A9A)
            if self._file(name) is None
        ]
        return notes if has_intelex() else [*notes, "intelex: install the extra of that name"]


def has_intelex() -> bool:
    return find_spec("sklearnex") is not None


def fitting(model: Any, X: Any, y: np.ndarray) -> Callable[[], Any]:
    return lambda: model.fit(X, y)


def within(ours: np.ndarray, theirs: np.ndarray, limit: float) -> str:
    difference = np.abs(ours - theirs).max()
    return require(difference <= limit, f"values differ by {difference:.0e} at most")


def same_labels(X: Any) -> Callable[[Any, Any], str]:
    """For two solvers of one problem, which stop at different points within its tolerance."""

    def agree(ours: Any, peer: Any) -> str:
        share = 100 * np.mean(ours.predict(X) == peer.predict(X))
        finding = f"{share:.2f}% of labels agree; KKT gap {ours.kkt_gap_:.1e}"
        return require(share >= 99.5 and ours.kkt_gap_ <= ours.tol, finding)

    return agree


def same_accuracy(X: np.ndarray, y: np.ndarray, least: float = 0) -> Callable[[Any, Any], str]:
    """For different models of one task."""

    def agree(ours: Any, peer: Any) -> str:
        mine, theirs = (100 * np.mean(np.sign(model.predict(X)) == y) for model in (ours, peer))
        finding = f"accuracy {mine:.2f} against {theirs:.2f}"
        return require(mine >= max(least, theirs - 1), finding)

    return agree
