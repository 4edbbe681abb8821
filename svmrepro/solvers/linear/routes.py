"""The choice of solver for a binary SVM with the linear kernel.

Newton's method and coordinate descent only supply a start. The route "linear" of `smo/solve.py`
computes its gradient afresh, takes steps of its own if the start falls short of `tol`, and issues
the certificate.
"""

import math
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.kernels.dense import DensePoints
from svmrepro.kernels.sparse import SparsePoints
from svmrepro.runtime.threads import serial_blas
from svmrepro.solvers.linear.coordinate import solve_by_coordinates
from svmrepro.solvers.linear.newton import solve_by_newton
from svmrepro.solvers.linear.rows import times
from svmrepro.solvers.linear.task import LinearTask, Point, shape_of
from svmrepro.solvers.smo.control import Options
from svmrepro.solvers.smo.problem import Problem

# For each p, the number of samples up to which SMO is as quick.
_FEW_SAMPLES = {1: 700, 2: 250}
# SMO is quicker still where there are few support vectors. So it gets a few steps first on a small
# problem whose classes the line between their means nearly separates.
_MOST_SAMPLES_TO_TRY = 4096
_MOST_ERRORS_TO_TRY = {1: 64, 2: 16}
_STEPS_TO_TRY = 1000
_USUAL_NEWTON_STEPS = {1: 50, 2: 10}
_USUAL_PASSES = 40
# Newton's method holds three square matrices with a row for each feature. Each may have this many
# entries, or a third of X's if that is more.
_NEWTON_ENTRIES = 2**22
_MOST_NEWTON_FEATURES = 4096  # beyond which one factorisation would hold up Ctrl-C
_ENTRIES_WORTH_THREADS = 2**22
_FEW_ENTRIES = 2**20


class Route(NamedTuple):
    """What to try, in this order, before SMO finishes the work."""

    coordinate_entries: float  # how many entries of X coordinate descent may read; 0 skips it
    newton: bool
    stores_matrix: bool = True  # or else Newton's steps come from conjugate gradients


def choose_route(points: Points, p: int, options: Options) -> Route | None:
    """The route that the shape of the data favours, or None for SMO alone.

    Costs are rough, and in units of one entry of X read by coordinate descent. That method may
    need any number of passes, so it gets no more than the next method would cost.
    """
    if options.selection != "second_order" or options.working_set_size is not None:
        return None
    if not (isinstance(points, DensePoints | SparsePoints) and points.kernel.is_linear):
        return None
    n_samples, (n_features, n_entries) = len(points), shape_of(points)
    is_dense, is_small = isinstance(points, DensePoints), n_samples <= _FEW_SAMPLES[p]
    smo = n_samples * n_entries / (16 if is_dense else 4)
    newton = math.inf if is_small or n_features > n_samples // 2 else _newton_cost(points, p)
    budget = min(smo, newton / 2)
    # A small problem leaves SMO only if its kernel values are slow to compute.
    if budget > 2 * _USUAL_PASSES * n_entries and not (is_small and n_features < 2 * n_samples):
        return Route(budget, newton < math.inf)
    return Route(0, True) if newton < math.inf else None


def route_without_smo(points: DensePoints | SparsePoints, p: int) -> Route:
    """The route for a penalised intercept, which SMO cannot finish."""
    newton, usual = _newton_cost(points, p), _USUAL_PASSES * shape_of(points)[1]
    if newton < math.inf:
        return Route(newton / 2 if newton > 2 * usual else 0, True)
    return Route(math.inf, False) if p == 1 else Route(2 * usual + _FEW_ENTRIES, True, False)


