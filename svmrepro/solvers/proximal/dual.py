"""The dense route for UPSVM, in the space of the samples: (K + S⁻¹/C)β + b = y with Σβᵢ = 0."""

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.solvers.proximal.cholesky import Cholesky, build_panels
from svmrepro.solvers.proximal.refinement import solve_by_refinement, suits_refinement
from svmrepro.solvers.proximal.task import (
    FAILED,
    ROUNDING,
    Fit,
    Task,
    column_norms,
    kernel_sizes,
    probes,
    worst,
)


def solve_dual(points: Points, task: Task, *, constant: float = 0.0) -> Fit:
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

    # Errors in K act like noise in the targets, whose fitted values the probes show, and once more
    # in every prediction.
    fitted_noise = np.abs(noise - ridge[:, None] * beta[:, -2:]).max()
    terms = np.abs(solved[:, :-3]) + np.abs(correction[:, :-2])
    errors = ROUNDING * (fitted_noise + sizes.max()) * column_norms(sizes * terms)
    return Fit(beta[:, :-2], intercepts[:-2], worst(errors), np.arange(len(points)))
