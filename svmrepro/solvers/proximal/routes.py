"""The choice of route. Every answer leaves through `checked`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.kernels import Kernel, Points, offset_of, prepare
from svmrepro.runtime.memory import require_memory
from svmrepro.solvers.proximal.basis import Projection, basis_among, exact_projection, project
from svmrepro.solvers.proximal.columns import solve_on_columns
from svmrepro.solvers.proximal.dual import solve_dual
from svmrepro.solvers.proximal.leave_one_out import LeftOut, dual_left_out, primal_left_out
from svmrepro.solvers.proximal.low_rank import solve_low_rank, solve_reduced
from svmrepro.solvers.proximal.moments import Features, Moments, data_moments
from svmrepro.solvers.proximal.primal import solve_dependent, solve_primal
from svmrepro.solvers.proximal.qr import solve_qr
from svmrepro.solvers.proximal.task import ADVICE, Fit, Task, checked, improved
from svmrepro.solvers.proximal.wide import solve_wide
from svmrepro.solvers.solution import Solution

_LINEAR_WAY_OUT = "Use SVM, whose memory is bounded by cache_size, or fewer features."
_KERNEL_WAY_OUT = "Set n_centers to use a reduced kernel, or use SVM, whose memory is bounded."
# A wide problem falls back on QR, which takes features² of memory, up to this many features.
_WIDEST_FOR_QR = 8192

# The leave-one-out values for each C, and the function that gives the solution for one C.
Path = tuple[LeftOut, Callable[[float], Solution]]


def solve_linear(X: Any, task: Task) -> tuple[Solution, Moments | None]:
    """Solve in the smaller of the two spaces. The moments are returned if they were needed."""
    n_samples, n_features = X.shape
    if n_features <= max(n_samples, 64):
        moments = linear_moments(X, task)
        return _solve_tall(X, moments, task), moments
    require_memory(0.8 * n_samples**2, f"A linear fit to {n_samples:,} wide rows", _LINEAR_WAY_OUT)
    fit = solve_wide(X, task)
    if n_features <= _WIDEST_FOR_QR:
        fit = improved(fit, lambda: solve_qr(_dense_rows(X), offset_of(X), task))
    return checked(fit, task.C), None


def linear_moments(X: Any, task: Task) -> Moments:
    """The moments of X, unless they would not fit in memory."""
    purpose = f"A linear fit to {X.shape[1]:,} features"
    require_memory(1.6 * X.shape[1] ** 2, purpose, _LINEAR_WAY_OUT)
    return data_moments(X, task)


def solve_streamed(moments: Moments, task: Task) -> Solution:
    """Solve from moments alone. A poor fit only warns, since later chunks may mend it."""
    advice = f"{ADVICE} Or call fit, which has a more stable method than partial_fit."
    return checked(_solve_moments(moments, task), task.C, limit=math.inf, advice=advice)


def solve_kernel(points: Points, task: Task, centers: ndarray | None = None) -> Solution:
    """Solve with the full kernel, or with the reduced kernel on `centers`."""
    return _solve_kernel(points, task, centers, _projection(points, task, centers))


def linear_path(X: Any, task: Task, Cs: ndarray) -> Path:
    """Leave-one-out for linear UPSVM."""
    # With as many unknowns as samples, 1 − Hᵢᵢ cancels in the space of the features.
    if X.shape[1] + 1 >= X.shape[0]:
        left_out = _dual_left_out(prepare(Kernel("linear"), X), task, Cs)
        return left_out, lambda C: solve_linear(X, task._replace(C=C))[0]
    moments = linear_moments(X, task)
    left_out = primal_left_out(_dense_rows(X), moments, task, Cs)
    return left_out, lambda C: _solve_tall(X, moments, task._replace(C=C))


def kernel_path(points: Points, task: Task, Cs: ndarray, centers: ndarray | None) -> Path:
    """Leave-one-out for kernel UPSVM."""
    projection = _projection(points, task._replace(C=Cs.max()), centers)
    if projection is None:
        left_out = _dual_left_out(points, task, Cs)
    else:
        left_out = primal_left_out(projection.features, projection.moments, task, Cs)
    return left_out, lambda C: _solve_kernel(points, task._replace(C=C), centers, projection)


def _solve_moments(moments: Moments, task: Task) -> Fit:
    return improved(solve_primal(moments, task), lambda: solve_dependent(moments, task))


def _solve_tall(X: Any, moments: Moments, task: Task) -> Solution:
    fit = _solve_moments(moments, task)
    return checked(improved(fit, lambda: solve_qr(_dense_rows(X), offset_of(X), task)), task.C)


def _dense_rows(X: Any) -> Features:
    return (lambda rows: X[rows].toarray()) if sparse.issparse(X) else X.__getitem__


def _projection(points: Points, task: Task, centers: ndarray | None) -> Projection | None:
    """The samples in a basis, if the route uses one."""
    if centers is not None:
        purpose = f"A factor of the kernel on {len(centers):,} centres"
        require_memory(5 * len(centers) ** 2, purpose, "Use fewer n_centers, or SVM.")
        return None if task.biased else project(points, basis_among(points, centers), task)
    # What a low-rank factor leaves out is magnified by C, and in PSVM twice by the size of K.
    size = points.diagonal().max() * (1.0 if task.weights is None else task.weights.max())
    is_negligible = task.C * size <= 1e4 and not (task.biased and task.C * size**2 > 1e10)
    return exact_projection(points, task) if is_negligible else None


def _solve_kernel(
    points: Points, task: Task, centers: ndarray | None, projection: Projection | None
) -> Solution:
    if projection is not None:
        fit = (solve_low_rank if centers is None else solve_reduced)(projection, task)
    elif centers is not None:
        fit = solve_on_columns(points, centers, task)
    elif task.biased:
        _require_matrices(1.6, points, "The kernel matrix")
        fit = solve_on_columns(points, np.arange(len(points)), task)
    else:
        _require_matrices(0.8, points, "The kernel matrix")
        fit = solve_dual(points, task)
    return checked(fit, task.C)


def _dual_left_out(points: Points, task: Task, Cs: ndarray) -> LeftOut:
    _require_matrices(5, points, "Leave-one-out on the kernel matrix")
    return dual_left_out(points, task, Cs)


def _require_matrices(count: float, points: Points, purpose: str) -> None:
    require_memory(count * len(points) ** 2, f"{purpose} of {len(points):,} rows", _KERNEL_WAY_OUT)
