"""Two classes drawn afresh in every repeat from known distributions."""

from typing import Protocol

import numpy as np

from svmrepro.common.hashing import digest
from svmrepro.datasets.base import Dataset, require_memory_in_each
from svmrepro.datasets.samples import Rows
from svmrepro.datasets.settings import GeneratedSettings

# Drawing a split takes up to this many floats for each feature and label that it holds. The
# previous repeat's split, which a worker still holds, is counted in.
_COPIES = 4
_INTEGRATION_VALUES = 2**19


class Distribution(Protocol):
    """The distribution of one class."""

    n_uniforms: int

    def from_uniform(self, uniform: np.ndarray) -> np.ndarray:
        """Turn rows of `n_uniforms` numbers, uniform on [0, 1), into samples of the class."""

    def log_density(self, points: np.ndarray) -> np.ndarray: ...


class Generated(Dataset):
    """Generated data. `positive`, the UPSVM paper's class 1, has the label +1, and the other −1."""

    has_unique_boundary = True

    def __init__(
        self, settings: GeneratedSettings, positive: Distribution, negative: Distribution
    ) -> None:
        self.fingerprint = digest(settings.model_dump(exclude={"name", "kind"}))
        self.labels = [-1, 1]
        self._settings = settings
        self._classes = positive, negative

    def require_memory(self, processes: int = 1) -> None:
        n_train, n_test = self._settings.n_train, self._settings.n_test
        require_memory_in_each(
            processes,
            _COPIES * (n_train + n_test) * (self._settings.n_features + 1),
            f"Drawing {n_train:,} training and {n_test:,} test samples",
            f"Lower dataset.{'n_train' if n_train >= n_test else 'n_test'}.",
        )

    def divide(self, seed: int, repeat: int) -> tuple[Rows, Rows]:
        # Each set has its own random stream, so that n_test does not change the training set.
        train, test = np.random.SeedSequence(seed, spawn_key=(repeat,)).spawn(2)
        n_train, n_test = self._settings.n_train, self._settings.n_test
        return self._draw(train, n_train), self._draw(test, n_test)

    def bayes_margin(self, points: np.ndarray) -> np.ndarray:
        """The logarithm of the posterior odds of class +1."""
        positive, negative = (distribution.log_density(points) for distribution in self._classes)
        balance = self._settings.balance
        return positive - negative + np.log(balance / (1 - balance))

    def bayes_accuracy(self) -> float:
        """The mean of the larger posterior, in percent, integrated over Sobol points."""
        # These are slow to import, and drawing a split does not need them.
        from scipy.special import expit
        from scipy.stats import qmc

        accuracy, balance = 0.0, self._settings.balance
        for distribution, prior in zip(self._classes, (balance, 1 - balance), strict=True):
            exponent = max(12, int(np.log2(_INTEGRATION_VALUES / distribution.n_uniforms)))
            sobol = qmc.Sobol(distribution.n_uniforms, scramble=False).random_base2(exponent)
            # The shift moves the points from the cells' corners to their middles.
            points = distribution.from_uniform(sobol + 0.5 / len(sobol))
            accuracy += prior * expit(np.abs(self.bayes_margin(points))).mean()
        return float(100 * accuracy)

    def _draw(self, stream: np.random.SeedSequence, size: int) -> Rows:
        # `random` is the part of NumPy's generator that stays the same across versions.
        rng = np.random.default_rng(stream)
        counts = self._settings.class_sizes(size)
        points = [
            distribution.from_uniform(rng.random((count, distribution.n_uniforms)))
            for distribution, count in zip(self._classes, counts, strict=True)
        ]
        order = np.argsort(rng.random(size))
        return Rows.of_numbers(
            np.vstack(points)[order], np.repeat([1, 0], counts)[order], np.array(self.labels)
        )
