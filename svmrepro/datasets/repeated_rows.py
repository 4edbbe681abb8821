"""Finds the rows that repeat others, which a solver can get right by remembering them."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from svmrepro.common.text import count
from svmrepro.datasets.samples import Rows, Samples

_BLOCK_VALUES = 2**15
_SAMPLED_VALUES = 10**6


def repeat_notes(sources: list[str], samples: Samples, consequence: str) -> list[str]:
    train = pd.unique(_row_keys(samples.train))
    n_rows, notes = len(samples.train.codes), []
    if n_repeats := n_rows - len(train):
        notes.append(
            f"{n_repeats:,} of the {n_rows:,} rows of {sources[0]} repeat an earlier row, label "
            "included."
        )
        if not samples.test:
            notes[0] += f" {consequence}"
    if samples.test and (n_shared := int(np.isin(_row_keys(samples.test), train).sum())):
        notes.append(f"{sources[1]} shares {count(n_shared, 'row')} with {sources[0]}.")
    return notes


def copy_keys(rows: Rows) -> np.ndarray | None:
    """A number for each row, which rows with equal features share. None if there are no copies.

    Where the features have so few values that rows are equal by chance, those are no copies: new
    rows will repeat them too, and a model should remember them.
    """
    keys, distinct = pd.factorize(_row_keys(rows, with_label=False))
    return keys if len(distinct) < len(keys) and _equal_by_chance(rows) < 2 else None


def are_copies(test: Rows, train: Rows) -> np.ndarray:
    """Whether each test row is a copy of a training row, in the sense of `copy_keys`."""
    is_shared = np.isin(_row_keys(test, with_label=False), _row_keys(train, with_label=False))
    return is_shared & (is_shared.any() and _equal_by_chance(train) < 2)


def _equal_by_chance(rows: Rows) -> float:
    """How many other rows a row would equal on average, if the columns were independent."""
    n_rows, X = len(rows.codes), rows.numbers
    n_values = (X.nnz if sparse.issparse(X) else X.size) + rows.categories.size
    size = min(n_rows, 2 + n_rows * _SAMPLED_VALUES // max(1, n_values))
    sample = rows.take(np.random.default_rng(0).permutation(n_rows)[:size])
    cells = sparse.hstack(list(map(sparse.coo_array, (sample.numbers, sample.categories))), "coo")
    sizes = pd.DataFrame({"column": cells.col, "value": cells.data}).value_counts(dropna=False)
    n_zeros = size - sizes.groupby("column").sum()
    equal_pairs = (sizes * (sizes - 1)).groupby("column").sum() + n_zeros * (n_zeros - 1)
    return (n_rows - 1) * float((equal_pairs / (size * (size - 1))).prod())


def _row_keys(rows: Rows, with_label: bool = True) -> np.ndarray:
    """A 64-bit hash of each row: the sum of its cells' bits, each times a number for its column."""
    keys, X = pd.util.hash_array(rows.codes * with_label), rows.numbers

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
