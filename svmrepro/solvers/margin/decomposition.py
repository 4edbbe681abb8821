"""The decomposition method: solve for some multipliers, update the gradient, and repeat.

A working set and a shrunken problem are both smaller problems of the same form, so `optimise`
calls itself on them. At the bottom, a selection rule takes pair steps.
"""

import numpy as np
from numpy import ndarray

from svmrepro.solvers.margin.cache import WHOLE_MATRIX, ColumnCache
from svmrepro.solvers.margin.dual import Dual, Run
from svmrepro.solvers.margin.max_gain import max_gain_step
from svmrepro.solvers.margin.newton import newton_steps
from svmrepro.solvers.margin.pairs import pair_steps
from svmrepro.solvers.margin.platt import platt_sweeps
from svmrepro.solvers.margin.working_set import choose_working_set, unsettled

# A part is solved until the gap has fallen to this share: the rest will disturb it again.
_PART_PROGRESS = 0.1
_WORTH_SHRINKING = 0.5
_STEPS_BETWEEN_SHRINKING = 1000


def optimise(dual: Dual, tol: float, run: Run) -> None:
    """Improve `dual` in place until its gap is within `tol`, or the run's steps are used up."""
    decompose = run.working_set_size is not None and len(dual) > run.working_set_size
    shrink = len(dual) > WHOLE_MATRIX and run.selection in ("second_order", "max_violating")
    level, cache, rng = None, None, None
    while (gap := dual.gap()) > tol and run.steps_left():
        steps_before = run.steps
        if shrink and (active := unsettled(dual)).sum() < _WORTH_SHRINKING * len(dual):
            cache = None  # one cache at a time keeps the memory within cache_size
            _solve_shrunken(dual, active, max(tol, 0.01 * gap) if decompose else tol, run)
        elif decompose:
            assert run.working_set_size is not None
            cache, rng = cache or ColumnCache(dual, run), rng or np.random.default_rng(0)
            level = dual.threshold() if level is None else level
            rows = choose_working_set(dual, run.working_set_size, level, rng)
            level = _solve_working_set(dual, rows, cache, max(tol, _PART_PROGRESS * gap), run)
        else:
            cache = cache or ColumnCache(dual, run)
            _step_by_rule(dual, cache, tol, run, shrink=shrink)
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
    run.kernel_evaluations += len(others) * len(moved)


def _solve_working_set(
    dual: Dual, rows: ndarray, cache: ColumnCache, tol: float, run: Run
) -> float:
    """Steps 7 to 9. Returns the intercept that the working set suggests."""
    part = dual.part(rows)
    optimise(part, tol, run)
    change = part.beta - dual.beta[rows]
    dual.beta[rows] = part.beta
    # A multiplier that has reached a bound seldom moves again, so its column is not kept.
    cached = (change != 0) & (cache.slots[rows] >= 0)
    wanted = (change != 0) & ~cached & part.free() & dual.points.is_costly()
    cached |= wanted & (wanted.cumsum() <= cache.capacity - cached.sum())
    if cached.any():
        cache.subtract(rows[cached], change[cached], dual.gradient)
    moved = np.flatnonzero((change != 0) & ~cached)
    dual.gradient -= dual.points.apply(part.points[moved], change[moved])
    dual.gradient[rows] = part.gradient
    run.kernel_evaluations += len(dual) * len(moved)
    return part.threshold()


def _step_by_rule(dual: Dual, cache: ColumnCache, tol: float, run: Run, *, shrink: bool) -> None:
    if run.selection == "max_gain":
        max_gain_step(dual, cache, run)
    elif run.selection == "platt":
        platt_sweeps(dual, cache, tol, run)
        # His tests can stop short of the gap that the other rules promise.
        _take_pair_steps(dual, cache, tol, run, run.steps_left())
    elif run.newton and cache.whole:
        _alternate_with_newton(dual, cache, tol, run)
    else:
        _take_pair_steps(
            dual, cache, tol, run, _STEPS_BETWEEN_SHRINKING if shrink else run.max_steps
        )


def _take_pair_steps(dual: Dual, cache: ColumnCache, tol: float, run: Run, count: int) -> bool:
    """Take up to `count` steps, fetching columns as needed. Returns whether `tol` was met."""
    stop = run.steps + count
    second_order = run.selection == "second_order"
    while allowed := min(stop - run.steps, run.slice_of_steps(len(dual))):
        steps, missing, keep = pair_steps(
            dual.state(), cache.arrays(), second_order, tol * (1 - 1e-6), run.steps, allowed
        )
        run.record(steps, dual)
        if missing >= 0:
            cache.load(np.array([missing]), keep)
        elif steps < allowed:
            return True
    return False


def _alternate_with_newton(dual: Dual, cache: ColumnCache, tol: float, run: Run) -> None:
    """Give pair steps and Newton steps about equal time, so that neither can cost much."""
    size = len(dual)
    count, credit = size // 2 + 16, 0.0
    while not _take_pair_steps(dual, cache, tol, run, count) and run.steps_left():
        credit += count
        free = np.flatnonzero(dual.free())
        # Costs are in pair steps, each of which takes about as long as 4·size multiplications.
        setup = len(free) * (len(free) ** 2 / 6 + 40 * len(free) + size) / (4 * size)
        if len(free) > 2 and credit >= setup:
            steps = newton_steps(dual.state(), cache.columns, free, run.steps_left())
            run.record(steps, dual)
            credit = min(credit - setup, 0) - steps * len(free) * (len(free) + 60) / size / NB
        count = int(max(NK, setup - credit))


NB = 2
NK = 32
