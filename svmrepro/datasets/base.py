"""What the harness needs of any data set."""

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np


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
    """

    fingerprint: str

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

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dataset) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)


def digest(plain_data: object) -> str:
    """A hash of lists, mappings, text and numbers, in which the order of keys plays no part."""
    # The round trip turns every key into text, since mixed keys cannot be sorted.
    text = json.dumps(json.loads(json.dumps(plain_data)), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
