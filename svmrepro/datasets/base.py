"""What the harness needs of any data set."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from svmrepro.datasets.summary import DataSummary
from svmrepro.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from svmrepro.datasets.samples import Rows


@dataclass(frozen=True)
class Split:
    """One repeat's data, ready to train on. The features are dense arrays or sparse matrices."""

    X_train: Any
    y_train: "np.ndarray"
    X_test: Any
    y_test: "np.ndarray"


class Dataset(ABC):
    """Maps a seed and a repeat number to a split. It is pickled and sent to the workers.

    Attributes
    ----------
    fingerprint : str
        A hash of everything but the seed and the repeat number that decides a split.
    labels : list
        The classes, as they appear in a split.
    fixed_repeats : int or None
        The number of repeats, if the data decide it. Leave-one-out has one for each row.
    """

    fingerprint: str
    labels: list
    fixed_repeats: int | None = None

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
