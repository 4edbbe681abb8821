"""The choice of route. Every answer leaves through `checked`."""

import math
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.kernels import Kernel, Points, offset_of, prepare
from svmrepro.runtime.memory import available_bytes, require_memory
from svmrepro.solvers.proximal import costs
from svmrepro.solvers.proximal.basis import Projection, basis_among, exact_projection, project
from svmrepro.solvers.proximal.columns import solve_on_columns
from svmrepro.solvers.proximal.distributed import (
    FeatureMap,
    Reduce,
    ReducedKernel,
    Sums,
    solve_qr_in_blocks,
)
from svmrepro.solvers.proximal.dual import solve_dual, solve_wide
from svmrepro.solvers.proximal.iterative import solve_kernel_iteratively, solve_sparse_iteratively
from svmrepro.solvers.proximal.leave_one_out import LeftOut, dual_left_out, primal_left_out
from svmrepro.solvers.proximal.low_rank import solve_low_rank, solve_reduced
from svmrepro.solvers.proximal.moments import Features, Moments, data_moments
from svmrepro.solvers.proximal.primal import solve_dependent, solve_primal
from svmrepro.solvers.proximal.qr import solve_qr
from svmrepro.solvers.proximal.task import ADVICE, EXACT, Fit, ProximalTask, checked, improved
from svmrepro.solvers.solution import Solution

_LINEAR_WAY_OUT = "Use SVM, whose memory is bounded by cache_size, or fewer features."
_KERNEL_WAY_OUT = "Set n_centers to use a reduced kernel, or use SVM, whose memory is bounded."
# A wide problem falls back on QR, which takes features² of memory, up to this many features.
_WIDEST_FOR_QR = 8192
# Systems up to these orders are always factorised, which is quick and exact to rounding.
_SMALL_LINEAR_SYSTEM, _SMALL_KERNEL_SYSTEM = 1024, 3000
# An iteration on sparse samples is tried if the direct route costs as much as this many steps.
_FEWEST_SPARSE_ITERATIONS = 100
# The matrices of the system's size that the direct routes hold.
_MATRICES_FOR_MOMENTS, _MATRICES_FOR_DUAL = 1.6, 0.8


def solve_linear(X: Any, task: ProximalTask) -> tuple[Solution, Moments | None]:
    """Solve in the smaller of the two spaces. The moments are returned if they were needed."""
    n_samples, n_features = X.shape
    is_tall = n_features <= max(n_samples, 64)
    if (iterated := _iterate_on_sparse(X, task, is_tall)) is not None:
        return checked(iterated, task.C), None
    task.progress.say(f"a factorisation in the space of the {'features' if is_tall else 'samples'}")

    def by_qr() -> Fit:
        return solve_qr(_dense_rows(X), offset_of(X), task)

    if is_tall:
        moments = linear_moments(X, task)
        return checked(improved(_solve_moments(moments, task), by_qr), task.C), moments
    purpose = f"A linear fit to {n_samples:,} wide rows"
    require_memory(_MATRICES_FOR_DUAL * n_samples**2, purpose, _LINEAR_WAY_OUT)
    fit = solve_wide(X, task)
    if n_features <= _WIDEST_FOR_QR:
        fit = improved(fit, by_qr)
    return checked(fit, task.C), None


def linear_moments(X: Any, task: ProximalTask) -> Moments:
    """The moments of X, unless they would not fit in memory."""
    _require_moments(X.shape[1])
    return data_moments(X, task)


def solve_streamed(moments: Moments, task: ProximalTask) -> Solution:
    """Solve from moments alone. A poor fit only warns, since later chunks may mend it."""
    advice = f"{ADVICE} Or call fit, which has a more stable method than partial_fit."
    return checked(_solve_moments(moments, task), task.C, limit=math.inf, advice=advice)


def solve_kernel(points: Points, task: ProximalTask, centers: ndarray | None = None) -> Solution:
    """Solve with the full kernel, or with the reduced kernel on `centers`."""
    if (projection := _projection(points, task, centers)) is not None:
        task.progress.say(f"a factor of the kernel of rank {len(projection.basis.centers):,}")
        fit = (solve_low_rank if centers is None else solve_reduced)(projection, task)
    elif centers is not None:
        fit = solve_on_columns(points, centers, task)
    else:
        fit = _solve_full_rank(points, task)
    return checked(fit, task.C)


def feature_map(kernel: Kernel, centers: Any, anchors: Any, task: ProximalTask) -> FeatureMap:
    """The features to sum over blocks of samples, given the arguments of `ReducedKernel`.

    The linear kernel has no centres, and reads only the number of features from their shape.
    """
    if kernel.is_linear:
        _require_moments(centers.shape[1])
        return FeatureMap()
    _require_centers(centers.shape[0])
    return ReducedKernel(kernel, centers, anchors, task)


def solve_distributed(
    mapping: FeatureMap, sums: Sums, reduce: Reduce, task: ProximalTask
) -> Solution:
    """Solve from the sums of all blocks, or by two more passes if those are not accurate enough."""
    moments, is_linear = sums.moments, not isinstance(mapping, ReducedKernel)
    fit = (_solve_moments if is_linear else solve_primal)(moments, task)
    fit = improved(fit, lambda: solve_qr_in_blocks(reduce, mapping, moments.mean, task))
    return checked(mapping.model(fit, sums, task), task.C)


