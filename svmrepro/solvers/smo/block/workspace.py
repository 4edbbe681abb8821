"""The memory of the block solver, which serves one problem after another."""

from threading import local
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.solvers.smo.block.members import PADDING, Members
from svmrepro.solvers.smo.newton import Factor, empty_factor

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
