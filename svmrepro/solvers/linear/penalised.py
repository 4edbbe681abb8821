"""LIBLINEAR's problems, whose intercept is penalised like a weight, solved and checked."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Centers, Kernel
from svmrepro.solvers.linear.routes import follow, route_without_smo
from svmrepro.solvers.linear.task import LinearTask, Point

# A cost of zero, as for a class of weight zero, would divide by zero.
_LEAST_COST = 1e-100


class LinearFit(NamedTuple):
    w: ndarray
    b: float
    steps: int
    duality_gap: float
    has_converged: bool  # whether the KKT gap, or the duality gap as a share, is within `tol`


def solve_penalised(
    X: Any,
    problems: Iterable[tuple[ndarray, ndarray]],
    p: int,
    bias: float,
    epsilon: float | None,
    tol: float,
    max_steps: int,
) -> list[LinearFit]:
    """Solve a `LinearTask` for each pair of targets and costs."""
    points: Any = Centers(Kernel("linear"), X).points  # not centred, since the origin matters
    route, fits, last = route_without_smo(points, p), [], None
    for y, costs in problems:
        # `tol` and Newton's method count on targets of about the size of labels.
        unit = 1.0 if epsilon is None else float(y.std() or np.abs(y).max() or 1.0)
        costs = np.maximum(costs / unit if p == 1 else costs, _LEAST_COST)
        task = LinearTask(points, y / unit, costs, p, tol, bias, epsilon and epsilon / unit)
        if last is not None and np.array_equal(costs, last.costs):
            task.whole_gram = last.whole_gram
        fit, last = _certified(task, follow(route, task, None, max_steps), tol), task
        if not math.isfinite(fit.duality_gap):
            raise IllConditionedError(
                "The solution overflows double precision. Scale the features, and bring C and "
                "the weights nearer to 1."
            )
        fits.append(
            fit._replace(w=unit * fit.w, b=unit * fit.b, duality_gap=unit**2 * fit.duality_gap)
        )
    return fits


@np.errstate(all="ignore")
def _certified(task: LinearTask, found: list[Point], tol: float) -> LinearFit:
    """The best of the points, with both objectives computed afresh."""
    primals = np.array([task.primal_objective(point.w, point.b) for point in found])
    primals[np.isnan(primals)] = np.inf
    best, primal = found[primals.argmin()], float(primals.min())
    gap = max(primal - max(0.0, *(task.objective(point.beta) for point in found)), 0.0)
    has_converged = gap <= tol * primal
    if not has_converged:
        highest, lowest = task.extremes(
            best.beta, task.gradient(best.beta, task.weights(best.beta))
        )
        has_converged = highest - lowest <= tol
    return LinearFit(best.w, best.b, sum(point.steps for point in found), gap, has_converged)
