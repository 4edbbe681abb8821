"""Kernel matrices as ΦΦᵀ, with the features Φ = K(X, centres) L⁻ᵀ of a pivoted Cholesky factor.

Φ is never stored: each pass computes it a block of samples at a time.
"""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.linalg import lapack

from svmrepro.kernels import Points
from svmrepro.runtime.threads import interruptible, parallel_map, serial_blas, spans
from svmrepro.solvers.proximal.moments import Moments, block_spans, feature_moments
from svmrepro.solvers.proximal.task import ProximalTask

# A candidate becomes a centre while more than this share of its K(x, x) is unexplained.
_SMALLEST_PIVOT = 1e-13
# Shares of the largest K(x, x). A sample with more than the first unexplained becomes a candidate,
# and the factor stands for K only if no sample exceeds the second.
_SUSPECT_RESIDUAL, _LARGEST_RESIDUAL = 1e-12, 5e-12
_FIRST_SUBSET = 512
_LARGEST_SUBSET = 4096
_MOST_ROUNDS = 8


@dataclass(frozen=True)
class Basis:
    """Centres that span the kernel's feature space, and the map to orthonormal coordinates."""

    centers: ndarray
    center_points: Points
    whitener: ndarray  # L⁻ᵀ, upper triangular
    pivots: ndarray
    candidates: ndarray  # the samples from which the centres were chosen

    def features(self, points: Points) -> ndarray:
        """The rows of Φ for these samples."""
        block = points.block(self.center_points)
        # From the right, so that it works in place and skips the zero triangle.
        for span in reversed(spans(len(self.centers), 64)):
            block[:, span] = block[:, : span.stop] @ self.whitener[: span.stop, span]
        return block


@dataclass(frozen=True)
class Projection:
    """The training samples in a basis."""

    points: Points
    basis: Basis
    moments: Moments  # of Φ
    unexplained: ndarray  # for each sample, K(x, x) less the squared norm of its row of Φ

    def features(self, rows: slice | ndarray) -> ndarray:
        return self.basis.features(self.points[rows])


def basis_among(points: Points, candidates: ndarray) -> Basis:
    """Take the candidate least explained by those before, until all are explained."""
    matrix = points[candidates].square()
    diagonal = matrix.diagonal().clip(0)
    if not diagonal.any():
        return Basis(
            candidates[:1], points[candidates[:1]], np.zeros((1, 1)), np.ones(1), candidates
        )
    # On a unit diagonal, one far sample cannot make all the others look negligible.
    scale = np.where(diagonal > 0, diagonal, np.inf) ** -0.5
    if (scale != 1).any():
        matrix *= scale
        matrix *= scale[:, None]

    def factorise() -> Basis:
        factor, order, rank, _ = lapack.dpstrf(matrix.T, _SMALLEST_PIVOT, lower=1, overwrite_a=1)
        chosen, lower = order[:rank] - 1, np.tril(factor[:rank, :rank])
        whitener = lapack.dtrtri(lower, lower=1)[0].T * scale[chosen, None]
        centers = candidates[chosen]
        return Basis(centers, points[centers], whitener, lower.diagonal() ** 2, candidates)

    if len(candidates) > _LARGEST_SUBSET // 2:
        return interruptible(factorise)
    with serial_blas():  # SciPy's idle BLAS threads would compete with ours afterwards
        return factorise()


def exact_projection(
    points: Points, task: ProximalTask, *, is_search: bool = False
) -> Projection | None:
    """The samples in a basis that reproduces all of K to rounding, or None if its rank is high.

    A random subset shows whether the rank is low. The samples that its basis explains worst then
    join the candidates, in rounds over ever fewer suspects. The last pass checks every sample.
    A search gains from a higher rank than one fit does, since its dense route takes longer.
    """
    for_search = min(len(points) * 5 // 8, _LARGEST_SUBSET // 2)
    highest_rank = max(len(points) // 4, for_search * is_search)
    if (basis := _subset_basis(points, highest_rank)) is None:
        return None
    suspects, scale = np.arange(len(points)), points.diagonal().max()
    for _ in range(_MOST_ROUNDS):
        residuals = unexplained_by(basis, points[suspects])
        if residuals.max() <= _LARGEST_RESIDUAL * scale:
            projection = project(points, basis, task)
            if projection.unexplained.max() <= _LARGEST_RESIDUAL * scale:
                return projection if _is_semi_definite(projection, scale) else None
            suspects, residuals = np.arange(len(points)), projection.unexplained
        kept = np.flatnonzero(residuals > _SUSPECT_RESIDUAL * scale)
        suspects = suspects[kept[np.argsort(-residuals[kept])]]
        if len(basis.centers) > min(highest_rank, _LARGEST_SUBSET // 2):
            break
        basis = _extended(basis, points, suspects)
    return None


def _is_semi_definite(projection: Projection, scale: float) -> bool:
    """Spot-check ΦΦᵀ off the diagonal, which the diagonal bounds only if K is semi-definite."""
    few = np.arange(0, len(projection.points), len(projection.points) // 32)
    features = projection.features(few)
    difference = projection.points[few].square() - features @ features.T
    return np.abs(difference).max() <= 10 * _LARGEST_RESIDUAL * scale


def _subset_basis(points: Points, highest_rank: int) -> Basis | None:
    shuffled = np.random.default_rng(0).permutation(len(points))
    size = _FIRST_SUBSET
    while size <= min(len(points), 2 * highest_rank, _LARGEST_SUBSET):
        basis = basis_among(points, shuffled[:size])
        if len(basis.centers) < 0.6 * size:
            return basis
        # Pivots that fall this slowly will not reach rounding level in a larger subset either.
        if basis.pivots[size // 2] > 1e-3 * basis.pivots[0] or 2 * size > highest_rank:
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


def unexplained_by(basis: Basis, points: Points) -> ndarray:
    """For each sample, K(x, x) less the squared norm of its row of Φ."""
    blocks = [points[rows] for rows in block_spans(len(points), len(basis.centers))]
    parts = parallel_map(lambda block: _unexplained(block, basis.features(block)), blocks)
    return np.concatenate(list(parts))


def project(points: Points, basis: Basis, task: ProximalTask) -> Projection:
    """Sum the moments of Φ and measure what it leaves unexplained, in one pass."""
    unexplained = np.empty(len(points))

    def features(rows: slice | ndarray) -> ndarray:
        block = basis.features(points[rows])
        unexplained[rows] = _unexplained(points[rows], block)
        return block

    return Projection(points, basis, feature_moments(features, task), unexplained)
