"""Following LIBSVM's path, for kernels that are not positive semi-definite.

Such a problem has many local optima, and every choice of a pair decides which one is reached. So
this takes second-order steps alone, and sets multipliers aside at the same moments as LIBSVM.
Kernel values have single precision, as there: a step leaves its two gradients equal but for the
rounding, which then decides their order. "LIBSVM: A Library for Support Vector Machines" has the
rules.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_inner
from svmrepro.solvers.smo.control import Control
from svmrepro.solvers.smo.pairs import State, Terms, kkt_gap, survey_sum, two_sided_steps
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.rows import FINISHED, PAUSED, KernelRows, Rows, run_in_slices

_FLAT = 1e-12  # stands in for a curvature that is not positive
_STEPS_BETWEEN_SHRINKING = 1000
_NEARLY_SOLVED = 10  # times tol: here every multiplier is taken back, once
_FILLED_AT_ONCE = 1024
# The entries of `progress`: the steps until the next shrinking, and between two; and two flags.
_LEFT, _PERIOD, _IS_SHRUNKEN, _WAS_RESTORED = range(4)


def follow_libsvm(problem: Problem, tol: float, control: Control) -> None:
    """Improve `problem` in place until its gap is within `tol`, or no steps are left."""
    own = problem.with_two_sides()
    cache = KernelRows(own.points, own.diagonal, control, in_single=True)
    if len(own) <= _FILLED_AT_ONCE:
        cache.fill()
    active, progress = np.empty((2, len(own.beta))), np.empty(4, int)
    begin_path(own.state, active, progress)
    given = own.state, cache.rows, own.terms, active, progress, control.options.shrinking, tol
    run_in_slices(lambda count: libsvm_steps(*given, count), own.beta, cache, control)
    problem.beta[:] = own.beta if own is problem else own.net()


def finish_exactly(problem: Problem, tol: float, control: Control) -> None:
    """Finish the local optimum at hand in double precision."""
    own = problem.with_two_sides()
    cache = KernelRows(own.points, own.diagonal, control)
    given = own.state, cache.rows, own.terms, _FLAT, tol
    run_in_slices(lambda count: two_sided_steps(*given, count), own.beta, cache, control)
    problem.beta[:] = own.beta if own is problem else own.net()


@compiled
def begin_path(state: State, active: ndarray, progress: ndarray) -> None:
    """Prepare the arrays in which `libsvm_steps` keeps the active set's bounds and its place."""
    count = 0
    for k in range(len(state.beta)):
        count += state.lower[k] < state.upper[k]
    progress[_LEFT] = progress[_PERIOD] = max(1, min(count, _STEPS_BETWEEN_SHRINKING))
    progress[_WAS_RESTORED] = False
    _restore(state, active, progress)


@compiled
def libsvm_steps(
    state: State,
    rows: Rows,
    terms: Terms,
    active: ndarray,
    progress: ndarray,
    shrinking: bool,
    tol: float,
    max_steps: int,
) -> tuple[int, int]:
    """Like `two_sided_steps`, with LIBSVM's shrinking."""
    size, steps = len(state.beta), 0
    part = State(state.beta, state.gradient, active[0][:size], active[1][:size])
    while steps < max_steps:
        count = min(progress[_LEFT], max_steps - steps)
        taken, outcome = two_sided_steps(part, rows, terms, np.float64(_FLAT), tol, count)
        steps += taken
        progress[_LEFT] -= taken
        if outcome == FINISHED and progress[_IS_SHRUNKEN]:
            _restore(state, active, progress)
            progress[_LEFT] = 1
        elif outcome != PAUSED:
            return steps, outcome
        elif progress[_LEFT] == 0:
            progress[_LEFT] = progress[_PERIOD]
            if shrinking:
                _shrink(state, part, terms, active, progress, tol)
    return steps, PAUSED


@compiled_inner
def _restore(state: State, active: ndarray, progress: ndarray) -> None:
    for k in range(len(state.beta)):
        active[0, k], active[1, k] = state.lower[k], state.upper[k]
    progress[_IS_SHRUNKEN] = False


@compiled_inner
def _shrink(
    state: State, part: State, terms: Terms, active: ndarray, progress: ndarray, tol: float
) -> None:
    """Hold the multipliers that violate nothing where they are, by closing their bounds."""
    beta, gradient, lower, upper = part
    ranges = survey_sum(part, terms, np.int64(0)), survey_sum(part, terms, np.int64(1))
    if not progress[_WAS_RESTORED] and kkt_gap(part, terms) <= _NEARLY_SOLVED * tol:
        progress[_WAS_RESTORED] = True
        _restore(state, active, progress)
    for side in range(2):
        top, bottom, _, _ = ranges[side]
        for sample in range(len(gradient)):
            k, slope = side * len(gradient) + sample, gradient[sample] + terms[0] * (2 * side - 1)
            if (beta[k] <= lower[k] and slope < bottom) or (beta[k] >= upper[k] and slope > top):
                lower[k] = upper[k] = beta[k]
    progress[_IS_SHRUNKEN] = True
