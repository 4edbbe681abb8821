"""From what the user passes to clean arrays, class codes and weights.

scikit-learn's checks take longer than a small solve and copy a large X, so plain arrays skip them.
The solvers notice NaN and infinity in the sums that they compute anyway.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length, check_X_y
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from svmrepro.errors import InputError
from svmrepro.kernels import kernel_class
from svmrepro.runtime.memory import require_memory

_FLOATS = [np.float64, np.float32]


@dataclass(frozen=True)
class TrainingSet:
    """The samples to learn from. Those of weight zero are left out altogether."""

    X: Any
    classes: ndarray
    codes: ndarray  # for each sample, the position of its label in `classes`
    weights: ndarray | None
    kept: ndarray | None  # the samples' positions in the user's X, if any were left out


@dataclass(frozen=True)
class RegressionSet:
    """Samples with real targets. Those of weight zero are left out altogether."""

    X: Any
    targets: ndarray  # float64, with a column for each target
    weights: ndarray | None
    kept: ndarray | None  # the samples' positions in the user's X, if any were left out
    is_vector: bool  # whether the user's y had one dimension, as the predictions then must


def check_features(estimator: Any, X: Any) -> Any:
    """X for prediction, as a float array or a CSR matrix."""
    if callable(estimator.kernel):
        return _call_kernel(estimator.kernel, X, estimator._samples_)
    entries = X.data if sparse.issparse(X) and X.format == "csr" else X
    if (
        _is_plain(estimator, X)
        and X.shape[1] == estimator.n_features_in_
        and not hasattr(estimator, "feature_names_in_")
        and math.isfinite(entries.min())
        and math.isfinite(entries.max())
    ):
        return canonical(X)
    return canonical(validate_data(estimator, X, reset=False, **_formats(estimator)))


def check_training_set(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    classes: Any = None,
    reset: bool = True,
    weighs_classes: bool = True,
) -> TrainingSet:
    """Validate the arguments of `fit`, or with `classes` those of `partial_fit`."""
    X, y = check_arrays(estimator, X, y, reset=reset, thorough=sample_weight is not None)
    labels, codes = encode(y) if classes is None else _encode_as(y, classes)
    weights = check_weights(sample_weight, len(y))
    by_class = None
    if weighs_classes and estimator.class_weight is not None:
        by_class = class_weights(estimator.class_weight, labels, codes, weights)
    return weighted_set(estimator, X, labels, codes, weights, by_class, fixed=classes is not None)


def weighted_set(
    estimator: Any,
    X: Any,
    labels: ndarray,
    codes: ndarray,
    weights: ndarray | None,
    by_class: ndarray | None,
    *,
    fixed: bool = False,
) -> TrainingSet:
    """Combine both kinds of weights. Unless `labels` are `fixed`, a class with none is dropped."""
    if by_class is not None:
        weights = by_class[codes] if weights is None else by_class[codes] * weights
        if not np.isfinite(weights).all():
            raise InputError("class_weight times sample_weight overflows. Scale the weights down.")
    X, weights, rows = _drop_weightless(estimator, X, weights)
    if rows is not None:
        codes = codes[rows]
        if not fixed:
            present, codes = np.unique(codes, return_inverse=True)
            labels = labels[present]
    if len(labels) < 2:
        found = f"only one class, {labels.tolist()[0]!r}" if len(labels) else "no class"
        weighted = "" if rows is None else " among the rows whose weight is not zero"
        raise InputError(f"A classifier needs two classes or more, but y has {found}{weighted}.")
    return TrainingSet(X, labels, codes, weights, rows)


def check_regression_set(
    estimator: Any, X: Any, y: Any, sample_weight: Any, *, several: bool = True, reset: bool = True
) -> RegressionSet:
    """Validate the arguments of a regressor's `fit`, which may accept `several` targets.

    With `reset=False`, for a later call of `partial_fit`, every weight may be zero.
    """
    thorough = sample_weight is not None
    X, y = check_arrays(estimator, X, y, reset=reset, thorough=thorough, several=several)
    data = regression_set(estimator, X, y, check_weights(sample_weight, y.shape[0]))
    if reset and data.X.shape[0] == 0:
        raise InputError("Every sample_weight is zero, so there is nothing to learn from.")
    return data


def regression_set(estimator: Any, X: Any, y: Any, weights: ndarray | None) -> RegressionSet:
    """From the results of `check_arrays` and `check_weights`."""
    if sparse.issparse(y) or y.dtype.kind not in "biuf" or not np.isfinite(y).all():
        y = check_array(y, ensure_2d=False, dtype=float, input_name="y")
    targets = y.astype(float, copy=False).reshape(len(y), -1)
    X, weights, rows = _drop_weightless(estimator, X, weights)
    return RegressionSet(X, targets if rows is None else targets[rows], weights, rows, y.ndim == 1)


def _drop_weightless(
    estimator: Any, X: Any, weights: ndarray | None
) -> tuple[Any, ndarray | None, ndarray | None]:
    """X and the weights without the samples of weight zero, and the positions of the rest."""
    if weights is None or weights.all():
        return X, weights, None
    rows = np.flatnonzero(weights)
    return X[np.ix_(rows, rows)] if _is_precomputed(estimator) else X[rows], weights[rows], rows


def count_samples(X: Any) -> int:
    """The length of an array, a sparse matrix, a table or a list."""
    if getattr(X, "shape", ()):
        return X.shape[0]
    return len(X if hasattr(X, "__len__") else np.atleast_1d(np.asarray(X)))


def _call_kernel(function: Any, X: Any, samples: Any) -> ndarray:
    """The matrix of a user's kernel function, whose samples may be of any kind, such as texts."""
    shape = count_samples(X), count_samples(samples)
    require_memory(
        shape[0] * shape[1],
        "The matrix of a kernel function",
        "Pass fewer samples at a time, or choose a kernel by its name.",
    )
    matrix = function(X, samples)
    matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
    if np.shape(matrix) != shape:
        raise InputError(
            f"The kernel function must return a matrix of shape {shape}, with a value for each "
            f"pair of samples from its two arguments, but it returned shape {np.shape(matrix)}."
        )
    return check_array(matrix, dtype=_FLOATS, input_name="the kernel function's result")


