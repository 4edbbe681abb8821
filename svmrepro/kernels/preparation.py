"""From a data matrix to `Points`: centred, and dense or sparse as is quicker."""

from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.errors import InputError
from svmrepro.kernels.dense import DensePoints
from svmrepro.kernels.formulas import Kernel
from svmrepro.kernels.points import Points
from svmrepro.kernels.precomputed import PrecomputedPoints
from svmrepro.kernels.sparse import SparsePoints, SparseRows
from svmrepro.kernels.vectors import DISTANT

# Measured: below this share of non-zeros, skipping them beats BLAS.
_SPARSE_DENSITY = 0.15
# Above this share, an array takes little more memory than a sparse matrix.
_FULL_DENSITY = 0.25
_NEAR = DISTANT / 16
_ROWS_FOR_MEDIAN = 31


def offset_of(X: Any) -> ndarray:
    """The median of a few rows. Subtracting it keeps inner products from cancelling.

    Unlike a mean, it is not moved by a far row, and it is zero in a column that is mostly zeros,
    so sparse rows stay sparse.
    """
    if not sparse.issparse(X):
        sample = X[:: -(-len(X) // _ROWS_FOR_MEDIAN)]
        return np.sort(sample, axis=0)[len(sample) // 2].astype(float)
    # SciPy's indexing would take longer than a small fit.
    rows = rows_for_offset(X.shape[0])
    lengths, middle = X.indptr[rows + 1] - X.indptr[rows], len(rows) // 2
    entries = np.repeat(X.indptr[rows + 1] - lengths.cumsum(), lengths) + np.arange(lengths.sum())
    features, offset = X.indices[entries], np.zeros(X.shape[1])
    counts = np.bincount(features)
    filled, is_filled = np.flatnonzero(counts > middle), counts[features] > middle
    sample = np.zeros((len(rows), len(filled)))
    places = (
        np.repeat(np.arange(len(rows)), lengths)[is_filled],
        filled.searchsorted(features[is_filled]),
    )
    sample[places] = X.data[entries[is_filled]]
    offset[filled] = np.sort(sample, axis=0)[middle]
    return offset


def shifted(X: Any, offset: ndarray) -> Any:
    """X less `offset` in every row, as float64."""
    if not sparse.issparse(X):
        return np.subtract(X, offset, order="C")
    X = X.astype(float, copy=False)
    if not len(moved := np.flatnonzero(offset)):
        return X
    n_rows = X.shape[0]
    index = X.indices.dtype if n_rows * len(moved) < 2**31 else np.int64  # or SciPy converts X's
    layout = np.tile(moved.astype(index), n_rows), np.arange(n_rows + 1, dtype=index) * len(moved)
    return X - sparse.csr_array((np.tile(offset[moved], n_rows), *layout), X.shape)


def require_finite(values: ndarray) -> None:
    """Check sums of squares of the data, which saves a pass over the data themselves."""
    if not np.isfinite(values).all():
        raise InputError(
            "X contains NaN, infinity, or values so large that their products overflow. "
            "Impute or drop missing values, and scale the features."
        )


def prepare(kernel: Kernel, X: Any) -> Points:
    """Training samples as `Points`. The linear kernel is taken about `offset_of(X)`."""
    if kernel.is_precomputed:
        return PrecomputedPoints.checked(X)
    if not kernel.is_linear:
        X = _sparse_if_quicker(X)
    return _points(kernel, X, _origin(kernel, X))


class Centers:
    """The samples of a fitted model as `points`, prepared once for all its predictions.

    The linear kernel is taken about zero, so its values are the inner products as given.
    """

    def __init__(self, kernel: Kernel, X: Any) -> None:
        is_full = sparse.issparse(X) and X.nnz > _FULL_DENSITY * X.shape[0] * X.shape[1]
        X = X.toarray() if is_full else _sparse_if_quicker(X)
        self.kernel, self.is_sparse = kernel, sparse.issparse(X)
        # Moving sparse rows is slow, and gains no accuracy while they lie near zero.
        is_moved = kernel.is_rbf and not (
            self.is_sparse and kernel.gamma * _squared_norms(X).max(initial=0) < _NEAR
        )
        self._origin = offset_of(X) if is_moved else None
        self.points = _points(kernel, X, self._origin)

    def place(self, X: Any) -> Points:
        """New samples as `Points` that can be multiplied with the centres."""
        if self.is_sparse != sparse.issparse(X):
            X = sparse.csr_array(X) if self.is_sparse else X.toarray()
        return _points(self.kernel, X, self._origin)


def _origin(kernel: Kernel, X: Any) -> ndarray:
    return offset_of(X) if kernel.may_be_centered else np.zeros(X.shape[1])


def _sparse_if_quicker(X: Any) -> Any:
    if sparse.issparse(X) or X.shape[1] < 32 or len(X) < 1000:
        return X
    sample = X[:: len(X) // 256]
    return sparse.csr_array(X) if np.count_nonzero(sample) < _SPARSE_DENSITY * sample.size else X


def _squared_norms(X: Any) -> ndarray:
    if not sparse.issparse(X):
        return np.einsum("ij,ij->i", X, X)
    norms, filled = np.zeros(X.shape[0]), X.indptr[:-1] < X.indptr[1:]
    with np.errstate(over="ignore"):
        squares = np.square(X.data[: X.nnz], dtype=float)
        norms[filled] = np.add.reduceat(squares, X.indptr[:-1][filled])
    return norms


def _points(kernel: Kernel, X: Any, origin: ndarray | None) -> Points:
    if origin is not None:
        rows = shifted(X, origin)
    else:
        rows = X if sparse.issparse(X) else np.require(X, float, ["C", "W", "E"])
    norms = _squared_norms(rows)
    # A squared distance can reach four times the larger squared norm.
    require_finite(4 * norms if kernel.may_be_centered else kernel.diagonal(norms))
    has_distant = kernel.is_rbf and kernel.gamma * norms.max(initial=0) > DISTANT
    if sparse.issparse(X):
        original = SparseRows.of(X.sorted_indices()) if has_distant else None
        return SparsePoints(kernel, SparseRows.of(rows), norms, X.shape[1], original)
    return DensePoints(kernel, rows, norms, np.array(X, float, order="C") if has_distant else None)


def rows_for_offset(n_rows: int) -> ndarray:
    """The positions of the rows that decide `offset_of`."""
    return np.arange(0, n_rows, -(-n_rows // _ROWS_FOR_MEDIAN))


def prepare_like(kernel: Kernel, X: Any, others: Any) -> Points:
    """Samples as `Points` about the origin that `prepare` gives to `others`."""
    return _points(kernel, X, _origin(kernel, others))
