"""The decomposition method: solve for some multipliers, update the gradient, and repeat.

A working set and a shrunken problem are both smaller problems of the same form. A selection rule
solves the first, and `optimise` calls itself on the second.
"""

import numpy as np
from numpy import ndarray

from svmrepro.solvers.smo.cache import ColumnCache
from svmrepro.solvers.smo.dual import Dual, Run
from svmrepro.solvers.smo.rules import solve_by_rule, take_pair_steps
from svmrepro.solvers.smo.working_set import (
    SMALL_PROBLEM,
    choose_working_set,
    unsettled,
    working_set_size,
)

# A working set is solved until the gap has fallen to this share: the rest will disturb it again.
_PROGRESS = 0.1
_WORTH_SHRINKING = 0.6
_STEPS_BETWEEN_SHRINKING = 1000


def optimise(dual: Dual, tol: float, run: Run) -> None:
    """Improve `dual` in place until its gap is within `tol`, or the run's steps are used up."""
    shrink = len(dual) > SMALL_PROBLEM and run.selection in ("second_order", "max_violating")
    if not shrink and working_set_size(dual, run) >= len(dual):
        solve_by_rule(dual, tol, run, at_once=not dual.points.has_column_source())
        return
    cache, rng = None, np.random.default_rng(0)
    while (gap := dual.gap()) > tol and run.steps_left():
        steps_before = run.steps
        if shrink and np.count_nonzero(active := unsettled(dual)) < _WORTH_SHRINKING * len(dual):
            cache = None  # one cache at a time keeps the memory within cache_size
            _solve_shrunken(dual, active, tol, run)
        elif (size := working_set_size(dual, run)) < len(dual):
            cache = cache or ColumnCache(dual, run)
            rows = choose_working_set(dual, size, rng)
            _solve_working_set(dual, rows, cache, max(tol, _PROGRESS * gap), run)
        else:
            cache = cache or ColumnCache(dual, run)
            if len(free := np.flatnonzero(dual.free())) <= cache.capacity:
                cache.load(free)  # as one block, rather than one by one as they are missed
            take_pair_steps(dual, cache, tol, run, _STEPS_BETWEEN_SHRINKING)
        if run.steps == steps_before:
            break


def _solve_shrunken(dual: Dual, active: ndarray, tol: float, run: Run) -> None:
    rows, others = np.flatnonzero(active), np.flatnonzero(~active)
    part = dual.part(rows)
    optimise(part, tol, run)
    change = part.beta - dual.beta[rows]
    moved = np.flatnonzero(change)
    dual.beta[rows], dual.gradient[rows] = part.beta, part.gradient
    dual.gradient[others] -= dual.points[others].apply(part.points[moved], change[moved])
    run.evaluations += len(others) * len(moved)


def _solve_working_set(dual: Dual, rows: ndarray, cache: ColumnCache, tol: float, run: Run) -> None:
    """Steps 7 to 9."""
    part = dual.part(rows)
    # Most of a working set's columns get used, so only the cheapest are worth fetching singly.
    at_once = part.points.is_costly() or not part.points.has_column_source()
    solve_by_rule(part, tol, run, at_once=at_once)
    change = part.beta - dual.beta[rows]
    # Only a multiplier that stays free is likely to move again, and to repay keeping its column.
    stays_free = part.free() & (part.lower < dual.beta[rows]) & (dual.beta[rows] < part.upper)
    dual.beta[rows] = part.beta
    cached = (change != 0) & (cache.slots[rows] >= 0)
    if dual.points.is_costly():
        wanted = (change != 0) & ~cached & stays_free
        cached |= wanted & (wanted.cumsum() <= cache.capacity - cached.sum())
    if cached.any():
        cache.subtract(rows[cached], change[cached], dual.gradient)
    moved = np.flatnonzero((change != 0) & ~cached)
    dual.gradient -= dual.points.apply(part.points[moved], change[moved])
    dual.gradient[rows] = part.gradient
    run.evaluations += len(dual) * len(moved)
