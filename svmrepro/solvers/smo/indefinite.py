"""Following LIBSVM's path, for kernels that are not positive semi-definite.

Such a problem has many local optima, and every choice of a pair decides which one is reached. So
this takes second-order steps alone, with kernel values in single precision, and sets multipliers
aside at the same moments as LIBSVM. "LIBSVM: A Library for Support Vector Machines" has the rules.
"""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from svmrepro.solvers.smo.cache import ColumnCache
from svmrepro.solvers.smo.dual import Control
from svmrepro.solvers.smo.split_decomposition import take_steps
from svmrepro.solvers.smo.split_dual import SplitDual
from svmrepro.solvers.smo.working_set import SMALL_PROBLEM

_FLAT = 1e-12  # stands in for a curvature that is not positive
_STEPS_BETWEEN_SHRINKING = 1000
_NEARLY_SOLVED = 10  # times tol: here every multiplier is taken back, once


class _SinglePrecisionCache(ColumnCache):
    """A step leaves its two gradients equal, but for the rounding that then decides their order."""

    def fill(self) -> None:
        super().fill()
        if self.capacity == len(self.slots):
            self.columns[:] = self.columns.astype(np.float32)

    def load(self, rows: ndarray) -> ndarray:
        slots = super().load(rows)
        self.columns[slots] = self.columns[slots].astype(np.float32)
        return slots


def follow_libsvm(dual: SplitDual, tol: float, control: Control, *, shrinking: bool) -> None:
    """Improve `dual` in place until its gap is within `tol`, or no steps are left."""
    cache = _SinglePrecisionCache(dual, control)  # type: ignore[arg-type]
    if len(dual) <= SMALL_PROBLEM:
        cache.fill()
    period = min(int(np.count_nonzero(dual.lower < dual.upper)), _STEPS_BETWEEN_SHRINKING)
    active, count, was_restored = dual, period, False
    while control.steps_left():
        if take_steps(active, cache, tol, control, count, _FLAT):
            if active is dual:
                return
            active, count = dual, 1
        elif shrinking:
            ranges = active.ranges()
            if not was_restored and active.gap() <= _NEARLY_SOLVED * tol:
                active, was_restored = dual, True
            active, count = _shrunken(active, ranges), period


def take_exact_steps(dual: SplitDual, tol: float, control: Control) -> None:
    """Finish the local optimum at hand in double precision."""
    cache = ColumnCache(dual, control)  # type: ignore[arg-type]
    take_steps(dual, cache, tol, control, control.max_steps, _FLAT)


def _shrunken(dual: SplitDual, ranges: list[tuple[float, float]]) -> SplitDual:
    """The same multipliers and gradient, with those that violate nothing held where they are."""
    top, bottom = np.array(ranges).T[:, :, None]
    slopes = dual.gradient - dual.shifts()[:, None]
    held = (dual.beta <= dual.lower) & (slopes < bottom) | (dual.beta >= dual.upper) & (
        slopes > top
    )
    lower, upper = np.where(held, dual.beta, [dual.lower, dual.upper])
    return replace(dual, lower=lower, upper=upper)
