"""Factorising in single precision, at twice the speed, and refining the solution to double."""

import numpy as np
from numpy import ndarray

from svmrepro.solvers.proximal.cholesky import Cholesky, multiply
from svmrepro.solvers.proximal.progress import SILENT, Progress

# Below this size the rounds of refinement cost more than the factorisation saves.
_SMALLEST = 3000
# Refinement converges only while single precision resolves the matrix.
_WORST_CONDITION = 1e6
# The relative residual to reach. At that condition number, rounding leaves a tenth of it.
_RESIDUAL = 1e-9


def suits_refinement(diagonal: ndarray, ridge: ndarray) -> bool:
    """Whether to try, judged by trace ÷ ridge, which bounds the condition number."""
    return len(ridge) >= _SMALLEST and diagonal.sum() <= _WORST_CONDITION * ridge.min()


def solve_by_refinement(
    panels: list[ndarray], right_sides: ndarray, progress: Progress = SILENT
) -> ndarray | None:
    """The solution, or None if the residual stops falling. The panels are left as they are."""
    # Added everywhere, this keeps the factor clear of subnormal numbers, which are slow.
    floor = 1e-10 * panels[0][0, 0]
    try:
        factor = Cholesky([np.add(panel, floor, dtype=np.float32) for panel in panels], progress)
    except np.linalg.LinAlgError:
        return None
    x, residual, error = np.zeros(right_sides.shape), right_sides, 1.0
    scale = np.abs(right_sides).max(axis=0)
    while error > _RESIDUAL:
        x += factor.solve(residual)
        residual = right_sides - multiply(panels, x)
        previous, error = error, (np.abs(residual) / scale).max()
        if not error < previous / 4:
            return None
    return x
