"""UPSVM in the space of the patterns: (K + S⁻¹/C)β + be = y with eᵀβ = 0."""

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points
from svmrepro.solvers.proximal.cholesky import Cholesky, build_panels
from svmrepro.solvers.proximal.refinement import solve_by_refinement, suits_refinement

# The largest rounding error in f(x) that is let through; the classes sit at ±1.
_WORST_NOISE = 1e-2


def solve_dual(
    points: Points, targets: ndarray, weights: ndarray | None, C: float, *, lift: float = 0.0
) -> tuple[ndarray, ndarray]:
    """(β, b) from one factorisation.

    `lift` is added to all of K. Since eᵀβ = 0 it changes no solution, and it gives a linear
    kernel matrix back the rank that centring took.
    """

    def panel(columns: slice) -> ndarray:
        block = points[columns.start :].block(points[columns])
        if lift:
            block += lift
        return block

    ones = np.ones(len(points))
    ridge, diagonal = ones / (C if weights is None else C * weights), points.diagonal()
    panels, sides = build_panels(panel, ridge), np.column_stack([targets, ones])
    solved = solve_by_refinement(panels, sides) if suits_refinement(diagonal, ridge) else None
    if solved is None:
        try:
            solved = Cholesky(panels).solve(sides)
        except np.linalg.LinAlgError:
            raise _singular(C) from None
    totals = solved.sum(axis=0)
    intercept = totals[:-1] / totals[-1]
    beta = solved[:, :-1] - solved[:, -1:] * intercept
    noise = np.finfo(float).eps * diagonal.max() * np.linalg.norm(beta, axis=0)
    if not (noise <= _WORST_NOISE * np.abs(targets).max(axis=0)).all():
        raise _singular(C)
    return beta, intercept


def _singular(C: float) -> IllConditionedError:
    return IllConditionedError(
        f"At C={C:g} the kernel matrix is singular in double precision, or it is not positive "
        "semi-definite. Lower C or scale the features."
    )
