"""The L1, L2 and hard-margin SVM (Eq. 4): set up the dual, solve it and certify the result."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from svmrepro.errors import NotSeparableError
from svmrepro.kernels import Points
from svmrepro.runtime.threads import serial_blas
from svmrepro.solvers.smo.decomposition import optimise
from svmrepro.solvers.smo.dual import Dual, Run
from svmrepro.solvers.solution import Certificate, Solution

# A multiplier of this many times 1/max K(x, x) means that the classes' convex hulls come closer
# than 1e-5 of the data's radius. Beyond it, rounding errors would reach the margin.
_LARGEST_HARD_MULTIPLIER = 1e11


@dataclass(frozen=True)
class Options:
    """How to solve. None stands for an automatic choice."""

    selection: str = "second_order"
    working_set_size: int | None = None
    tol: float = 1e-3
    max_steps: int | None = None
    cache_megabytes: float = 200


def solve_svm(points: Points, y: ndarray, costs: ndarray, p: int, options: Options) -> Solution:
    """Solve for ±1 labels `y` and a C for each row, all infinite for the hard margin."""
    hard = bool(np.isinf(costs[0]))
    if hard and (options.working_set_size or options.selection != "second_order"):
        # Pair steps alone would take too long to show that the multipliers have no bound.
        solve_svm(points, y, costs, p, Options(cache_megabytes=options.cache_megabytes))
    diagonal = points.diagonal()
    largest = diagonal.max()
    ceiling = _LARGEST_HARD_MULTIPLIER / (largest or 1.0) if hard else np.inf
    ridge = 1 / costs if p == 2 and not hard else None
    bound = costs if p == 1 and not hard else ceiling
    lower, upper = np.where(y < 0, -bound, 0.0), np.where(y > 0, bound, 0.0)
    if ridge is not None:
        diagonal = diagonal + ridge
    dual = Dual(points, ridge, diagonal, lower, upper, np.zeros(len(y)), y.copy())
    run = _plan(options, len(y), ceiling)
    with serial_blas():
        optimise(dual, options.tol, run)
        if run.diverged:
            raise NotSeparableError(
                "The classes cannot be separated with this kernel, so no hard margin (C=inf) "
                "exists. Use a finite C, or a more flexible kernel."
            )
        support = np.flatnonzero(dual.beta)
        beta = dual.beta[support]
        if np.finfo(float).eps * largest * np.abs(beta).sum() > 1e-3 * options.tol:
            _correct_drift(dual, y, options.tol, run)
            support = np.flatnonzero(dual.beta)
            beta = dual.beta[support]
    intercept = dual.threshold()
    certificate = _certify(dual, y, costs, intercept, options.tol, run)
    return Solution(np.array([intercept]), None, support, beta[:, None], certificate)


def _plan(options: Options, n_rows: int, ceiling: float) -> Run:
    size, max_steps = options.working_set_size, options.max_steps
    if size is None and options.selection != "second_order":
        size = 2
    if max_steps is None:
        # Fewer where each step costs more: a scan of all pairs, or a pass through Python.
        few = options.selection == "max_gain" or (size is not None and 2 < size < 32)
        max_steps = max(10**5 if few else 5 * 10**6, 100 * n_rows)
    cache_floats = int(options.cache_megabytes * 2**20 / 8)
    return Run(options.selection, size, cache_floats, max_steps, ceiling)


def _correct_drift(dual: Dual, y: ndarray, tol: float, run: Run) -> None:
    """With huge multipliers the running gradient drifts, and the certificate needs the true one."""
    for attempts_left in (2, 1, 0):
        support = np.flatnonzero(dual.beta)
        dual.gradient[:] = y - dual.points.apply(dual.points[support], dual.beta[support])
        if dual.ridge is not None:
            dual.gradient -= dual.ridge * dual.beta
        run.evaluations += len(dual) * len(support)
        if dual.gap() <= tol or not (attempts_left and run.steps_left()):
            return
        optimise(dual, tol / 2, run)


def _certify(
    dual: Dual, y: ndarray, costs: ndarray, intercept: float, tol: float, run: Run
) -> Certificate:
    beta = dual.beta
    alpha = np.abs(beta)
    objective = beta @ (y + dual.gradient) / 2
    shortfall = y * (dual.gradient - intercept)  # 1 − y·f(x), less α/C for p = 2
    bounded = np.zeros(len(y), dtype=bool)
    if run.ceiling < np.inf:
        # Stretched until it meets every margin, the plane is feasible for the primal.
        margin = 1 - shortfall.max()
        primal = beta @ (y - dual.gradient) / (2 * margin**2) if margin > 0 else np.inf
        duality_gap = primal - objective
    elif dual.ridge is not None:
        slack = shortfall + alpha / costs
        duality_gap = (costs * slack.clip(0) ** 2 / 2 + alpha * (alpha / costs / 2 - slack)).sum()
    else:
        duality_gap = costs @ np.maximum(shortfall, 0) - alpha @ shortfall
        bounded = alpha >= costs * (1 - 1e-12)
    gap = max(dual.gap(), 0.0)
    unbounded_labels = y[~bounded]
    return Certificate(
        converged=bool(gap <= tol),
        saturated=bool(abs(unbounded_labels.sum()) == len(unbounded_labels)),
        kkt_gap=float(gap),
        duality_gap=float(max(duality_gap, 0.0)),
        dual_objective=float(objective),
        bounded=bounded[beta != 0],
        steps=run.steps,
        kernel_evaluations=int(run.evaluations[0]),
    )
