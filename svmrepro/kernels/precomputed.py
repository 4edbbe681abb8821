"""Kernel matrices that the user has computed."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy import ndarray

from svmrepro.errors import InputError
from svmrepro.kernels.points import MATRIX, NO_SOURCE, Points, RowSource
from svmrepro.kernels.vectors import add_rows
from svmrepro.runtime.compiled import compiled, compiled_sum
from svmrepro.runtime.prefetch import FLOATS_IN_CACHE_LINE, prefetch
from svmrepro.runtime.threads import parallel_map, spans

# Well above the rounding of a matrix that was computed in single precision.
_LARGEST_ASYMMETRY = 1e-4
# Below this the probe sees no more than its own rounding.
_NO_ASYMMETRY = 1e-13
# Reading a whole row in order is as quick as picking out this share of its entries.
_WORTH_WHOLE_ROWS = 0.2
_LOOK_AHEAD = 3  # rows


@dataclass(slots=True)
class PrecomputedPoints(Points):
    """Positions in a kernel matrix whose columns are the training samples."""

    matrix: ndarray
    positions: ndarray
    rows_are_columns: bool = False  # whether it is symmetric up to rounding in double precision

    @classmethod
    def checked(cls, matrix: ndarray) -> "PrecomputedPoints":
        """All the samples of a square matrix, which must be finite and symmetric."""
        by_rows = matrix.T if matrix.flags.f_contiguous else matrix
        asymmetry = _asymmetry(by_rows)
        if np.isnan(asymmetry):
            raise InputError(
                "The precomputed kernel matrix contains NaN, infinity, or values so large that "
                "their sums overflow."
            )
        if asymmetry > _LARGEST_ASYMMETRY:
            raise InputError(
                "A precomputed kernel matrix must be symmetric, and this one is not. Pass the "
                "kernel of the training samples with themselves, or (K + K.T) / 2."
            )
        symmetric = asymmetry <= _NO_ASYMMETRY
        return cls(by_rows if symmetric else matrix, np.arange(len(matrix)), symmetric)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | ndarray) -> Any:
        return PrecomputedPoints(self.matrix, self.positions[rows], self.rows_are_columns)

    def diagonal(self) -> ndarray:
        return self.matrix[self.positions, self.positions].astype(float)

    def row_kind(self) -> int:
        # Any other type of array would have the solvers compiled again.
        is_usual = self.matrix.dtype == np.float64 and self.matrix.flags.carray
        return MATRIX if is_usual else NO_SOURCE

    def row_source(self) -> RowSource:
        if not self.row_kind():
            return RowSource()
        return RowSource(MATRIX, self.matrix, np.ascontiguousarray(self.positions))

    def is_whole(self) -> bool:
        """Whether compiled code can read `matrix` itself, as a symmetric K(self, self)."""
        is_readable = self.rows_are_columns and self.row_kind() == MATRIX
        return is_readable and np.array_equal(self.positions, np.arange(len(self.matrix)))

    def _fill(self, other: Self, out: ndarray) -> None:
        _gather(self.matrix, self.positions, other.positions, out)

    def apply(self, other: Self, coefficients: ndarray) -> ndarray:
        wide = len(self) > _WORTH_WHOLE_ROWS * len(self.matrix)
        if not (self.rows_are_columns and wide and coefficients.ndim == 1):
            return Points.apply(self, other, coefficients)
        total = np.zeros(len(self.matrix))
        add_rows(self.matrix, other.positions, np.ascontiguousarray(coefficients, float), 0, total)
        return total[self.positions]


def _asymmetry(matrix: ndarray) -> float:
    """Compare Kv with Kᵀv for one random v, which reads K once. NaN if K is not finite."""
    probe, product = np.random.default_rng(0).standard_normal(len(matrix)), np.empty(len(matrix))

    def multiply(rows: slice) -> ndarray:
        transposed = np.zeros(len(matrix))
        _multiply_both_ways(matrix[rows], probe, probe[rows], product[rows], transposed)
        return transposed

    with np.errstate(invalid="ignore", over="ignore"):
        transposed = sum(parallel_map(multiply, spans(len(matrix), 1024)))
        largest = np.abs(product).max()
        return float(np.abs(product - transposed).max() / (largest or np.finfo(float).tiny))


@compiled_sum
def _multiply_both_ways(
    band: ndarray, right: ndarray, left: ndarray, product: ndarray, transposed: ndarray
) -> None:
    """Write band @ right into `product`, and add left @ band to `transposed`."""
    for a in range(0, len(band) - 3, 4):
        r0, r1, r2, r3 = band[a], band[a + 1], band[a + 2], band[a + 3]
        f0, f1, f2, f3 = left[a], left[a + 1], left[a + 2], left[a + 3]
        s0 = s1 = s2 = s3 = 0.0
        for k in range(len(right)):
            s0, s1 = s0 + r0[k] * right[k], s1 + r1[k] * right[k]
            s2, s3 = s2 + r2[k] * right[k], s3 + r3[k] * right[k]
            transposed[k] += f0 * r0[k] + f1 * r1[k] + f2 * r2[k] + f3 * r3[k]
        product[a], product[a + 1], product[a + 2], product[a + 3] = s0, s1, s2, s3
    for a in range(len(band) - len(band) % 4, len(band)):
        product[a] = 0.0
        for k in range(len(right)):
            product[a] += band[a, k] * right[k]
            transposed[k] += left[a] * band[a, k]


@compiled
def _gather(matrix: ndarray, rows: ndarray, columns: ndarray, out: ndarray) -> None:
    row_stride = matrix.strides[0] // matrix.itemsize
    column_stride = matrix.strides[1] // matrix.itemsize
    for a in range(len(rows)):
        # The processor cannot foresee the jump from row to row.
        start = rows[min(a + _LOOK_AHEAD, len(rows) - 1)] * row_stride
        for b in range(0, len(columns), FLOATS_IN_CACHE_LINE - 2):
            prefetch(matrix, start + columns[b] * column_stride)
        pick(matrix[rows[a]], columns, out[a])


@compiled
def pick(row: ndarray, columns: ndarray, out: ndarray) -> None:
    """Copy these entries of one row of the matrix."""
    for b in range(len(columns)):
        out[b] = row[np.uint64(columns[b])]
