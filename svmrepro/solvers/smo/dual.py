"""The dual problem and the bookkeeping of one solve.

With signed multipliers βᵢ = yᵢαᵢ, Eq. 5 reads

    maximise  yᵀβ − ½βᵀ(K + diag(ridge))β   subject to  Σβ = 0,  lower ≤ β ≤ upper.

Its gradient is g = y − (K + diag(ridge))β. A point is optimal when no multiplier that can rise
has a larger g than one that can fall; the excess is the KKT gap.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.solvers.smo.pairs import extremes


@dataclass(slots=True)
class Dual:
    """The whole problem, or the part of it that is left when other multipliers are held."""

    points: Points
    ridge: ndarray | None
    diagonal: ndarray
    lower: ndarray
    upper: ndarray
    beta: ndarray
    gradient: ndarray

    def __len__(self) -> int:
        return len(self.beta)

    def part(self, rows: ndarray) -> "Dual":
        """A copy of the problem in these multipliers alone."""
        ridge = None if self.ridge is None else self.ridge[rows]
        vectors = (self.diagonal, self.lower, self.upper, self.beta, self.gradient)
        return Dual(self.points[rows], ridge, *(vector[rows] for vector in vectors))

    def state(self) -> tuple[ndarray, ndarray, ndarray, ndarray]:
        """The arrays that the compiled loops work on."""
        return self.beta, self.gradient, self.lower, self.upper

    def free(self) -> ndarray:
        """Which multipliers lie strictly between their bounds."""
        return (self.lower < self.beta) & (self.beta < self.upper)

    def violating_pair(self) -> tuple[int, int]:
        """The multipliers that most want to rise and to fall; −1 where none can."""
        return extremes(self.state())

    def gap(self) -> float:
        """The KKT gap, or less than zero."""
        rising, falling = self.violating_pair()
        return self.gradient[rising] - self.gradient[falling] if min(rising, falling) >= 0 else -1.0

    def threshold(self) -> float:
        """The intercept b: the gradient on the free multipliers, or the middle of its range."""
        free = self.gradient[self.free()]
        if len(free):
            return free.sum() / len(free)
        rising, falling = self.violating_pair()
        return (self.gradient[rising] + self.gradient[falling]) / 2


@dataclass(slots=True)
class Run:
    """The settings of one solve, and the work that it has done."""

    selection: str
    working_set_size: int | None  # None: chosen as the solve goes
    cache_floats: int
    max_steps: int
    ceiling: float  # a multiplier this large proves that no hard margin exists
    steps: int = 0
    diverged: bool = False
    # The entries of K computed: an array, so that compiled code can add to it.
    evaluations: ndarray = field(default_factory=lambda: np.zeros(1, dtype=int))

    def steps_left(self) -> int:
        """How many more steps may be taken."""
        return 0 if self.diverged else max(0, self.max_steps - self.steps)

    def slice_of_steps(self, n_rows: int) -> int:
        """Steps to take before returning to Python, where Ctrl-C is noticed."""
        return min(self.steps_left(), max(16, 2**21 // n_rows))

    def record(self, steps: int, dual: Dual) -> None:
        """Count steps, and watch a hard margin's multipliers."""
        self.steps += steps
        if self.ceiling < np.inf and np.abs(dual.beta).max() >= self.ceiling:
            self.diverged = True
