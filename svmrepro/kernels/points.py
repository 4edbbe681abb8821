"""Sets of patterns that know their kernel. Solvers see kernel matrices only through these."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy import ndarray

from svmrepro.kernels import loops
from svmrepro.runtime.threads import parallel_map, spans

# A tile of 256 × 256 stays in the second-level cache from the product to the sum.
_TILE_SIDE = 256
# Entries below which starting threads costs more than it saves.
_WORTH_THREADS = 2**19
# A single column reads all of X. With more features than this, blocks through BLAS win.
_MOST_FEATURES_BY_COLUMN = 128


@dataclass(frozen=True)
class Kernel:
    """`linear`, `rbf`, `poly` or `precomputed`, with parameters as in scikit-learn's `SVC`."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def map_products(self, tile: ndarray, row_norms: ndarray, norms: ndarray) -> None:
        """Turn a tile of inner products into kernel values, in place."""
        if self.name == "rbf":
            loops.products_to_rbf(tile, row_norms, norms, self.gamma)
        elif self.name == "poly":
            base = self.gamma * tile + self.coef0
            tile.fill(1.0)
            for _ in range(self.degree):  # many times faster than pow
                tile *= base

    def diagonal(self, norms: ndarray) -> ndarray:
        """K(x, x) from ‖x‖²."""
        if self.name == "rbf":
            return np.ones(len(norms))
        if self.name == "poly":
            return (self.gamma * norms + self.coef0) ** self.degree
        return norms


class Points(ABC):
    """Patterns that can be indexed like an array and multiplied through their kernel."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: slice | ndarray) -> Self: ...

    @abstractmethod
    def diagonal(self) -> ndarray:
        """K(x, x) for every pattern. Not to be written to."""

    @abstractmethod
    def _fill(self, other: Self, out: ndarray) -> None:
        """Write K(self, other) into the C-contiguous `out`."""

    def is_costly(self) -> bool:
        """Whether computing an entry of K takes much longer than reading it from memory."""
        return False

    def has_column_source(self) -> bool:
        """Whether compiled code can compute single columns, from `column_source`."""
        return False

    def column_source(self) -> tuple[ndarray, ndarray, float]:
        """The argument of `loops.dense_column`. It has no features if that cannot be used."""
        return np.empty((0, 0)), np.empty(0), 0.0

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
            loops.place_symmetrically(self[rows].block(self[: rows.stop]), matrix)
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


@dataclass(slots=True)
class DensePoints(Points):
    kernel: Kernel
    rows: ndarray
    norms: ndarray

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, rows: slice | ndarray) -> Any:
        chosen = self.rows[rows] if isinstance(rows, slice) else self.rows.take(rows, axis=0)
        return DensePoints(self.kernel, chosen, self.norms[rows])

    def diagonal(self) -> ndarray:
        return self.kernel.diagonal(self.norms)

    def is_costly(self) -> bool:
        return self.kernel.name != "linear" and self.rows.shape[1] > 8

    def has_column_source(self) -> bool:
        return self.kernel.name != "poly" and self.rows.shape[1] <= _MOST_FEATURES_BY_COLUMN

    def column_source(self) -> tuple[ndarray, ndarray, float]:
        if not self.has_column_source():
            return Points.column_source(self)
        gamma = self.kernel.gamma if self.kernel.name == "rbf" else 0.0
        return self.rows.T.copy(), self.norms, gamma

    def _fill(self, other: Self, out: ndarray) -> None:
        # With few features, BLAS is twice as quick if it need not transpose.
        thin = self.rows.shape[1] <= 8 < len(out)
        np.matmul(self.rows, other.rows.T.copy() if thin else other.rows.T, out=out)
        self.kernel.map_products(out, self.norms, other.norms)

    def apply(self, other: Self, coefficients: ndarray) -> ndarray:
        if self.kernel.name == "linear":
            return self.rows @ (other.rows.T @ coefficients)
        return Points.apply(self, other, coefficients)

    def _add(self, other: Self, coefficients: ndarray, total: ndarray) -> None:
        if self.kernel.name != "rbf" or total.ndim > 1 or self.is_costly():
            return Points._add(self, other, coefficients, total)
        left, right = (self.rows, self.norms), (other.rows, other.norms)
        return loops.dense_rbf_apply(left, right, self.kernel.gamma, coefficients, total)


@dataclass(slots=True)
class SparsePoints(Points):
    """Rows of one CSR matrix, by where they start and end, so that subsets copy no values."""

    kernel: Kernel
    matrix: Any
    starts: ndarray
    ends: ndarray
    norms: ndarray

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, rows: slice | ndarray) -> Any:
        return SparsePoints(
            self.kernel, self.matrix, self.starts[rows], self.ends[rows], self.norms[rows]
        )

    def diagonal(self) -> ndarray:
        return self.kernel.diagonal(self.norms)

    def is_costly(self) -> bool:
        return self.kernel.name != "linear"

    def _arrays(self) -> tuple[ndarray, ...]:
        return self.starts, self.ends, self.matrix.indices, self.matrix.data

    def _places(self) -> ndarray:
        return np.zeros(self.matrix.shape[1], dtype=np.uint32)

    def _fill(self, other: Self, out: ndarray) -> None:
        loops.sparse_products(self._arrays(), other._arrays(), self._places(), out)
        self.kernel.map_products(out, self.norms, other.norms)

    def apply(self, other: Self, coefficients: ndarray) -> ndarray:
        if self.kernel.name == "linear" and coefficients.ndim == 1:
            return loops.sparse_linear_apply(
                self._arrays(), other._arrays(), coefficients, np.zeros(self.matrix.shape[1])
            )
        return Points.apply(self, other, coefficients)

    def _add(self, other: Self, coefficients: ndarray, total: ndarray) -> None:
        if self.kernel.name != "rbf" or total.ndim > 1:
            return Points._add(self, other, coefficients, total)
        left, right = (self._arrays(), self.norms), (other._arrays(), other.norms)
        gamma = self.kernel.gamma
        return loops.sparse_rbf_apply(left, right, self._places(), gamma, coefficients, total)


@dataclass(slots=True)
class PrecomputedPoints(Points):
    """Positions in a kernel matrix whose columns are the training patterns."""

    matrix: ndarray
    positions: ndarray

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | ndarray) -> Any:
        return PrecomputedPoints(self.matrix, self.positions[rows])

    def diagonal(self) -> ndarray:
        return self.matrix[self.positions, self.positions].astype(float)

    def _fill(self, other: Self, out: ndarray) -> None:
        out[:] = self.matrix[np.ix_(self.positions, other.positions)]
