"""Counts the rows that repeat others, which a solver can get right by remembering them."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from svmrepro.common.text import count
from svmrepro.datasets.samples import Rows, Samples

_BLOCK_VALUES = 2**15


def repeat_notes(sources: list[str], samples: Samples) -> list[str]:
    train = pd.unique(_row_keys(samples.train))
    n_rows, notes = len(samples.train.codes), []
    if n_repeats := n_rows - len(train):
        notes.append(
            f"{n_repeats:,} of the {n_rows:,} rows of {sources[0]} repeat an earlier row, label "
            "included."
        )
        if not samples.test:
            notes[0] += " Copies can fall into both training and test, which rewards memorising."
    if samples.test and (n_shared := int(np.isin(_row_keys(samples.test), train).sum())):
        notes.append(f"{sources[1]} shares {count(n_shared, 'row')} with {sources[0]}.")
    return notes


def _row_keys(rows: Rows) -> np.ndarray:
    """A 64-bit hash of each row: the sum of its cells' bits, each times a number for its column."""
    keys, X = pd.util.hash_array(rows.codes), rows.numbers

    def mixed(values: np.ndarray) -> np.ndarray:
        # The low bits of a round number are zero, and multiplying would lose its high bits.
        bits = values.view(np.uint64)
        return bits ^ (bits >> 32)

    def factors(columns: np.ndarray) -> np.ndarray:
        return pd.util.hash_array(columns.astype(np.int64) + 2**32) | 1

    if sparse.issparse(X):
        sums = np.zeros(X.nnz + 1, np.uint64)
        np.cumsum(mixed(X.data) * factors(X.indices), out=sums[1:])
        return keys + np.diff(sums[X.indptr])
    for part, offset in ((X, 0), (rows.categories, X.shape[1])):
        weights = factors(offset + np.arange(part.shape[1]))
        for block in gen_batches(len(keys), 1 + _BLOCK_VALUES // (1 + part.shape[1])):
            keys[block] += mixed(part[block]) @ weights
    return keys
