"""From a data matrix to `Points`: moved near the origin, and stored as is quickest."""

from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.errors import InputError
from svmrepro.kernels.points import DensePoints, Kernel, Points, PrecomputedPoints, SparsePoints
from svmrepro.runtime.threads import spans

# Measured: below this share of non-zeros, skipping them beats BLAS.
_SPARSE_DENSITY = 0.15
_ROWS_TO_PREDICT_AT_ONCE = 2**22  # divided by the number of features


def offset_of(X: Any) -> ndarray:
    """A point amid the rows. Subtracting it keeps inner products from cancelling.

    For sparse rows it is zero but in the columns that have no zeros, so that sparse rows stay
    sparse. No other column can lie far from zero compared with its spread.
    """
    if not sparse.issparse(X):
        sample = X[:: -(-len(X) // 64)]
        return np.add.reduce(sample, axis=0, dtype=float) / len(sample)
    offset = np.zeros(X.shape[1])
    first = slice(X.indptr[0], X.indptr[1])
    full = np.bincount(X.indices)[X.indices[first]] == X.shape[0]
    offset[X.indices[first][full]] = X.data[first][full]
    return offset


def shifted(X: Any, offset: ndarray) -> Any:
    """X less `offset` in every row, as float64."""
    if not sparse.issparse(X):
        return np.subtract(X, offset, order="C")
    X = X.astype(float, copy=False)
    if not offset.any():
        return X
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(offset[None, :])


def require_finite(values: ndarray) -> None:
    """Check sums of squares of the data, which saves a pass over the data themselves."""
    if not np.isfinite(values).all():
        raise InputError(
            "X contains NaN, infinity, or values so large that their products overflow. "
            "Impute or drop missing values, and scale the features."
        )


def prepare(kernel: Kernel, X: Any) -> Points:
    """Training patterns as `Points`. The linear kernel is taken about `offset_of(X)`."""
    if kernel.name == "precomputed":
        return PrecomputedPoints(X, np.arange(len(X)))
    if kernel.name != "linear":
        X = _sparse_if_quicker(X)
    return _points(kernel, X, _origin(kernel, X))


def expansion(kernel: Kernel, X: Any, centers: Any, coefficients: ndarray) -> ndarray:
    """K(X, centers) @ coefficients in bounded memory, for the RBF or polynomial kernel."""
    total = np.zeros((X.shape[0], *coefficients.shape[1:]))
    if centers.shape[0] == 0:
        return total
    centers = _sparse_if_quicker(centers)
    origin = _origin(kernel, centers)
    right = _points(kernel, centers, origin)
    keep_sparse = sparse.issparse(centers)
    width = X.nnz // X.shape[0] if keep_sparse and sparse.issparse(X) else X.shape[1]
    for rows in spans(X.shape[0], max(1024, _ROWS_TO_PREDICT_AT_ONCE // max(width, 16))):
        part = X[rows]
        if keep_sparse != sparse.issparse(part):
            part = sparse.csr_array(part) if keep_sparse else part.toarray()
        total[rows] = _points(kernel, part, origin).apply(right, coefficients)
    return total


def _origin(kernel: Kernel, X: Any) -> ndarray:
    return np.zeros(X.shape[1]) if kernel.name == "poly" else offset_of(X)


def _sparse_if_quicker(X: Any) -> Any:
    if sparse.issparse(X) or X.shape[1] < 32 or len(X) < 1000:
        return X
    sample = X[:: len(X) // 256]
    return sparse.csr_array(X) if np.count_nonzero(sample) < _SPARSE_DENSITY * sample.size else X


def _points(kernel: Kernel, X: Any, origin: ndarray) -> Points:
    X = shifted(X, origin)
    points: Points
    if sparse.issparse(X):
        # One index type, so that the loops compile once.
        X = sparse.csr_array((X.data, X.indices, X.indptr), shape=X.shape)
        X.indices, X.indptr = X.indices.astype(np.intp), X.indptr.astype(np.intp)
        norms = X.multiply(X).sum(axis=1)
        points = SparsePoints(kernel, X, X.indptr[:-1], X.indptr[1:], norms)
    else:
        norms = np.einsum("ij,ij->i", X, X)
        points = DensePoints(kernel, X, norms)
    require_finite(points.diagonal() if kernel.name == "poly" else 4 * norms)
    return points
