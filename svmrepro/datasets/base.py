"""What the harness needs of any data set."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from svmrepro.common.text import count
from svmrepro.datasets.protocols import Protocol
from svmrepro.datasets.summary import DataSummary
from svmrepro.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from svmrepro.datasets.samples import Rows


class SearchFolds(NamedTuple):
    """The inner folds of a split's training rows, for a solver that searches by itself."""

    protocol: Protocol
    rows: "Rows"

    def divide(self, n_folds: int, random_state: int) -> list:
        return self.protocol.inner_folds(self.rows, n_folds, random_state)


@dataclass(frozen=True)
class Split:
    """One repeat's data, ready to train on. The features are dense arrays or sparse matrices.

    For real data, `train_rows` and `test_rows` give each row's position among the data rows of its
    file, from 0. `test_groups` numbers the test rows' groups. `search_folds` is None if a solver
    that searches may make its own folds.
    """

    X_train: Any
    y_train: "np.ndarray"
    X_test: Any
    y_test: "np.ndarray"
    train_rows: "np.ndarray | None" = None
    test_rows: "np.ndarray | None" = None
    test_groups: "np.ndarray | None" = None
    search_folds: SearchFolds | None = None


class Dataset(ABC):
    """Maps a seed and a repeat number to a split. It is pickled and sent to the workers.

    Attributes
    ----------
    fingerprint : str
        A hash of everything but the seed and the repeat number that decides a split.
    labels : list
        The classes, as they appear in a split. A numeric target has none.
    positive
        The entry of `labels` that scores such as recall refer to. None for more than two classes.
    protocol : Protocol
    """

    fingerprint: str
    labels: list
    positive: Any = 1
    protocol = Protocol()

    @property
    def cache_key(self) -> str:
        """The fingerprint, plus what else a stored trial depends on, such as the row numbers."""
        return self.fingerprint

    @abstractmethod
    def divide(self, seed: int, repeat: int) -> tuple["Rows", "Rows"]:
        """Return one repeat's training and test rows, the same in any process and in any order."""

    @abstractmethod
    def require_memory(self, processes: int = 1) -> None:
        """Raise `TooLargeError` unless this many processes can each make and hold a split."""

    def split(self, seed: int, repeat: int, train_size: float = 1, raw: bool = False) -> Split:
        """Return one repeat's data, with this share of its training rows."""
        train, test = self.divide(seed, repeat)
        return self.prepare(self.protocol.subset(train, train_size, seed, repeat), test, raw)

    def training_rows(self, seed: int, repeat: int, train_size: float = 1) -> "Rows":
        """Return the training rows of `split`, before any imputing, scaling or coding."""
        return self.protocol.subset(self.divide(seed, repeat)[0], train_size, seed, repeat)

    def prepare(self, train: "Rows", test: "Rows", raw: bool = False) -> Split:
        """Impute, scale and encode, with statistics from `train` alone. `raw` skips all three."""
        return Split(train.numbers, train.y, test.numbers, test.y)

    def inner_splits(
        self, rows: "Rows", n_folds: int, random_state: int, raw: bool = False
    ) -> Iterator[Split]:
        """The folds of `training_rows` that tune a solver, each imputed and scaled on its own."""
        for train, held_out in self.protocol.inner_folds(rows, n_folds, random_state):
            yield self.prepare(rows.take(train), rows.take(held_out), raw)

    def check_training(self, seed: int, train_size: float = 1, inner_folds: int = 0) -> None:
        """Refuse a share of the training rows that lacks a class, or is too small to tune on."""
        rule = self.protocol.rule
        # One random fold represents all. Folds that a file or time decides are each checked.
        for repeat in range(1 if rule.is_random else self.protocol.fixed_repeats or 1):
            whole = self.training_rows(seed, repeat)
            rows = self.protocol.subset(whole, train_size, seed, repeat)
            lost = set(whole.y.tolist()) - set(rows.y.tolist()) if self.labels else ()
            if lost or len(rows.codes) < 2:
                cause = f", none of the class {min(lost)}" if lost else ""
                raise InputError(
                    f"train_size={train_size:g} leaves {count(len(rows.codes), 'training row')}"
                    f"{cause}. Give a larger share."
                )
            rule.require(rows, inner_folds, "tune")

    def summary(self) -> DataSummary | None:
        """Return what was read, or None for generated data."""
        return None

    def label_of(self, typed: object) -> Any:
        """Find the entry of `labels` that a user typed, in any letter case or number format."""
        for key in (str, label_key):
            for label in self.labels:
                if key(label) == key(typed):
                    return label
        known = ", ".join(map(str, self.labels))
        raise InputError(f"There is no class {typed!r}. The labels are: {known}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dataset) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)


def require_memory_in_each(processes: int, n_floats: float, purpose: str, way_out: str) -> None:
    """Raise `TooLargeError` unless `n_floats` more float64 values fit in each of the processes."""
    from svmrepro.runtime.memory import require_memory

    if processes > 1:
        purpose, way_out = f"{purpose} in each of {processes} workers", f"Lower n_jobs. {way_out}"
    require_memory(processes * n_floats, purpose, way_out)


def label_key(label: object) -> str | float:
    """Return a key that is equal for all spellings of a class: M and m, or 1, +1 and 1.0."""
    text = " ".join(str(label).split()).casefold()
    try:
        return float(text) if text.strip("+-.e0123456789") == "" else text
    except ValueError:
        return text
