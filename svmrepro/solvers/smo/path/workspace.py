"""The memory of the solver on a stored kernel matrix, which serves one problem after another."""

from threading import local
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.solvers.smo.path.factor import Factor
from svmrepro.solvers.smo.path.members import PADDING, Members

# The entries of `Workspace.meters`. Work is counted in rough nanoseconds by a fixed model, never
# by a clock, so that results are reproducible.
STEPS, WORK = 0, 1
CREDIT, CREDIT_RATE = 2, 3  # the work that Newton steps may do, earned by the work of pair steps
PAIR_GAIN, PAIR_WORK = 4, 5  # since the last Newton steps
IN_USE = 6  # zero makes the solver forget the last problem
LARGEST_SINGLE_C, NEEDS_DOUBLE = 7, 8
# The rows of `Workspace.vectors`. The first four belong to the members.
BETA, LOWER, UPPER, RIDGE, CHANGE, SCORES, DIAGONAL, GUIDE = range(8)
# The rows of `Workspace.indices`.
CHOSEN, MOVED = range(2)


class Workspace(NamedTuple):
    """It carries the factor and the working set from one call to the next."""

    factor: Factor
    members: Members
    gradient: ndarray  # of the members, in the precision of their block
    tags: ndarray  # for rising and for falling
    vectors: ndarray
    indices: ndarray
    meters: ndarray

    @classmethod
    def of(cls, n_samples: int, most_floats: int) -> "Workspace":
        """Room for so many samples in single precision, with two matrices within `most_floats`."""
        length = (n_samples // PADDING + 2) * PADDING
        factor = Factor.of(n_samples, most_floats // 2)
        block = _aligned(max(4 * length, min(length**2, most_floats - factor.upper.size)))
        return cls(
            factor,
            Members.within(block.view(np.float32), n_samples),
            _aligned(length).view(np.float32),
            _aligned(length).view(np.int32).reshape(2, length),
            _aligned(8 * length).reshape(8, length),
            np.zeros((2, length), int),
            np.zeros(9),
        )

    def in_double(self) -> "Workspace":
        """The same memory in double precision. The members' rows are lost."""
        self.members.filled[:] = 0
        members = self.members._replace(block=self.members.block.view(float))
        return self._replace(members=members, gradient=self.gradient.view(float))


class Scratch(local):
    """Each thread's workspace, which is kept because fresh pages are slow."""

    def __init__(self, most_floats: int) -> None:
        self._most_floats, self._n_samples = most_floats, 0
        self._space: Workspace | None = None

    def workspace(self, n_samples: int) -> Workspace:
        if self._space is None or self._n_samples < n_samples:
            self._space = None  # frees the old memory first
            self._space, self._n_samples = Workspace.of(n_samples, self._most_floats), n_samples
        self._space.meters.fill(0)
        return self._space


def _aligned(size: int) -> ndarray:
    """Zeros that begin at a line of the processor's cache."""
    memory = np.zeros(size + 8)
    return memory[-memory.ctypes.data % 64 // 8 :][:size]
