"""The steps within a working set whose size the caller has fixed.

Pair steps take turns with Newton steps, as in `steps.py`. Published step counts rest on this rule,
and rounding decides many of its choices. So it keeps the plain Cholesky factor and the line search
with which they were measured, where every other route uses the factor of `newton.py`.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner, compiled_sum, compiled_with_arrays
from svmrepro.solvers.smo.control import Control
from svmrepro.solvers.smo.pairs import FLAT, State, move
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.rows import KernelRows
from svmrepro.solvers.smo.steps import first_turn, is_worth_newton, next_turn, take_pair_steps

# Added to the diagonal, as a share of it, since the free samples may be linearly dependent.
_JITTER = 1e-12


def solve_fixed_set(problem: Problem, cache: KernelRows, tol: float, control: Control) -> None:
    """Step until the gap is within `tol`, or no steps are left. `cache` has room for every row."""
    size = len(problem)
    turn = first_turn(size)
    while control.steps_left():
        with control.at_most(turn):
            if take_pair_steps(problem, cache, tol, control):
                return
        free, steps = np.flatnonzero(problem.free()), 0
        if control.steps_left() and is_worth_newton(len(free), size, turn):
            slots = cache.load(free)
            steps = _newton_steps(problem.state, cache.matrix, free, slots, control.steps_left())
            control.record(steps, problem.beta)
        turn = next_turn(len(free), size, steps)


@compiled_with_arrays
def _newton_steps(
    state: State, matrix: ndarray, free: ndarray, slots: ndarray, max_steps: int
) -> int:
    """Improve the multipliers `free`, whose rows are in `slots`. Returns the steps taken."""
    beta, gradient, _, _ = state
    size = len(free)
    hessian, factor = np.empty((size, size)), np.empty((size, size))
    start, slopes, moving = np.empty(size), np.empty(size), np.empty(size)
    for a in range(size):
        start[a], slopes[a], moving[a] = beta[free[a]], gradient[free[a]], 1.0
        for b in range(size):
            hessian[a, b] = factor[a, b] = matrix[slots[a], free[b]]
    if not _factorise(factor):
        return 0
    direction, scratch = np.empty(size), np.empty(size)
    steps = 0
    while steps < min(max_steps, size - 1):
        _find_direction(factor, slopes, moving, direction, scratch)
        blocked = _search(state, free, hessian, direction, slopes, scratch)
        steps += 1
        if blocked < 0:
            break
        moving[blocked] = 0.0
        _delete(factor, blocked, scratch)
    for a in range(size):
        _add(gradient, start[a] - beta[free[a]], matrix[slots[a]], np.int64(0))
    return steps


@compiled_inner
def _add(target: ndarray, factor: float, source: ndarray, first: int) -> None:
    # Unsigned indices spare numba the test for negative ones, which would stop vectorisation.
    for k in range(np.uint64(first), np.uint64(len(target))):
        target[k] += factor * source[k]


@compiled_sum
def _dot(left: ndarray, right: ndarray, first: int) -> float:
    total = 0.0
    for k in range(np.uint64(first), np.uint64(len(left))):
        total += left[k] * right[k]
    return total


@compiled_inner
def _factorise(matrix: ndarray) -> bool:
    """Overwrite the upper triangle with R, where RᵀR is the matrix; False if it is indefinite."""
    for a in range(len(matrix)):
        row = matrix[a]
        row[a] += _JITTER * row[a] + FLAT
        for b in range(a):
            _add(row, -matrix[b, a], matrix[b], a)
        if not row[a] > 0:
            return False
        scale = 1 / np.sqrt(row[a])
        for b in range(a, len(row)):
            row[b] *= scale
    return True


@compiled_inner
def _solve(factor: ndarray, x: ndarray) -> None:
    """Overwrite x with (RᵀR)⁻¹x."""
    for a in range(len(x)):
        x[a] /= factor[a, a]
        _add(x, -x[a], factor[a], a + 1)
    for a in range(len(x) - 1, -1, -1):
        x[a] = (x[a] - _dot(factor[a], x, a + 1)) / factor[a, a]


@compiled_inner
def _find_direction(
    factor: ndarray, slopes: ndarray, moving: ndarray, direction: ndarray, scratch: ndarray
) -> None:
    """Newton's direction in the multipliers where `moving` is 1, with a sum of zero."""
    zero = np.int64(0)
    count = _dot(moving, moving, zero)
    level = _dot(slopes, moving, zero) / count
    for a in range(len(moving)):
        slopes[a] -= level
        direction[a], scratch[a] = slopes[a] * moving[a], moving[a]
    _solve(factor, direction)
    _solve(factor, scratch)
    _add(direction, -_dot(direction, moving, zero) / _dot(scratch, moving, zero), scratch, zero)
    _add(direction, -_dot(direction, moving, zero) / count, moving, zero)


@compiled_inner
def _search(
    state: State,
    free: ndarray,
    hessian: ndarray,
    direction: ndarray,
    slopes: ndarray,
    slope_change: ndarray,
) -> int:
    """Go to the optimum along `direction`. Returns the multiplier that met a bound first, or −1."""
    beta, _, lower, upper = state
    zero = np.int64(0)
    for a in range(len(free)):
        slope_change[a] = _dot(hessian[a], direction, zero) if direction[a] else 0.0
    step = _dot(slopes, direction, zero) / max(_dot(slope_change, direction, zero), FLAT)
    blocked = -1
    for a, k in enumerate(free):
        if direction[a]:
            room = ((upper[k] if direction[a] > 0 else lower[k]) - beta[k]) / direction[a]
            if room < step:
                step, blocked = room, a
    if not 0 <= step < np.inf:
        return -1
    for a, k in enumerate(free):
        move(state, k, step * direction[a])
    _add(slopes, -step, slope_change, zero)
    return blocked


@compiled_inner
def _delete(factor: ndarray, removed: int, carry: ndarray) -> None:
    """Replace row and column `removed` by the identity's, rotating that row into those below."""
    size = len(carry)
    for a in range(size):
        carry[a] = factor[removed, a]
        factor[removed, a] = factor[a, removed] = 0.0
    factor[removed, removed] = 1.0
    for a in range(removed + 1, size):
        row = factor[a]
        length = np.sqrt(row[a] ** 2 + carry[a] ** 2)
        cosine, sine = row[a] / length, carry[a] / length
        for b in range(np.uint64(a), np.uint64(size)):
            row[b], carry[b] = cosine * row[b] + sine * carry[b], cosine * carry[b] - sine * row[b]
