"""Imputing, scaling and one-hot coding, fitted on the training rows alone."""

import functools
import operator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler

from svmrepro.datasets.base import Split
from svmrepro.datasets.samples import Rows, Schema

# Without a cap, a column of names would add a feature for every row.
MAX_CATEGORIES = 100


def prepare(train: Rows, test: Rows, scale: str) -> Split:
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
    return Split(X_train, train.y, X_test, test.y, train.index, test.index)


def prepared_width(rows: Rows) -> int:
    """An upper bound on the number of features that `prepare` gives."""
    counts = np.nanmax(rows.categories, axis=0, initial=0) + 1
    return rows.numbers.shape[1] + int(np.minimum(counts, MAX_CATEGORIES).sum())


def transformer(rows: Rows, schema: Schema, scale: str) -> Any:
    """The steps of `prepare` for a DataFrame of these rows, in scikit-learn's own classes.

    A model that is saved with it loads without this package's readers.
    """
    import pandas as pd  # No worker needs it.

    scaling = _scaling(rows.numbers, scale)
    if schema.indices:
        return make_pipeline(*scaling or [FunctionTransformer()])
    headings, is_words = dict(zip(schema.features, schema.headings(), strict=True)), {*schema.words}
    numbers = [heading for at, heading in headings.items() if at not in is_words]
    words = [heading for at, heading in headings.items() if at in is_words]
    # A user's own DataFrame may hold such words as 3 and True as numbers and booleans.
    as_objects = FunctionTransformer(operator.methodcaller("astype", object))
    as_text = FunctionTransformer(operator.methodcaller("map", str, na_action="ignore"))
    steps = FunctionTransformer(pd.DataFrame), as_text, as_objects, _imputer("most_frequent")
    coding = make_pipeline(*steps, _encoder())
    return ColumnTransformer(
        [
            ("numbers", make_pipeline(_imputer("median"), *scaling), numbers),
            ("words", coding, words),
        ]
    )


def _scaling(train: Any, scale: str) -> list:
    """The unfitted steps that scale these training values."""
    is_sparse = sparse.issparse(train)
    if scale != "minmax":
        return [] if scale == "none" else [StandardScaler(with_mean=not is_sparse)]
    steps = [FunctionTransformer(operator.methodcaller("toarray"))] * is_sparse
    steps.append(MinMaxScaler((-1, 1)))
    values = train.toarray() if is_sparse else train
    # LIBSVM's svm-scale drops a constant column, where MinMaxScaler would keep its test values.
    if not (varies := np.fmax.reduce(values) > np.fmin.reduce(values)).all():
        steps.append(FunctionTransformer(functools.partial(np.multiply, varies)))
    return steps


def _imputer(strategy: str) -> SimpleImputer:
    return SimpleImputer(strategy=strategy, keep_empty_features=True)


def _encoder() -> OneHotEncoder:
    return OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=MAX_CATEGORIES, sparse_output=False
    )


def _numeric(train: Any, test: Any, scale: str) -> tuple[Any, Any]:
    if not sparse.issparse(train):
        train, test = _impute(train, test, "median")
    for step in _scaling(train, scale):
        train, test = _apply(step, train, test)
    return train, test


def _one_hot(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _apply(_encoder(), *_impute(train, test, "most_frequent"))


def _impute(train: np.ndarray, test: np.ndarray, strategy: str) -> tuple[np.ndarray, np.ndarray]:
    missing = np.isnan(train)
    if not missing.any() and not np.isnan(test).any():
        return train, test
    # A column that is empty in training cannot be scaled, so its test values are ignored too.
    # Unscaled, they could dominate every distance in a kernel.
    test = np.where(missing.all(axis=0), np.nan, test)
    return _apply(_imputer(strategy), train, test)


def _apply(step: Any, train: Any, test: Any) -> tuple[Any, Any]:
    return step.fit_transform(train), step.transform(test)
