"""The block solver's memory: a working set, with a compact copy of the rows of K that it uses.

The copy holds Hᵢⱼ = (Kᵢᵢ + Kⱼⱼ)/2 − Kᵢⱼ, half the squared distance in feature space. Steps keep
Σβ, so −H changes the gradient as K does, up to a constant. Unlike K, it keeps its digits in single
precision when γ is small. Members are added at the end, so rows stay valid from one C to the next.
"""

from threading import local
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.kernels.vectors import add_four
from svmrepro.runtime.compiled import compiled_inner, inlined
from svmrepro.solvers.smo.newton import Factor, empty_factor
from svmrepro.solvers.smo.rows import Rows, fetch, sample_of, subtract_rows

# The entries of `Members.counts`: the members, the room in a row, and the floats in use.
SIZE, _WIDTH, _USED = range(3)
# Vectors are padded to a multiple of this, which spares their loops a scalar remainder.
PADDING = 32
# A set is kept while it exceeds what is wanted by no more than this factor.
_GROWTH = 1.8
# The entries of `Workspace.meters`. Work is counted in rough nanoseconds by a fixed model, never
# by a clock, so that results are reproducible.
STEPS, WORK = 0, 1
# The budget for Newton steps, as work. Each pair step adds its own work to it, times the rate.
CREDIT, CREDIT_RATE = 2, 3
PAIR_GAIN, PAIR_WORK = 4, 5  # since the last Newton steps
IN_USE = 6  # zero makes the solver forget the last problem
LARGEST_SINGLE_C = 7  # up to which single precision serves
IS_GUIDED = 8  # whether GUIDE holds a gradient by which to choose the next working set
TYPICAL_ENTRY = 9  # of the diagonal
# The rows of `Workspace.vectors`. The first four belong to the members.
BETA, LOWER, UPPER, RIDGE, CHANGE, SCORES, GUIDE = range(7)
# The rows of `Workspace.indices`.
CHOSEN, MOVED = range(2)
# `Workspace.tags` has a row for rising and one for falling for each of two sums, and then these.
IS_FREE, IN_SECOND = 4, 5
_MOST_FREE = 1500


class Members(NamedTuple):
    """The first `counts[SIZE]` entries of a vector belong to the members."""

    positions: ndarray  # of their multipliers in the whole problem
    samples: ndarray
    place: ndarray  # the inverse of `positions`, with −1 for the others
    halves: ndarray  # Kᵢᵢ/2
    starts: ndarray  # where each row begins in the block
    filled: ndarray  # how many of its entries are there
    block: ndarray  # flat
    counts: ndarray

    @classmethod
    def within(cls, block: ndarray, size: int) -> "Members":
        """An empty set among `size` multipliers. The block must have room for four padded rows."""
        positions, samples, place, starts, filled = np.zeros((5, size + PADDING), int)
        place -= 1
        halves, counts = np.zeros(len(place)), np.zeros(3, int)
        return cls(positions, samples, place, halves, starts, filled, block, counts)


@inlined
def padded(size: int) -> int:
    return (size + PADDING - 1) & -PADDING


@compiled_inner
def clear(members: Members) -> None:
    for k in members.positions[: members.counts[SIZE]]:
        members.place[k] = -1
    members.counts[SIZE] = members.counts[_WIDTH] = members.counts[_USED] = 0


@compiled_inner
def admit(members: Members, wanted: ndarray, diagonal: ndarray, most: int) -> None:
    """Make members of these multipliers, of `most`. The others stay, unless they are too many."""
    samples, place, counts = members.samples, members.place, members.counts
    size = counts[SIZE]
    needed = size
    for k in wanted:
        needed += place[k] < 0
    room = padded(min(most, int(_GROWTH * len(wanted))))
    if needed > min(room, counts[_WIDTH]):
        clear(members)
        size, counts[_WIDTH] = 0, room
    for k in wanted:
        if place[k] < 0:
            members.positions[size], samples[size], place[k] = k, sample_of(k, len(diagonal)), size
            members.halves[size], members.filled[size] = diagonal[samples[size]] / 2, 0
            size += 1
    for a in range(size, padded(size)):
        samples[a], members.halves[a] = samples[0], members.halves[0]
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
def load(members: Members, rows: Rows, a: int) -> int:
    """Where a member's row of H begins. It is copied from K when first needed."""
    if members.filled[a] < members.counts[SIZE]:
        _complete_row(members, rows, a)
    return members.starts[a]


