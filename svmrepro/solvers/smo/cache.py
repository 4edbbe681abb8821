"""A bounded cache of kernel columns."""

from functools import cached_property

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled
from svmrepro.runtime.threads import spans
from svmrepro.solvers.smo.dual import Control, Dual
from svmrepro.solvers.smo.slots import SlotTable, reserve


class ColumnCache:
    """Columns of K + diag(ridge), each stored as a row. The least recently used is evicted."""

    def __init__(self, dual: Dual, control: Control) -> None:
        self._dual, self._control = dual, control
        size = len(dual)
        self.capacity = min(size, max(2, control.cache_floats // size))
        self.columns = np.empty((self.capacity, size))
        self.slots = np.full(size, -1)
        owners, last_used = np.zeros((2, self.capacity), dtype=int)
        self._table = SlotTable(self.slots, owners, last_used, np.zeros(1, int), np.zeros(1, int))

    @cached_property
    def arrays(self) -> tuple:
        """The fields of `CacheArrays`, for compiled code to pass to `with_names`."""
        table, source = tuple(self._table), tuple(self._dual.points.column_source())
        return self.columns, self._dual.diagonal, table, source, self._control.evaluations

    def fill(self) -> None:
        """Fill an empty cache with the whole matrix as one block, if it fits."""
        size = len(self._dual)
        if self.capacity == size:
            self._dual.points.square(self.columns)
            self.columns.reshape(-1)[:: size + 1] = self._dual.diagonal
            reserve(self._table, np.arange(size))
            self._control.evaluations += size**2

    def load(self, rows: ndarray) -> ndarray:
        """Fetch the columns of `rows`, which must all fit, and return their slots."""
        dual = self._dual
        missing = rows[self.slots[rows] < 0]
        reserve(self._table, rows)
        for batch in spans(len(missing), max(32, 2**21 // len(dual))):
            new = missing[batch]
            self.columns[self.slots[new]] = dual.points[new].block(dual.points)
            self.columns[self.slots[new], new] = dual.diagonal[new]
        self._control.evaluations += len(missing) * len(dual)
        return self.slots[rows]

    def subtract(self, rows: ndarray, factors: ndarray, target: ndarray) -> None:
        """Subtract multiples of the columns of `rows`, which must all fit, from `target`."""
        _subtract(self.columns, self.load(rows), factors, target)


@compiled
def _subtract(columns: ndarray, slots: ndarray, factors: ndarray, target: ndarray) -> None:
    for index in range(len(slots)):
        column, factor = columns[slots[index]], factors[index]
        for k in range(len(target)):
            target[k] -= factor * column[k]
