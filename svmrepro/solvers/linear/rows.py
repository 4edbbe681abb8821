"""Products with the rows of a data matrix, which is an array or `SparseRows`."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from numpy import ndarray

from svmrepro.kernels.sparse import SparseRows
from svmrepro.runtime.compiled import compiled, compiled_sum
from svmrepro.runtime.prefetch import FLOATS_IN_CACHE_LINE, prefetch

Rows = ndarray | SparseRows

_SUMS: Any = {"fastmath": {"contract", "reassoc", "nsz"}, "_nrt": False, "forceinline": True}


def row_dot(rows: Rows, row: int, w: ndarray) -> float:
    """The inner product of one row with w. Only compiled code can call it."""
    raise NotImplementedError


def row_add(rows: Rows, row: int, factor: float, w: ndarray) -> None:
    """Add a multiple of one row to w. Only compiled code can call it."""
    raise NotImplementedError


def row_prefetch(rows: Rows, row: int) -> None:
    """Start to load a row that will soon be needed. Only compiled code can call it."""
    raise NotImplementedError


# Unsigned indices spare numba the test for negative ones.
@overload(row_dot, jit_options=_SUMS, strict=False)
def _row_dot(rows: Any, row: Any, w: Any) -> Any:
    def dense(rows: ndarray, row: int, w: ndarray) -> float:
        total = 0.0
        for feature in range(rows.shape[1]):
            total += rows[row, feature] * w[feature]
        return total

    def sparse(rows: SparseRows, row: int, w: ndarray) -> float:
        total = 0.0
        for entry in range(np.uint64(rows.starts[row]), np.uint64(rows.ends[row])):
            total += rows.values[entry] * w[np.uint64(rows.features[entry])]
        return total

    return dense if isinstance(rows, types.Array) else sparse


@overload(row_add, jit_options=_SUMS, strict=False)
def _row_add(rows: Any, row: Any, factor: Any, w: Any) -> Any:
    def dense(rows: ndarray, row: int, factor: float, w: ndarray) -> None:
        for feature in range(rows.shape[1]):
            w[feature] += factor * rows[row, feature]

    def sparse(rows: SparseRows, row: int, factor: float, w: ndarray) -> None:
        for entry in range(np.uint64(rows.starts[row]), np.uint64(rows.ends[row])):
            w[np.uint64(rows.features[entry])] += factor * rows.values[entry]

    return dense if isinstance(rows, types.Array) else sparse


@overload(row_prefetch, jit_options=_SUMS, strict=False)
def _row_prefetch(rows: Any, row: Any) -> Any:
    def dense(rows: ndarray, row: int) -> None:
        """The processor foresees the reads along a long row by itself."""

    def sparse(rows: SparseRows, row: int) -> None:
        first = rows.starts[row]
        for entry in range(first, min(rows.ends[row], first + 64), FLOATS_IN_CACHE_LINE):
            prefetch(rows.values, entry)
            prefetch(rows.features, entry)

    return dense if isinstance(rows, types.Array) else sparse


def squared(rows: Rows) -> Rows:
    """The rows with each entry squared."""
    return rows**2 if isinstance(rows, ndarray) else rows._replace(values=rows.values**2)


def times(rows: Rows, w: ndarray) -> ndarray:
    """X @ w."""
    if isinstance(rows, ndarray):
        return rows @ w
    _times(rows, w, out := np.empty(len(rows.starts)))
    return out


@compiled_sum
def _times(rows: SparseRows, w: ndarray, out: ndarray) -> None:
    for row in range(len(out)):
        out[row] = row_dot(rows, row, w)


@compiled
def add_rows(rows: Rows, factors: ndarray, w: ndarray) -> None:
    """Add Xᵀ @ factors to w, without reading the rows whose factor is zero."""
    for row in range(len(factors)):
        if factors[row] != 0:
            row_add(rows, row, factors[row], w)
