"""The route for large sparse linear problems: conjugate gradients in the smaller of two spaces."""

from typing import Any

import numpy as np

from svmrepro.kernels import offset_of, require_finite, shifted
from svmrepro.solvers.proximal import costs
from svmrepro.solvers.proximal.conjugate_gradient import Equations, solve_iteratively
from svmrepro.solvers.proximal.dual_equations import DualEquations
from svmrepro.solvers.proximal.primal_equations import PrimalEquations
from svmrepro.solvers.proximal.task import ROUNDING, Fit, Task, worst

# Where no direct route fits in memory, the iteration goes on for about this long.
_LONGEST_BUDGET = 10_000


def solve_sparse_iteratively(X: Any, task: Task, allowance: float) -> Fit:
    """Solve, or stop as soon as that looks dearer than `allowance`, in the units of `costs`."""
    offset = np.zeros(X.shape[1]) if task.biased else offset_of(X)
    rows, is_tall = shifted(X, offset), X.shape[0] >= X.shape[1]
    task.progress.say(
        f"conjugate gradients in the space of the {'features' if is_tall else 'samples'}"
    )
    budget = min(_LONGEST_BUDGET, allowance / costs.sparse_iteration(X, task))
    x, intercept, error, convergence = solve_iteratively(_equations(rows, task, is_tall), budget)
    w = x if is_tall else rows.T @ x
    error += ROUNDING * worst(np.abs(offset) @ np.abs(w))
    return Fit(w, intercept - offset @ w, error, convergence=convergence)


def _equations(X: Any, task: Task, is_tall: bool) -> Equations:
    """Either system is preconditioned by its diagonal."""
    squares = type(X)((X.data**2, X.indices, X.indptr), X.shape)
    require_finite(norms := squares @ np.ones(X.shape[1]))
    radius = norms.max() ** 0.5
    if is_tall:
        return PrimalEquations(X, squares, radius, task)
    inverse, columns = 1 / (norms + 1 / (task.C * task.all_weights()))[:, None], X.T
    return DualEquations(lambda x: X @ (columns @ x), lambda r: inverse * r, radius, task)
