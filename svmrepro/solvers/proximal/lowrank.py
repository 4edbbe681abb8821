"""Kernel matrices as ΦΦᵀ, with the features Φ = K(X, centres) L⁻ᵀ of a pivoted Cholesky factor.

Φ is never stored: each pass computes it a block of rows at a time.
"""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.linalg import lapack

from svmrepro.kernels import Points
from svmrepro.runtime.threads import interruptible, parallel_map, serial_blas, spans
from svmrepro.solvers.proximal.moments import Moments, block_spans, feature_moments

# Shares of the largest K(x, x). Pivots are taken down to the first; a row left with more than the
# second joins the candidates; and the factor stands for K only if no row at all exceeds the third.
_SMALLEST_PIVOT, _SUSPECT_RESIDUAL, _LARGEST_RESIDUAL = 1e-13, 1e-12, 5e-12
_FIRST_SAMPLE = 512
_LARGEST_SAMPLE = 4096
_MOST_ROUNDS = 8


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
    matrix = chosen.square()
    floor = _SMALLEST_PIVOT * matrix.diagonal().max()
    if not floor > 0:
        return Basis(candidates[:1], chosen[:1], np.zeros((1, 1)), np.ones(1))

    def factorise() -> Basis:
        factor, order, rank, _ = lapack.dpstrf(matrix.T, tol=floor, lower=1, overwrite_a=1)
        centers, lower = candidates[order[:rank] - 1], np.tril(factor[:rank, :rank])
        whitener = lapack.dtrtri(lower, lower=1)[0].T
        return Basis(centers, points[centers], whitener, lower.diagonal() ** 2)

    if len(candidates) > _LARGEST_SAMPLE // 2:
        return interruptible(factorise)
    with serial_blas():  # SciPy's BLAS threads would spin on beside ours
        return factorise()


def exact_basis(
    points: Points, targets: ndarray, weights: ndarray | None
) -> tuple[Basis, Moments] | None:
    """A basis that reproduces all of K to rounding, with its moments; None if none would pay.

    A sample shows whether the rank is low. The rows that its basis explains worst then join the
    candidates, in rounds over ever fewer suspects. The pass that sums the moments checks every row.
    """
    if (basis := _sample_basis(points)) is None:
        return None
    suspects, scale = np.arange(len(points)), points.diagonal().max()
    for _ in range(_MOST_ROUNDS):
        residuals = _residuals(basis, points[suspects])
        if residuals.max() <= _LARGEST_RESIDUAL * scale:
            moments, residuals = checked_moments(basis, points, targets, weights)
            if residuals.max() <= _LARGEST_RESIDUAL * scale:
                return basis, moments
            suspects = np.arange(len(points))
        kept = np.flatnonzero(residuals > _SUSPECT_RESIDUAL * scale)
        suspects = suspects[kept[np.argsort(-residuals[kept])]]
        if len(basis.centers) > min(len(points) // 4, _LARGEST_SAMPLE // 2):
            break
        basis = _extended(basis, points, suspects)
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


def _extended(basis: Basis, points: Points, worst_first: ndarray) -> Basis:
    """A basis that also draws on the worst suspects and a spread of the others."""
    rank = len(basis.centers)
    worst, others = worst_first[: 2 * rank], worst_first[2 * rank :]
    added = np.concatenate([worst, others[:: len(others) // rank + 1]])
    return basis_among(points, np.union1d(basis.centers, added))


def _unexplained(points: Points, features: ndarray) -> ndarray:
    return np.abs(points.diagonal() - np.einsum("ij,ij->i", features, features))


def _residuals(basis: Basis, points: Points) -> ndarray:
    blocks = [points[rows] for rows in block_spans(len(points), len(basis.centers))]
    parts = parallel_map(lambda block: _unexplained(block, basis.features(block)), blocks)
    return np.concatenate(list(parts))


def checked_moments(
    basis: Basis, points: Points, targets: ndarray, weights: ndarray | None
) -> tuple[Moments, ndarray]:
    """The moments of Φ, and how much of each row's K(x, x) it leaves unexplained."""
    residuals = np.empty(len(points))

    def features(rows: slice) -> ndarray:
        block = basis.features(points[rows])
        residuals[rows] = _unexplained(points[rows], block)
        return block

    return feature_moments(features, targets, weights), residuals
