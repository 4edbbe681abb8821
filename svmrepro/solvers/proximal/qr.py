"""The route through a QR factorisation, for problems that the normal equations cannot resolve.

It is several times slower, but it does not square the condition number. A *triangle* is the factor
R of rows of the form √s [x − origin, 1, y].
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy import ndarray
from scipy.linalg import lapack, solve_triangular

from svmrepro.runtime.memory import available_bytes
from svmrepro.solvers.proximal.moments import Features, block_spans
from svmrepro.solvers.proximal.task import (
    FAILED,
    ROUNDING,
    Fit,
    ProximalTask,
    column_norms,
    probes,
    worst,
)


def solve_qr(features: Features, center: ndarray, task: ProximalTask) -> Fit:
    """Solve in two passes over the features, which are taken about `center` if b is free."""
    if not has_room(len(center)):
        return FAILED
    origin = np.zeros_like(center) if task.biased else center
    upper = add_samples(penalty_triangle(len(origin), task), features, origin, task)
    return solve_triangle(upper, origin, task, partial(value_errors, features, origin, task))


def factorise(
    features: Features, origin: ndarray, task: ProximalTask
) -> tuple[ndarray, ndarray, ndarray]:
    """R, Qᵀy and the residual norms, for √S [X − origin, 1] stacked on the penalty's rows."""
    upper = add_samples(penalty_triangle(len(origin), task), features, origin, task)
    return _parts(upper, len(origin) + 1)


def has_room(n_features: int) -> bool:
    return 3 * 8 * n_features**2 <= available_bytes()


def penalty_triangle(n_features: int, task: ProximalTask) -> ndarray:
    width = n_features + 1 + task.targets.shape[1]
    upper, penalised = np.zeros((width, width), order="F"), np.arange(n_features + task.biased)
    upper[penalised, penalised] = task.C**-0.5
    return upper


def add_samples(upper: ndarray, features: Features, origin: ndarray, task: ProximalTask) -> ndarray:
    """The triangle with these samples added. It overwrites `upper`."""
    root, width = np.sqrt(task.all_weights()), len(upper)
    for rows in block_spans(len(root), width):
        task.progress.update(f"QR factorisation: {rows.start:,} of {len(root):,} samples")
        block = np.column_stack([with_ones(features(rows), origin), task.targets[rows]])
        upper = lapack.dtpqrt(0, min(32, width), upper, block * root[rows, None], overwrite_a=1)[0]
    return upper


def merged(first: ndarray, second: ndarray) -> ndarray:
    """The triangle of the rows of both."""
    return lapack.dtpqrt(len(second), min(32, len(second)), first, second)[0]


def with_ones(block: ndarray, origin: ndarray) -> ndarray:
    return np.column_stack([block - origin, np.ones(len(block))])


def solve_triangle(
    triangle: ndarray,
    origin: ndarray,
    task: ProximalTask,
    errors: Callable[[ndarray, ndarray], ndarray],
) -> Fit:
    """Solve from the triangle of all samples. `errors` is `value_errors` over all of them."""
    upper, rotated, residuals = _parts(triangle, len(origin) + 1)
    if not (np.isfinite(upper).all() and upper.diagonal().all()):
        return FAILED
    solved = solve_triangular(upper, rotated)
    w, b = solved[:-1], solved[-1] - origin @ solved[:-1]

    # Each column is off by ROUNDING times its norm. Draw errors of that size, as they act through
    # the solution and through the residuals, and follow them to every decision value.
    sizes, noise = column_norms(upper)[:, None], probes(len(upper))
    through_residuals = solve_triangular(upper, sizes * noise, trans="T") * residuals.max()
    through_solution = noise * (column_norms(sizes * solved) + column_norms(rotated)).max()
    moved = solve_triangular(upper, through_solution + through_residuals, check_finite=False)
    return Fit(w, b, ROUNDING * worst(errors(moved, w)))


def value_errors(
    features: Features, origin: ndarray, task: ProximalTask, moved: ndarray, w: ndarray
) -> ndarray:
    """The most that decision values change when the solution is `moved`, or in predicting."""
    errors = []
    for rows in block_spans(len(task.targets), len(moved)):
        block = features(rows)
        in_solving = np.abs(with_ones(block, origin) @ moved).max()
        errors.append(in_solving + column_norms(np.abs(block).max(axis=0)[:, None] * w))
    return np.max(errors, axis=0)


def _parts(triangle: ndarray, n_unknowns: int) -> tuple[ndarray, ndarray, ndarray]:
    top, bottom = triangle[:n_unknowns], triangle[n_unknowns:]
    return top[:, :n_unknowns], top[:, n_unknowns:], column_norms(bottom[:, n_unknowns:])
