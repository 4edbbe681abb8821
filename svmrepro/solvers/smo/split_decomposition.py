"""The decomposition method for multipliers with two sides. It chooses samples, with both sides."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.kernels.precomputed import PrecomputedPoints
from svmrepro.solvers.smo.cache import ColumnCache
from svmrepro.solvers.smo.dual import Control
from svmrepro.solvers.smo.pairs import FLAT, State
from svmrepro.solvers.smo.slots import reserve
from svmrepro.solvers.smo.split_dual import SplitDual
from svmrepro.solvers.smo.split_steps import extremes, grouped_newton_steps, split_pair_steps
from svmrepro.solvers.smo.working_set import (
    SMALL_PROBLEM,
    choose_working_set,
    unsettled,
    working_set_size,
)

_PROGRESS = 0.1
# The share of active samples below which the others are set aside. Kept columns are cheap to
# use, and a shrunken problem would compute its own.
_WORTH_SHRINKING = 0.6
_WORTH_SHRINKING_IF_KEPT = 0.2
# Every column is kept if the whole kernel matrix takes at most this many times the cache.
_OVERBOOKING = 3
# Up to this size, a block costs less than the single columns that get used.
_FILLED_AT_ONCE = 600
_STEPS_BETWEEN_SHRINKING = 1000
_MOST_FREE_FOR_NEWTON = 600


def optimise(dual: SplitDual, tol: float, control: Control) -> None:
    """Improve `dual` in place until its gap is within `tol`, or no steps are left."""
    if len(dual) <= SMALL_PROBLEM:
        _solve_whole(dual, tol, control)
        return
    # In regression most multipliers move more than once, so their columns are worth keeping.
    keep_all = dual.points.is_costly() and len(dual) ** 2 <= _OVERBOOKING * control.cache_floats
    cache, rng = _Cache(dual, control), np.random.default_rng(0)
    keep_all |= cache.is_whole
    while (gap := dual.gap()) > tol and control.steps_left():
        steps_before, view = control.steps, dual.view()
        active = unsettled(view)
        if active.mean() < (_WORTH_SHRINKING_IF_KEPT if keep_all else _WORTH_SHRINKING):
            cache = cache if keep_all else _Cache(dual, control)  # an empty one takes no memory
            _solve_shrunken(dual, active, cache, tol, control)
        elif (size := working_set_size(view, control)) < len(dual):
            ends = [end for end in extremes(dual.state) if end >= 0]
            rows = np.union1d(choose_working_set(view, size, rng), ends)
            _solve_working_set(dual, rows, cache, max(tol, _PROGRESS * gap), control, keep_all)
        else:
            if len(free := np.flatnonzero(dual.free().any(axis=0))) <= cache.capacity:
                cache.load(free)
            take_steps(dual, cache, tol, control, _STEPS_BETWEEN_SHRINKING)
        if control.steps == steps_before:
            break


class _Cache(ColumnCache):
    """Uses a whole stored matrix as it is, and otherwise starts empty."""

    def __init__(self, dual: Any, control: Control) -> None:
        size, self.is_whole = len(dual), isinstance(dual.points, WholeMatrix)
        super().__init__(dual, control)
        if self.is_whole and self.capacity == size:
            self.columns = dual.points.matrix
            reserve(self._table, np.arange(size))


class WholeMatrix(PrecomputedPoints):
    """All of a kernel matrix that the solver has computed. Its parts are plain positions."""


@contextmanager
def _beside(cache: ColumnCache, control: Control) -> Iterator[None]:
    """Leave a smaller problem the memory that `cache` does not use, or else a small share."""
    total = control.cache_floats
    used = np.count_nonzero(cache.slots >= 0) * len(cache.slots)
    control.cache_floats = max(total - int(used), total // 4)
    yield
    control.cache_floats = total


def _solve_shrunken(
    dual: SplitDual, active: ndarray, cache: ColumnCache, tol: float, control: Control
) -> None:
    """Solve for the `active` samples alone, then update the gradient of the others."""
    rows, others = np.flatnonzero(active), np.flatnonzero(~active)
    part = dual.part(rows)
    before = part.net()
    with _beside(cache, control):
        optimise(part, tol, control)
    change = part.net() - before
    cached = (change != 0) & (cache.slots[rows] >= 0)
    if cached.any():
        cache.subtract(rows[cached], change[cached], dual.gradient)
    moved = np.flatnonzero((change != 0) & ~cached)
    dual.gradient[others] -= dual.points[others].apply(part.points[moved], change[moved])
    dual.beta[:, rows], dual.gradient[rows] = part.beta, part.gradient
    control.evaluations += len(others) * len(moved)


def _solve_working_set(
    dual: SplitDual, rows: ndarray, cache: ColumnCache, tol: float, control: Control, keep_all: bool
) -> None:
    """Solve for the samples in `rows` with the others fixed, then update the gradient."""
    part = dual.part(rows)
    before, was_free = part.net(), part.free()
    _solve_whole(part, tol, control)
    change = part.net() - before
    cached = (change != 0) & (cache.slots[rows] >= 0)
    if dual.points.is_costly():
        wanted = (change != 0) & ~cached & (keep_all | (was_free & part.free()).any(axis=0))
        cached |= wanted & (wanted.cumsum() <= cache.capacity - cached.sum())
    if cached.any():
        cache.subtract(rows[cached], change[cached], dual.gradient)
    moved = np.flatnonzero((change != 0) & ~cached)
    dual.gradient -= dual.points.apply(part.points[moved], change[moved])
    dual.beta[:, rows], dual.gradient[rows] = part.beta, part.gradient
    control.evaluations += len(dual) * len(moved)


def is_filled_at_once(points: Points) -> bool:
    return len(points) <= _FILLED_AT_ONCE and points.is_costly()


def _solve_whole(dual: SplitDual, tol: float, control: Control) -> None:
    """Give pair steps and Newton steps about equal time, since either may be the quicker."""
    cache, size = _Cache(dual, control), len(dual)
    if not cache.is_whole and (
        is_filled_at_once(dual.points) or not dual.points.has_column_source()
    ):
        cache.fill()
    count = size // 2 + 16
    while not take_steps(dual, cache, tol, control, count) and control.steps_left():
        sides, rows = np.nonzero(dual.free())
        n_free, steps = len(rows), 0
        # Costs are in pair steps, one of which takes about as long as 8·size multiplications.
        # The constant is the time that a call from Python takes.
        cost = (n_free * (n_free**2 / 6 + 40 * n_free + size) + 2e5) / (8 * size)
        if 2 < n_free <= min(_MOST_FREE_FOR_NEWTON, cache.capacity) and cost <= 2 * count:
            steps = _take_newton_steps(dual, sides, rows, cache, control)
        count = max(32, int(cost + steps * n_free * (n_free + 60) / (3 * size)))


def _take_newton_steps(
    dual: SplitDual, sides: ndarray, rows: ndarray, cache: ColumnCache, control: Control
) -> int:
    before, slopes = dual.beta[sides, rows], dual.gradient[rows] - dual.shifts()[sides]
    free = State(before.copy(), slopes, dual.lower[sides, rows], dual.upper[sides, rows])
    hessian = cache.columns[cache.load(rows)[:, None], rows]
    groups = np.array([sides * dual.two_sums == group for group in (0, 1)], dtype=float)
    steps = grouped_newton_steps(free, hessian, groups, control.steps_left())
    dual.beta[sides, rows] = free.beta
    cache.subtract(rows, free.beta - before, dual.gradient)
    control.record(steps, dual)  # type: ignore[arg-type]
    return steps


def take_steps(
    dual: SplitDual,
    cache: ColumnCache,
    tol: float,
    control: Control,
    count: int,
    flat: float = FLAT,
) -> bool:
    """Take up to `count` pair steps, fetching columns as needed. Returns whether `tol` was met."""
    stop, terms = control.steps + count, (dual.epsilon, dual.two_sums, flat, tol * (1 - 1e-6))
    while allowed := min(stop - control.steps, control.slice_of_steps(len(dual))):
        steps, missing = split_pair_steps(dual.state, cache.arrays, *terms, allowed)
        control.record(steps, dual)  # type: ignore[arg-type]
        if missing >= 0:
            cache.load(np.array([missing]))
        elif steps < allowed:
            return True
    return False
