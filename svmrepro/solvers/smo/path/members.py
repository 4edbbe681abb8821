"""A working set on a stored kernel matrix, with a compact copy of the rows that it uses.

The copy holds Hᵢⱼ = (Kᵢᵢ + Kⱼⱼ)/2 − Kᵢⱼ, half the squared distance in feature space. Steps keep
Σβ, so −H changes the gradient as K does, up to a constant. Unlike K, it keeps its digits in single
precision when γ is small. Members are added at the end, so rows stay valid from one C to the next.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.kernels.vectors import add_four
from svmrepro.runtime.compiled import compiled_inner, inlined

# The entries of `Members.counts`: the members, the room in a row, and the floats in use.
SIZE, _WIDTH, _USED = range(3)
# Vectors are padded to a multiple of this, which spares their loops a scalar remainder.
PADDING = 32
# A set is kept while it exceeds what is wanted by no more than this factor.
_GROWTH = 1.8


class Members(NamedTuple):
    """The first `counts[SIZE]` entries of a vector belong to the members."""

    rows: ndarray  # their positions in the whole problem
    place: ndarray  # the inverse of `rows`, with −1 for the others
    halves: ndarray  # Kᵢᵢ/2
    starts: ndarray  # where each row begins in the block
    filled: ndarray  # how many of its entries are there
    block: ndarray  # flat
    counts: ndarray

    @classmethod
    def within(cls, block: ndarray, n_samples: int) -> "Members":
        """An empty set. The block must have room for four padded rows."""
        rows, place, starts, filled = np.zeros((4, n_samples + PADDING), int)
        place -= 1
        return cls(rows, place, np.zeros(len(rows)), starts, filled, block, np.zeros(3, int))


@inlined
def padded(size: int) -> int:
    return (size + PADDING - 1) & -PADDING


@compiled_inner
def clear(members: Members) -> None:
    for k in members.rows[: members.counts[SIZE]]:
        members.place[k] = -1
    members.counts[SIZE] = members.counts[_WIDTH] = members.counts[_USED] = 0


@compiled_inner
def admit(members: Members, wanted: ndarray, diagonal: ndarray) -> None:
    """Make these samples members. The others stay, unless they are too many."""
    rows, place, counts = members.rows, members.place, members.counts
    size = counts[SIZE]
    needed = size
    for k in wanted:
        needed += place[k] < 0
    room = padded(min(len(diagonal), int(_GROWTH * len(wanted))))
    if needed > min(room, counts[_WIDTH]):
        clear(members)
        size, counts[_WIDTH] = 0, room
    for k in wanted:
        if place[k] < 0:
            rows[size], members.halves[size], members.filled[size] = k, diagonal[k] / 2, 0
            place[k] = size
            size += 1
    for a in range(size, padded(size)):
        rows[a], members.halves[a] = rows[0], members.halves[0]
    counts[SIZE] = size


@inlined
def make_room(members: Members) -> None:
    """Forget every row unless four more fit."""
    counts = members.counts
    if counts[_USED] + 4 * counts[_WIDTH] > len(members.block):
        counts[_USED] = 0
        for a in range(counts[SIZE]):
            members.filled[a] = 0


@inlined
def load(members: Members, matrix: ndarray, a: int) -> int:
    """Where a member's row of H begins. It is copied from K when first needed."""
    counts, first = members.counts, members.filled[a]
    if first == 0:
        members.starts[a] = counts[_USED]
        counts[_USED] += counts[_WIDTH]
    row = members.block[members.starts[a] :]
    if first < counts[SIZE]:
        end, source = padded(counts[SIZE]), matrix[members.rows[a]]
        _copy(source, members.rows, members.halves, members.halves[a], row, first, end)
        members.filled[a] = counts[SIZE]
    return members.starts[a]


@compiled_inner
def _copy(
    source: ndarray, rows: ndarray, halves: ndarray, own: float, row: ndarray, first: int, end: int
) -> None:
    for b in range(np.uint64(first), np.uint64(end)):
        row[b] = own + halves[b] - source[np.uint64(rows[b])]


@compiled_inner
def add_member_rows(
    gradient: ndarray, members: Members, matrix: ndarray, moved: ndarray, changes: ndarray
) -> None:
    """Update the members' gradient for `changes` in the multipliers of those in `moved`."""
    last, kind = len(moved) - 1, gradient.dtype.type
    changes[last + 1] = changes[last + 2] = changes[last + 3] = 0.0
    for at in range(0, len(moved), 4):
        make_room(members)
        a = members.block[load(members, matrix, moved[at]) :]
        b = members.block[load(members, matrix, moved[min(at + 1, last)]) :]
        c = members.block[load(members, matrix, moved[min(at + 2, last)]) :]
        d = members.block[load(members, matrix, moved[min(at + 3, last)]) :]
        fa, fb, fc, fd = changes[at], changes[at + 1], changes[at + 2], changes[at + 3]
        add_four(gradient, (a, b, c, d), (kind(fa), kind(fb), kind(fc), kind(fd)))


@compiled_inner
def subtract_rows(
    gradient: ndarray,
    matrix: ndarray,
    ridge: ndarray,
    moved: ndarray,
    changes: ndarray,
    level: float,
) -> float:
    """Update the whole gradient likewise, from K. Returns the gain in the objective.

    Subtracting a `level` near the intercept keeps a small gain from drowning in rounding errors.
    """
    last, gain = len(moved) - 1, 0.0
    for at, k in enumerate(moved):
        gain += changes[at] * (gradient[k] - level)
        gradient[k] -= changes[at] * ridge[k]
    changes[last + 1] = changes[last + 2] = changes[last + 3] = 0.0
    for at in range(0, len(moved), 4):
        a, b = matrix[moved[at]], matrix[moved[min(at + 1, last)]]
        c, d = matrix[moved[min(at + 2, last)]], matrix[moved[min(at + 3, last)]]
        factors = -changes[at], -changes[at + 1], -changes[at + 2], -changes[at + 3]
        add_four(gradient, (a, b, c, d), factors)
    for at, k in enumerate(moved):
        gain += changes[at] * (gradient[k] - level)
    return gain / 2
