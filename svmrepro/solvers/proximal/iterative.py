"""The routes by conjugate gradients: for large kernel matrices of full rank, and for sparse data.

For UPSVM the Gram matrix is K. For PSVM, whose features are the columns of K, it is KSK.
"""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points, offset_of, require_finite, shifted
from svmrepro.runtime.memory import available_bytes
from svmrepro.solvers.proximal import costs
from svmrepro.solvers.proximal.conjugate_gradient import Equations, solve_iteratively
from svmrepro.solvers.proximal.dual_equations import DualEquations
from svmrepro.solvers.proximal.kernel_product import KernelProduct
from svmrepro.solvers.proximal.preconditioner import PIVOTS_AT_ONCE, Factor
from svmrepro.solvers.proximal.primal_equations import PrimalEquations
from svmrepro.solvers.proximal.task import FAILED, ROUNDING, Fit, ProximalTask, expansion_of, worst

# Entries of the factor and of the stored part of K together: 3.25 GiB. The factor may take half.
_MOST_ENTRIES = 13 * 2**25
_LARGEST_RANK = 4096
# Where no direct route fits in memory, the iteration goes on for about this long.
_LONGEST_BUDGET, _LONGEST_SPARSE_BUDGET = 1000, 10_000


def solve_kernel_iteratively(points: Points, task: ProximalTask, allowance: float) -> Fit:
    """Solve, or fail as soon as that looks dearer than `allowance`, in the units of `costs`."""
    n_samples, entry = len(points), costs.kernel_entry(points)
    room = min(_MOST_ENTRIES, available_bytes() / 16)
    factor = Factor(points, task, min(_LARGEST_RANK, n_samples // 4), room / 2)

    def per_iteration() -> float:
        return costs.kernel_iteration(task, entry, factor.size(), room - factor.size())

    # The factor's cost grows as the square of its rank, and the iterations fall about as its
    # inverse. Their sum is then least when the factor costs half as much as they do.
    while factor.grow():
        task.progress.update(f"the preconditioner has rank {factor.rank:,}")
        expected = costs.expected_iterations(task, factor.remainder) * per_iteration()
        next_cost = costs.factor(n_samples, entry, factor.rank + PIVOTS_AT_ONCE, factor.precision)
        if next_cost > min(expected / 2, allowance / 4):
            break
    if factor.rank == 0 or not factor.is_semi_definite():
        return FAILED
    budget = min(_LONGEST_BUDGET, allowance / per_iteration())
    if math.isfinite(allowance) and expected > 2 * allowance:
        return FAILED
    try:
        precondition = factor.inverse()
    except np.linalg.LinAlgError:
        return FAILED
    task.progress.say(f"conjugate gradients, with a preconditioner of rank {factor.rank:,}")
    multiply = KernelProduct(points, room - factor.size())
    weights, diagonal = task.all_weights(), points.diagonal()

    def coefficients(alpha: ndarray) -> ndarray:
        return weights[:, None] * multiply(alpha) if task.biased else alpha

    radius = math.sqrt(diagonal.max() * (weights @ diagonal if task.biased else 1))
    equations = DualEquations(
        lambda alpha: multiply(coefficients(alpha)), precondition, radius, task
    )
    alpha, intercept, error, convergence = solve_iteratively(equations, budget)
    beta = coefficients(alpha)
    fit = expansion_of(Fit(beta, intercept, error), beta, np.arange(n_samples), points)
    return fit._replace(convergence=convergence)


def solve_sparse_iteratively(X: Any, task: ProximalTask, allowance: float) -> Fit:
    """Solve a linear problem in the smaller of two spaces, or stop beyond `allowance`."""
    offset = np.zeros(X.shape[1]) if task.biased else offset_of(X)
    rows, is_tall = shifted(X, offset), X.shape[0] >= X.shape[1]
    task.progress.say(
        f"conjugate gradients in the space of the {'features' if is_tall else 'samples'}"
    )
    budget = min(_LONGEST_SPARSE_BUDGET, allowance / costs.sparse_iteration(X, task))
    x, intercept, error, convergence = solve_iteratively(_equations(rows, task, is_tall), budget)
    w = x if is_tall else rows.T @ x
    error += ROUNDING * worst(np.abs(offset) @ np.abs(w))
    return Fit(w, intercept - offset @ w, error, convergence=convergence)


def _equations(X: Any, task: ProximalTask, is_tall: bool) -> Equations:
    """Either system is preconditioned by its diagonal."""
    squares = type(X)((X.data**2, X.indices, X.indptr), X.shape)
    require_finite(norms := squares @ np.ones(X.shape[1]))
    radius = norms.max() ** 0.5
    if is_tall:
        return PrimalEquations(X, squares, radius, task)
    inverse, columns = 1 / (norms + 1 / (task.C * task.all_weights()))[:, None], X.T
    return DualEquations(lambda x: X @ (columns @ x), lambda r: inverse * r, radius, task)
