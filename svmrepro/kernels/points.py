"""Sets of samples that know their kernel. Solvers see kernel matrices only through these."""

from abc import ABC, abstractmethod
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray

# Pickles of format 1 look for the class in this module.
from svmrepro.kernels.formulas import Kernel as Kernel
from svmrepro.kernels.vectors import place_symmetrically
from svmrepro.runtime.threads import parallel_map, spans

# A tile of 256 × 256 stays in the second-level cache from the product to the sum.
_TILE_SIDE = 256
# Entries below which starting threads costs more than it saves.
_WORTH_THREADS = 2**19


# The kinds of `RowSource`.
NO_SOURCE, LINEAR, RBF, POLYNOMIAL, MATRIX, BLOCK = range(6)


class RowSource(NamedTuple):
    """What compiled code needs to compute, or to copy, a row of a kernel matrix.

    `values` holds the centred samples with a row for each feature, unless the kind is one of these:
    MATRIX: a kernel matrix, in which the samples have these `positions`.
    BLOCK: a block of one, whose first row and first column are the two `positions`.
    """

    kind: int = NO_SOURCE
    values: ndarray = np.empty((0, 0))
    positions: ndarray = np.empty(0, np.int64)
    norms: ndarray = np.empty(0)  # squared
    original: ndarray = np.empty((0, 0))  # as in DensePoints
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 0


class Points(ABC):
    """Samples that can be indexed like an array and multiplied through their kernel."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: slice | ndarray) -> Self:
        """Some of the samples. A slice with a step would have the loops compiled again."""

    @abstractmethod
    def diagonal(self) -> ndarray:
        """K(x, x) for every sample. The caller must not write to it."""

    @abstractmethod
    def _fill(self, other: Self, out: ndarray) -> None:
        """Write K(self, other) into the C-contiguous `out`."""

    def is_costly(self) -> bool:
        """Whether computing an entry of K takes much longer than reading it from memory."""
        return False

    def row_kind(self) -> int:
        """The kind of `row_source`, which is zero if compiled code cannot compute single rows."""
        return NO_SOURCE

    def row_source(self) -> RowSource:
        return RowSource()

    def block(self, other: Self, out: ndarray | None = None) -> ndarray:
        """The matrix K(self, other), written into a C-contiguous `out` if there is one."""
        matrix = np.empty((len(self), len(other))) if out is None else out
        if matrix.size < _WORTH_THREADS:
            self._fill(other, matrix)
        else:
            bands = spans(len(self), max(32, _WORTH_THREADS // 2 // len(other)))
            list(parallel_map(lambda rows: self[rows]._fill(other, matrix[rows]), bands))
        return matrix

    def square(self, out: ndarray | None = None) -> ndarray:
        """The symmetric K(self, self), of which costly kernels compute little more than half."""
        if not self.is_costly():
            return self.block(self, out)
        matrix = np.empty((len(self), len(self))) if out is None else out
        for rows in spans(len(self), 64):
            place_symmetrically(self[rows].block(self[: rows.stop]), matrix)
        return matrix

    def apply(self, other: Self, coefficients: ndarray) -> ndarray:
        """K(self, other) @ coefficients, a tile at a time."""
        total = np.zeros((len(self), *coefficients.shape[1:]))
        if len(self) == 0 or len(other) == 0:
            return total
        if coefficients.shape[1:] == (1,):
            return self.apply(other, coefficients[:, 0])[:, None]
        coefficients = np.ascontiguousarray(coefficients)
        bands = spans(len(self), _TILE_SIDE * -(-_WORTH_THREADS // (_TILE_SIDE * len(other))))
        list(parallel_map(lambda rows: self[rows]._add(other, coefficients, total[rows]), bands))
        return total

    def _add(self, other: Self, coefficients: ndarray, total: ndarray) -> None:
        """Add K(self, other) @ coefficients to `total`."""
        width = min(len(other), _TILE_SIDE)
        height = min(len(self), _TILE_SIDE**2 // width)
        buffer = np.empty(height * width)
        for rows, columns in product(spans(len(self), height), spans(len(other), width)):
            left, right = self[rows], other[columns]
            tile = buffer[: len(left) * len(right)].reshape(len(left), len(right))
            left._fill(right, tile)
            total[rows] += tile @ coefficients[columns]
