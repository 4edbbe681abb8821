"""Weighted means and scatter of features and targets, in one pass and without copying the data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse
from scipy.linalg import blas

from svmrepro.kernels import offset_of, require_finite, shifted
from svmrepro.runtime.threads import parallel_map, spans

# Up to this many features each thread sums its own blocks; above it BLAS shares one sum.
_NARROW = 1024
_BLOCK_ENTRIES = 2**17


@dataclass(frozen=True)
class Moments:
    """All that a linear proximal solver needs of its data. Sums of chunks add up with `+`."""

    weight: float
    mean: ndarray
    target_mean: ndarray
    scatter: ndarray  # XcᵀS Xc, for weights S and X less its mean
    cross: ndarray  # XcᵀS y

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        share = other.weight / weight
        step, target_step = other.mean - self.mean, other.target_mean - self.target_mean
        pull = self.weight * share * step[:, None]
        return Moments(
            weight,
            self.mean + share * step,
            self.target_mean + share * target_step,
            self.scatter + other.scatter + pull * step,
            self.cross + other.cross + pull * target_step,
        )

    def mapped(self, matrix: ndarray) -> "Moments":
        """The moments of the features X @ matrix."""
        scatter, cross = matrix.T @ self.scatter @ matrix, matrix.T @ self.cross
        return Moments(self.weight, self.mean @ matrix, self.target_mean, scatter, cross)


def data_moments(X: Any, targets: ndarray, weights: ndarray | None) -> Moments:
    """The moments of a dense or CSR matrix."""
    if sparse.issparse(X):
        origin = offset_of(X)
        if X.nnz < 0.03 * X.shape[0] * X.shape[1]:
            return _summed(lambda rows: shifted(X[rows], origin), origin, targets, weights)
        return _summed(lambda rows: X[rows].toarray() - origin, origin, targets, weights)
    if X.size > 2**14 and X.dtype == float and _is_near_origin(X):
        return _summed(X.__getitem__, np.zeros(X.shape[1]), targets, weights)
    # A row, unlike a mean, leaves exact zeros in a constant column.
    origin = X[0 if weights is None else weights.argmax()].astype(float)
    return _summed(lambda rows: X[rows] - origin, origin, targets, weights)


def feature_moments(
    features: Callable[[slice], ndarray], targets: ndarray, weights: ndarray | None
) -> Moments:
    """The moments of features that are computed a block of rows at a time, into new arrays."""
    origin = features(slice(0, 1))[0]

    def moved(rows: slice) -> ndarray:
        block = features(rows)
        block -= origin
        return block

    return _summed(moved, origin, targets, weights)


def block_spans(n_rows: int, n_features: int) -> list[slice]:
    """Blocks of rows that stay in the cache, or, of many features, keep BLAS busy for 0.3 s."""
    if n_features <= _NARROW:
        return spans(n_rows, max(1024, _BLOCK_ENTRIES // max(n_features, 8)))
    return spans(n_rows, max(64, min(2048, 10**10 // n_features**2)))


def _is_near_origin(X: ndarray) -> bool:
    """Whether taking the mean out afterwards loses two digits at most, which saves a pass."""
    sample = X[:: max(1, len(X) // 256)]
    return bool((sample.mean(axis=0) ** 2 <= 100 * sample.var(axis=0)).all())


def _summed(
    moved: Callable[[slice], Any], origin: ndarray, targets: ndarray, weights: ndarray | None
) -> Moments:
    def weighted(rows: slice) -> tuple[Any, ndarray, ndarray]:
        block = moved(rows)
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
        if len(sides) == 2 and block.size > 2**18:  # BLAS would pack it, at a loss for two rows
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
    for part, block_sums, block_totals in (
        parallel_map(squared, blocks) if narrow else map(weighted, blocks)
    ):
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
    return Moments(
        totals[0], origin + mean, target_mean, gram, sums[1:].T - mean[:, None] * totals[1:]
    )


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
