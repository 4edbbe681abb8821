"""The weighted sum of outer products over the samples that Newton's method treats as free."""

import numpy as np
from numpy import ndarray

from svmrepro.kernels.sparse import SparseRows
from svmrepro.runtime.compiled import compiled
from svmrepro.runtime.threads import spans
from svmrepro.solvers.linear.rows import Rows

_ENTRIES_AT_ONCE = 2**16
_PRODUCTS_BETWEEN_INTERRUPTS = 2**28


def update_gram(rows: Rows, chosen: ndarray, weights: ndarray, add: ndarray, gram: ndarray) -> None:
    """Add weightᵢ·zᵢzᵢᵀ for the `chosen` rows where `add` is true, and subtract it for the others.

    Here zᵢ = (xᵢ, 1). Only the upper triangle of `gram` is sure to be updated.
    """
    if not isinstance(rows, ndarray):
        for part in spans(len(chosen), 16 + _PRODUCTS_BETWEEN_INTERRUPTS // gram.size):
            _update_sparse_gram(rows, chosen[part], weights, add, gram)
        return
    for part in spans(len(chosen), max(1024, _ENTRIES_AT_ONCE // len(gram))):
        block = np.empty((part.stop - part.start, len(gram)))
        n_added = _gather(rows, chosen[part], weights, add, block)
        if n_added:
            gram += block[:n_added].T @ block[:n_added]
        if n_added < len(block):
            gram -= block[n_added:].T @ block[n_added:]


@compiled
def _gather(rows: ndarray, chosen: ndarray, weights: ndarray, add: ndarray, block: ndarray) -> int:
    """Write √weightᵢ·zᵢ into `block`, with those to add first. Returns how many those are."""
    first, last = 0, len(chosen) - 1
    for row in chosen:
        place = first if add[row] else last
        first, last = first + add[row], last - (not add[row])
        block[place, -1] = root = np.sqrt(weights[row])
        for feature in range(rows.shape[1]):
            block[place, feature] = root * rows[row, feature]
    return first


@compiled
def _update_sparse_gram(
    rows: SparseRows, chosen: ndarray, weights: ndarray, add: ndarray, gram: ndarray
) -> None:
    starts, ends, features, values = rows
    for row in chosen:
        weight, end = weights[row] if add[row] else -weights[row], np.uint64(ends[row])
        gram[-1, -1] += weight
        for entry in range(np.uint64(starts[row]), end):
            feature, factor = np.uint64(features[entry]), weight * values[entry]
            gram[feature, -1] += factor
            for later in range(entry, end):
                other = np.uint64(features[later])
                gram[min(feature, other), max(feature, other)] += factor * values[later]
