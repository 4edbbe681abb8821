"""The column cache's bookkeeping, compiled so that the pair loops need not return to Python."""

from typing import NamedTuple

from numpy import ndarray

from svmrepro.kernels import ColumnSource
from svmrepro.kernels.dense import dense_column
from svmrepro.kernels.precomputed import pick
from svmrepro.runtime.compiled import compiled


class SlotTable(NamedTuple):
    """Which column each slot of the cache holds. A counter is an array, so that it can change."""

    slots: ndarray  # for each sample, the slot of its column, or −1
    owners: ndarray  # for each slot, its sample
    last_used: ndarray  # for each slot, the clock at its last use
    clock: ndarray
    n_filled: ndarray


class CacheArrays(NamedTuple):
    """A `ColumnCache` as compiled code sees it."""

    columns: ndarray
    diagonal: ndarray
    table: SlotTable
    source: ColumnSource
    evaluations: ndarray


@compiled
def with_names(arrays: tuple) -> CacheArrays:
    """Name the fields of `ColumnCache.arrays`, which Python passes as plain tuples.

    Passing these NamedTuples in from Python would add 5% to the time of a small fit.
    """
    columns, diagonal, table, source, evaluations = arrays
    return CacheArrays(columns, diagonal, SlotTable(*table), ColumnSource(*source), evaluations)


@compiled
def fetch(cache: CacheArrays, row: int) -> int:
    """The slot of a column, which is computed here if need be; −1 if `ColumnCache.load` must."""
    columns, diagonal, table, source, evaluations = cache
    missing = table.slots[row] < 0
    if missing and len(source.features) == 0:
        return -1
    slot = _use(table, row)
    if missing:
        if len(source.positions):
            pick(source.features[source.positions[row]], source.positions, columns[slot])
        else:
            dense_column(source, row, columns[slot])
        columns[slot, row] = diagonal[row]
        evaluations[0] += len(diagonal)
    return slot


@compiled
def _use(table: SlotTable, row: int) -> int:
    """Mark a column as just used, giving it an empty slot, or else the oldest, if it has none."""
    slots, owners, last_used, clock, n_filled = table
    if slots[row] < 0:
        slot = n_filled[0]
        if slot < len(owners):
            n_filled[0] += 1
        else:
            slot = 0
            for other in range(len(owners)):
                if last_used[other] < last_used[slot]:
                    slot = other
            slots[owners[slot]] = -1
        slots[row], owners[slot] = slot, row
    clock[0] += 1
    last_used[slots[row]] = clock[0]
    return slots[row]


@compiled
def reserve(table: SlotTable, rows: ndarray) -> None:
    """Give every row a slot."""
    # Those already cached come first, so that the others cannot evict them.
    for row in rows:
        if table.slots[row] >= 0:
            _use(table, row)
    for row in rows:
        _use(table, row)
