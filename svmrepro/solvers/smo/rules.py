"""Solving a problem, or a working set, by one of the selection rules."""

import numpy as np

from svmrepro.solvers.smo.cache import ColumnCache
from svmrepro.solvers.smo.dual import Control, Dual
from svmrepro.solvers.smo.max_gain import max_gain_steps
from svmrepro.solvers.smo.newton import newton_steps, pair_steps_until_newton, worth_newton
from svmrepro.solvers.smo.pairs import pair_steps
from svmrepro.solvers.smo.platt import platt_sweeps


def solve_by_rule(dual: Dual, tol: float, control: Control, *, at_once: bool) -> None:
    """Step until the gap is within `tol`, or no steps are left.

    The kernel matrix is computed `at_once` if it fits the cache, or else as columns are needed.
    """
    cache = ColumnCache(dual, control)
    if at_once:
        cache.fill()
    if control.selection == "max_gain":
        max_gain_steps(dual, cache, tol, control)
    elif control.selection == "platt":
        platt_sweeps(dual, cache, tol, control)
        # Platt's stopping tests can leave a gap above `tol`.
        take_pair_steps(dual, cache, tol, control, control.max_steps)
    elif control.working_set_size != 2 and cache.capacity == len(dual):
        _alternate_with_newton(dual, cache, tol, control)
    else:
        take_pair_steps(dual, cache, tol, control, control.max_steps)


def take_pair_steps(
    dual: Dual, cache: ColumnCache, tol: float, control: Control, count: int
) -> bool:
    """Take up to `count` steps, fetching columns as needed. Returns whether `tol` was met."""
    stop = control.steps + count
    second_order = control.selection == "second_order"
    while allowed := min(stop - control.steps, control.slice_of_steps(len(dual))):
        # The loop's choice of pair is exact to about nine digits, so it aims a little lower.
        steps, missing = pair_steps(
            dual.state, cache.arrays, second_order, tol * (1 - 1e-6), allowed
        )
        control.record(steps, dual)
        if missing >= 0:
            cache.load(np.array([missing]))
        elif steps < allowed:
            return True
    return False


def _alternate_with_newton(dual: Dual, cache: ColumnCache, tol: float, control: Control) -> None:
    """Give pair steps and Newton steps about equal time, since either may be the quicker."""
    size = len(dual)
    count = size // 2 + 16
    while not take_pair_steps(dual, cache, tol, control, count) and control.steps_left():
        free = np.flatnonzero(dual.free())
        steps = 0
        if worth_newton(len(free), size, count):
            slots = cache.load(free)
            steps = newton_steps(dual.state, cache.columns, free, slots, control.steps_left())
            control.record(steps, dual)
        count = pair_steps_until_newton(len(free), size, steps)
