"""The one quadratic programme behind every large-margin model:

    maximise    linearᵀβ − ½βᵀ(K + diag(ridge))β
    subject to  lower ≤ β ≤ upper  and  Σβ = Σstart.

Its gradient is g = linear − (K + diag(ridge))β. A point is optimal when no multiplier that can
rise has a larger g than one that can fall. The largest such difference is the KKT gap.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points
from svmrepro.kernels.precomputed import PrecomputedPoints
from svmrepro.runtime.threads import serial_blas
from svmrepro.solvers.smo import accuracy, growing
from svmrepro.solvers.smo.decomposition import optimise
from svmrepro.solvers.smo.dual import Control, Dual
from svmrepro.solvers.smo.stored import stored_pair_steps

# Beyond this many samples, working sets are quicker than steps in the whole problem.
_MOST_FOR_WHOLE_STEPS = 6000


class UnboundedError(IllConditionedError):
    """The multipliers reached their ceiling or overflowed."""


@dataclass(frozen=True)
class Options:
    """How to solve. None stands for an automatic choice."""

    selection: str = "second_order"
    working_set_size: int | None = None
    tol: float = 1e-3
    max_steps: int | None = None
    cache_megabytes: float = 200

    def is_default(self) -> bool:
        """Whether the choice of steps is left to the solver, which may then take any route."""
        return self.selection == "second_order" and self.working_set_size is None

    def cache_floats(self) -> int:
        """How many float64 values the cache holds."""
        return int(self.cache_megabytes * 2**20 / 8)

    def step_limit(self, n_samples: int) -> int:
        """`max_steps`, or by default a limit that is lower where each step costs more."""
        few = self.selection == "max_gain" or 2 < (self.working_set_size or 0) < 32
        automatic = max(10**5 if few else 5 * 10**6, 100 * n_samples)
        return automatic if self.max_steps is None else self.max_steps


@dataclass
class QPResult:
    """Where a solve ended. It is optimal if `gap` is within `tol` and there is no `warning`."""

    beta: ndarray
    gradient: ndarray  # of every sample, also of those whose bounds are equal
    intercept: float  # the multiplier of the constraint on Σβ
    objective: float
    gap: float
    steps: int
    evaluations: int  # the entries of K computed
    warning: str


def solve_qp(
    points: Points,
    linear: ndarray,
    lower: ndarray,
    upper: ndarray,
    start: ndarray | None = None,
    *,
    ridge: ndarray | None = None,
    ceiling: float = np.inf,
    options: Options = Options(),
    whole_gradient: bool = True,
) -> QPResult:
    """Solve the problem above from `start`, by default zero, which must lie within the bounds.

    Every vector has an entry for each of `points`, and none is changed. Raises `UnboundedError`
    if a multiplier reaches `ceiling`, which a caller with infinite bounds should set. Without
    `whole_gradient`, the gradient may have single precision where that cannot affect the gap.
    """
    beta = np.zeros(len(points)) if start is None else np.array(start, dtype=float)
    if np.count_nonzero((beta < lower) | (beta > upper)):
        raise ValueError("The start of solve_qp must lie between the lower and upper bounds.")
    diagonal = points.diagonal() if ridge is None else points.diagonal() + ridge
    dual = Dual(points, ridge, diagonal, lower, upper, beta, np.array(linear, dtype=float))
    size = options.working_set_size or (None if options.selection == "second_order" else 2)
    cache_floats, tol = options.cache_floats(), options.tol
    control = Control(options.selection, size, cache_floats, options.step_limit(len(beta)), ceiling)
    start_sum, start_norm, warning = 0.0, 0.0, ""
    with serial_blas():
        magnitudes, asymmetry, indefinite = accuracy.inspect_kernel(points)
        if start is not None:
            start_sum, start_norm = beta.sum(), np.abs(beta).sum()
            dual.recompute_gradient(linear, control)
        if options.is_default() and growing.suits(points, len(points), cache_floats):
            growing.optimise_growing(dual, linear, tol, control, whole_gradient)
        if options.is_default() and ridge is None and not indefinite:
            _step_on_given_matrix(dual, tol, control)
        if start is None or not dual.gap() <= tol:
            optimise(dual, tol, control)
        norm = np.abs(beta).sum()
        # Nearly always, even this coarse bound shows that rounding errors do not matter.
        largest = magnitudes.max() * (start_norm + norm) + math.sqrt(linear @ linear)
        error = accuracy.EPSILON * largest + asymmetry * norm
        if not error < 1e-3 * tol and _correct_drift(dual, linear, tol, control):
            error = accuracy.gap_error(dual, linear, magnitudes, tol)
            warning = accuracy.rounding_warning(error, tol)
    # The objective is NaN or infinite if any multiplier or any entry of the gradient is.
    objective = float(beta @ (linear + dual.gradient) / 2)
    if control.diverged or not math.isfinite(objective):
        if indefinite:
            raise IllConditionedError(f"The problem has no optimum: {accuracy.INDEFINITE}")
        raise UnboundedError(
            "The multipliers grew without limit. Either rounding errors swamp the kernel matrix, "
            f"or it is not positive semi-definite. {accuracy.ADVICE}"
        )
    if indefinite:
        warning = accuracy.LOCAL_OPTIMUM
    elif abs(beta.sum() - start_sum) > 1e-8 * norm:
        warning = f"is inexact: rounding errors changed the multipliers' sum. {accuracy.ADVICE}"
    gap, work = float(max(dual.gap(), 0.0)), (control.steps, int(control.evaluations[0]))
    return QPResult(beta, dual.gradient, dual.intercept(), objective, gap, *work, warning)


def _step_on_given_matrix(dual: Dual, tol: float, control: Control) -> None:
    """Take the first steps on a precomputed matrix as it is. They finish most easy problems."""
    points, size = dual.points, len(dual)
    if (
        size <= _MOST_FOR_WHOLE_STEPS
        and isinstance(points, PrecomputedPoints)
        and points.is_whole()
    ):
        count = min(size // 2, control.steps_left())
        steps = stored_pair_steps(dual.state, points.matrix, dual.diagonal, tol, count)
        control.record(steps, dual)
        control.evaluations += 2 * steps * size


def _correct_drift(dual: Dual, linear: ndarray, tol: float, control: Control) -> bool:
    """Recompute the gradient, which large updates make drift, and go on if the gap reopens.

    Returns whether the gap of the recomputed gradient is within `tol`.
    """
    for attempts_left in (2, 1, 0):
        dual.recompute_gradient(linear, control)
        if dual.gap() <= tol or not (attempts_left and control.steps_left()):
            break
        optimise(dual, tol / 2, control)
    return dual.gap() <= tol
