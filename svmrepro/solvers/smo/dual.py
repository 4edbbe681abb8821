"""The problem of `solve_qp` while it is being solved, and the work that the solve has done."""

from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.solvers.smo.pairs import State, violating_pair


@dataclass(slots=True)
class Dual:
    """The whole problem, or the part of it that is left when other multipliers are fixed."""

    points: Points
    ridge: ndarray | None
    diagonal: ndarray  # of K + diag(ridge)
    lower: ndarray
    upper: ndarray
    beta: ndarray
    gradient: ndarray
    state: State = field(init=False)  # the same arrays, for the compiled loops

    def __post_init__(self) -> None:
        self.state = State(self.beta, self.gradient, self.lower, self.upper)

    def __len__(self) -> int:
        return len(self.beta)

    def part(self, rows: ndarray) -> "Dual":
        """A copy of the problem in these multipliers alone."""
        ridge = None if self.ridge is None else self.ridge[rows]
        vectors = (self.diagonal, self.lower, self.upper, self.beta, self.gradient)
        return Dual(self.points[rows], ridge, *(vector[rows] for vector in vectors))

    def free(self) -> ndarray:
        """Which multipliers lie strictly between their bounds."""
        return (self.lower < self.beta) & (self.beta < self.upper)

    def violating_pair(self) -> tuple[int, int]:
        """The maximal violating pair: one multiplier to raise and one to lower, or −1 for none."""
        return violating_pair(self.state)

    def gap(self) -> float:
        """The KKT gap, which is negative if the optimality conditions hold with room to spare."""
        rising, falling = self.violating_pair()
        return self.gradient[rising] - self.gradient[falling] if min(rising, falling) >= 0 else -1.0

    def intercept(self) -> float:
        """The mean gradient of the free multipliers, or else the middle of the optimal range."""
        ends = self.gradient.compress(self.free())
        if len(ends) == 0:
            ends = self.gradient[[k for k in self.violating_pair() if k >= 0]]
        return ends.sum() / max(1, len(ends))

    def recompute_gradient(self, linear: ndarray, control: "Control") -> None:
        """Compute the gradient from the multipliers, free of the errors that updates add up."""
        support = np.flatnonzero(self.beta != 0)
        self.gradient[:] = linear - self.points.apply(self.points[support], self.beta[support])
        if self.ridge is not None:
            self.gradient -= self.ridge * self.beta
        control.evaluations += len(self) * len(support)


@dataclass(slots=True)
class Control:
    """The settings of one solve, and the work that it has done."""

    selection: str
    working_set_size: int | None  # None: chosen as the solve goes
    cache_floats: int
    max_steps: int
    ceiling: float  # a multiplier this large shows that the problem has no optimum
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
        """Count steps, and stop the solve if a multiplier has reached the ceiling or is NaN."""
        self.steps += steps
        if self.ceiling < np.inf and not np.abs(dual.beta).max() < self.ceiling:
            self.diverged = True