def _newton_cost(points: DensePoints | SparsePoints, p: int) -> float:
    """Infinite if its matrices would be too large."""
    n_features, n_entries = shape_of(points)
    if n_features > _MOST_NEWTON_FEATURES or n_features**2 > max(_NEWTON_ENTRIES, n_entries / 3):
        return math.inf
    is_dense = isinstance(points, DensePoints)
    gram = n_features * n_entries / 16 if is_dense else n_entries**2 / len(points)
    factor = n_features**3 / 64 + 2 * n_features**2
    return gram + _USUAL_NEWTON_STEPS[p] * (factor + n_entries / 2)


def can_solve(problem: Problem) -> bool:
    """Whether this is a soft-margin classifier with the linear kernel."""
    points = problem.points
    if not (isinstance(points, DensePoints | SparsePoints) and points.kernel.is_linear):
        return False
    if problem.is_two_sided or problem.share or problem.is_hard_margin:
        return False
    costs, _ = _costs_and_power(problem)
    # Costs near the ends of the floating-point range are left to SMO.
    return bool(1e-100 < costs.min() <= costs.max() < 1e100)


def has_linear_route(points: Points, p: int, options: Options) -> bool:
    """Whether a route here is likely to beat SMO alone."""
    return choose_route(points, p, options) is not None


def steps_to_try_first(problem: Problem, options: Options) -> int:
    """How many steps of SMO to try before `find_start`."""
    task, route = _task_and_route(problem, options)
    return _STEPS_TO_TRY if not route.coordinate_entries and _is_small_and_easy(task) else 0


def find_start(problem: Problem, options: Options, max_steps: int) -> tuple[ndarray, int]:
    """Multipliers that are usually optimal, found from the problem's own, and the steps taken."""
    task, route = _task_and_route(problem, options)
    return _follow(route, task, problem.beta.copy() if problem.beta.any() else None, max_steps)


def _costs_and_power(problem: Problem) -> tuple[ndarray, int]:
    if problem.ridge is None:
        return problem.limits(), 1
    return np.divide(1, problem.ridge, np.zeros(len(problem)), where=problem.ridge > 0), 2


def _task_and_route(problem: Problem, options: Options) -> tuple[LinearTask, Route]:
    points: Any = problem.points
    costs, p = _costs_and_power(problem)
    route = choose_route(points, p, options) or Route(0, True)  # which is for `Options.route`
    return LinearTask(points, problem.linear, costs, p, options.tol), route


def _is_small_and_easy(task: LinearTask) -> bool:
    y = task.y
    if len(y) > _MOST_SAMPLES_TO_TRY:
        return False
    shares = 1 / (len(y) + y * y.sum())  # half of one over the size of each sample's class
    values = times(task.rows, task.weights(y * shares))
    errors = int(np.count_nonzero(y * (values - values @ shares) <= 0))
    return errors <= _MOST_ERRORS_TO_TRY[task.p]


def follow(route: Route, task: LinearTask, start: ndarray | None, limit: int) -> list[Point]:
    """Where each of the route's methods stops, up to the first that reaches the optimum."""
    found, threaded = [], task.n_entries > _ENTRIES_WORTH_THREADS
    with nullcontext() if threaded else serial_blas(), np.errstate(all="ignore"):
        if route.coordinate_entries:
            passes = limit - limit // 2 if route.newton else limit
            found.append(solve_by_coordinates(task, start, passes, route.coordinate_entries))
            limit -= found[0].steps
        if route.newton and not (found and found[0].is_optimal):
            # Newton's method gains little from multipliers on which coordinate descent stalled.
            found.append(solve_by_newton(task, start, limit, stores_matrix=route.stores_matrix))
    return found


@np.errstate(all="ignore")
def _follow(
    route: Route, task: LinearTask, start: ndarray | None, limit: int
) -> tuple[ndarray, int]:
    """The best multipliers that the route's methods find, and the steps that they take."""
    found = follow(route, task, start, limit)
    steps = sum(point.steps for point in found)
    if found[-1].is_optimal:
        return found[-1].beta, steps
    candidates = [point.beta for point in found] + ([] if start is None else [start])
    return max(map(task.best_multiple, candidates), key=task.objective), steps
