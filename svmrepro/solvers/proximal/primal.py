"""The proximal problems in the space of the features.

    UPSVM (Eq. 19):  minimise  C/2 Σ sᵢ(yᵢ − xᵢ·w − b)² + ½‖w‖²
    PSVM  (Eq. 10):  the same, plus ½b²

For UPSVM, w = (I/C + XcᵀS Xc)⁻¹XcᵀSy and b = ȳ − x̄·w. PSVM is a rank-one correction of that,
which never forms the uncentred XᵀX and so stays accurate far from the origin.
"""

from contextlib import suppress

import numpy as np
from numpy import ndarray
from scipy.linalg import lapack

from svmrepro.errors import IllConditionedError
from svmrepro.runtime.threads import interruptible
from svmrepro.solvers.proximal.cholesky import ONE_PANEL, Cholesky, build_panels
from svmrepro.solvers.proximal.moments import Moments

# A column that adds less than this share of its own scatter is taken to repeat the others.
_DEPENDENT = 1e-11


def solve_primal(moments: Moments, C: float, *, biased: bool) -> tuple[ndarray, ndarray]:
    """(w, b) for PSVM if `biased`, else for UPSVM."""
    if not biased:
        w = _solve_ridge(moments, C, moments.cross)
        return w, moments.target_mean - moments.mean @ w
    solved = _solve_ridge(moments, C, np.concatenate([moments.cross, moments.mean[:, None]], 1))
    return penalise_intercept(
        solved[:, :-1], solved[:, -1], moments.mean, moments.target_mean, moments.weight, C
    )


def penalise_intercept(
    w: ndarray, response: ndarray, mean: ndarray, target_mean: ndarray, weight: float, C: float
) -> tuple[ndarray, ndarray]:
    """PSVM's (w, b) from UPSVM's w and `response` = (I/C + XcᵀS Xc)⁻¹x̄."""
    stiffness = weight / (1 + C * weight)
    pull = stiffness * (target_mean - mean @ w) / (1 + stiffness * (mean @ response))
    return w + response[:, None] * pull, C * pull


def _solve_ridge(moments: Moments, C: float, right_sides: ndarray) -> ndarray:
    scatter = moments.scatter
    if len(scatter) <= ONE_PANEL:  # one LAPACK call: here the time is all overhead
        matrix = scatter.copy()
        matrix.reshape(-1)[:: len(matrix) + 1] += 1 / C
        upper, solved, failed = lapack.dposv(matrix.T, right_sides, overwrite_a=1)
        if not failed and _are_independent(upper.diagonal(), scatter):
            return solved
        return _solve_dependent(moments, C, right_sides)
    ridge = np.full(len(scatter), 1 / C)
    with suppress(np.linalg.LinAlgError):
        factor = Cholesky(build_panels(lambda s: scatter[s.start :, s].copy(), ridge))
        if _are_independent(factor.pivots(), scatter):
            return factor.solve(right_sides)
    return _solve_dependent(moments, C, right_sides)


def _are_independent(pivots: ndarray, scatter: ndarray) -> bool:
    return bool((pivots * pivots > _DEPENDENT * scatter.diagonal()).all())


def _solve_dependent(moments: Moments, C: float, right_sides: ndarray) -> ndarray:
    """Where columns repeat and 1/C is lost in rounding, leave out the directions with no data."""
    matrix = moments.scatter + np.eye(len(moments.scatter)) / C
    scale = 1 / np.sqrt(matrix.diagonal()[:, None])
    values, vectors = interruptible(lambda: np.linalg.eigh(scale * matrix * scale.T))
    kept = values > _DEPENDENT
    empty, basis = scale * vectors[:, ~kept], scale * vectors[:, kept]
    if (np.abs(empty.T @ moments.cross) > 1e-9 * np.sqrt(moments.weight)).any():
        raise IllConditionedError(
            f"Some features are so nearly collinear that C={C:g} cannot be solved in double "
            "precision. Lower C, scale the features or drop the redundant ones."
        )
    solved = basis @ (basis.T @ right_sides / values[kept, None])
    # Of all the w that fit equally well, the penalty picks the shortest.
    empty = np.linalg.qr(empty)[0]
    return solved - empty @ (empty.T @ solved)
