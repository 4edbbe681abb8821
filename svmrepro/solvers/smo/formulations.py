"""The L1, L2 and hard-margin classifiers, each as a problem for `solve_qp`.

With signed multipliers βᵢ = yᵢαᵢ, the linear term is y and Σβ = 0. The L1 classifier (C-SVC) is
Eq. 5 of "Learning Algorithm of SVM Reduce the Optimization Error and Give the Maximum Accuracy of
the QP". Each formulation returns its result and its duality gap.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError, NotSeparableError
from svmrepro.kernels import Points
from svmrepro.solvers.smo.light_samples import with_floor
from svmrepro.solvers.smo.solve import Options, QPResult, UnboundedError, solve_qp
from svmrepro.solvers.solution import Certificate, Solution

# A multiplier of this many times 1/K(x, x) means that the classes' convex hulls come closer than
# 1e-5 of the data's radius. Beyond it, rounding errors would reach the margin.
_LARGEST_HARD_MULTIPLIER = 1e11
# A sample whose K(x, x) exceeds the median by this factor does not count towards that radius.
_FAR = 1e4


def solve_svm(
    points: Points,
    y: ndarray,
    costs: ndarray,
    p: int,
    options: Options,
    start: ndarray | None = None,
) -> Solution:
    """Solve for ±1 labels `y` and a C for each sample, all infinite for the hard margin.

    `start` holds signed multipliers that are feasible.
    """
    if costs[0] == np.inf and costs.min() == np.inf:
        result, duality_gap = _hard_margin(points, y, options, start)
    else:
        result, duality_gap = (_l1 if p == 1 else _l2)(points, y, costs, options, start)
    support = np.flatnonzero(result.beta != 0)
    bounded = np.abs(result.beta) >= (costs * (1 - 1e-12) if p == 1 else np.inf)
    other_labels = y[~bounded]
    certificate = Certificate(
        out_of_steps=result.steps >= options.step_limit(len(y)),
        saturated=bool(abs(other_labels.sum()) == len(other_labels)),
        kkt_gap=result.gap,
        duality_gap=math.inf if math.isnan(duality_gap) else float(max(duality_gap, 0.0)),
        dual_objective=result.objective,
        bounded=bounded[support],
        steps=result.steps,
        kernel_evaluations=result.evaluations,
    )
    intercept, dual_coef = np.array([result.intercept]), result.beta[support][:, None]
    return Solution(intercept, None, support, dual_coef, certificate, result.warning)


def _bounds(y: ndarray, limit: ndarray | float) -> tuple[ndarray, ndarray]:
    """The bounds on β that stand for 0 ≤ α ≤ limit."""
    signed = y * limit
    return np.minimum(signed, 0.0), np.maximum(signed, 0.0)


def _l1(
    points: Points, y: ndarray, costs: ndarray, options: Options, start: ndarray | None
) -> tuple[QPResult, float]:
    """Errors cost Cξ, which bounds each α by C."""
    result = solve_qp(points, y, *_bounds(y, costs), start, options=options, whole_gradient=False)
    slack = y * (result.gradient - result.intercept)  # 1 − y·f(x)
    return result, costs @ np.maximum(slack, 0) - np.abs(result.beta) @ slack


def _l2(
    points: Points, y: ndarray, costs: ndarray, options: Options, start: ndarray | None
) -> tuple[QPResult, float]:
    """Errors cost Cξ²/2, which adds 1/C to the diagonal of K and leaves α without a bound."""
    if costs.max() < 1e-280:
        raise IllConditionedError("With p=2, C times the largest weight must exceed 1e-280.")
    costs = with_floor(costs.clip(1e-300), y, points)  # clipped so that 1/C is finite
    # No step lowers the objective. If K is semi-definite, that keeps α below half of this.
    ceiling = 4 * np.sqrt(costs.max()) * np.sqrt(costs.sum())
    lower, upper = _bounds(y, np.inf)
    result = solve_qp(
        points,
        y,
        lower,
        upper,
        start,
        ridge=1 / costs,
        ceiling=ceiling,
        options=options,
        whole_gradient=False,
    )
    alpha = np.abs(result.beta)
    slack = y * (result.gradient - result.intercept) + alpha / costs  # 1 − y·f(x)
    return result, (
        costs * np.maximum(slack, 0) ** 2 / 2 + alpha * (alpha / costs / 2 - slack)
    ).sum()


def _hard_margin(
    points: Points, y: ndarray, options: Options, start: ndarray | None
) -> tuple[QPResult, float]:
    """No errors are allowed. The multipliers grow without limit if the classes overlap."""
    sizes = np.abs(points.diagonal())
    largest = sizes[sizes <= _FAR * np.median(sizes)].max() or sizes.max() or 1.0
    ceiling = _LARGEST_HARD_MULTIPLIER / largest
    if start is not None and np.abs(start).max() >= ceiling:
        start = None

    def solve(start: ndarray | None, **changes: Any) -> QPResult:
        chosen = replace(options, **changes)
        return solve_qp(
            points,
            y,
            *_bounds(y, ceiling),
            start,
            ceiling=ceiling,
            options=chosen,
            whole_gradient=False,
        )

    try:
        if options.is_default():
            result = solve(start)
        else:
            # Pair steps alone would take too long to show that the classes overlap, so the default
            # solver goes first. It stops at a gap of 1, since any gap below 2 separates them.
            limit = options.step_limit(len(y))
            first = solve(
                start, selection="second_order", working_set_size=None, tol=1.0, max_steps=limit
            )
            result = solve(
                start if first.steps < limit else first.beta, max_steps=limit - first.steps
            )
            result.steps += first.steps
            result.evaluations += first.evaluations
    except UnboundedError:
        raise NotSeparableError(
            "The classes cannot be separated with this kernel, or only by a margin too narrow to "
            "compute, so no hard margin (C=inf) was found. Use a finite C or a more flexible "
            "kernel, or scale the features."
        ) from None
    # Divided by its smallest margin, the decision function is feasible for the primal problem.
    margin = 1 - (y * (result.gradient - result.intercept)).max()
    primal = result.beta @ (y - result.gradient) / (2 * margin**2) if margin > 0 else np.inf
    return result, primal - result.objective
