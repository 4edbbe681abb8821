"""Kernel matrices as ΦΦᵀ, with the features Φ = K(X, centres) L⁻ᵀ of a pivoted Cholesky factor.

Φ is never stored: each pass computes it a block of rows at a time.
"""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.linalg import lapack

from svmrepro.kernels import Points
from svmrepro.runtime.threads import parallel_map, serial_blas, spans
from svmrepro.solvers.proximal.moments import Moments, block_spans, feature_moments

# Both are shares of the largest K(x, x). Pivots are taken down to the first, and the factor
# stands for K only once no row at all is left with more than the second.
_SMALLEST_PIVOT = 2e-14
_LARGEST_RESIDUAL = 1e-12
_FIRST_SAMPLE = 512
_LARGEST_SAMPLE = 4096
_MOST_PASSES = 6


@dataclass(frozen=True)
class Basis:
    """Centres that span the kernel's feature space, and the map to orthonormal coordinates."""

    centers: ndarray
    center_points: Points
    whitener: ndarray  # L⁻ᵀ, upper triangular
    pivots: ndarray

    def features(self, points: Points) -> ndarray:
        """The rows of Φ for these patterns."""
        block = points.block(self.center_points)
        # From the right, so that it works in place and skips the zero triangle.
        for span in reversed(spans(len(self.centers), 64)):
            block[:, span] = block[:, : span.stop] @ self.whitener[: span.stop, span]
        return block


def basis_among(points: Points, candidates: ndarray) -> Basis:
    """Take the candidate least explained by those before, until all are explained."""
    chosen = points[candidates]
    matrix = chosen.block(chosen)
    floor = _SMALLEST_PIVOT * matrix.diagonal().max()
    if not floor > 0:
        return Basis(candidates[:1], chosen[:1], np.zeros((1, 1)), np.ones(1))
    with serial_blas():
        factor, order, rank, _ = lapack.dpstrf(matrix.T, tol=floor, lower=1, overwrite_a=1)
        lower = np.tril(factor[:rank, :rank])
        whitener = lapack.dtrtri(lower, lower=1)[0].T
    centers = candidates[order[:rank] - 1]
    return Basis(centers, points[centers], whitener, lower.diagonal() ** 2)


def basis_moments(
    basis: Basis, points: Points, targets: ndarray, weights: ndarray | None
) -> Moments:
    """The moments of Φ."""
    return feature_moments(lambda rows: basis.features(points[rows]), targets, weights)


def exact_basis(
    points: Points, targets: ndarray, weights: ndarray | None
) -> tuple[Basis, Moments] | None:
    """A basis that reproduces all of K to rounding, with its moments; None if none would pay.

    A sample shows whether the rank is low. The rows that its basis explains worst then join the
    candidates, until a pass over all rows leaves none unexplained.
    """
    basis = _sample_basis(points)
    if basis is None:
        return None
    diagonal = points.diagonal()
    allowed = _LARGEST_RESIDUAL * diagonal.max()
    residuals = np.empty(len(points))

    def checked_features(rows: slice) -> ndarray:
        assert basis is not None
        block = basis.features(points[rows])
        residuals[rows] = np.abs(diagonal[rows] - np.einsum("ij,ij->i", block, block))
        return block

    for _ in parallel_map(checked_features, block_spans(len(points), len(basis.centers))):
        pass
    for _ in range(_MOST_PASSES):
        rank = len(basis.centers)
        if 2 * rank > min(len(points) // 2, _LARGEST_SAMPLE):
            break
        basis = basis_among(points, np.union1d(basis.centers, _worst(residuals, allowed, rank)))
        moments = feature_moments(checked_features, targets, weights)
        if residuals.max() <= allowed:
            return basis, moments
    return None


def _sample_basis(points: Points) -> Basis | None:
    shuffled = np.random.default_rng(0).permutation(len(points))
    size = _FIRST_SAMPLE
    while size <= min(len(points) // 2, _LARGEST_SAMPLE):
        basis = basis_among(points, shuffled[:size])
        if len(basis.centers) < 0.6 * size:
            return basis
        # Pivots that fall this slowly will not reach rounding level in a larger sample either.
        if basis.pivots[size // 2] > 1e-3 * basis.pivots[0] or 8 * size > len(points):
            break
        size *= 2
    return None


def _worst(residuals: ndarray, allowed: float, count: int) -> ndarray:
    """The `count` worst rows, and as many again from all that come near the limit."""
    suspects = np.flatnonzero(residuals > allowed / 10)
    suspects = suspects[np.argsort(-residuals[suspects])]
    rest = suspects[count:]
    return np.concatenate([suspects[:count], rest[:: max(1, len(rest) // count)]])
