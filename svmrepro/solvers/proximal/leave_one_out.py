"""UPSVM's exact leave-one-out values for many C, from one eigendecomposition.

The fit is linear in the targets, f = Hy, so leaving out row i gives yᵢ − (yᵢ − fᵢ)/(1 − Hᵢᵢ).
Both functions return an array of rows × targets × Cs.
"""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points
from svmrepro.runtime.memory import require_memory
from svmrepro.runtime.threads import interruptible, parallel_map
from svmrepro.solvers.proximal.kernel import WAY_OUT
from svmrepro.solvers.proximal.moments import Moments, block_spans


def primal_leave_one_out(
    features: Callable[[slice], ndarray],
    moments: Moments,
    targets: ndarray,
    weights: ndarray | None,
    Cs: ndarray,
) -> ndarray:
    """From explicit features. The free intercept adds sᵢ/Σs to each Hᵢᵢ."""
    values, vectors = interruptible(lambda: np.linalg.eigh(moments.scatter))
    inverse = 1 / (values.clip(0)[:, None] + 1 / Cs)
    planes = (vectors.T @ moments.cross)[:, :, None] * inverse[:, None, :]
    left_out = np.empty((*targets.shape, len(Cs)))

    def fill(rows: slice) -> None:
        rotated = (features(rows) - moments.mean) @ vectors
        fitted = np.tensordot(rotated, planes, 1) + moments.target_mean[:, None]
        leverage = rotated**2 @ inverse + 1 / moments.weight
        if weights is not None:
            leverage *= weights[rows, None]
        _require_resolved((1 - leverage).min(axis=0) > 1e-11, Cs)
        y = targets[rows, :, None]
        left_out[rows] = y - (y - fitted) / (1 - leverage[:, None, :])

    list(parallel_map(fill, block_spans(len(targets), len(values))))
    return left_out


def dual_leave_one_out(
    points: Points, targets: ndarray, weights: ndarray | None, Cs: ndarray
) -> ndarray:
    """From the kernel matrix, restricted to the β with eᵀβ = 0 that a free intercept demands."""
    n_rows = len(points)
    require_memory(5 * n_rows**2, f"Leave-one-out on the kernel matrix of {n_rows:,} rows", WAY_OUT)
    root = np.ones(n_rows) if weights is None else np.sqrt(weights)
    matrix = points.square()
    matrix *= root
    matrix *= root[:, None]
    # This reflection takes the constraint's normal to the first axis, which is then dropped.
    mirror = root / np.linalg.norm(root)
    mirror[0] += 1
    mirror /= np.sqrt(mirror[0])
    matrix -= np.outer(mirror, mirror @ matrix)
    matrix -= np.outer(matrix @ mirror, mirror)
    values, vectors = interruptible(lambda: np.linalg.eigh(matrix[1:, 1:]))
    vectors = np.vstack([np.zeros(n_rows - 1), vectors])
    vectors -= np.outer(mirror, mirror @ vectors)

    _require_resolved(values[0] + 1 / Cs > 1e-14 * values[-1], Cs)
    inverse = 1 / (values[:, None] + 1 / Cs)
    rotated = vectors.T @ (root[:, None] * targets)
    beta = np.tensordot(vectors, rotated[:, :, None] * inverse[:, None, :], 1)
    return targets[:, :, None] - beta / (root[:, None] * (vectors**2 @ inverse))[:, None, :]


def _require_resolved(resolved: ndarray, Cs: ndarray) -> None:
    if not resolved.all():
        raise IllConditionedError(
            f"Leave-one-out at C={Cs[~resolved].min():g} is singular in double precision. "
            "Give smaller Cs, or scale the features."
        )
