"""Which rows a repeat trains on and tests on, and which of its training rows tune a solver.

A report needs a protocol's description and no folds, so the libraries are imported where used.
"""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from svmrepro.common.text import count
from svmrepro.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from svmrepro.datasets.samples import Rows

    # The positions of the rows to train on, and of those to test on.
    Fold = tuple[np.ndarray, np.ndarray]

# Each class's label and number of rows.
ClassSizes = Sequence[tuple[str, int]]


class Protocol:
    """A way to test solvers. This base class serves data that bring their own test rows."""

    @property
    def description(self) -> str:
        """What the solvers are tested on. It follows the words "tested on"."""
        return "generated data"

    @property
    def overlap(self) -> float:
        """What the variance of a mean score gains because repeats reuse the same rows.

        It is added to 1 / repeats, and is the ratio of test rows to training rows (Nadeau and
        Bengio, "Inference for the generalization error").
        """
        return 0

    @property
    def fixed_repeats(self) -> int | None:
        """The number of repeats, if the protocol decides it."""
        return None

    @property
    def identity(self) -> object:
        """Plain data that tell this protocol's folds from any other's, for the fingerprint."""
        return None

    def check(self, classes: ClassSizes) -> None:
        """Raise `InputError` if rows of these classes cannot be divided."""

    def outer_fold(self, rows: Rows, seed: int, repeat: int) -> Fold:
        raise NotImplementedError(f"The test rows are not among these, but in {self.description}.")

    def inner_folds(self, rows: Rows, n_folds: int, random_state: int) -> list[Fold]:
        """Divide the training rows of a repeat, to choose a setting on them."""
        return [self._fold(rows, n_folds, random_state, fold) for fold in range(n_folds)]

    def _fold(self, rows: Rows, n_folds: int, random_state: int, fold: int) -> Fold:
        from sklearn.model_selection import StratifiedKFold

        splitter = StratifiedKFold(n_folds, shuffle=True, random_state=random_state)
        return _nth(splitter, rows.codes, fold)


@dataclass(frozen=True)
class SeparateFile(Protocol):
    source: str

    @property
    def description(self) -> str:
        return self.source

    @property
    def overlap(self) -> float:
        """NaN, for no interval: repeats show how the solver's seed matters, but not the rows."""
        return math.nan


@dataclass(frozen=True)
class Folds(Protocol):
    """Repeat r tests on fold r mod k of shuffle ⌊r/k⌋."""

    n_folds: int

    @property
    def description(self) -> str:
        return f"{self.n_folds} stratified folds"

    @property
    def overlap(self) -> float:
        return 1 / (self.n_folds - 1)

    @property
    def identity(self) -> object:
        return self.n_folds

    def check(self, classes: ClassSizes) -> None:
        _require_two_classes(classes)
        label, size = max(classes, key=lambda one: one[1])
        if size < self.n_folds:
            raise InputError(
                f"The largest class {label!r} has {count(size, 'row')}, too few for "
                f"{self.n_folds} folds. Give dataset.folds={size}, or another dataset.label."
            )

    def outer_fold(self, rows: Rows, seed: int, repeat: int) -> Fold:
        shuffle, fold = divmod(repeat, self.n_folds)
        return self._fold(rows, self.n_folds, _state(seed, shuffle), fold)


@dataclass(frozen=True)
class LeaveOneOut(Protocol):
    n_rows: int

    @property
    def description(self) -> str:
        return "each row in turn (leave-one-out)"

    @property
    def overlap(self) -> float:
        return 1 / (self.n_rows - 1)

    @property
    def fixed_repeats(self) -> int:
        return self.n_rows

    @property
    def identity(self) -> object:
        return "loo"

    def check(self, classes: ClassSizes) -> None:
        _require_two_classes(classes)

    def outer_fold(self, rows: Rows, seed: int, repeat: int) -> Fold:
        import numpy as np

        row = repeat % self.n_rows
        return np.delete(np.arange(self.n_rows), row), np.array([row])


@dataclass(frozen=True)
class Holdout(Protocol):
    """Each repeat tests on a new stratified sample of the rows."""

    share: float

    @property
    def description(self) -> str:
        return f"stratified holdouts of {100 * self.share:g}% of the rows"

    @property
    def overlap(self) -> float:
        return self.share / (1 - self.share)

    @property
    def identity(self) -> object:
        return self.share

    def check(self, classes: ClassSizes) -> None:
        label, size = _require_two_classes(classes)
        if size < self._fewest_to_divide(sum(n for _, n in classes)):
            raise InputError(
                f"dataset.test_size={self.share:g} leaves less than one "
                f"{'test' if self.share < 0.5 else 'training'} row for the class {label!r}, which "
                f"has {count(size, 'row')}. Give a share nearer to 0.5, or use dataset.folds."
            )

    def outer_fold(self, rows: Rows, seed: int, repeat: int) -> Fold:
        import numpy as np
        from sklearn.model_selection import StratifiedShuffleSplit

        # Classes that are too small to reach both parts are drawn together with the largest.
        sizes = np.bincount(rows.codes)
        is_small = sizes[rows.codes] < self._fewest_to_divide(len(rows.codes))
        strata = np.where(is_small, sizes.argmax(), rows.codes)
        state = _state(seed, repeat)
        splitter = StratifiedShuffleSplit(1, test_size=self.share, random_state=state)
        train, test = _nth(splitter, strata, 0)
        return np.sort(train), np.sort(test)

    def _fewest_to_divide(self, n_rows: int) -> float:
        """How many rows a class needs, to have one among the training rows and one in the test."""
        n_test = math.ceil(self.share * n_rows)
        return n_rows / min(n_test, n_rows - n_test) if n_test < n_rows else math.inf


def _require_two_classes(classes: ClassSizes) -> tuple[str, int]:
    """Return the second largest class, which every training set needs."""
    label, size = sorted(classes, key=lambda one: -one[1])[1]
    if size < 2:
        raise InputError(
            f"The class {label!r} has 1 row, but two classes need a row to train on and a row to "
            "test on. Add rows, or choose another dataset.label."
        )
    return label, size


def _nth(splitter: Any, strata: np.ndarray, fold: int) -> Fold:
    # The reader has already warned of any class with fewer rows than folds.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return next(itertools.islice(splitter.split(strata, strata), fold, None))


def _state(seed: int, shuffle: int) -> int:
    import numpy as np

    return int(np.random.SeedSequence(seed, spawn_key=(shuffle,)).generate_state(1)[0])
