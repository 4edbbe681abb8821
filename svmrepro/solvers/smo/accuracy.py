"""Whether a small KKT gap proves that a solution is optimal.

It does not if rounding errors in the gradient are as large as the gap, or if K is not positive
semi-definite. The estimator puts its own name in front of each warning.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.linalg.lapack import dpotrf

from svmrepro.kernels import Points
from svmrepro.kernels.dense import DensePoints
from svmrepro.kernels.formulas import Sigmoid
from svmrepro.kernels.sparse import SparsePoints
from svmrepro.kernels.vectors import DISTANT
from svmrepro.solvers.smo.dual import Dual

EPSILON = float(np.finfo(float).eps)
ADVICE = (
    "Centre and scale the features (with StandardScaler, for example), remove samples that lie "
    "far from the rest, or lower C."
)
INDEFINITE = (
    "the kernel matrix is not positive semi-definite. A precomputed matrix must hold inner "
    "products or similarities, not distances, a polynomial kernel needs coef0 >= 0, and a "
    "sigmoid kernel is seldom semi-definite."
)
LOCAL_OPTIMUM = f"may have missed the optimum, because {INDEFINITE}"
# Errors below this change no decision in practice, and are not reported however small `tol` is.
_HARMLESS_ERROR = 1e-6
# The relative error allowed in a given kernel matrix, which may come from single precision.
_ENTRY_ERROR = 1e-6


class KernelQuality(NamedTuple):
    """How far a kernel matrix can be trusted."""

    magnitudes: ndarray  # the rounding error of Kᵢⱼ is about ε·√(magnitudesᵢ·magnitudesⱼ)
    asymmetry: float = 0.0
    indefinite: bool = False


def gap_error(dual: Dual, linear: ndarray, magnitudes: ndarray, tol: float) -> float:
    """By how much rounding errors may put the true KKT gap above `tol` and the computed gap.

    Each sample has an error of its own, so a far sample does no harm unless it is near the margin.
    """
    roots = np.sqrt(magnitudes)
    errors = EPSILON * (roots * (roots @ np.abs(dual.beta)) + np.abs(linear))
    highest = np.max(dual.gradient + errors, where=dual.beta < dual.upper, initial=-np.inf)
    lowest = np.min(dual.gradient - errors, where=dual.beta > dual.lower, initial=np.inf)
    return highest - lowest - max(tol, dual.gap())


def rounding_warning(error: float, tol: float) -> str:
    """The warning for decision values that are uncertain by `error`; empty if that is small."""
    if error <= max(tol, _HARMLESS_ERROR):
        return ""
    return (
        f"is inexact: rounding errors in its decision values may reach {error:.2g}, above "
        f"tol={tol:g}. {ADVICE}"
    )


def inspect_kernel(points: Points) -> KernelQuality:
    """Find how accurate K is, and test its definiteness unless its formula guarantees that."""
    if not isinstance(points, (DensePoints, SparsePoints)):
        return _test_entries(points, np.abs(points.diagonal()))
    kernel, norms = points.kernel, points.norms
    if kernel.is_linear:
        return KernelQuality(norms)
    if kernel.is_rbf:
        # Values lose digits as γ‖x‖² grows, until they are computed from differences instead.
        # Prediction centres the samples elsewhere, so the largest norm counts for all.
        loss = min(kernel.gamma * norms.max(), 2 * DISTANT)
        return KernelQuality(np.full(len(norms), 1 + loss))
    if isinstance(kernel, Sigmoid):
        return _test_entries(points, np.minimum(kernel.gamma * norms + abs(kernel.coef0), DISTANT))
    magnitudes = (kernel.gamma * norms + abs(kernel.coef0)) ** kernel.degree
    return KernelQuality(magnitudes) if kernel.coef0 >= 0 else _test_entries(points, magnitudes)


def _test_entries(points: Points, magnitudes: ndarray) -> KernelQuality:
    """Testing all of K would cost more than the solve, so beyond 64 samples this tests a part."""
    count = min(len(points), max(64, int(len(points) ** (2 / 3))))
    rows = np.arange(count) * len(points) // count
    block, roots = points[rows].square(), np.sqrt(magnitudes[rows])
    # The diagonal bounds the other entries only if K is semi-definite.
    magnitudes = magnitudes + max(0.0, (np.abs(block) - np.outer(roots, roots)).max())
    asymmetry = (block - block.T).max()
    own = magnitudes[rows]
    origin = own.argsort()[count // 2]
    slack = count * (_ENTRY_ERROR * (own + own[origin]) + asymmetry) + np.finfo(float).tiny
    # Steps keep Σβ, so only the kernel of the differences from one sample must be semi-definite.
    block += block[origin, origin] - block[origin] - block[:, [origin]]
    return KernelQuality(magnitudes, asymmetry, dpotrf(block + np.diag(slack))[1] != 0)
