"""The values on held-out samples of the fits at many C, from one reduction of their system.

The values have the shape (n_Cs, n_held_out, n_targets), and are NaN where a fit failed. Each C is
fitted on its own where the reduction would be slower, too large for the memory, or inexact.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from scipy import sparse
from scipy.linalg.lapack import dpstrf

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Centers, Kernel, Points
from svmrepro.runtime.memory import affordable
from svmrepro.solvers.proximal import costs, routes
from svmrepro.solvers.proximal.banded import shifted_solver
from svmrepro.solvers.proximal.basis import Basis, basis_among, exact_projection, project
from svmrepro.solvers.proximal.columns import scaled_columns
from svmrepro.solvers.proximal.low_rank import root_of_gram
from svmrepro.solvers.proximal.moments import Moments, data_moments, feature_moments
from svmrepro.solvers.proximal.task import EXACT, ProximalTask

# Takes columns of coefficients to their values on the held-out samples, without the intercept.
_Predict = Callable[[ndarray], ndarray]
# Systems up to this order are always shared, since much of a plain fit's time is overhead.
_SMALL_SYSTEM = 500
_TYPICAL_SPARSE_ITERATIONS = 200
# A low-rank factor leaves out of each diagonal entry at most this share of the smallest ridge 1/C.
_DROPPED = EXACT / 30
_LARGEST_TO_PIVOT = 3000  # Ctrl-C cannot stop LAPACK's pivoted factorisation


class ExactBasis(NamedTuple):
    """A basis for all the samples, held out or not."""

    basis: Basis
    dropped: float  # the most that it leaves out of an entry of K


def exact_basis(points: Points) -> ExactBasis | None:
    """None if the rank of the kernel matrix is high."""
    task = ProximalTask(np.zeros((len(points), 1)), None, 1.0)
    found = exact_projection(points, task, is_search=True)
    return None if found is None else ExactBasis(found.basis, found.unexplained.max())


def linear_values(
    X: Any, Cs: ndarray, train: ndarray, test: ndarray, task: ProximalTask
) -> ndarray:
    """With the linear kernel, in the smaller of the two spaces."""
    X, new = X[train], X[test]
    iterating_wins = (
        sparse.issparse(X)
        and min(X.shape) > _SMALL_SYSTEM
        and len(Cs) * _TYPICAL_SPARSE_ITERATIONS * costs.sparse_iteration(X, task)
        < 4 * costs.direct_sparse(X)
    )
    if iterating_wins or not _has_room(min(X.shape), len(test), task, Cs):
        values = unsolved(Cs, train, test, task)
    elif X.shape[1] <= X.shape[0]:
        values = _in_features(data_moments(X, task), task, Cs, lambda w: new @ w)
    else:
        centers = Centers(Kernel("linear"), X)
        values = _in_samples(centers.points, centers.place(new), task, Cs)

    def plain(C: float) -> ndarray:
        solution = routes.solve_linear(X, task._replace(C=C))[0]
        return new @ solution.coef + solution.intercept

    return _completed(values, Cs, plain)


def kernel_values(
    points: Points,
    Cs: ndarray,
    draw_centers: Callable[[int], ndarray | None],
    exact: ExactBasis | None,
    train: ndarray,
    test: ndarray,
    task: ProximalTask,
) -> ndarray:
    """With the reduced kernel if there are centres to draw, and else with the full one."""
    points, new, centers = points[train], points[test], draw_centers(len(train))
    order = len(train if centers is None else centers)
    sharing_pays = centers is not None or order <= _SMALL_SYSTEM
    sharing_pays |= costs.shared_fits(points, task) < len(Cs) * costs.plain_fit(points, task)
    if exact and 2 * len(exact.basis.centers) < order:
        values, weights = _in_basis(points, new, exact.basis, task, Cs), task.all_weights()
        growth = np.sqrt(Cs) * weights.sum() if task.biased else Cs * np.linalg.norm(weights)
        values[exact.dropped * growth > EXACT] = np.nan
    elif not (sharing_pays and _has_room(order, len(test), task, Cs)):
        values = unsolved(Cs, train, test, task)
    elif task.biased:
        values = _in_columns(
            points, new, np.arange(order) if centers is None else centers, task, Cs
        )
    elif centers is None:
        values = _in_samples(points, new, task, Cs)
    else:
        values = _in_basis(points, new, basis_among(points, centers), task, Cs)

    def plain(C: float) -> ndarray:
        solution: Any = routes.solve_kernel(points, task._replace(C=C), centers)
        return new.apply(points[solution.support], solution.dual_coef) + solution.intercept

    return _completed(values, Cs, plain)


def unsolved(Cs: ndarray, train: ndarray, test: ndarray, task: ProximalTask) -> ndarray:
    return np.full((len(Cs), len(test), task.targets.shape[1]), np.nan)


def _completed(values: ndarray, Cs: ndarray, plain: Callable[[float], ndarray]) -> ndarray:
    for index in np.flatnonzero(np.isnan(values).any(axis=(1, 2))):
        with suppress(IllConditionedError):
            values[index] = plain(float(Cs[index]))
    return values


def _has_room(order: int, n_new: int, task: ProximalTask, Cs: ndarray) -> bool:
    for_each_c = 80 * order + 10 * (order + n_new) * (task.targets.shape[1] + 1)
    needed = 3 * order**2 + len(Cs) * for_each_c
    return affordable(needed, 0.8) == needed


def _in_columns(
    points: Points, new: Points, centers: ndarray, task: ProximalTask, Cs: ndarray
) -> ndarray:
    columns, scale = scaled_columns(points, centers, task)
    moments = feature_moments(columns, task)
    return _in_features(moments, task, Cs, lambda w: new.apply(points[centers], scale[:, None] * w))


def _in_basis(
    points: Points, new: Points, basis: Basis, task: ProximalTask, Cs: ndarray
) -> ndarray:
    moments, to_dual = project(points, basis, task).moments, basis.whitener
    if task.biased:
        root = root_of_gram(moments)
        moments, to_dual = moments.mapped(root), to_dual @ root
    return _in_features(moments, task, Cs, lambda w: new.apply(basis.center_points, to_dual @ w))


def _in_features(moments: Moments, task: ProximalTask, Cs: ndarray, predict: _Predict) -> ndarray:
    """The equations of `primal.py`."""
    solved = _solved_twice(moments.scatter, Cs, np.column_stack([moments.cross, moments.mean]))
    w, at_mean = solved[..., :-1], np.tensordot(moments.mean, solved, 1)
    b = moments.target_mean - at_mean[..., :-1]
    if task.biased:
        share = moments.weight / (1 + Cs[:, None] * moments.weight)
        step = b * share / (1 + share * at_mean[..., -1:])
        w, b = w + solved[..., -1:] * step, Cs[:, None] * step
    return _checked(predict, w, b)


def _in_samples(points: Points, new: Points, task: ProximalTask, Cs: ndarray) -> ndarray:
    """The equations of `dual_equations.py`, scaled so that their ridge is I/C."""
    root, matrix = np.sqrt(task.all_weights())[:, None], points.square()
    if task.weights is not None:
        matrix *= root
        matrix *= root.T
    solved = _solved_twice(matrix, Cs, np.hstack([root * task.targets, root]))
    solved *= root[:, None, None]
    totals = solved.sum(axis=0)
    b = totals[..., :-1] / (totals[..., -1:] + task.biased)
    return _checked(
        lambda beta: new.apply(points, beta), solved[..., :-1] - solved[..., -1:] * b, b
    )


def _solved_twice(matrix: ndarray, Cs: ndarray, sides: ndarray) -> ndarray:
    """(matrix + I/C)⁻¹ sides, before and after a step of refinement, whose size shows the error.

    The shape is (order, 2, n_Cs, n_sides).
    """
    solve = _low_rank_solver(matrix, Cs) or shifted_solver(matrix, Cs)
    x = solve(sides[:, None].repeat(len(Cs), axis=1))
    residual = sides[:, None] - np.tensordot(matrix, x, 1) - x / Cs[:, None]
    return np.stack([x, x + solve(residual)], axis=1)


def _low_rank_solver(matrix: ndarray, Cs: ndarray) -> Callable[[ndarray], ndarray] | None:
    """`shifted_solver` for an LLᵀ near the matrix, by Woodbury's formula. None if L is too wide."""

    def factor_of(part: ndarray, share: float) -> ndarray | None:
        lower, order, rank, _ = dpstrf(part.T, _DROPPED / Cs.max(), lower=1)
        return np.tril(lower[:, :rank])[order.argsort()] if 0 < rank < share * len(part) else None

    if not _SMALL_SYSTEM < len(matrix) <= _LARGEST_TO_PIVOT:
        return None
    # Half of the rows tell at an eighth of the cost whether the whole is worth a try.
    if factor_of(matrix[::2, ::2], 0.85) is None or (factor := factor_of(matrix, 0.7)) is None:
        return None
    inner = shifted_solver(factor.T @ factor, Cs)
    return lambda x: (
        Cs[:, None] * (x - np.tensordot(factor, inner(np.tensordot(factor.T, x, 1)), 1))
    )


def _checked(predict: _Predict, coefs: ndarray, intercepts: ndarray) -> ndarray:
    values = predict(coefs.reshape(len(coefs), -1)).reshape(-1, *intercepts.shape) + intercepts
    errors = np.abs(values[:, 1] - values[:, 0]).max(axis=(0, 2))
    return np.where(errors[:, None] <= EXACT, values[:, 1], np.nan).transpose(1, 0, 2)
