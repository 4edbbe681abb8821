"""Weighted means and scatter of features and targets, in one pass and without copying the data."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse
from scipy.linalg import blas

from svmrepro.kernels import offset_of, require_finite, shifted
from svmrepro.runtime.threads import parallel_map, spans
from svmrepro.solvers.proximal.small_sums import MOST_PRODUCTS, sum_about_mean
from svmrepro.solvers.proximal.task import ProximalTask

# A function that gives the features of some samples as a dense array.
Features = Callable[[slice | ndarray], ndarray]

# Up to this many features each thread sums its own blocks; above it BLAS shares one sum.
_NARROW = 1024
_BLOCK_ENTRIES = 2**17
# If taking out the mean cancels more than four digits, the sums are taken again about the mean.
_MOST_CANCELLATION = 1e4


@dataclass(frozen=True)
class Moments:
    """All that the normal equations need of the data. The moments of chunks add up with `+`."""

    weight: float
    mean: ndarray
    target_mean: ndarray
    scatter: ndarray  # XcᵀS Xc, for weights S and X less its mean
    cross: ndarray  # XcᵀS y
    # These two serve the error estimate. Pickles of format 1 lack them.
    lightest: float = 1.0  # the least weight of a sample
    cancelled: ndarray | float = 0.0  # what centring took from each feature's sum of squares

    def squares(self) -> ndarray:
        """Each feature's sum of squares before centring, which sets its rounding errors."""
        return self.scatter.diagonal() + self.cancelled

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        share = other.weight / weight
        step, target_step = other.mean - self.mean, other.target_mean - self.target_mean
        between = self.weight * share * step[:, None]
        return Moments(
            weight,
            self.mean + share * step,
            self.target_mean + share * target_step,
            self.scatter + other.scatter + between * step,
            self.cross + other.cross + between * target_step,
            min(self.lightest, other.lightest),
            self.cancelled + other.cancelled,
        )

    def mapped(self, matrix: ndarray) -> "Moments":
        """The moments of the features X @ matrix."""
        scatter, cross = matrix.T @ self.scatter @ matrix, matrix.T @ self.cross
        cancelled = (np.sqrt(self.squares()) @ np.abs(matrix)) ** 2 - scatter.diagonal()
        return replace(
            self, mean=self.mean @ matrix, scatter=scatter, cross=cross, cancelled=cancelled
        )


def data_moments(X: Any, task: ProximalTask) -> Moments:
    """The moments of a dense or CSR matrix."""
    if isinstance(X, ndarray):
        if X.size * (X.shape[1] + task.targets.shape[1]) <= MOST_PRODUCTS:
            return _small_moments(X, task)
        if X.size > 2**14 and X.dtype == float and _seems_near_origin(X):
            origin = np.zeros(X.shape[1])
            return _centred(lambda rows, o: X[rows] - o if o.any() else X[rows], origin, task)
        return _centred(lambda rows, origin: X[rows] - origin, offset_of(X), task)
    if X.nnz < 0.03 * X.shape[0] * X.shape[1]:
        return _centred(lambda rows, origin: shifted(X[rows], origin), offset_of(X), task)
    return _centred(lambda rows, origin: X[rows].toarray() - origin, offset_of(X), task)


