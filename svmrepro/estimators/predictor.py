"""The values of a fitted model's functions on new samples, for every estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.kernels import Centers, Kernel, offset_of, shifted
from svmrepro.runtime.threads import parallel_map, spans
from svmrepro.solvers.voting import add_to_pairs, pairs_of_each_class

# A block of samples is limited by the entries of its copy, and by its values for pairs of classes.
_ENTRIES_AT_ONCE = 2**22
_PAIR_VALUES_AT_ONCE = 2**19
_ROWS_AT_ONCE = 1024
# Bounds the features that a block of sparse samples uses, and so the weights that it needs.
_NON_ZEROS_AT_ONCE = 2**16
# With fewer kernel values than this for each class, Python's overhead outweighs their products.
_FEW_KERNEL_VALUES = 2**13
_FEW_DENSE_ROWS, _FEW_SPARSE_ROWS = 4, 64


@dataclass
class Predictor:
    """Refers to a model's arrays, and keeps what the first prediction prepares from them.

    A linear model may lack `coef`: with sparse samples and many classes, the weights of all pairs
    can be dozens of times as large as the support vectors that they are made of.
    """

    kernel: Kernel
    coef: ndarray | None
    centers: Any  # the support vectors, or with a precomputed kernel their positions
    dual_coef: Any  # laid out as in `SVC` if `is_pairwise`, and else with a row for each function
    is_pairwise: bool = False
    class_sizes: Any = None  # the support vectors of each class, which only pairs need
    multipliers_cancel: bool = True  # whether each function's multipliers add up to zero

    def values(
        self, X: Any, intercept: Any, summary: Callable[[ndarray], ndarray] = np.asarray
    ) -> ndarray:
        """Apply `summary` to the values, which have a column for each function, block by block."""

        def summarise(block: Any) -> ndarray:
            values = self._sums(block)
            values += intercept
            return summary(values)

        n_rows = X.shape[0]
        if n_rows == 1 or n_rows <= (step := self._rows_at_once(X, np.size(intercept))):
            return summarise(X)
        # Pairs need small blocks, which the threads share. They divide a large block themselves.
        blocks, each = spans(n_rows, step), parallel_map if self.is_pairwise else map
        for rows, part in zip(blocks, each(lambda rows: summarise(X[rows]), blocks), strict=True):
            if rows.start == 0:
                result = np.empty((n_rows, *part.shape[1:]), part.dtype)
            result[rows] = part
        return result

    def sparse_coef(self) -> Any:
        """A linear model's weights as a CSR array, built from its sparse support vectors."""
        rows, columns, values = [], [], []
        positions = np.arange(len(self._multipliers))
        for run, functions in self._runs:
            rows.append(np.tile(functions, len(positions[run])))
            columns.append(np.repeat(positions[run], len(functions)))
            values.append(self._multipliers[run].ravel())
        entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
        by_function = sparse.csr_array(entries, shape=(self._n_functions, len(positions)))
        return (by_function @ self._linear_vectors).sorted_indices()

    def _rows_at_once(self, X: Any, n_functions: int) -> int:
        most = max(1, (_PAIR_VALUES_AT_ONCE if self.is_pairwise else 2**23) // n_functions)
        if self.coef is not None:
            return most
        stays_sparse = sparse.issparse(X) and len(self._multipliers) and self._prepared.is_sparse
        width = 1 + X.nnz // X.shape[0] if stays_sparse else X.shape[1]
        if self.kernel.is_linear:
            return min(most, max(_FEW_SPARSE_ROWS + 1, _NON_ZEROS_AT_ONCE // width))
        rows = 0 if self.is_pairwise else _ENTRIES_AT_ONCE // max(width, 16)
        return min(most, max(_ROWS_AT_ONCE, rows))

    def _sums(self, X: Any) -> ndarray:
        """Σ βᵢ K(x, xᵢ) for each sample and each function."""
        if self.coef is not None:
            return X @ (self._weights if sparse.issparse(X) else np.atleast_2d(self.coef).T)
        if not len(self._multipliers):
            return np.zeros((X.shape[0], self._n_functions))
        if self.kernel.is_precomputed:
            return self._from_kernel_rows(X.take(self.centers, axis=1))
        centers = self._prepared.points
        if X.shape[0] <= self._few_rows:
            return self._from_kernel_rows(self._prepared.place(X).block(centers))
        if self.kernel.is_linear:
            # Only the features that these samples use need weights.
            X = sparse.csr_array(X)
            used = np.flatnonzero(np.bincount(X.indices))
            X, vectors = X[:, used], self._linear_vectors[:, used]
            return self._by_runs(X.shape[0], lambda run, beta: X @ (vectors[run].T @ beta))
        points = self._prepared.place(X)
        return self._by_runs(len(points), lambda run, beta: points.apply(centers[run], beta))

    def _from_kernel_rows(self, K: ndarray) -> ndarray:
        if not self.is_pairwise:
            return K @ self._multipliers
        if K.size > _FEW_KERNEL_VALUES * len(self.class_sizes):
            return self._by_runs(len(K), lambda run, beta: K[:, run] @ beta)
        sums, scratch = np.zeros((len(K), self._n_functions)), np.empty(len(self.class_sizes) - 1)
        add_to_pairs(np.ascontiguousarray(K, float), self._multipliers, self._edges, scratch, sums)
        return sums

    def _by_runs(self, n_rows: int, product: Callable[[slice, ndarray], ndarray]) -> ndarray:
        """Add up the `product` of each run of support vectors with its multipliers."""
        if not self.is_pairwise:
            return product(slice(None), self._multipliers)
        sums = np.zeros((n_rows, self._n_functions))
        for run, functions in self._runs:
            sums[:, functions] += product(run, self._multipliers[run])
        return sums

    @cached_property
    def _weights(self) -> ndarray:
        """`coef` with a row for each feature, which SciPy would otherwise copy at every call."""
        assert self.coef is not None
        return np.ascontiguousarray(np.atleast_2d(self.coef).T)

    @cached_property
    def _multipliers(self) -> ndarray:
        """`dual_coef` with a row for each support vector."""
        dense = self.dual_coef.toarray() if sparse.issparse(self.dual_coef) else self.dual_coef
        return np.array(dense.T, order="C")

    @cached_property
    def _n_functions(self) -> int:
        width = self._multipliers.shape[1]
        return width * (width + 1) // 2 if self.is_pairwise else width

    @cached_property
    def _edges(self) -> ndarray:
        """Class c has the support vectors from edges[c] to edges[c + 1]."""
        return np.concatenate([[0], np.cumsum(self.class_sizes, dtype=np.int64)])

    @cached_property
    def _runs(self) -> list[tuple[slice, ndarray]]:
        """Runs of support vectors, each with the functions that its multipliers belong to."""
        if not self.is_pairwise:
            return [(slice(None), np.arange(self._n_functions))]
        runs = map(slice, self._edges[:-1], self._edges[1:])
        return list(zip(runs, pairs_of_each_class(len(self.class_sizes)), strict=True))

    @cached_property
    def _linear_vectors(self) -> Any:
        """Where the multipliers add up to zero, centring changes only the rounding errors."""
        vectors = sparse.csr_array(self.centers)
        may_center = self.multipliers_cancel and vectors.shape[0]
        return shifted(vectors, offset_of(vectors)) if may_center else vectors

    @cached_property
    def _prepared(self) -> Centers:
        return Centers(self.kernel, self._linear_vectors if self.kernel.is_linear else self.centers)

    @cached_property
    def _few_rows(self) -> int:
        """Up to this many samples, their whole rows of the kernel matrix are the quickest way."""
        n_runs = len(self.class_sizes) if self.is_pairwise else 1
        least = _FEW_SPARSE_ROWS if self._prepared.is_sparse else _FEW_DENSE_ROWS
        return max(least, _FEW_KERNEL_VALUES * n_runs // len(self._multipliers))