def _is_plain(estimator: Any, X: Any) -> bool:
    is_csr = sparse.issparse(X) and X.format == "csr" and not _is_precomputed(estimator)
    return (is_csr or type(X) is ndarray) and X.ndim == 2 and X.size > 0 and X.dtype in _FLOATS


def _is_precomputed(estimator: Any) -> bool:
    return kernel_class(estimator.kernel).is_precomputed


def _formats(estimator: Any) -> dict[str, Any]:
    return {"accept_sparse": not _is_precomputed(estimator) and "csr", "dtype": _FLOATS}


def canonical(X: Any) -> Any:
    """Sparse input as a CSR array with no repeated entries, leaving the user's own as it is."""
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def check_arrays(
    estimator: Any, X: Any, y: Any, *, reset: bool, thorough: bool, several: bool = False
) -> tuple[Any, ndarray]:
    """X and y as arrays. Unless `thorough`, a plain X is left for the solver to check."""
    if callable(estimator.kernel):
        # From here on, a kernel function is a precomputed kernel.
        check_consistent_length(X, y)
        estimator._samples_ = X
        return check_X_y(_call_kernel(estimator.kernel, X, X), y, multi_output=several)
    precomputed = _is_precomputed(estimator)
    plain = _is_plain(estimator, X) and type(y) is ndarray and y.dtype != object and y.size > 0
    plain = plain and y.shape[:1] == X.shape[:1] and y.ndim <= 1 + several
    if plain and reset and not thorough and (not precomputed or X.shape[0] == X.shape[1]):
        estimator.n_features_in_ = X.shape[1]
        vars(estimator).pop("feature_names_in_", None)
        return canonical(X), y
    X, y = validate_data(estimator, X, y, reset=reset, multi_output=several, **_formats(estimator))
    if precomputed and X.shape[0] != X.shape[1]:
        raise InputError(f"A precomputed kernel matrix must be square, but X has shape {X.shape}.")
    return canonical(X), y


def encode(y: ndarray) -> tuple[ndarray, ndarray]:
    """The sorted labels, and the position of each sample's label among them."""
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
    labels = encode(np.asarray(classes))[0]
    if not (known := np.isin(y, labels)).all():
        raise InputError(
            f"y has the label {y[~known].tolist()[0]!r}, which is not in classes={labels.tolist()}."
        )
    return labels, np.searchsorted(labels, y)


def check_weights(sample_weight: Any, n_rows: int, *, clip: bool = False) -> ndarray | None:
    """A weight for each sample. A negative one is refused, or with `clip` counts as zero."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if clip:
        return weights.clip(0)
    if weights.min() < 0:
        raise InputError(f"sample_weight must not be negative, but it holds {weights.min():g}.")
    return weights


def class_weights(
    class_weight: Any, labels: ndarray, codes: ndarray, weights: ndarray | None
) -> ndarray:
    """The factor of each class. "balanced" evens out the sums of `weights`, or else the counts."""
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
