"""Kernel PSVM and UPSVM, by whichever route is quickest.

UPSVM is linear UPSVM in the kernel's feature space, or on the span of the centres.
PSVM is linear PSVM on the columns of K, or on those of the centres. Each column is scaled by the
root of its pattern's weight, so that a weight of 2 equals a repeated row.
"""

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points
from svmrepro.runtime.memory import require_memory
from svmrepro.runtime.threads import interruptible
from svmrepro.solvers.proximal.dual import solve_dual
from svmrepro.solvers.proximal.lowrank import Basis, basis_among, checked_moments, exact_basis
from svmrepro.solvers.proximal.moments import Moments, feature_moments
from svmrepro.solvers.proximal.primal import solve_primal
from svmrepro.solvers.solution import Solution

WAY_OUT = "Set n_centers to use a reduced kernel, or use SVM, whose memory is bounded."
# The low-rank route's error grows with C·weight·K(x, x); above this the dense route is taken.
_LARGEST_LOW_RANK_C = 1e4


def solve_kernel(
    points: Points, targets: ndarray, weights: ndarray | None, C: float, *, biased: bool
) -> Solution:
    """The full solution: through a low-rank factor where that is exact and pays, else dense."""
    if suits_low_rank(points, weights, C) and (found := exact_basis(points, targets, weights)):
        return solve_in_basis(*found, C, biased=biased)
    return solve_dense(points, targets, weights, C, biased=biased)


def suits_low_rank(points: Points, weights: ndarray | None, C: float) -> bool:
    """Whether C is small enough for what a low-rank factor leaves out not to matter."""
    heaviest = 1.0 if weights is None else weights.max()
    return C * heaviest * points.diagonal().max() <= _LARGEST_LOW_RANK_C


def solve_dense(
    points: Points, targets: ndarray, weights: ndarray | None, C: float, *, biased: bool
) -> Solution:
    """The full solution from the whole kernel matrix."""
    rows = np.arange(len(points))
    purpose = f"The kernel matrix of {len(rows):,} rows"
    if not biased:
        require_memory(0.8 * len(rows) ** 2, purpose, WAY_OUT)
        beta, intercept = solve_dual(points, targets, weights, C)
        return Solution(intercept, support=rows, dual_coef=beta)
    require_memory(1.6 * len(rows) ** 2, purpose, WAY_OUT)
    try:
        return _solve_on_columns(points, rows, targets, weights, C)
    except IllConditionedError:
        # KK has the square of K's condition number; a factor of K avoids forming it.
        return solve_in_basis(*reduced_basis(points, rows, targets, weights), C, biased=True)


def solve_reduced(
    points: Points,
    centers: ndarray,
    targets: ndarray,
    weights: ndarray | None,
    C: float,
    *,
    biased: bool,
) -> Solution:
    """The solution with a reduced kernel, in memory proportional to the centres squared."""
    if biased:
        _require_room_for(centers)
        return _solve_on_columns(points, centers, targets, weights, C)
    return solve_in_basis(*reduced_basis(points, centers, targets, weights), C, biased=False)


def reduced_basis(
    points: Points, centers: ndarray, targets: ndarray, weights: ndarray | None
) -> tuple[Basis, Moments]:
    """The span of the centres, and the moments of all rows in it."""
    _require_room_for(centers)
    basis = basis_among(points, centers)
    return basis, checked_moments(basis, points, targets, weights)[0]


def _require_room_for(centers: ndarray) -> None:
    purpose = f"A factor of the kernel on {len(centers):,} centres"
    require_memory(5 * len(centers) ** 2, purpose, "Use fewer n_centers, or SVM.")


def solve_in_basis(basis: Basis, moments: Moments, C: float, *, biased: bool) -> Solution:
    """The solution for K = ΦΦᵀ, from the moments of Φ."""
    if biased:
        # KSK = (ΦR)(ΦR)ᵀ for any R with RRᵀ = ΦᵀSΦ, so ΦR stands for the columns of K.
        gram = moments.scatter + moments.weight * np.outer(moments.mean, moments.mean)
        values, vectors = interruptible(lambda: np.linalg.eigh(gram))
        root = vectors * np.sqrt(values.clip(0))
        w, intercept = solve_primal(moments.mapped(root), C, biased=True)
        w = root @ w
    else:
        w, intercept = solve_primal(moments, C, biased=False)
    return Solution(intercept, support=basis.centers, dual_coef=basis.whitener @ w)


def _solve_on_columns(
    points: Points, centers: ndarray, targets: ndarray, weights: ndarray | None, C: float
) -> Solution:
    center_points = points[centers]
    scale = None if weights is None else np.sqrt(weights[centers])

    def columns(rows: slice) -> ndarray:
        block = points[rows].block(center_points)
        return block if scale is None else block * scale

    w, intercept = solve_primal(feature_moments(columns, targets, weights), C, biased=True)
    return Solution(
        intercept, support=centers, dual_coef=w if scale is None else w * scale[:, None]
    )
