"""Newton steps with a Cholesky factor that is kept from one call, and one C, to the next.

Few multipliers become free or bounded between calls. Each costs free² to add or remove, where a
new factor would cost free³.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner, compiled_sum
from svmrepro.solvers.smo.pairs import FLAT, State, move

# Added to the diagonal, as a share of it, since the free samples may be linearly dependent.
_JITTER = 1e-11
_MOST_MEMBERS = 1500


class Factor(NamedTuple):
    """An upper triangular R, where RᵀR is the matrix of the first `size[0]` members."""

    upper: ndarray
    members: ndarray  # positions in the whole problem
    size: ndarray
    scratch: ndarray  # three vectors

    @staticmethod
    def floats_wanted(n_samples: int) -> int:
        return (min(n_samples, _MOST_MEMBERS) + 1) ** 2

    @classmethod
    def within(cls, memory: ndarray, n_samples: int) -> "Factor":
        """An empty factor, whose matrix takes the start of the flat array `memory`."""
        most = max(0, min(n_samples, _MOST_MEMBERS, int(len(memory) ** 0.5) - 1))
        # An odd width spreads a column over the sets of the processor's cache.
        upper = memory[: most * (most | 1)].reshape(most, most | 1)
        return cls(upper, np.empty(most, int), np.zeros(1, int), np.empty((3, most)))


@compiled_inner
def keep_free(factor: Factor, state: State, place: ndarray) -> None:
    """Remove the members that are not free. `place` gives their positions in `state`, or −1."""
    beta, _, lower, upper = state
    for a in range(factor.size[0] - 1, -1, -1):
        k = place[factor.members[a]]
        if k < 0 or not lower[k] < beta[k] < upper[k]:
            _remove(factor, a)


@compiled_inner
def append(factor: Factor, member: int, row: ndarray, diagonal: float, place: ndarray) -> None:
    """Add a member, given its row of the matrix, unless rounding makes its pivot negative."""
    upper, members, size, column = factor.upper, factor.members, factor.size[0], factor.scratch[2]
    for a in range(size):
        column[a] = row[place[members[a]]]
    _solve_transposed(upper, column, size)
    pivot = diagonal * (1 + _JITTER) + FLAT - _dot(column, column, size)
    if pivot > 0:
        for a in range(size):
            upper[a, size] = column[a]
        upper[size, size], members[size] = np.sqrt(pivot), member
        factor.size[0] += 1


@compiled_inner
def newton_steps(factor: Factor, state: State, place: ndarray) -> int:
    """Move the members to their optimum, removing each that meets a bound. Returns the steps.

    The gradient is left for the caller to update.
    """
    upper, members = factor.upper, factor.members
    slopes, ones, direction = factor.scratch[0], factor.scratch[1], factor.scratch[2]
    size, steps = factor.size[0], 0
    for a in range(size):
        slopes[a] = state.gradient[place[members[a]]] - state.gradient[place[members[0]]]
        ones[a] = 1.0
    # Both vectors are kept multiplied by R⁻ᵀ, so that a step needs one triangular solve.
    _solve_transposed(upper, slopes, size)
    _solve_transposed(upper, ones, size)
    while size > 1:
        level = _dot(slopes, ones, size) / _dot(ones, ones, size)
        for a in range(size):
            slopes[a] = direction[a] = slopes[a] - level * ones[a]
        _solve(upper, direction, size)
        step, blocked = _advance(state, members[:size], place, direction)
        steps += 1
        if blocked < 0:
            break
        for a in range(size):
            slopes[a] *= 1 - step
        _remove(factor, blocked)
        size -= 1
    return steps


@compiled_inner
def _advance(
    state: State, members: ndarray, place: ndarray, direction: ndarray
) -> tuple[float, int]:
    """Take the step, or the share of it up to a bound. Returns that, and the blocked member."""
    beta, _, lower, upper = state
    mean = 0.0
    for a in range(len(members)):
        mean += direction[a]
    if not abs(mean) < np.inf:
        return 0.0, -1
    mean /= len(members)
    step, blocked = 1.0, -1
    for a in range(len(members)):
        direction[a] -= mean
        k = place[members[a]]
        room = upper[k] - beta[k] if direction[a] > 0 else beta[k] - lower[k]
        if room < step * abs(direction[a]):
            step, blocked = room / abs(direction[a]), a
    for a in range(len(members)):
        move(state, place[members[a]], step * direction[a])
    return step, blocked


@compiled_inner
def _remove(factor: Factor, removed: int) -> None:
    """Drop a member, rotating its row into those below it, and the first two vectors alike."""
    upper, members, scratch, last = factor.upper, factor.members, factor.scratch, factor.size[0] - 1
    carry, one = scratch[2], np.uint64(1)
    for a in range(removed + 1):
        row = upper[a]
        for b in range(np.uint64(removed), np.uint64(last)):
            row[b] = row[b + one]
    for b in range(np.uint64(removed), np.uint64(last)):
        carry[b] = upper[removed, b]
    slope, unit = scratch[0, removed], scratch[1, removed]
    for a in range(removed, last):
        row, below = upper[a], upper[a + 1]
        scale = 1 / np.sqrt(below[a + 1] ** 2 + carry[a] ** 2)
        cosine, sine = below[a + 1] * scale, carry[a] * scale
        for b in range(np.uint64(a), np.uint64(last)):
            entry, carried = below[b + one], carry[b]
            row[b], carry[b] = cosine * entry + sine * carried, cosine * carried - sine * entry
        entry = scratch[0, a + 1]
        scratch[0, a], slope = cosine * entry + sine * slope, cosine * slope - sine * entry
        entry = scratch[1, a + 1]
        scratch[1, a], unit = cosine * entry + sine * unit, cosine * unit - sine * entry
        members[a] = members[a + 1]
    factor.size[0] = last


@compiled_sum
def _dot(left: ndarray, right: ndarray, size: int) -> float:
    total = 0.0
    for k in range(size):
        total += left[k] * right[k]
    return total


@compiled_inner
def _solve_transposed(upper: ndarray, x: ndarray, size: int) -> None:
    """Overwrite x with R⁻ᵀx, four rows of R at a time."""
    for a in range(0, size - 3, 4):
        r0, r1, r2, r3 = upper[a], upper[a + 1], upper[a + 2], upper[a + 3]
        x0 = x[a] * (1 / r0[a])
        x1 = (x[a + 1] - x0 * r0[a + 1]) * (1 / r1[a + 1])
        x2 = (x[a + 2] - x0 * r0[a + 2] - x1 * r1[a + 2]) * (1 / r2[a + 2])
        x3 = (x[a + 3] - x0 * r0[a + 3] - x1 * r1[a + 3] - x2 * r2[a + 3]) * (1 / r3[a + 3])
        x[a], x[a + 1], x[a + 2], x[a + 3] = x0, x1, x2, x3
        # Unsigned indices spare numba the test for negative ones, which would stop vectorisation.
        for k in range(np.uint64(a + 4), np.uint64(size)):
            x[k] = x[k] - x0 * r0[k] - x1 * r1[k] - x2 * r2[k] - x3 * r3[k]
    for a in range(size - size % 4, size):
        x[a] /= upper[a, a]
        for b in range(a + 1, size):
            x[b] -= x[a] * upper[a, b]


@compiled_sum
def _solve(upper: ndarray, x: ndarray, size: int) -> None:
    """Overwrite x with R⁻¹x, four rows of R at a time."""
    for a in range(size - 1, size - size % 4 - 1, -1):
        for b in range(a + 1, size):
            x[a] -= x[b] * upper[a, b]
        x[a] /= upper[a, a]
    for a in range(size - size % 4 - 4, -1, -4):
        r0, r1, r2, r3 = upper[a], upper[a + 1], upper[a + 2], upper[a + 3]
        s0 = s1 = s2 = s3 = 0.0
        for k in range(np.uint64(a + 4), np.uint64(size)):
            s0, s1 = s0 + r0[k] * x[k], s1 + r1[k] * x[k]
            s2, s3 = s2 + r2[k] * x[k], s3 + r3[k] * x[k]
        x3 = (x[a + 3] - s3) / r3[a + 3]
        x2 = (x[a + 2] - s2 - x3 * r2[a + 3]) / r2[a + 2]
        x1 = (x[a + 1] - s1 - x3 * r1[a + 3] - x2 * r1[a + 2]) / r1[a + 1]
        x0 = (x[a] - s0 - x3 * r0[a + 3] - x2 * r0[a + 2] - x1 * r0[a + 1]) / r0[a]
        x[a], x[a + 1], x[a + 2], x[a + 3] = x0, x1, x2, x3
