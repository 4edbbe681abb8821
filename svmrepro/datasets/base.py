"""What the harness needs of any data set."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmrepro.errors import InputError


@dataclass(frozen=True)
class Split:
    """One repeat's data, ready to train on. The features are dense arrays or sparse matrices."""

    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray


class Dataset(ABC):
    """Maps a seed and a repeat number to a split. It is pickled and sent to the workers.

    Attributes
    ----------
    fingerprint : str
        A hash of everything but the seed and the repeat number that decides a split.
    labels : list
        The classes, as they appear in a split.
    """

    fingerprint: str
    labels: list

    @classmethod
    @abstractmethod
    def normalise(cls, settings: dict) -> dict:
        """Check the `dataset.*` keys other than `name` and `kind`, without reading any data."""

    @abstractmethod
    def __init__(self, settings: dict) -> None:
        """Load the data that normalised settings describe."""

    @abstractmethod
    def split(self, seed: int, repeat: int) -> Split:
        """The same arguments give the same split, in any process and in any order."""

    def summary(self) -> dict | None:
        """What was read, as plain data for `describe`. None for generated data."""
        return None

    def label_of(self, typed: object) -> Any:
        """The entry of `labels` that a user means by a word in any letter case, or a number."""
        for label in self.labels:
            if label_key(label) == label_key(typed):
                return label
        known = ", ".join(map(str, self.labels))
        raise InputError(f"There is no class {typed!r}. The labels are: {known}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dataset) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)


def label_key(label: object) -> str | float:
    """What two spellings of one class have in common: M and m, or 1, +1 and 1.0."""
    text = " ".join(str(label).split()).casefold()
    try:
        return float(text) if text.strip("+-.e0123456789") == "" else text
    except ValueError:
        return text
