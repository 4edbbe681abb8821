"""Kernel matrices that the user has computed."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy import ndarray

from svmrepro.errors import InputError
from svmrepro.kernels.points import Points
from svmrepro.runtime.compiled import compiled

# Well above the rounding of a matrix that was computed in single precision.
_LARGEST_ASYMMETRY = 1e-4


@dataclass(slots=True)
class PrecomputedPoints(Points):
    """Positions in a kernel matrix whose columns are the training samples."""

    matrix: ndarray
    positions: ndarray

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | ndarray) -> Any:
        return PrecomputedPoints(self.matrix, self.positions[rows])

    def diagonal(self) -> ndarray:
        return self.matrix[self.positions, self.positions].astype(float)

    def _fill(self, other: Self, out: ndarray) -> None:
        _gather(self.matrix, self.positions, other.positions, out)


@compiled
def _gather(matrix: ndarray, rows: ndarray, columns: ndarray, out: ndarray) -> None:
    for a in range(len(rows)):
        source, target = matrix[rows[a]], out[a]
        for b in range(len(columns)):
            target[b] = source[np.uint64(columns[b])]


def require_symmetric(matrix: ndarray) -> None:
    """Compare Kv with Kᵀv for one random v, which is much quicker than transposing K."""
    probe = np.random.default_rng(0).standard_normal(len(matrix)).astype(matrix.dtype)
    product = matrix @ probe
    if np.abs(product - probe @ matrix).max() > _LARGEST_ASYMMETRY * np.abs(product).max():
        raise InputError(
            "A precomputed kernel matrix must be symmetric, and this one is not. Pass the kernel "
            "of the training samples with themselves, or (K + K.T) / 2."
        )
