"""What the harness needs of any data set."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from svmrepro.datasets.protocols import Protocol
from svmrepro.datasets.summary import DataSummary
from svmrepro.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from svmrepro.datasets.samples import Rows


@dataclass(frozen=True)
class Split:
    """One repeat's data, ready to train on. The features are dense arrays or sparse matrices.

    For real data, `train_rows` and `test_rows` give each row's place among the data rows of its
    file, from 0.
    """

    X_train: Any
    y_train: "np.ndarray"
    X_test: Any
    y_test: "np.ndarray"
    train_rows: "np.ndarray | None" = None
    test_rows: "np.ndarray | None" = None


class Dataset(ABC):
    """Maps a seed and a repeat number to a split. It is pickled and sent to the workers.

    Attributes
    ----------
    fingerprint : str
        A hash of everything but the seed and the repeat number that decides a split.
    labels : list
        The classes, as they appear in a split.
    positive
        The entry of `labels` that scores such as recall speak of. None for more than two classes.
    protocol : Protocol
    """

    fingerprint: str
    labels: list
    positive: Any = 1
    protocol = Protocol()

    @abstractmethod
    def split(self, seed: int, repeat: int) -> Split:
        """Return one repeat's data, which are the same in any process and in any order."""

    @abstractmethod
    def require_memory(self, processes: int = 1) -> None:
        """Raise `TooLargeError` unless this many processes can each make and hold a split."""

    def training_rows(self, seed: int, repeat: int) -> "Rows":
        """Return one repeat's training samples, before any imputing, scaling or coding."""
        import numpy as np

        from svmrepro.datasets.samples import Rows

        split = self.split(seed, repeat)
        classes, codes = np.unique(split.y_train, return_inverse=True)
        return Rows.of_numbers(split.X_train, codes, classes)

    def prepare(self, train: "Rows", test: "Rows") -> Split:
        """Make a split of two parts of `training_rows`, fitting every step to the first alone."""
        return Split(train.numbers, train.y, test.numbers, test.y)

    def inner_splits(self, rows: "Rows", n_folds: int, random_state: int) -> Iterator[Split]:
        """The folds of `training_rows` that tune a solver, each imputed and scaled on its own."""
        for train, held_out in self.protocol.inner_folds(rows, n_folds, random_state):
            yield self.prepare(rows.take(train), rows.take(held_out))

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
