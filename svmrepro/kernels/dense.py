"""Kernel matrices of dense samples."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy import ndarray

from svmrepro.kernels.formulas import Kernel
from svmrepro.kernels.points import LINEAR, NO_SOURCE, POLYNOMIAL, RBF, Points, RowSource
from svmrepro.kernels.vectors import (
    BLOCK_WIDTH,
    CUTOFF,
    DISTANT,
    add_four,
    add_one,
    lost_accuracy,
    row_to_polynomial,
    row_to_rbf,
)
from svmrepro.runtime.compiled import compiled, compiled_inner, compiled_sum, compiled_with_arrays

# A single row of K reads all of X. With more features than this, blocks through BLAS win.
_MOST_FEATURES_BY_ROW = 128
_ROW_KINDS = {"linear": LINEAR, "rbf": RBF, "poly": POLYNOMIAL}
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

    def row_kind(self) -> int:
        is_narrow = self.rows.shape[1] <= _MOST_FEATURES_BY_ROW
        return _ROW_KINDS.get(self.kernel.name, NO_SOURCE) if is_narrow else NO_SOURCE

    def row_source(self) -> RowSource:
        source, kernel = RowSource(), self.kernel
        if not (kind := self.row_kind()):
            return source
        original = source.original if self.original is None else self.original
        formula = float(kernel.gamma), float(kernel.coef0), int(kernel.degree)
        return RowSource(kind, self.rows.T.copy(), source.positions, self.norms, original, *formula)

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


@compiled_inner
def dense_row(source: RowSource, sample: int, start: int, out: ndarray) -> None:
    """Write K between one sample and those from `start` on into `out`."""
    kind, features, _, norms, original, gamma, coef0, degree = source
    _products(features, features[:, sample], start, out)
    if kind == RBF:
        row_to_rbf(out, norms[sample], norms[start:], gamma)
        if len(original):
            own, others = original[sample], original[start:]
            _correct_row(out, own, norms[sample], others, norms[start:], gamma)
    elif kind == POLYNOMIAL:
        row_to_polynomial(out, gamma, coef0, degree)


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
            _products(features, centers[center], 0 * first, values)
            row_to_rbf(values, center_norms[center], norms[first:last], gamma)
            add_one(out[first:last], values, weights[center])


@compiled_inner
def _products(features: ndarray, sample: ndarray, start: int, out: ndarray) -> None:
    """The inner products of a sample with the columns of `features` from `start` on."""
    for k in range(len(out)):
        out[k] = 0.0
    a = b = c = d = waiting = 0
    for f in range(len(features)):
        # Centred pixels and counts are often zero, and then add nothing.
        if sample[f]:
            a, b, c, d, waiting = b, c, d, f, waiting + 1
        if waiting == 4:
            ra, rb = features[a][start:], features[b][start:]
            rc, rd = features[c][start:], features[d][start:]
            add_four(out, (ra, rb, rc, rd), (sample[a], sample[b], sample[c], sample[d]))
            waiting = 0
    for index in range(3 - waiting, 3):
        f = (b, c, d)[index]
        add_one(out, features[f][start:], sample[f])
