"""A factor UᵀDU of the free multipliers' matrix, kept from one Newton step, and one C, to the next.

Few multipliers become free or bounded at a time. Each costs free² to add or remove, where a new
factor would cost free³. U has ones on its diagonal. A removed member leaves a gap, whose row of U
and entry of D are zero. Gaps also pad the factor, so that every loop takes four rows at a time.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner, compiled_sum, inlined
from svmrepro.solvers.smo.pairs import FLAT

# Added to the diagonal, as a share of it, since the free samples may be linearly dependent.
_JITTER = 1e-11
_MOST_MEMBERS = 1500
# The entries of `Factor.counts`. The first includes the gaps.
LENGTH, GAPS = 0, 1
# The rows of `Factor.vectors`. Two are D⁻¹U⁻ᵀ times some vector, and `remove` keeps them so.
PIVOTS, SLOPES, ONES, _COLUMN, DIRECTION, CHANGES, RISE, FALL = range(8)


class Factor(NamedTuple):
    upper: ndarray
    members: ndarray  # positions in the whole problem
    vectors: ndarray
    counts: ndarray

    @classmethod
    def of(cls, n_samples: int, most_floats: int) -> "Factor":
        """An empty factor, for as many of the samples as fit."""
        most = max(0, min(n_samples + 3, _MOST_MEMBERS, int(most_floats**0.5) - 4)) // 4 * 4
        # A width that is no multiple of eight spreads a column over the processor's cache.
        upper = np.empty((most, most | 4))
        return cls(upper, np.zeros(most, int), np.zeros((8, most)), np.zeros(2, int))


@inlined
def extent(factor: Factor) -> int:
    """The length with its padding."""
    return (factor.counts[LENGTH] + 3) & -4


@compiled_inner
def append(factor: Factor, member: int, row: ndarray, diagonal: float) -> None:
    """Add a member, given its row of K, unless rounding makes its pivot negative."""
    upper, members, vectors, counts = factor
    length, pivots, column = counts[LENGTH], vectors[PIVOTS], vectors[_COLUMN]
    if length % 4 == 0:
        _pad(factor, length, length + 4)
    size = length // 4 * 4 + 4
    for a in range(size):
        column[a] = row[np.uint64(members[a])]
    solve_transposed(upper, column, size)
    scaled = vectors[DIRECTION]
    divide_by_pivots(column, pivots, scaled, size)
    pivot = diagonal * (1 + _JITTER) + FLAT - dot(column, scaled, size)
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
    pivots, slopes, ones, carry = vectors[PIVOTS], vectors[SLOPES], vectors[ONES], vectors[_COLUMN]
    own = upper[removed]
    for b in range(first, removed + 1):
        carry[b] = 0.0
    for b in range(np.uint64(removed + 1), np.uint64(size)):
        carry[b], own[b] = own[b], 0.0
    carried = pivots[removed], slopes[removed], ones[removed]
    pivots[removed] = slopes[removed] = ones[removed] = 0.0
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

    `carried` holds the removed row's weight and its entries of SLOPES and ONES. Returns the
    rotation's three factors, and those three numbers after it.
    """
    carry, pivot, (weight, slope, one) = vectors[_COLUMN], vectors[PIVOTS, a], carried
    if not pivot:
        return (0.0, 1.0, 0.0), carried
    p = carry[a]
    vectors[PIVOTS, a] = grown = pivot + weight * p * p
    inverse = 1 / grown
    cosine, sine = pivot * inverse, weight * p * inverse
    for b in range(np.uint64(a + 1), np.uint64(end)):
        row[b], carry[b] = cosine * row[b] + sine * carry[b], carry[b] - p * row[b]
    own_slope, own_one = vectors[SLOPES, a], vectors[ONES, a]
    vectors[SLOPES, a] = cosine * own_slope + sine * slope
    vectors[ONES, a] = cosine * own_one + sine * one
    return (p, cosine, sine), (weight * cosine, slope - p * own_slope, one - p * own_one)


@compiled_inner
def close_gaps(factor: Factor, kept: ndarray) -> None:
    """Move the members together. `kept` is room for their positions."""
    upper, members, vectors, counts = factor
    length = 0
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
def dot(left: ndarray, right: ndarray, size: int) -> float:
    total = 0.0
    for k in range(size):
        total += left[k] * right[k]
    return total


@compiled_inner
def divide_by_pivots(x: ndarray, pivots: ndarray, out: ndarray, size: int) -> None:
    """D⁻¹x, with zero in the gaps."""
    for a in range(size):
        out[a] = x[a] / (pivots[a] if pivots[a] else np.inf)


@compiled_inner
def solve_transposed(upper: ndarray, x: ndarray, size: int) -> None:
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
def solve(upper: ndarray, x: ndarray, size: int) -> None:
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
