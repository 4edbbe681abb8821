"""The decomposition method: solve for some multipliers, update the gradient, and repeat.

A working set and a shrunken problem are both smaller problems of the same form. A selection rule
solves the first, and `optimise` calls itself on the second.
"""

import numpy as np
from numpy import ndarray

from svmrepro.solvers.smo.cache import ColumnCache
from svmrepro.solvers.smo.dual import Control, Dual
from svmrepro.solvers.smo.rules import solve_by_rule, take_pair_steps
from svmrepro.solvers.smo.working_set import (
    SMALL_PROBLEM,
    choose_working_set,
    unsettled,
    working_set_size,
)

# A working set is solved until the gap has fallen to this share, since later sets will
# disturb its solution anyway.
_PROGRESS = 0.1
_WORTH_SHRINKING = 0.6
_STEPS_BETWEEN_SHRINKING = 1000


def optimise(dual: Dual, tol: float, control: Control) -> None:
    """Improve `dual` in place until its gap is within `tol`, or no steps are left."""
    shrink = len(dual) > SMALL_PROBLEM and control.selection in ("second_order", "max_violating")
    if not shrink and working_set_size(dual, control) >= len(dual):
        solve_by_rule(dual, tol, control, at_once=not dual.points.has_column_source())
        return
    cache, rng = None, np.random.default_rng(0)
    while (gap := dual.gap()) > tol and control.steps_left():
        steps_before = control.steps
        if shrink and np.count_nonzero(active := unsettled(dual)) < _WORTH_SHRINKING * len(dual):
            cache = None  # one cache at a time keeps the memory within cache_size
            _solve_shrunken(dual, active, tol, control)
        elif (size := working_set_size(dual, control)) < len(dual):
            cache = cache or ColumnCache(dual, control)
            rows = choose_working_set(dual, size, rng)
            _solve_working_set(dual, rows, cache, max(tol, _PROGRESS * gap), control)
        else:
            cache = cache or ColumnCache(dual, control)
            if len(free := np.flatnonzero(dual.free())) <= cache.capacity:
                cache.load(free)  # as one block, rather than one by one as they are missed
            take_pair_steps(dual, cache, tol, control, _STEPS_BETWEEN_SHRINKING)
        if control.steps == steps_before:
            break


def _solve_shrunken(dual: Dual, active: ndarray, tol: float, control: Control) -> None:
    """Solve for the `active` multipliers alone, then update the gradient of the others."""
    rows, others = np.flatnonzero(active), np.flatnonzero(~active)
    part = dual.part(rows)
    optimise(part, tol, control)
    change = part.beta - dual.beta[rows]
    moved = np.flatnonzero(change)
    dual.beta[rows], dual.gradient[rows] = part.beta, part.gradient
    dual.gradient[others] -= dual.points[others].apply(part.points[moved], change[moved])
    control.evaluations += len(others) * len(moved)


def _solve_working_set(
    dual: Dual, rows: ndarray, cache: ColumnCache, tol: float, control: Control
) -> None:
    """Solve for the multipliers in `rows` with the others fixed, then update the gradient."""
    part = dual.part(rows)
    # Most of a working set's columns get used, so only the cheapest are worth fetching singly.
    at_once = part.points.is_costly() or not part.points.has_column_source()
    solve_by_rule(part, tol, control, at_once=at_once)
    change = part.beta - dual.beta[rows]
    # A column is worth caching only if its multiplier stays free, and so is likely to move again.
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
    control.evaluations += len(dual) * len(moved)
