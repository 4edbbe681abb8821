"""The route for large sparse linear problems: conjugate gradients on XXᵀ, which is never formed."""

from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.kernels import offset_of, require_finite, shifted
from svmrepro.solvers.proximal import costs
from svmrepro.solvers.proximal.conjugate_gradient import System, solve_iteratively
from svmrepro.solvers.proximal.task import ROUNDING, Fit, Task

# Where no direct route fits in memory, the iteration goes on for about this long.
_LONGEST_BUDGET = 10_000


def solve_sparse_iteratively(X: Any, task: Task, allowance: float) -> Fit:
    """Solve, or stop as soon as that looks dearer than `allowance`, in the units of `costs`."""
    offset = np.zeros(X.shape[1]) if task.biased else offset_of(X)
    rows = shifted(X, offset)
    norms = rows.power(2) @ np.ones(X.shape[1])
    require_finite(norms)
    # With more samples than features, most eigenvalues come from the ridge alone. Scaling by the
    # whole diagonal would spread that cluster.
    diagonal = 1 / (task.C * task.all_weights()) + norms * (X.shape[0] <= X.shape[1])
    inverse, columns = 1 / diagonal[:, None], rows.T

    def gram(alpha: ndarray) -> ndarray:
        return rows @ (columns @ alpha)

    task.progress.say("conjugate gradients on the sparse samples")
    system = System(gram, lambda residual: inverse * residual, norms.max() ** 0.5)
    budget = min(_LONGEST_BUDGET, allowance / costs.sparse_iteration(X, task))
    alpha, intercept, error, convergence = solve_iteratively(system, task, budget)
    w = columns @ alpha
    error += ROUNDING * task.relative(np.abs(offset) @ np.abs(w))
    return Fit(w, intercept - offset @ w, error, convergence=convergence)
