"""Kernel matrices of sparse samples."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from svmrepro.kernels.formulas import Kernel
from svmrepro.kernels.points import Points
from svmrepro.kernels.vectors import (
    BLOCK_WIDTH,
    CUTOFF,
    DISTANT,
    add_four,
    add_one,
    lost_accuracy,
    row_to_rbf,
)
from svmrepro.runtime.compiled import compiled, compiled_with_arrays


class SparseRows(NamedTuple):
    """Rows of one CSR matrix, by where they start and end, so that subsets copy no values."""

    starts: ndarray
    ends: ndarray
    features: ndarray
    values: ndarray

    @classmethod
    def of(cls, X: Any) -> "SparseRows":
        # One type of array for each, so that the loops compile once.
        bounds = X.indptr.astype(np.intp)
        return cls(
            bounds[:-1],
            bounds[1:],
            X.indices.astype(np.intp),
            np.require(X.data, float, ["C", "W", "E"]),
        )

    def take(self, rows: slice | ndarray) -> "SparseRows":
        return SparseRows(self.starts[rows], self.ends[rows], self.features, self.values)


@dataclass(slots=True)
class SparsePoints(Points):
    kernel: Kernel
    rows: SparseRows  # centred, if the kernel allows it
    norms: ndarray  # squared
    n_features: int
    # The samples as given, kept for the RBF kernel when some lie far from the centre.
    original: SparseRows | None = None

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, rows: slice | ndarray) -> Any:
        original = None if self.original is None else self.original.take(rows)
        chosen = self.rows.take(rows)
        return SparsePoints(self.kernel, chosen, self.norms[rows], self.n_features, original)

    def diagonal(self) -> ndarray:
        return self.kernel.diagonal(self.norms)

    def is_costly(self) -> bool:
        return not self.kernel.is_linear

    def _places(self) -> ndarray:
        return np.zeros(self.n_features, dtype=np.uint32)

    def _fill(self, other: Self, out: ndarray) -> None:
        _products(self.rows, other.rows, self._places(), out)
        self.kernel.map_products(out, self.norms, other.norms)
        if self.original is not None and other.original is not None:
            gamma = self.kernel.gamma
            _correct_tile(out, self.original, self.norms, other.original, other.norms, gamma)

    def apply(self, other: Self, coefficients: ndarray) -> ndarray:
        if self.kernel.is_linear and coefficients.ndim == 1:
            return _apply_linear(self.rows, other.rows, coefficients, np.zeros(self.n_features))
        n_columns, size = coefficients[:1].size, len(self) + len(other)
        if self.kernel.is_linear and 0 < 4 * n_columns * size < len(self) * len(other):
            return np.transpose([self.apply(other, own.copy()) for own in coefficients.T])
        return Points.apply(self, other, coefficients)

    def _add(self, other: Self, coefficients: ndarray, total: ndarray) -> None:
        needs_correction = self.original is not None and other.original is not None
        if not self.kernel.is_rbf or total.ndim > 1 or needs_correction:
            Points._add(self, other, coefficients, total)
        else:
            samples = self.rows, self.norms, other.rows, other.norms
            _add_rbf(*samples, self._places(), self.kernel.gamma, coefficients, total)


@compiled_with_arrays
def _products(left: SparseRows, right: SparseRows, place: ndarray, out: ndarray) -> None:
    """Write the inner products of two sets of rows into `out`.

    A few right-hand rows at a time are made dense over the features that the left-hand rows use,
    so that the sums vectorise. `place` comes zeroed, with an entry for each feature.
    """
    block = _dense_block_for(left, place)
    for first in range(0, out.shape[1], block.shape[1]):
        last = min(first + block.shape[1], out.shape[1])
        _scatter(right, first, last, place, block, 1.0)
        for row in range(len(out)):
            _row_times_block(left, row, place, block, out[row, first:last])
        _scatter(right, first, last, place, block, 0.0)


@compiled_with_arrays
def _add_rbf(
    rows: SparseRows,
    norms: ndarray,
    centers: SparseRows,
    center_norms: ndarray,
    place: ndarray,
    gamma: float,
    weights: ndarray,
    out: ndarray,
) -> None:
    """Add K(rows, centers) @ weights to `out`, in the manner of `_products`."""
    block = _dense_block_for(centers, place)
    for first in range(0, len(out), block.shape[1]):
        last = min(first + block.shape[1], len(out))
        values = np.empty(last - first)
        _scatter(rows, first, last, place, block, 1.0)
        for center in range(len(weights)):
            _row_times_block(centers, center, place, block, values)
            row_to_rbf(values, center_norms[center], norms[first:last], gamma)
            add_one(out[first:last], values, weights[center])
        _scatter(rows, first, last, place, block, 0.0)


@compiled_with_arrays
def _dense_block_for(rows: SparseRows, place: ndarray) -> ndarray:
    """Zeros with a row for each feature that `rows` use, whose number is written into `place`.

    All other features share row 0, which is never read.
    """
    used = 0
    for row in range(len(rows.starts)):
        for entry in range(rows.starts[row], rows.ends[row]):
            if place[rows.features[entry]] == 0:
                used += 1
                place[rows.features[entry]] = used
    return np.zeros((used + 1, min(BLOCK_WIDTH, max(8, 2**19 // (used + 1)))))


@compiled
def _scatter(
    rows: SparseRows, first: int, last: int, place: ndarray, block: ndarray, factor: float
) -> None:
    """Write multiples of some rows into the columns of `block`. A factor of 0 clears them."""
    for row in range(first, last):
        for entry in range(rows.starts[row], rows.ends[row]):
            block[place[rows.features[entry]], row - first] = factor * rows.values[entry]


@compiled
def _row_times_block(
    rows: SparseRows, row: int, place: ndarray, block: ndarray, out: ndarray
) -> None:
    starts, ends, features, values = rows
    for k in range(len(out)):
        out[k] = 0.0
    entry = starts[row]
    while entry + 4 <= ends[row]:
        a, b = block[place[features[entry]]], block[place[features[entry + 1]]]
        c, d = block[place[features[entry + 2]]], block[place[features[entry + 3]]]
        factors = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
        add_four(out, (a, b, c, d), factors)
        entry += 4
    for rest in range(entry, ends[row]):
        add_one(out, block[place[features[rest]]], values[rest])


@compiled_with_arrays
def _apply_linear(
    left: SparseRows, right: SparseRows, coefficients: ndarray, w: ndarray
) -> ndarray:
    """left @ (right.T @ coefficients) for sparse rows. `w` comes zeroed."""
    starts, ends, features, values = right
    for row in range(len(starts)):
        for entry in range(starts[row], ends[row]):
            w[features[entry]] += coefficients[row] * values[entry]
    starts, ends, features, values = left
    out = np.zeros(len(starts))
    for row in range(len(starts)):
        for entry in range(starts[row], ends[row]):
            out[row] += w[features[entry]] * values[entry]
    return out


@compiled
def _correct_tile(
    tile: ndarray,
    left: SparseRows,
    left_norms: ndarray,
    right: SparseRows,
    norms: ndarray,
    gamma: float,
) -> None:
    """Compute again, from differences, the RBF values that cancellation has spoilt."""
    for row in range(len(tile)):
        if gamma * left_norms[row] > DISTANT:
            for k in range(len(norms)):
                if lost_accuracy(tile[row, k], gamma * (left_norms[row] + norms[k])):
                    exponent = -gamma * _squared_distance(left, row, right, k)
                    tile[row, k] = math.exp(exponent) if exponent > CUTOFF else 0.0


@compiled
def _squared_distance(left: SparseRows, row: int, right: SparseRows, other: int) -> float:
    """Merge two rows whose features are sorted."""
    a, b, total = left.starts[row], right.starts[other], 0.0
    while a < left.ends[row] or b < right.ends[other]:
        both_remain = a < left.ends[row] and b < right.ends[other]
        from_left = left.features[a] <= right.features[b] if both_remain else a < left.ends[row]
        from_right = right.features[b] <= left.features[a] if both_remain else not from_left
        step = (left.values[a] if from_left else 0.0) - (right.values[b] if from_right else 0.0)
        total += step * step
        a, b = a + from_left, b + from_right
    return total
