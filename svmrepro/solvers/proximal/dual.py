"""The dense route for UPSVM, in the space of the samples: (K + S⁻¹/C)β + b = y with Σβᵢ = 0."""

from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.kernels import Kernel, Points, offset_of, prepare, shifted
from svmrepro.solvers.proximal.cholesky import (
    Cholesky,
    build_panels,
    solve_by_refinement,
    suits_refinement,
)
from svmrepro.solvers.proximal.task import (
    FAILED,
    ROUNDING,
    Fit,
    ProximalTask,
    column_norms,
    kernel_sizes,
    probes,
    worst,
)


def solve_dual(points: Points, task: ProximalTask, *, constant: float = 0.0) -> Fit:
    """Solve from one factorisation.

    `constant` is added to all of K. Since Σβᵢ = 0 it changes no solution, and it gives a linear
    kernel matrix back the rank that centring took.
    """

    def panel(columns: slice) -> ndarray:
        block = points[columns.start :].block(points[columns])
        if constant:
            block += constant
        return block

    ridge, sizes = 1 / (task.C * task.all_weights()), np.hypot(kernel_sizes(points), constant**0.5)
    diagonal = points.diagonal() + constant
    noise = sizes * probes(len(points))
    sides = np.concatenate([task.targets, noise, np.ones_like(sizes)], axis=1)
    panels = build_panels(panel, ridge)
    in_single = suits_refinement(diagonal, ridge)
    solved = solve_by_refinement(panels, sides, task.progress) if in_single else None
    if solved is None:
        try:
            solved = Cholesky(panels, task.progress).solve(sides)
        except np.linalg.LinAlgError:
            return FAILED
    totals = solved.sum(axis=0)
    intercepts = totals[:-1] / totals[-1]
    correction = solved[:, -1:] * intercepts
    beta = solved[:, :-1] - correction

    # Errors in K count twice. In the fit they act like noise in the targets, whose effect the
    # probes measure. They also enter each prediction directly.
    fitted_noise = np.abs(noise - ridge[:, None] * beta[:, -2:]).max()
    terms = np.abs(solved[:, :-3]) + np.abs(correction[:, :-2])
    errors = ROUNDING * (fitted_noise + sizes.max()) * column_norms(sizes * terms)
    return Fit(beta[:, :-2], intercepts[:-2], worst(errors), np.arange(len(points)))


def solve_wide(X: Any, task: ProximalTask) -> Fit:
    """The linear route for more features than samples, in which w is a sum of samples."""
    if task.biased:
        # ½b² is the loss of one more sample, at the origin, with target 0 and weight 1/C.
        X = sparse.vstack([X, 0 * X[:1]], "csr") if sparse.issparse(X) else np.vstack([X, 0 * X[0]])
        targets = np.vstack([task.targets, 0 * task.targets[0]])
        task = task._replace(targets=targets, weights=np.append(task.all_weights(), 1 / task.C))
    points, offset = prepare(Kernel("linear"), X), offset_of(X)
    typical = np.sort(points.diagonal())[len(points) // 2]
    if (dual := solve_dual(points, task, constant=typical / len(points))) is FAILED:
        return FAILED
    w = shifted(X, offset).T @ dual.coef
    error = dual.error + ROUNDING * worst(np.abs(offset) @ np.abs(w))
    return Fit(w, dual.intercept - offset @ w, error)
