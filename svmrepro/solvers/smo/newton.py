"""Newton steps, which move all the free multipliers at once.

At large C, pair steps zigzag among a few free multipliers. Here these move together, to their
optimum or until one meets a bound. That one is removed from the Cholesky factor,
and the rest go on.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_sum, compiled_with_arrays
from svmrepro.solvers.smo.pairs import FLAT, State, move

# Added to the diagonal, as a share of it, since the free samples may be linearly dependent.
_JITTER = 1e-12
# Beyond this many free multipliers Newton's matrices leave the processor's caches.
_MOST_FREE = 600


@compiled
def _cost(n_free: int, size: int) -> float:
    """Of the factorisation, in pair steps, which take about as long as 4·size multiplications."""
    return n_free * (n_free**2 / 6 + 40 * n_free + size) / (4 * size)


@compiled
def worth_newton(n_free: int, size: int, pair_steps: int) -> bool:
    """Whether Newton steps would take about as long as the pair steps before them, or less."""
    return 2 < n_free <= _MOST_FREE and _cost(n_free, size) <= 2 * pair_steps


@compiled
def pair_steps_until_newton(n_free: int, size: int, newton_steps: int) -> int:
    """How many pair steps take as long as these Newton steps did."""
    return max(32, int(_cost(n_free, size) + newton_steps * n_free * (n_free + 60) / (2 * size)))


@compiled_with_arrays
def newton_steps(
    state: State, columns: ndarray, free: ndarray, slots: ndarray, max_steps: int
) -> int:
    """Improve the multipliers `free`, whose columns are in `slots`. Returns the steps taken."""
    beta, gradient, _, _ = state
    size = len(free)
    hessian, factor = np.empty((size, size)), np.empty((size, size))
    start, slopes, moving = np.empty(size), np.empty(size), np.empty(size)
    for a in range(size):
        start[a], slopes[a], moving[a] = beta[free[a]], gradient[free[a]], 1.0
        for b in range(size):
            hessian[a, b] = factor[a, b] = columns[slots[a], free[b]]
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
        _add(gradient, start[a] - beta[free[a]], columns[slots[a]], np.int64(0))
    return steps


@compiled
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


@compiled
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


@compiled
def _solve(factor: ndarray, x: ndarray) -> None:
    """Overwrite x with (RᵀR)⁻¹x."""
    for a in range(len(x)):
        x[a] /= factor[a, a]
        _add(x, -x[a], factor[a], a + 1)
    for a in range(len(x) - 1, -1, -1):
        x[a] = (x[a] - _dot(factor[a], x, a + 1)) / factor[a, a]


@compiled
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


@compiled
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


@compiled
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
