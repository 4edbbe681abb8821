"""Imputing, scaling and one-hot coding, fitted on the training rows alone."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from svmrepro.datasets.base import Split
from svmrepro.datasets.samples import Rows

# Without a cap, a column of names would add a feature for every row.
MAX_CATEGORIES = 100


def prepare(train: Rows, test: Rows, scale: bool) -> Split:
    """Make a split whose numeric columns come first, and then the unscaled one-hot columns."""
    blocks = []
    if train.numbers.shape[1]:
        blocks.append(_numeric(train.numbers, test.numbers, scale))
    if train.categories.shape[1]:
        blocks.append(_one_hot(train.categories, test.categories))
    X_train, X_test = (
        parts[0] if sparse.issparse(parts[0]) else np.ascontiguousarray(np.hstack(parts))
        for parts in zip(*blocks, strict=True)
    )
    return Split(X_train, train.y, X_test, test.y)


def prepared_width(rows: Rows) -> int:
    """An upper bound on the number of features that `prepare` gives."""
    counts = np.nanmax(rows.categories, axis=0, initial=0) + 1
    return rows.numbers.shape[1] + int(np.minimum(counts, MAX_CATEGORIES).sum())


def _numeric(train: Any, test: Any, scale: bool) -> tuple[Any, Any]:
    is_dense = not sparse.issparse(train)
    if is_dense:
        train, test = _impute(train, test, "median")
    if not scale:
        return train, test
    return _apply(StandardScaler(with_mean=is_dense), train, test)


def _one_hot(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    encoder = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=MAX_CATEGORIES, sparse_output=False
    )
    return _apply(encoder, *_impute(train, test, "most_frequent"))


def _impute(train: np.ndarray, test: np.ndarray, strategy: str) -> tuple[np.ndarray, np.ndarray]:
    missing = np.isnan(train)
    if not missing.any() and not np.isnan(test).any():
        return train, test
    # A column that is empty in training cannot be scaled, so its test values are ignored too.
    # Unscaled, they could dominate every distance in a kernel.
    test = np.where(missing.all(axis=0), np.nan, test)
    return _apply(SimpleImputer(strategy=strategy, keep_empty_features=True), train, test)


def _apply(transformer: Any, train: Any, test: Any) -> tuple[Any, Any]:
    return transformer.fit_transform(train), transformer.transform(test)
