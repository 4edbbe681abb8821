"""Kernel matrices of dense samples."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy import ndarray

from svmrepro.kernels.formulas import Kernel
from svmrepro.kernels.points import ColumnSource, Points
from svmrepro.kernels.vectors import (
    BLOCK_WIDTH,
    CUTOFF,
    DISTANT,
    add_four,
    add_one,
    lost_accuracy,
    row_to_rbf,
)
from svmrepro.runtime.compiled import compiled, compiled_sum, compiled_with_arrays

# A single column reads all of X. With more features than this, blocks through BLAS win.
_MOST_FEATURES_BY_COLUMN = 128
_FEW_FEATURES = 8


@dataclass(slots=True)
class DensePoints(Points):
    kernel: Kernel
    rows: ndarray  # centred, if the kernel allows it
    norms: ndarray  # squared
    # The samples as given, kept for the RBF kernel when some lie far from the centre.
    original: ndarray | None = None

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, rows: slice | ndarray) -> Any:
        chosen = self.rows[rows] if isinstance(rows, slice) else self.rows.take(rows, axis=0)
        original = None if self.original is None else self.original[rows]
        return DensePoints(self.kernel, chosen, self.norms[rows], original)

    def diagonal(self) -> ndarray:
        return self.kernel.diagonal(self.norms)

    def is_costly(self) -> bool:
        return not self.kernel.is_linear and self.rows.shape[1] > _FEW_FEATURES

    def has_column_source(self) -> bool:
        has_loop = self.kernel.is_linear or self.kernel.is_rbf
        return has_loop and self.rows.shape[1] <= _MOST_FEATURES_BY_COLUMN

    def column_source(self) -> ColumnSource:
        if not self.has_column_source():
            return Points.column_source(self)
        gamma = self.kernel.gamma if self.kernel.is_rbf else 0.0
        original = np.empty((0, 0)) if self.original is None else self.original
        return ColumnSource(self.rows.T.copy(), self.norms, gamma, original)

    def _fill(self, other: Self, out: ndarray) -> None:
        # With few features, BLAS is twice as quick if it need not transpose.
        thin = self.rows.shape[1] <= _FEW_FEATURES < len(out)
        np.matmul(self.rows, other.rows.T.copy() if thin else other.rows.T, out=out)
        self.kernel.map_products(out, self.norms, other.norms)
        if self.original is not None and other.original is not None:
            gamma = self.kernel.gamma
            _correct_tile(out, self.original, self.norms, other.original, other.norms, gamma)

    def apply(self, other: Self, coefficients: ndarray) -> ndarray:
        if self.kernel.is_linear:
            return self.rows @ (other.rows.T @ coefficients)
        return Points.apply(self, other, coefficients)

    def _add(self, other: Self, coefficients: ndarray, total: ndarray) -> None:
        needs_correction = self.original is not None and other.original is not None
        if not self.kernel.is_rbf or total.ndim > 1 or self.is_costly() or needs_correction:
            Points._add(self, other, coefficients, total)
        else:
            gamma = self.kernel.gamma
            _add_rbf(self.rows, self.norms, other.rows, other.norms, gamma, coefficients, total)


@compiled
def dense_column(source: ColumnSource, index: int, out: ndarray) -> None:
    """Write one column of the kernel matrix into `out`."""
    features, norms, gamma, original, _ = source
    _products(features, features[:, index], out)
    if gamma:
        row_to_rbf(out, norms[index], norms, gamma)
        if len(original):
            _correct_row(out, original[index], norms[index], original, norms, gamma)


@compiled
def _correct_tile(
    tile: ndarray, left: ndarray, left_norms: ndarray, right: ndarray, norms: ndarray, gamma: float
) -> None:
    for row in range(len(tile)):
        _correct_row(tile[row], left[row], left_norms[row], right, norms, gamma)


@compiled_sum
def _correct_row(
    values: ndarray, sample: ndarray, own_norm: float, others: ndarray, norms: ndarray, gamma: float
) -> None:
    """Compute again, from differences, the RBF values that cancellation has spoilt."""
    if gamma * own_norm > DISTANT:
        for k in range(len(values)):
            if lost_accuracy(values[k], gamma * (own_norm + norms[k])):
                distance = 0.0
                for f in range(len(sample)):
                    distance += (sample[f] - others[k, f]) ** 2
                values[k] = math.exp(-gamma * distance) if gamma * distance < -CUTOFF else 0.0


@compiled_with_arrays
def _add_rbf(
    rows: ndarray,
    norms: ndarray,
    centers: ndarray,
    center_norms: ndarray,
    gamma: float,
    weights: ndarray,
    out: ndarray,
) -> None:
    """Add K(rows, centers) @ weights to `out`. With few features this is quicker than BLAS."""
    for first in range(0, len(rows), 2 * BLOCK_WIDTH):
        last = min(first + 2 * BLOCK_WIDTH, len(rows))
        features, values = np.empty((rows.shape[1], last - first)), np.empty(last - first)
        for k in range(last - first):
            for f in range(rows.shape[1]):
                features[f, k] = rows[first + k, f]
        for center in range(len(centers)):
            _products(features, centers[center], values)
            row_to_rbf(values, center_norms[center], norms[first:last], gamma)
            add_one(out[first:last], values, weights[center])


@compiled
def _products(features: ndarray, sample: ndarray, out: ndarray) -> None:
    for k in range(len(out)):
        out[k] = 0.0
    in_fours = len(features) // 4 * 4
    for f in range(0, in_fours, 4):
        rows = features[f], features[f + 1], features[f + 2], features[f + 3]
        add_four(out, rows, (sample[f], sample[f + 1], sample[f + 2], sample[f + 3]))
    for f in range(in_fours, len(features)):
        add_one(out, features[f], sample[f])
