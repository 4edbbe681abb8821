"""The route through a QR factorisation, for problems that the normal equations cannot resolve.

It is several times slower, but it does not square the condition number.
"""

import numpy as np
from numpy import ndarray
from scipy.linalg import lapack, solve_triangular

from svmrepro.runtime.memory import available_bytes
from svmrepro.solvers.proximal.moments import Features, block_spans
from svmrepro.solvers.proximal.task import FAILED, ROUNDING, Fit, Task, column_norms, probes


def factorise(features: Features, origin: ndarray, task: Task) -> tuple[ndarray, ndarray, ndarray]:
    """R, Qᵀy and the residual norms, for √S [X − origin, 1] stacked on the penalty's rows."""
    n_unknowns, root = len(origin) + 1, np.sqrt(task.all_weights())
    width = n_unknowns + task.targets.shape[1]
    upper, penalised = np.zeros((width, width), order="F"), np.arange(len(origin) + task.biased)
    upper[penalised, penalised] = task.C**-0.5
    for rows in block_spans(len(root), width):
        block = np.column_stack([with_ones(features(rows), origin), task.targets[rows]])
        upper = lapack.dtpqrt(0, min(32, width), upper, block * root[rows, None], overwrite_a=1)[0]
    top, bottom = upper[:n_unknowns], upper[n_unknowns:]
    return top[:, :n_unknowns], top[:, n_unknowns:], column_norms(bottom[:, n_unknowns:])


def with_ones(block: ndarray, origin: ndarray) -> ndarray:
    return np.column_stack([block - origin, np.ones(len(block))])


def solve_qr(features: Features, center: ndarray, task: Task) -> Fit:
    """Solve in two passes over the features, which are taken about `center` if b is free."""
    if 3 * 8 * len(center) ** 2 > available_bytes():
        return FAILED
    origin = np.zeros_like(center) if task.biased else center
    upper, rotated, residuals = factorise(features, origin, task)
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
    errors = []
    for rows in block_spans(len(task.targets), len(upper)):
        block = features(rows)
        in_solving = np.abs(with_ones(block, origin) @ moved).max()
        errors.append(in_solving + column_norms(np.abs(block).max(axis=0)[:, None] * w))
    return Fit(w, b, ROUNDING * task.relative(np.array(errors)))