def feature_moments(features: Features, task: ProximalTask) -> Moments:
    """The moments of features that are computed a block of samples at a time, into new arrays."""

    def moved(rows: slice, origin: ndarray) -> ndarray:
        block = features(rows)
        block -= origin
        return block

    n_samples = len(task.targets)
    few = np.arange(0, n_samples, -(-n_samples // 5))
    return _centred(moved, offset_of(features(few)), task)


def block_spans(n_rows: int, n_features: int) -> list[slice]:
    """Blocks of rows that stay in the cache or, with many features, take BLAS about 0.3 s."""
    if n_features <= _NARROW:
        return spans(n_rows, max(1024, _BLOCK_ENTRIES // max(n_features, 8)))
    return spans(n_rows, max(64, min(2048, 10**10 // n_features**2)))


def _small_moments(X: ndarray, task: ProximalTask) -> Moments:
    width, n_columns = X.shape[1], X.shape[1] + task.targets.shape[1]
    table, out = np.empty((n_columns + 1, len(X))), np.empty((width + 2, n_columns))
    table[:width], table[width:-1] = X.T, task.targets.T
    table[-1], lightest = (1.0, 1.0) if task.weights is None else (task.weights, task.weights.min())
    if math.isnan(weight := sum_about_mean(table, out)):
        require_finite(out[:-2])
    mean, target_mean, cancelled = out[-2, :width], out[-2, width:], out[-1, :width]
    scatter, cross = out[:-2, :width], out[:-2, width:]
    return Moments(weight, mean, target_mean, scatter, cross, lightest, cancelled)


def _seems_near_origin(X: ndarray) -> bool:
    """Whether a few rows suggest that X can be summed as it is, which saves a subtraction."""
    sample = X[:: max(1, len(X) // 256)]
    return bool((sample.mean(axis=0) ** 2 <= 100 * sample.var(axis=0)).all())


def _centred(
    moved: Callable[[slice, ndarray], Any], origin: ndarray, task: ProximalTask
) -> Moments:
    """Sum `moved(rows, origin)`, the features less a guess of their mean, and check that guess."""
    moments = _summed(moved, origin, task)
    if (too_far := moments.cancelled > _MOST_CANCELLATION * moments.scatter.diagonal()).any():
        origin = np.where(too_far, moments.mean, origin)
        del moments
        return _summed(moved, origin, task)
    return moments


def _summed(moved: Callable[[slice, ndarray], Any], origin: ndarray, task: ProximalTask) -> Moments:
    targets, weights = task.targets, task.weights

    def weighted(rows: slice) -> tuple[Any, ndarray, ndarray]:
        block = moved(rows, origin)
        sides = np.empty((1 + targets.shape[1], block.shape[0]))
        sides[0], sides[1:] = 1.0, targets[rows].T
        if weights is not None:
            root = np.sqrt(weights[rows])
            sides *= root
            block = (
                sparse.diags_array(root) @ block
                if sparse.issparse(block)
                else block * root[:, None]
            )
        if len(sides) == 2 and block.size > 2**18:  # here two vector products are quicker
            return block, np.stack([sides[0] @ block, sides[1] @ block]), sides @ sides[0]
        return block, sides @ block, sides @ sides[0]

    def squared(rows: slice) -> tuple[ndarray, ndarray, ndarray]:
        block, sums, totals = weighted(rows)
        square = block.T @ block
        return square.toarray() if sparse.issparse(square) else square, sums, totals

    width = len(origin)
    blocks = block_spans(len(targets), width)
    gram = np.zeros((width, width))
    sums, totals = np.zeros((1 + targets.shape[1], width)), np.zeros(1 + targets.shape[1])
    narrow = width <= _NARROW
    parts = parallel_map(squared, blocks) if narrow else map(weighted, blocks)
    for index, (part, block_sums, block_totals) in enumerate(parts):
        task.progress.update(f"summed {blocks[index].stop:,} of {len(targets):,} samples")
        if narrow:
            gram += part
        else:
            _add_lower_square(gram, part)
        sums += block_sums
        totals += block_totals
    require_finite(gram.diagonal())
    if not narrow:
        _mirror_lower(gram)
    mean, target_mean = sums[0] / totals[0], totals[1:] / totals[0]
    for rows in spans(width, _NARROW):
        gram[rows] -= sums[0, rows, None] * mean
    cross = sums[1:].T - mean[:, None] * totals[1:]
    lightest = 1.0 if weights is None else weights.min()
    return Moments(totals[0], origin + mean, target_mean, gram, cross, lightest, sums[0] * mean)


def _add_lower_square(gram: ndarray, block: Any) -> None:
    if sparse.issparse(block):
        square = (block.T @ block).tocoo()
        gram[square.row, square.col] += square.data
    else:
        blas.dsyrk(1.0, block.T, 1.0, gram.T, overwrite_c=1)


def _mirror_lower(gram: ndarray) -> None:
    for span in spans(len(gram), 256):
        gram[span, span] = np.tril(gram[span, span]) + np.tril(gram[span, span], -1).T
        gram[span, span.stop :] = gram[span.stop :, span].T
