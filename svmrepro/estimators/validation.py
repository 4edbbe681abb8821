"""From what the user passes to clean arrays, class codes and weights.

scikit-learn's checks take longer than a small solve and copy a large X, so plain arrays skip them.
The solvers notice NaN and infinity in the sums that they compute anyway.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from svmrepro.errors import InputError
from svmrepro.kernels import kernel_class

_FLOATS = [np.float64, np.float32]


@dataclass(frozen=True)
class TrainingSet:
    """The samples to learn from. Those of weight zero are left out altogether."""

    X: Any
    classes: ndarray
    codes: ndarray  # for each sample, the position of its label in `classes`
    weights: ndarray | None
    kept: ndarray | None  # the samples' positions in the user's X, if any were left out


def check_features(estimator: Any, X: Any) -> Any:
    """X for prediction, as a float array or a CSR matrix."""
    if (
        _is_plain(X)
        and X.shape[1] == estimator.n_features_in_
        and not hasattr(estimator, "feature_names_in_")
        and np.isfinite(X.min()) & np.isfinite(X.max())
    ):
        return X
    return _canonical(validate_data(estimator, X, reset=False, **_formats(estimator)))


def check_training_set(
    estimator: Any, X: Any, y: Any, sample_weight: Any, *, classes: Any = None, reset: bool = True
) -> TrainingSet:
    """Validate the arguments of `fit`, or with `classes` those of `partial_fit`."""
    X, y = _check_arrays(estimator, X, y, reset=reset, thorough=sample_weight is not None)
    labels, codes = _encode(y) if classes is None else _encode_as(y, classes)
    weights = _check_weights(sample_weight, len(y))
    if estimator.class_weight is not None:
        by_class = _class_weights(estimator.class_weight, labels, codes, weights)
        weights = by_class[codes] if weights is None else by_class[codes] * weights
        if not np.isfinite(weights).all():
            raise InputError("class_weight times sample_weight overflows. Scale the weights down.")
    rows = None
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        codes, weights = codes[rows], weights[rows]
        X = X[np.ix_(rows, rows)] if _is_precomputed(estimator) else X[rows]
        if classes is None:
            present, codes = np.unique(codes, return_inverse=True)
            labels = labels[present]
    if len(labels) < 2:
        found = f"only one class, {labels.tolist()[0]!r}" if len(labels) else "no class"
        weighted = "" if rows is None else " among the rows whose weight is not zero"
        raise InputError(f"A classifier needs two classes or more, but y has {found}{weighted}.")
    return TrainingSet(X, labels, codes, weights, rows)


def _is_plain(X: Any) -> bool:
    return type(X) is ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _FLOATS


def _is_precomputed(estimator: Any) -> bool:
    return kernel_class(estimator.kernel).is_precomputed


def _formats(estimator: Any) -> dict[str, Any]:
    return {"accept_sparse": not _is_precomputed(estimator) and "csr", "dtype": _FLOATS}


def _canonical(X: Any) -> Any:
    """Sparse input as a CSR array with no repeated entries, leaving the user's own as it is."""
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _check_arrays(
    estimator: Any, X: Any, y: Any, *, reset: bool, thorough: bool
) -> tuple[Any, ndarray]:
    precomputed = _is_precomputed(estimator)
    plain = _is_plain(X) and type(y) is ndarray and y.shape == X.shape[:1] and y.dtype != object
    if plain and reset and not (thorough or precomputed):
        estimator.n_features_in_ = X.shape[1]
        vars(estimator).pop("feature_names_in_", None)
        return X, y
    X, y = validate_data(estimator, X, y, reset=reset, **_formats(estimator))
    if precomputed and X.shape[0] != X.shape[1]:
        raise InputError(f"A precomputed kernel matrix must be square, but X has shape {X.shape}.")
    return _canonical(X), y


def _encode(y: ndarray) -> tuple[ndarray, ndarray]:
    if y.dtype.kind in "biuf":
        # Two whole-numbered labels are found without sorting.
        ends = np.array([y.min(), y.max()])
        is_high = y == ends[1]
        two_valued = np.count_nonzero(is_high) + np.count_nonzero(y == ends[0]) == len(y)
        if two_valued and all(float(end).is_integer() for end in ends):
            return ends, is_high.view(np.int8)
    if y.dtype.kind not in "biuU":
        check_array(y, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def _encode_as(y: ndarray, classes: Any) -> tuple[ndarray, ndarray]:
    labels = _encode(np.asarray(classes))[0]
    if not (known := np.isin(y, labels)).all():
        raise InputError(
            f"y has the label {y[~known].tolist()[0]!r}, which is not in classes={labels.tolist()}."
        )
    return labels, np.searchsorted(labels, y)


def _check_weights(sample_weight: Any, n_rows: int) -> ndarray | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0:
        raise InputError(f"sample_weight must not be negative, but it holds {weights.min():g}.")
    return weights


def _class_weights(
    class_weight: Any, labels: ndarray, codes: ndarray, weights: ndarray | None
) -> ndarray:
    if class_weight == "balanced":
        totals = np.bincount(codes, weights)
        present = totals > 0
        return totals.sum() / max(1, present.sum()) / np.where(present, totals, np.inf)
    # scikit-learn's compute_class_weight would look the label "0" up as the number 0.
    names = labels.tolist()
    unweighted = [name for name in names if name not in class_weight]
    # A fold may lack a class, so an unknown key is a mistake only beside a class with no weight.
    if unweighted and (unknown := [key for key in class_weight if key not in names]):
        raise InputError(
            f"The classes, {unweighted}, are not in class_weight, and its key {unknown[0]!r} is "
            "not a class. Use the labels of y as keys."
        )
    by_class = np.array([class_weight.get(name, 1.0) for name in names], dtype=float)
    if not (np.isfinite(by_class) & (by_class >= 0)).all():
        raise InputError(f"class_weight must be finite and not negative. Got {class_weight!r}.")
    return by_class
