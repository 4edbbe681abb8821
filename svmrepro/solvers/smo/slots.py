"""The column cache's bookkeeping, compiled so that the pair loops need not leave for Python.

A ledger is (each row's slot, each slot's row, when each slot was last used, `counters`).
"""

from numpy import ndarray

from svmrepro.kernels.loops import dense_column
from svmrepro.runtime.compiled import compiled

_CLOCK, _FILLED = 0, 1


@compiled
def fetch(cache: tuple, row: int) -> int:
    """The slot of a column, computed here if need be; −1 if Python must `load` it."""
    columns, diagonal, ledger, source, evaluations = cache
    missing = ledger[0][row] < 0
    if missing and len(source[0]) == 0:
        return -1
    slot = _use(ledger, row)
    if missing:
        dense_column(source, row, columns[slot])
        columns[slot, row] = diagonal[row]
        evaluations[0] += len(diagonal)
    return slot


@compiled
def _use(ledger: tuple, row: int) -> int:
    """Mark a column as just used, giving it an empty slot, or else the oldest, if it has none."""
    slots, owners, last_used, counters = ledger
    if slots[row] < 0:
        slot = counters[_FILLED]
        if slot < len(owners):
            counters[_FILLED] += 1
        else:
            slot = 0
            for other in range(len(owners)):
                if last_used[other] < last_used[slot]:
                    slot = other
            slots[owners[slot]] = -1
        slots[row], owners[slot] = slot, row
    counters[_CLOCK] += 1
    last_used[slots[row]] = counters[_CLOCK]
    return slots[row]


@compiled
def reserve(ledger: tuple, rows: ndarray) -> None:
    """Give every row a slot."""
    # Those already cached come first, so that the others cannot evict them.
    for row in rows:
        if ledger[0][row] >= 0:
            _use(ledger, row)
    for row in rows:
        _use(ledger, row)
