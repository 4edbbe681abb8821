"""The rows of K + diag(ridge) that a solve reads: a cache that evicts the least recently used.

A stored or precomputed matrix is a cache that is full. Compiled code gets `Rows`, and computes a
missing row itself wherever the kernel has a `RowSource`.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.kernels.points import NO_SOURCE, POLYNOMIAL, RowSource
from svmrepro.kernels.precomputed import PrecomputedPoints
from svmrepro.kernels.rows import compute_row, copy
from svmrepro.kernels.vectors import add_four
from svmrepro.runtime.callback import address_of, call, storage_for
from svmrepro.runtime.compiled import compiled, compiled_inner, inlined
from svmrepro.runtime.memory import affordable
from svmrepro.runtime.threads import spans
from svmrepro.solvers.smo.control import SHARE_OF_MEMORY, Control

# (matrix, diagonal, table). `matrix` has a slot for each cached row, and may be wider than the
# problem. `table` is that of a `Cache`, or is empty if the matrix holds every row in its own place.
# It is a plain tuple, since numba takes several times longer to pass a named one.
Rows = tuple[ndarray, ndarray, ndarray]
# The rows of a table: each sample's slot or −1, each slot's sample, its last use, and a header.
SLOTS, _OWNERS, _LAST_USED, _HEADER = range(4)
# The entries of the header. The problem has two runs of the source's samples: _SPLIT of them from
# _FIRST on, and the rest of _SIZE from _SECOND on. From _CONTEXT on are the arrays of `_compute`.
_CLOCK, _FILLED, _CALLBACK, _FIRST, _SPLIT, _SECOND, _SIZE, _IN_SINGLE, _CONTEXT = range(9)
_HEADER_SIZE = _CONTEXT + 10 * 9 + 5
LEAST_CAPACITY = 4  # `subtract_rows` holds this many rows at once
# What a compiled loop returns beside its steps, unless it returns a row for `load` to compute.
FINISHED, PAUSED = -1, -2
NOTHING_SHARED = np.empty(0), np.empty(0, np.int64)
_NO_TABLE, _MATRIX, _VECTOR = np.empty((0, 0), np.int64), np.empty((0, 0)), np.empty(0)
_store, _load = storage_for(
    (_MATRIX, _VECTOR, _NO_TABLE, np.empty(0, np.int64), tuple(RowSource()), NOTHING_SHARED)
)


class Cache:
    """An empty cache in `matrix`. Compiled code may use its `rows` only while this object lives.

    `in_single` rounds the values to single precision. Pairs of classes keep each sample's K with
    its own class in `shared`: a flat array, and for each sample where its values begin, or −1. One
    more entry says where the unused part begins.
    """

    def __init__(
        self,
        matrix: ndarray,
        diagonal: ndarray,
        source: RowSource,
        evaluations: ndarray,
        *,
        in_single: bool = False,
        shared: tuple[ndarray, ndarray] = NOTHING_SHARED,
    ) -> None:
        self.table = np.empty((4, max(len(diagonal), _HEADER_SIZE)), np.int64)
        self.rows: Rows = matrix, diagonal, self.table
        self._context = *self.rows, evaluations, tuple(source), shared
        _set_up(self._context, _address_of_compute() if source.kind else 0)
        round_rows(self.table, in_single)


def stored_rows(matrix: ndarray, diagonal: ndarray) -> Rows:
    """The rows of a whole matrix. Nothing writes to them, so threads may share them."""
    return matrix, diagonal, _NO_TABLE


class KernelRows:
    """The cache of one problem, within `control.cache_floats`."""

    def __init__(
        self, points: Points, diagonal: ndarray, control: Control, *, in_single: bool = False
    ) -> None:
        self._points, self._diagonal, self._control = points, diagonal, control
        self._in_single = in_single
        self.kind = row_kind(points, control)
        is_whole = isinstance(points, PrecomputedPoints) and points.is_whole() and not in_single
        self.is_full = is_whole and np.array_equal(diagonal, points.diagonal())
        self.is_given = self.is_full

    @cached_property
    def matrix(self) -> ndarray:
        """Allocated at its first use, from what the caches of outer problems have left."""
        if self.is_given:
            return self._points.matrix  # type: ignore[attr-defined]
        size = len(self._points)
        floats = affordable(min(self._control.cache_floats, size**2), SHARE_OF_MEMORY)
        return np.empty((min(size, max(LEAST_CAPACITY, floats // size)), size))

    @property
    def capacity(self) -> int:
        return len(self.matrix)

    @cached_property
    def rows(self) -> Rows:
        if self.is_full:
            return stored_rows(self.matrix, self._diagonal)
        source = self._points.row_source() if self.kind else RowSource()
        given = self.matrix, self._diagonal, source, self._control.evaluations
        self._cache = Cache(*given, in_single=self._in_single)
        return self._cache.rows

    def holds(self) -> ndarray:
        """Which samples' rows are there."""
        if self.is_full or "rows" not in vars(self):
            return np.full(len(self._points), self.is_full)
        return self.rows[2][SLOTS, : len(self._points)] >= 0

    def floats_in_use(self) -> int:
        """The memory that its rows take from the cache's size. A user's own matrix takes none."""
        return 0 if self.is_given else int(self.holds().sum()) * len(self._points)

    def fill(self) -> None:
        """Compute the whole matrix as one block, if it fits."""
        size = len(self._points)
        if self.capacity == size and not self.is_full:
            self._points.square(self.matrix)
            self.matrix.reshape(-1)[:: size + 1] = self._diagonal
            if self._in_single:
                self.matrix[:] = self.matrix.astype(np.float32)
            self._control.evaluations += size**2
            self.is_full, self.rows = True, stored_rows(self.matrix, self._diagonal)

    def load(self, samples: ndarray) -> ndarray:
        """Fetch these rows, which must all fit, as one block. Returns their slots."""
        if self.is_full:
            return samples
        table = self.rows[2]
        points, slots = self._points, table[SLOTS]
        missing = samples[slots[samples] < 0]
        _reserve(table, self.capacity, samples)
        for batch in spans(len(missing), max(32, 2**21 // len(points))):
            new = missing[batch]
            block = points[new].block(points)
            block[np.arange(len(new)), new] = self._diagonal[new]
            self.matrix[slots[new]] = block.astype(np.float32) if self._in_single else block
        self._control.evaluations += len(missing) * len(points)
        return slots[samples]

    def subtract(self, samples: ndarray, factors: ndarray, target: ndarray) -> None:
        """Subtract multiples of these rows, which must all fit, from `target`."""
        self.load(samples)
        subtract_rows(self.rows, samples, factors, target)


def row_kind(points: Points, control: Control) -> int:
    """The kind of source from which compiled code computes this solve's rows, or zero."""
    kind = points.row_kind()
    # The last bit of a value can decide a textbook rule's next pair. Their published step counts
    # with the polynomial kernel are for the values that BLAS gives.
    return NO_SOURCE if kind == POLYNOMIAL and not control.options.is_default() else kind


def run_in_slices(
    loop: Callable[[int], tuple[int, int]],
    beta: ndarray,
    cache: KernelRows | None,
    control: Control,
) -> bool:
    """Call a compiled loop with a few steps at a time, and load the rows that it asks for.

    Returns whether it finished before the steps ran out.
    """
    while allowed := control.slice_of_steps(len(beta)):
        steps, outcome = loop(allowed)
        control.record(steps, beta)
        if outcome == FINISHED:
            return True
        if outcome >= 0 and cache is not None:
            cache.load(np.array([outcome]))
    return False


@inlined
def sample_of(multiplier: int, n_samples: int) -> int:
    """The sample that a multiplier of either side belongs to."""
    return multiplier - n_samples if multiplier >= n_samples else multiplier


@inlined
def fetch(rows: Rows, sample: int) -> int:
    """The slot of a row, which is computed here if need be; −1 if `KernelRows.load` must."""
    table = rows[2]
    if len(table) == 0:
        return sample
    slot, header = table[SLOTS, sample], table[_HEADER]
    if slot >= 0:
        header[_CLOCK] = table[_LAST_USED, slot] = header[_CLOCK] + 1
    elif header[_CALLBACK]:
        slot = call(header[_CALLBACK], header[_CONTEXT:].ctypes.data, sample)
    return slot


@compiled
def _compute(context: int, row: int) -> int:
    """Compute a missing row, and return its slot."""
    matrix, diagonal, table, evaluations, source, (memory, starts) = _load(context)
    header, slot = table[_HEADER], _use(table, len(matrix), row)
    first, split, second = header[_FIRST], header[_SPLIT], header[_SECOND]
    out = matrix[slot][: header[_SIZE]]
    sample = first + row if row < split else second + row - split
    for run in range(1 + (split < len(out))):
        part = out[run * split : len(out) if run else split]
        is_own = len(starts) > 0 and run == (row >= split)
        if is_own and starts[sample] >= 0:
            copy(memory[starts[sample] :], part)
            continue
        compute_row(source, sample, second if run else first, part)
        evaluations[0] += len(part)
        if is_own and starts[-1] + len(part) <= len(memory):
            starts[sample] = starts[-1]
            starts[-1] += len(part)
            copy(part, memory[starts[sample] : starts[-1]])
    out[row] = diagonal[row]
    for k in range(len(out) if header[_IN_SINGLE] else 0):
        out[k] = np.float32(out[k])
    return slot


_address_of_compute = address_of(_compute)


@compiled
def _set_up(context: tuple, callback: int) -> None:
    table, size = context[2], len(context[1])
    table[_HEADER, _CLOCK], table[_HEADER, _CALLBACK] = 0, callback
    _store(table[_HEADER, _CONTEXT:].ctypes.data, context)
    turn_to(table, 0 * size, size, 0 * size, size)


@compiled
def round_rows(table: ndarray, in_single: bool) -> None:
    """Empty a cache, whose rows are from now on rounded to single precision, or are not."""
    header = table[_HEADER]
    header[_IN_SINGLE] = in_single
    turn_to(table, header[_FIRST], header[_SPLIT], header[_SECOND], header[_SIZE])


@compiled_inner
def turn_to(table: ndarray, first: int, split: int, second: int, size: int) -> None:
    """Empty a cache for a problem among two runs of its source's samples. What is shared stays."""
    header = table[_HEADER]
    header[_FIRST], header[_SPLIT], header[_SECOND], header[_SIZE] = first, split, second, size
    header[_FILLED] = 0
    for k in range(size):
        table[SLOTS, k] = -1


@compiled_inner
def _use(table: ndarray, capacity: int, sample: int) -> int:
    """Mark a row as just used, giving it an empty slot, or else the oldest, if it has none."""
    header = table[_HEADER]
    if table[SLOTS, sample] < 0:
        slot = header[_FILLED]
        if slot < capacity:
            header[_FILLED] += 1
        else:
            slot = _oldest(table[_LAST_USED][:capacity])
            table[SLOTS, table[_OWNERS, slot]] = -1
        table[SLOTS, sample], table[_OWNERS, slot] = slot, sample
    header[_CLOCK] = table[_LAST_USED, table[SLOTS, sample]] = header[_CLOCK] + 1
    return table[SLOTS, sample]


@compiled_inner
def _oldest(last_used: ndarray) -> int:
    least = 2**63 - 1
    for slot in range(len(last_used)):  # with the slot in the low bits, this vectorises
        least = min(least, last_used[slot] << 20 | slot)
    return least & (2**20 - 1)


@compiled
def _reserve(table: ndarray, capacity: int, samples: ndarray) -> None:
    """Give every row a slot."""
    # Those already cached come first, so that the others cannot evict them.
    for sample in samples:
        if table[SLOTS, sample] >= 0:
            _use(table, capacity, sample)
    for sample in samples:
        _use(table, capacity, sample)


@compiled
def subtract_rows(rows: Rows, moved: ndarray, changes: ndarray, gradient: ndarray) -> None:
    """Update the gradient for `changes` in the multipliers `moved`, whose rows `fetch` must find.

    A gradient with an entry for each side has both halves updated.
    """
    matrix, n, last = rows[0], len(rows[1]), len(moved) - 1
    for at in range(0, len(moved), 4):
        a = b = c = d = 0
        fa = fb = fc = fd = 0.0
        for place in range(at, at + 4):
            a, b, c, d = b, c, d, fetch(rows, sample_of(moved[min(place, last)], n))
            fa, fb, fc, fd = fb, fc, fd, -changes[place] if place <= last else 0.0
        for start in range(0, len(gradient), n):
            four = matrix[a], matrix[b], matrix[c], matrix[d]
            add_four(gradient[start : start + n], four, (fa, fb, fc, fd))
