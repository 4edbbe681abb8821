"""Newton steps, which move all the free multipliers at once.

At a large C, pair steps zigzag among a few free multipliers. Here these move together, to their
optimum or until one meets a bound. That one leaves the factor, and the rest go on.

The factor is UᵀDU of the free multipliers' matrix, where U has ones on its diagonal. A member costs
free² to add or remove, and a new factor free³, so the block solver keeps it from one C to the next.
A removed member leaves a gap, whose row of U and entry of D are zero. Gaps also pad the factor, so
that every loop takes four rows at a time.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner, compiled_sum, inlined
from svmrepro.solvers.smo.pairs import FLAT, State
from svmrepro.solvers.smo.rows import sample_of

# Added to the diagonal, since the free samples may be linearly dependent. It is a share of the
# entry, or of a typical one if that is larger: a sample at the origin has an entry of zero.
_JITTER = 1e-11
# The entries of `Factor.counts`. The first includes the gaps.
LENGTH, GAPS = 0, 1
# The rows of `Factor.vectors`. `remove` keeps the three after PIVOTS as D⁻¹U⁻ᵀ times the slopes,
# times ones, and times the flags of the members that belong to a second sum.
PIVOTS, _SLOPES, _ONES, _SECOND, _IN_SECOND, _COLUMN, _DIRECTION, CHANGES, _RISE, _FALL = range(10)


class Factor(NamedTuple):
    upper: ndarray
    members: ndarray  # positions of multipliers
    vectors: ndarray
    counts: ndarray


def empty_factor(n_members: int) -> Factor:
    most = (n_members + 3) // 4 * 4
    # A width that is no multiple of eight spreads a column over the processor's cache.
    upper, vectors = np.empty((most, most | 4)), np.zeros((_FALL + 1, most))
    return Factor(upper, np.zeros(most, np.int64), vectors, np.zeros(2, np.int64))


@inlined
def pose(factor: Factor, a: int, state: State, k: int, slope: float, in_second: bool) -> None:
    """Tell the member at `a` its slope, its sum, and the room of its multiplier, k of `state`."""
    entries = factor.vectors[:, a]
    entries[_SLOPES], entries[_IN_SECOND] = slope, in_second
    entries[_RISE], entries[_FALL] = state.upper[k] - state.beta[k], state.beta[k] - state.lower[k]


@compiled_inner
def newton_steps(factor: Factor, two_sums: bool, max_steps: int) -> int:
    """Find the CHANGES that take the posed members to their optimum. Returns the steps taken.

    Each member that meets a bound is removed, but keeps its entries of `members` and CHANGES.
    """
    vectors, size, steps = factor.vectors, extent(factor), 0
    pivots, slopes, changes = vectors[PIVOTS], vectors[_SLOPES], vectors[CHANGES]
    direction = vectors[_DIRECTION]
    for a in range(size):
        if not pivots[a]:
            slopes[a] = vectors[_IN_SECOND, a] = 0.0
        vectors[_ONES, a], vectors[_SECOND, a], changes[a] = 1.0, vectors[_IN_SECOND, a], 0.0
    # With these vectors kept multiplied by D⁻¹U⁻ᵀ, a step needs one triangular solve.
    for row in range(_SLOPES, _SECOND + two_sums):
        _solve_transposed(factor.upper, vectors[row], size)
        _divide_by_pivots(vectors[row], pivots, vectors[row], size)
    while size and steps < max_steps and _find_direction(factor.upper, vectors, size):
        step, blocked = _longest_step(vectors, size)
        steps += 1
        for a in range(size):
            changes[a] += step * direction[a]
            slopes[a] *= 1 - step
        if blocked < 0:
            break
        is_rising = direction[blocked] > 0
        changes[blocked] = vectors[_RISE, blocked] if is_rising else -vectors[_FALL, blocked]
        remove(factor, blocked)
        size = extent(factor)
    return steps


@compiled_sum
def _find_direction(upper: ndarray, vectors: ndarray, size: int) -> bool:
    """Fill in the Newton step that keeps the sums. Returns whether there is a finite one."""
    pivots, slopes, direction = vectors[PIVOTS], vectors[_SLOPES], vectors[_DIRECTION]
    in_second, count, n_second = vectors[_IN_SECOND], 0.0, 0.0
    for a in range(size):
        count += 1.0 if pivots[a] else 0.0
        n_second += in_second[a] if pivots[a] else 0.0
    _project(slopes, vectors[_ONES], pivots, size)
    if 0 < n_second < count:
        _project(vectors[_SECOND], vectors[_ONES], pivots, size)
        _project(slopes, vectors[_SECOND], pivots, size)
    for a in range(size):
        direction[a] = slopes[a]
    _solve(upper, direction, size)
    # Rounding errors must not change the sums, so each sum's mean step is taken out again.
    total = second_total = 0.0
    for a in range(size):
        total += direction[a] * (1 - in_second[a])
        second_total += direction[a] * in_second[a]
    mean, second_mean = total / max(count - n_second, 1.0), second_total / max(n_second, 1.0)
    for a in range(size):
        direction[a] -= (second_mean if in_second[a] else mean) if pivots[a] else 0.0
    return count > 1 and abs(total) + abs(second_total) < np.inf


@compiled_sum
def _project(vector: ndarray, axis: ndarray, pivots: ndarray, size: int) -> None:
    """Make `vector` orthogonal to `axis`, in the inner product that D weights."""
    along = norm = 0.0
    for a in range(size):
        along += pivots[a] * axis[a] * vector[a]
        norm += pivots[a] * axis[a] * axis[a]
    share = along / norm
    for a in range(size):
        vector[a] -= share * axis[a]


@compiled_inner
def _longest_step(vectors: ndarray, size: int) -> tuple[float, int]:
    """The share of the step that stays within the bounds, and the member that limits it or −1."""
    direction, changes = vectors[_DIRECTION], vectors[CHANGES]
    rise, fall, step, blocked = vectors[_RISE], vectors[_FALL], 1.0, -1
    for a in range(size):
        reached = changes[a] + step * direction[a]
        if ((reached > rise[a]) | (-reached > fall[a])) and direction[a]:
            room = (rise[a] if direction[a] > 0 else -fall[a]) - changes[a]
            if room / direction[a] < step:
                step, blocked = max(room / direction[a], 0.0), a
    return step, blocked


@compiled_inner
def typical_entry(diagonal: ndarray) -> float:
    """About the geometric mean of the positive entries, from the mean of their leading bits."""
    total = count = 0
    for k in range(len(diagonal)):
        total += int(np.float64(diagonal[k]).view(np.int64)) >> 40 if diagonal[k] > 0 else 0
        count += diagonal[k] > 0
    return float(np.int64(total // max(count, 1) << 40).view(np.float64))


@inlined
def extent(factor: Factor) -> int:
    """The length with its padding."""
    return (factor.counts[LENGTH] + 3) & -4


@compiled_inner
def append(factor: Factor, member: int, row: ndarray, diagonal: float, typical: float) -> None:
    """Add a member, given its row of K, unless rounding makes its pivot negative."""
    upper, members, vectors, counts = factor
    length, pivots, column = counts[LENGTH], vectors[PIVOTS], vectors[_COLUMN]
    if length % 4 == 0:
        _pad(factor, length, length + 4)
    size = length // 4 * 4 + 4
    for a in range(size):
        column[a] = row[np.uint64(sample_of(members[a], len(row)))]
    _solve_transposed(upper, column, size)
    scaled = vectors[_DIRECTION]
    _divide_by_pivots(column, pivots, scaled, size)
    pivot = diagonal + _JITTER * max(diagonal, typical) + FLAT - _dot(column, scaled, size)
    if pivot > 0:
        for a in range(length):
            upper[a, length] = scaled[a]
        pivots[length], members[length], counts[LENGTH] = pivot, member, length + 1


@compiled_inner
def _pad(factor: Factor, length: int, size: int) -> None:
    """Make gaps of the positions from `length` to `size`."""
    for a in range(size):
        for b in range(length, size):
            factor.upper[a, b] = 0.0
    for a in range(length, size):
        factor.vectors[PIVOTS, a], factor.members[a] = 0.0, 0


@compiled_inner
def remove(factor: Factor, removed: int) -> None:
    """Make a gap of a member, and rotate its row into those below it."""
    upper, _, vectors, counts = factor
    size, first = extent(factor), removed // 4 * 4
    pivots, carry, own = vectors[PIVOTS], vectors[_COLUMN], upper[removed]
    for b in range(first, removed + 1):
        carry[b] = 0.0
    for b in range(np.uint64(removed + 1), np.uint64(size)):
        carry[b], own[b] = own[b], 0.0
    entries = vectors[:, removed]
    carried = entries[PIVOTS], entries[_SLOPES], entries[_ONES], entries[_SECOND]
    entries[PIVOTS] = entries[_SLOPES] = entries[_ONES] = entries[_SECOND] = 0.0
    for a in range(first, size, 4):
        r0, r1, r2, r3 = upper[a], upper[a + 1], upper[a + 2], upper[a + 3]
        (p0, c0, s0), carried = _rotation(r0, a, a + 4, vectors, carried)
        (p1, c1, s1), carried = _rotation(r1, a + 1, a + 4, vectors, carried)
        (p2, c2, s2), carried = _rotation(r2, a + 2, a + 4, vectors, carried)
        (p3, c3, s3), carried = _rotation(r3, a + 3, a + 4, vectors, carried)
        # Unsigned indices spare numba the test for negative ones, which would stop vectorisation.
        for b in range(np.uint64(a + 4), np.uint64(size)):
            x, u0, u1, u2, u3 = carry[b], r0[b], r1[b], r2[b], r3[b]
            r0[b], x = c0 * u0 + s0 * x, x - p0 * u0
            r1[b], x = c1 * u1 + s1 * x, x - p1 * u1
            r2[b], x = c2 * u2 + s2 * x, x - p2 * u2
            r3[b], carry[b] = c3 * u3 + s3 * x, x - p3 * u3
    counts[GAPS] += 1
    while counts[LENGTH] and not pivots[counts[LENGTH] - 1]:
        counts[LENGTH] -= 1
        counts[GAPS] -= 1


@inlined
def _rotation(row: ndarray, a: int, end: int, vectors: ndarray, carried: tuple) -> tuple:
    """A Givens rotation without square roots, applied up to the column `end`.

    `carried` holds the removed row's weight and its entries of the three kept vectors. Returns the
    rotation's three factors, and those four numbers after it.
    """
    carry, pivot, (weight, slope, one, second) = vectors[_COLUMN], vectors[PIVOTS, a], carried
    if not pivot:
        return (0.0, 1.0, 0.0), carried
    p = carry[a]
    vectors[PIVOTS, a] = grown = pivot + weight * p * p
    inverse = 1 / grown
    cosine, sine = pivot * inverse, weight * p * inverse
    for b in range(np.uint64(a + 1), np.uint64(end)):
        row[b], carry[b] = cosine * row[b] + sine * carry[b], carry[b] - p * row[b]
    own_slope, own_one, own_second = vectors[_SLOPES, a], vectors[_ONES, a], vectors[_SECOND, a]
    vectors[_SLOPES, a] = cosine * own_slope + sine * slope
    vectors[_ONES, a] = cosine * own_one + sine * one
    vectors[_SECOND, a] = cosine * own_second + sine * second
    left = weight * cosine, slope - p * own_slope, one - p * own_one, second - p * own_second
    return (p, cosine, sine), left


@compiled_inner
def close_gaps(factor: Factor, kept: ndarray) -> None:
    """Move the members together. `kept` is room for their positions."""
    upper, members, vectors, counts = factor
    length = 0 * counts[LENGTH]  # a literal would have `_pad` compiled again
    for a in range(counts[LENGTH]):
        kept[length] = a
        length += vectors[PIVOTS, a] > 0
    for a in range(length):
        source, target = upper[kept[a]], upper[a]
        for b in range(np.uint64(a + 1), np.uint64(length)):
            target[b] = source[np.uint64(kept[b])]
        members[a], vectors[PIVOTS, a] = members[kept[a]], vectors[PIVOTS, kept[a]]
    counts[LENGTH], counts[GAPS] = length, 0
    _pad(factor, length, extent(factor))


@compiled_sum
def _dot(left: ndarray, right: ndarray, size: int) -> float:
    total = 0.0
    for k in range(size):
        total += left[k] * right[k]
    return total


@compiled_inner
def _divide_by_pivots(x: ndarray, pivots: ndarray, out: ndarray, size: int) -> None:
    """D⁻¹x, with zero in the gaps."""
    for a in range(size):
        out[a] = x[a] / (pivots[a] if pivots[a] else np.inf)


@compiled_inner
def _solve_transposed(upper: ndarray, x: ndarray, size: int) -> None:
    """Overwrite x with U⁻ᵀx."""
    for a in range(0, size, 4):
        r0, r1, r2, r3 = upper[a], upper[a + 1], upper[a + 2], upper[a + 3]
        x0 = x[a]
        x1 = x[a + 1] - x0 * r0[a + 1]
        x2 = x[a + 2] - x0 * r0[a + 2] - x1 * r1[a + 2]
        x3 = x[a + 3] - x0 * r0[a + 3] - x1 * r1[a + 3] - x2 * r2[a + 3]
        x[a + 1], x[a + 2], x[a + 3] = x1, x2, x3
        for k in range(np.uint64(a + 4), np.uint64(size)):
            x[k] = x[k] - x0 * r0[k] - x1 * r1[k] - x2 * r2[k] - x3 * r3[k]


@compiled_sum
def _solve(upper: ndarray, x: ndarray, size: int) -> None:
    """Overwrite x with U⁻¹x."""
    for a in range(size - 4, -1, -4):
        r0, r1, r2, r3 = upper[a], upper[a + 1], upper[a + 2], upper[a + 3]
        s0 = s1 = s2 = s3 = 0.0
        for k in range(np.uint64(a + 4), np.uint64(size)):
            s0, s1 = s0 + r0[k] * x[k], s1 + r1[k] * x[k]
            s2, s3 = s2 + r2[k] * x[k], s3 + r3[k] * x[k]
        x3 = x[a + 3] - s3
        x2 = x[a + 2] - s2 - x3 * r2[a + 3]
        x1 = x[a + 1] - s1 - x3 * r1[a + 3] - x2 * r1[a + 2]
        x0 = x[a] - s0 - x3 * r0[a + 3] - x2 * r0[a + 2] - x1 * r0[a + 1]
        x[a], x[a + 1], x[a + 2], x[a + 3] = x0, x1, x2, x3
