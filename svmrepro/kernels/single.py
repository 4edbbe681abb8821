"""RBF values from products in single precision, with a bound on their errors.

BLAS is twice as quick in single precision, and the values take half the memory.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from svmrepro.kernels.dense import DensePoints
from svmrepro.kernels.points import Points
from svmrepro.kernels.vectors import row_to_rbf
from svmrepro.runtime.compiled import compiled, compiled_with_arrays
from svmrepro.runtime.threads import parallel_map, spans

_ROUNDING = 2.0**-24
_MOST_FEATURES = 2**18  # keeps features × _ROUNDING far below 1
# Smaller values become zero, since they would soon be slow subnormal numbers.
_CUTOFF = 1e-30
# The error of such a zero. An exponent errs by less than 9, since γ‖x‖² is at most DISTANT.
ERROR_OF_ZERO = 1e-26
_BAND = 512


@dataclass(frozen=True)
class SinglePoints:
    """Samples times √(2γ), so that K(x, z) = exp(x·z − ‖x‖²/2 − ‖z‖²/2)."""

    rows: ndarray
    norms: ndarray  # squared, in double precision and of the samples before they were rounded

    @staticmethod
    def can_hold(points: Points) -> bool:
        """Whether these are dense samples of the RBF kernel, none of them far from the centre."""
        return (
            isinstance(points, DensePoints)
            and points.kernel.is_rbf
            and points.original is None
            and points.rows.shape[1] <= _MOST_FEATURES
        )

    @classmethod
    def of(cls, points: Points) -> Self:
        assert isinstance(points, DensePoints)
        rows, factor = np.empty(points.rows.shape, np.float32), 2 * points.kernel.gamma
        bands = spans(len(rows), _BAND)
        list(parallel_map(lambda band: _scale(points.rows[band], factor**0.5, rows[band]), bands))
        return cls(rows, factor * points.norms)

    def error_factors(self) -> ndarray:
        """A vector e such that a computed value K̃ᵢⱼ is within eᵢeⱼK̃ᵢⱼ + ERROR_OF_ZERO of Kᵢⱼ.

        In any order of summation, a product of d features errs by at most about (d + 2)u‖x‖‖z‖,
        with the rounding of x and z. That is the error of the exponent. Storing adds u.
        """
        relative = 1.05 * (self.rows.shape[1] + 2) * _ROUNDING
        # exp(δ) − 1 ≤ δ·exp(δ), and 2‖x‖‖z‖ ≤ ‖x‖² + ‖z‖².
        return np.sqrt((relative * self.norms + 2 * _ROUNDING) * np.exp(relative * self.norms))

    def fill(self, chosen: ndarray, first: int, out: ndarray) -> None:
        """Write K̃ between the `chosen` samples and all from `first` on into those rows of `out`."""
        left = self.rows[chosen]

        def fill_band(band: slice) -> None:
            start, stop = first + band.start, first + band.stop
            _to_rbf(left @ self.rows[start:stop].T, self.norms, chosen, start, out)

        list(parallel_map(fill_band, spans(len(self.rows) - first, _BAND)))


@compiled
def _scale(rows: ndarray, factor: float, out: ndarray) -> None:
    for k in range(len(rows)):
        source, target = rows[k], out[k]
        for f in range(len(source)):
            target[f] = factor * source[f]


@compiled_with_arrays
def _to_rbf(products: ndarray, norms: ndarray, chosen: ndarray, start: int, out: ndarray) -> None:
    values = np.empty(products.shape[1])
    for index in range(len(chosen)):
        source, target = products[index], out[chosen[index]][start:]
        for k in range(len(values)):
            values[k] = source[k]
        row_to_rbf(values, norms[chosen[index]], norms[start:], 0.5)
        for k in range(len(values)):
            target[k] = values[k] if values[k] > _CUTOFF else 0.0
