"""A bounded cache of kernel columns."""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled
from svmrepro.runtime.threads import spans
from svmrepro.solvers.margin.dual import Dual, Run

# Up to this size one block through BLAS costs less than columns fetched one by one.
WHOLE_MATRIX = 1024


class ColumnCache:
    """Columns of K + diag(ridge), each stored as a row. The least recently used makes way."""

    def __init__(self, dual: Dual, run: Run) -> None:
        self._dual, self._run = dual, run
        size = len(dual)
        self.capacity = min(size, max(2, run.cache_floats // size))
        self.columns = np.empty((self.capacity, size))
        self.last_used = np.zeros(self.capacity, dtype=np.int64)
        self.whole = self.capacity == size <= WHOLE_MATRIX
        self._owners = np.arange(size) if self.whole else np.full(self.capacity, -1)
        self.slots = self._owners if self.whole else np.full(size, -1)
        if self.whole:
            dual.points.block(dual.points, self.columns)
            self.columns.reshape(-1)[:: size + 1] = dual.diagonal
            run.kernel_evaluations += size**2

    def arrays(self) -> tuple[ndarray, ndarray, ndarray, ndarray]:
        """What the compiled loops read. They stamp `last_used` with the number of the step."""
        return self.columns, self.slots, self.last_used, self._dual.diagonal

    def load(self, rows: ndarray, keep: int = -1) -> ndarray:
        """Fetch the columns of `rows` without evicting that of `keep`, and return their slots."""
        slots = self.slots[rows]
        missing = rows[slots < 0]
        if len(missing):
            age = self.last_used.copy()
            age[slots[slots >= 0]] = np.iinfo(age.dtype).max
            if keep >= 0 and self.slots[keep] >= 0:
                age[self.slots[keep]] = np.iinfo(age.dtype).max
            oldest = age.argmin(keepdims=True) if len(missing) == 1 else age.argsort(kind="stable")
            self._store(missing, oldest[: len(missing)])
            slots = self.slots[rows]
        self.last_used[slots] = self._run.steps + 1
        return slots

    def _store(self, rows: ndarray, slots: ndarray) -> None:
        dual = self._dual
        evicted = self._owners[slots]
        self.slots[evicted[evicted >= 0]] = -1
        self._owners[slots], self.slots[rows] = rows, slots
        for batch in spans(len(rows), max(32, 2**21 // len(dual))):
            self.columns[slots[batch]] = dual.points[rows[batch]].block(dual.points)
        self.columns[slots, rows] = dual.diagonal[rows]
        self._run.kernel_evaluations += len(rows) * len(dual)

    def subtract(self, rows: ndarray, factors: ndarray, target: ndarray) -> None:
        """Subtract multiples of the columns of `rows`, which must all fit, from `target`."""
        _subtract(self.columns, self.load(rows), factors, target)


@compiled
def _subtract(columns: ndarray, slots: ndarray, factors: ndarray, target: ndarray) -> None:
    for index in range(len(slots)):
        column, factor = columns[slots[index]], factors[index]
        for k in range(len(target)):
            target[k] -= factor * column[k]