def linear_left_out(X: Any, task: ProximalTask, Cs: ndarray) -> LeftOut:
    """Leave-one-out for linear UPSVM."""
    # With as many unknowns as samples, Hᵢᵢ is near 1, and the primal form would lose 1 − Hᵢᵢ.
    if X.shape[1] + 1 >= X.shape[0]:
        return _dual_left_out(prepare(Kernel("linear"), X), task, Cs, False)
    return primal_left_out(_dense_rows(X), linear_moments(X, task), task, Cs)


def kernel_left_out(
    points: Points, task: ProximalTask, Cs: ndarray, centers: ndarray | None, may_round: bool
) -> LeftOut:
    """Leave-one-out for kernel UPSVM. `may_round` is that of `dual_left_out`."""
    projection = _projection(points, task._replace(C=Cs.max()), centers, is_search=True)
    if projection is None:
        return _dual_left_out(points, task, Cs, may_round)
    return primal_left_out(projection.features, projection.moments, task, Cs)


def _iterate_on_sparse(X: Any, task: ProximalTask, is_tall: bool) -> Fit | None:
    """The fit by conjugate gradients, or None if a factorisation is the better way."""
    if not sparse.issparse(X) or min(X.shape) <= _SMALL_LINEAR_SYSTEM:
        return None
    size = (_MATRICES_FOR_MOMENTS if is_tall else _MATRICES_FOR_DUAL) * min(X.shape) ** 2
    allowance = _allowance(size, costs.direct_sparse(X))
    if allowance < _FEWEST_SPARSE_ITERATIONS * costs.sparse_iteration(X, task):
        return None
    return _unless_beaten(solve_sparse_iteratively(X, task, allowance), allowance)


def _iterate_on_kernel(points: Points, task: ProximalTask, matrices: float) -> Fit | None:
    """The fit by conjugate gradients, or None if the dense route is the better way."""
    if len(points) <= _SMALL_KERNEL_SYSTEM:
        return None
    allowance = _allowance(matrices * len(points) ** 2, costs.dense_kernel(points, task))
    if allowance < 1.5 * costs.easy_kernel_iteration(points, task):
        return None
    return _unless_beaten(solve_kernel_iteratively(points, task, allowance), allowance)


def _allowance(n_floats: float, cost: float) -> float:
    """What an iteration may cost: as much as the direct route, if that fits in memory."""
    return cost if 8 * n_floats <= 0.9 * available_bytes() else math.inf


def _unless_beaten(fit: Fit, allowance: float) -> Fit | None:
    """An iteration's fit, if it is exact or if there is no other."""
    if fit.convergence is None:
        return None
    is_exact = fit.convergence.is_exact and fit.error <= EXACT
    return fit if is_exact or math.isinf(allowance) else None


def _require_moments(n_features: int) -> None:
    purpose = f"A linear fit to {n_features:,} features"
    require_memory(_MATRICES_FOR_MOMENTS * n_features**2, purpose, _LINEAR_WAY_OUT)


def _require_centers(count: int) -> None:
    purpose = f"A factor of the kernel on {count:,} centres"
    require_memory(5 * count**2, purpose, "Use fewer n_centers, or SVM.")


def _solve_moments(moments: Moments, task: ProximalTask) -> Fit:
    return improved(solve_primal(moments, task), lambda: solve_dependent(moments, task))


def _dense_rows(X: Any) -> Features:
    return (lambda rows: X[rows].toarray()) if sparse.issparse(X) else X.__getitem__


def _projection(
    points: Points, task: ProximalTask, centers: ndarray | None, *, is_search: bool = False
) -> Projection | None:
    """The samples in a basis, if the route uses one."""
    if centers is not None:
        _require_centers(len(centers))
        task.progress.say(f"a reduced kernel on {len(centers):,} centres")
        return None if task.biased else project(points, basis_among(points, centers), task)
    # What a low-rank factor leaves out is magnified by C, and in PSVM twice by the size of K.
    size = points.diagonal().max() * (1.0 if task.weights is None else task.weights.max())
    is_negligible = task.C * size <= 1e4 and not (task.biased and task.C * size**2 > 1e10)
    return exact_projection(points, task, is_search=is_search) if is_negligible else None


def _solve_full_rank(points: Points, task: ProximalTask) -> Fit:
    matrices = _MATRICES_FOR_MOMENTS if task.biased else _MATRICES_FOR_DUAL
    if (iterated := _iterate_on_kernel(points, task, matrices)) is not None:
        return iterated
    _require_matrices(matrices, points, "The kernel matrix")
    task.progress.say("a factorisation of the whole kernel matrix")
    if task.biased:
        return solve_on_columns(points, np.arange(len(points)), task)
    return solve_dual(points, task)


def _dual_left_out(points: Points, task: ProximalTask, Cs: ndarray, may_round: bool) -> LeftOut:
    _require_matrices(5, points, "Leave-one-out on the kernel matrix")
    return dual_left_out(points, task, Cs, may_round)


def _require_matrices(count: float, points: Points, purpose: str) -> None:
    require_memory(count * len(points) ** 2, f"{purpose} of {len(points):,} rows", _KERNEL_WAY_OUT)