@compiled_inner
def _complete_row(members: Members, rows: Rows, a: int) -> None:
    _, samples, _, halves, starts, filled, block, counts = members
    if filled[a] == 0:
        starts[a] = counts[_USED]
        counts[_USED] += counts[_WIDTH]
    source, row, own = rows[0][fetch(rows, samples[a])], block[starts[a] :], halves[a]
    for b in range(np.uint64(filled[a]), np.uint64(padded(counts[SIZE]))):
        row[b] = own + halves[b] - source[np.uint64(samples[b])]
    filled[a] = counts[SIZE]


@compiled_inner
def add_member_rows(
    gradient: ndarray, members: Members, rows: Rows, moved: ndarray, changes: ndarray
) -> None:
    """Update the members' gradient for `changes` in the multipliers of those in `moved`."""
    last, kind = len(moved) - 1, gradient.dtype.type
    changes[last + 1] = changes[last + 2] = changes[last + 3] = 0.0
    for at in range(0, len(moved), 4):
        make_room(members)
        a = members.block[load(members, rows, moved[at]) :]
        b = members.block[load(members, rows, moved[min(at + 1, last)]) :]
        c = members.block[load(members, rows, moved[min(at + 2, last)]) :]
        d = members.block[load(members, rows, moved[min(at + 3, last)]) :]
        fa, fb, fc, fd = changes[at], changes[at + 1], changes[at + 2], changes[at + 3]
        add_four(gradient, (a, b, c, d), (kind(fa), kind(fb), kind(fc), kind(fd)))


@compiled_inner
def update_whole(
    gradient: ndarray, rows: Rows, ridge: ndarray, moved: ndarray, changes: ndarray, level: float
) -> float:
    """Update the whole problem's gradient likewise, from K. Returns the gain in the objective.

    Subtracting a `level` near the intercept keeps a small gain from drowning in rounding errors.
    """
    gain = 0.0
    for at, k in enumerate(moved):
        gain += changes[at] * (gradient[k] - level)
        gradient[k] -= changes[at] * ridge[k]
    subtract_rows(rows, moved, changes, gradient)
    for at, k in enumerate(moved):
        gain += changes[at] * (gradient[k] - level)
    return gain / 2


class Workspace(NamedTuple):
    """It carries the factor and the working set from one call to the next."""

    factor: Factor
    members: Members
    gradient: ndarray  # of the members, in the precision of their block
    tags: ndarray
    vectors: ndarray
    indices: ndarray
    meters: ndarray

    @classmethod
    def of(cls, size: int, most_floats: int, least_free: int = 0) -> "Workspace":
        """Room for `size` multipliers in single precision, with two matrices within `most_floats`.

        The factor has room for `least_free` of them in any case.
        """
        length = (size // PADDING + 2) * PADDING
        fitting = max(0, int((most_floats // 2) ** 0.5) - 7)
        factor = empty_factor(min(size, _MOST_FREE, max(fitting, least_free)))
        room = max(most_floats - factor.upper.size, most_floats // 2)
        block = _aligned(max(4 * length, min(length**2, room)))
        return cls(
            factor,
            Members.within(block.view(np.float32), size),
            _aligned(length).view(np.float32),
            _aligned(3 * length).view(np.int32).reshape(6, length),
            _aligned(7 * length).reshape(7, length),
            np.zeros((2, length), int),
            np.zeros(10),
        )

    def in_double(self) -> "Workspace":
        """The same memory in double precision. The members' rows are lost."""
        self.members.filled[:] = 0
        members = self.members._replace(block=self.members.block.view(float))
        return self._replace(members=members, gradient=self.gradient.view(float))


class Scratch(local):
    """Each thread's workspace, which is kept because fresh pages are slow."""

    def __init__(self, most_floats: int) -> None:
        self._most_floats, self._size = most_floats, 0
        self._space: Workspace | None = None

    def workspace(self, size: int) -> Workspace:
        if self._space is None or self._size < size:
            self._space = None  # frees the old memory first
            self._space, self._size = Workspace.of(size, self._most_floats), size
        self._space.meters.fill(0)
        return self._space


def _aligned(size: int) -> ndarray:
    """Memory that begins at a line of the processor's cache."""
    memory = np.empty(size + 8)
    return memory[-memory.ctypes.data % 64 // 8 :][:size]
