"""Two classes drawn afresh in every repeat from known distributions."""

from abc import abstractmethod
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy.special import expit
from scipy.stats import qmc

from svmrepro import checks
from svmrepro.common.hashing import digest
from svmrepro.datasets.base import Dataset, Split
from svmrepro.errors import InputError

MAX_VALUES = 1_000_000_000
CLASSES = ("positive", "negative")
_INTEGRATION_VALUES = 2**19


class Distribution(Protocol):
    """The distribution of one class."""

    n_features: int
    n_uniforms: int

    def from_uniform(self, uniform: np.ndarray) -> np.ndarray:
        """Turn rows of `n_uniforms` numbers, uniform on [0, 1), into points of the class."""

    def log_density(self, points: np.ndarray) -> np.ndarray: ...


class Generated(Dataset):
    """Labels are +1 for `positive`, the paper's class 1, and -1 for `negative`."""

    geometry_keys: ClassVar[tuple[str, ...]] = CLASSES
    has_unique_boundary: ClassVar[bool] = True

    @staticmethod
    @abstractmethod
    def normalise_geometry(settings: dict) -> dict:
        """Check the `geometry_keys`."""

    @staticmethod
    @abstractmethod
    def distribution(settings: dict, side: str) -> Distribution:
        """The distribution of one of the `CLASSES`."""

    @classmethod
    def normalise(cls, settings: dict) -> dict:
        checks.mapping("dataset", settings, ("n_train", "n_test", "balance", *cls.geometry_keys))
        balance = checks.number("dataset.balance", settings["balance"])
        if not 0 < balance < 1:
            raise InputError(f"dataset.balance must lie between 0 and 1, but is {balance:g}.")
        geometry = cls.normalise_geometry(settings)
        widths = [cls.distribution(geometry, side).n_features for side in CLASSES]
        if widths[0] != widths[1]:
            raise InputError(
                f"dataset.positive has {widths[0]} features, but dataset.negative has {widths[1]}."
            )
        sizes = {
            key: _check_size(f"dataset.{key}", settings[key], balance, widths[0])
            for key in ("n_train", "n_test")
        }
        return {**sizes, "balance": balance, **geometry}

    def __init__(self, settings: dict) -> None:
        self.fingerprint = digest(settings)
        self.labels = [-1, 1]
        self._sizes = settings["n_train"], settings["n_test"]
        self._balance = settings["balance"]
        self._classes = [self.distribution(settings, side) for side in CLASSES]

    def split(self, seed: int, repeat: int) -> Split:
        # A stream each, so that the size of the test set does not move the training set.
        train, test = np.random.SeedSequence(seed, spawn_key=(repeat,)).spawn(2)
        return Split(*self._draw(train, self._sizes[0]), *self._draw(test, self._sizes[1]))

    def bayes_margin(self, points: np.ndarray) -> np.ndarray:
        """The logarithm of the posterior odds of class +1."""
        positive, negative = (side.log_density(points) for side in self._classes)
        return positive - negative + np.log(self._balance / (1 - self._balance))

    def bayes_accuracy(self) -> float:
        """The mean of the larger posterior, in percent, integrated over Sobol points."""
        accuracy = 0.0
        for side, prior in zip(self._classes, (self._balance, 1 - self._balance), strict=True):
            exponent = max(12, int(np.log2(_INTEGRATION_VALUES / side.n_uniforms)))
            sobol = qmc.Sobol(side.n_uniforms, scramble=False).random_base2(exponent)
            # The shift moves the points from the cells' corners to their middles.
            points = side.from_uniform(sobol + 0.5 / len(sobol))
            accuracy += prior * expit(np.abs(self.bayes_margin(points))).mean()
        return float(100 * accuracy)

    def _draw(self, stream: np.random.SeedSequence, size: int) -> tuple[np.ndarray, np.ndarray]:
        # `random` is the part of NumPy's generator that stays the same across versions.
        rng = np.random.default_rng(stream)
        counts = _class_sizes(size, self._balance)
        points = [
            side.from_uniform(rng.random((count, side.n_uniforms)))
            for side, count in zip(self._classes, counts, strict=True)
        ]
        order = np.argsort(rng.random(size))
        return np.vstack(points)[order], np.repeat([1, -1], counts)[order]


def _class_sizes(size: int, balance: float) -> tuple[int, int]:
    n_positive = round(size * balance)
    return n_positive, size - n_positive


def _check_size(key: str, value: Any, balance: float, n_features: int) -> int:
    size = checks.integer(key, value, minimum=2)
    if size * n_features > MAX_VALUES:
        raise InputError(
            f"{key}={size} with {n_features} features is past the limit of {MAX_VALUES:,} values."
        )
    if 0 in _class_sizes(size, balance):
        raise InputError(f"{key}={size} with dataset.balance={balance:g} leaves a class empty.")
    return size
