"""The problem of `solve_split` while it is being solved."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.solvers.smo.dual import Control, Dual
from svmrepro.solvers.smo.pairs import State
from svmrepro.solvers.smo.split_steps import extremes, ranges, worst_sides


@dataclass(slots=True)
class SplitDual:
    """Like `Dual`, but `lower`, `upper` and `beta` have a row for each side."""

    points: Points
    diagonal: ndarray
    lower: ndarray
    upper: ndarray
    beta: ndarray
    gradient: ndarray  # linear − Kβ, which leaves out the term in ε
    epsilon: float
    two_sums: bool

    def __len__(self) -> int:
        return len(self.gradient)

    @property
    def state(self) -> State:
        return State(self.beta, self.gradient, self.lower, self.upper)

    def part(self, rows: ndarray) -> "SplitDual":
        """A copy of the problem in these samples alone."""
        lower, upper, beta = (a.take(rows, axis=1) for a in (self.lower, self.upper, self.beta))
        vectors = self.diagonal[rows], lower, upper, beta, self.gradient[rows]
        return SplitDual(self.points[rows], *vectors, self.epsilon, self.two_sums)

    def net(self) -> ndarray:
        """Each sample's multiplier, the sum of its two sides."""
        return self.beta[0] + self.beta[1]

    def free(self) -> ndarray:
        return (self.lower < self.beta) & (self.beta < self.upper)

    def shifts(self) -> ndarray:
        """By how much the slope of each side lies below the gradient."""
        return np.array([self.epsilon, -self.epsilon])

    def ranges(self) -> list[tuple[float, float]]:
        """For each side, the highest slope that can rise and the lowest that can fall."""
        span = ranges(self.gradient, extremes(self.state), self.epsilon, self.two_sums)
        return [span[:2], span[2:]]

    def gap(self) -> float:
        """The KKT gap, which is negative if the optimality conditions hold with room to spare."""
        return max(top - bottom for top, bottom in self.ranges())

    def _middles(self) -> ndarray:
        finite = [[end for end in ends if abs(end) < np.inf] for ends in self.ranges()]
        return np.array([sum(ends) / max(1, len(ends)) for ends in finite])

    def levels(self) -> ndarray:
        """For each side, the gradient that its free multipliers have at the optimum."""
        free = self.free()
        totals = np.sum(self.gradient - self.shifts()[:, None], axis=1, where=free)
        counts = free.sum(axis=1)
        if not self.two_sums:
            totals[:], counts[:] = totals.sum(), counts.sum()
        return np.where(counts, totals / counts.clip(1), self._middles()) + self.shifts()

    def view(self) -> Dual:
        """Each sample's more violating side, as a plain problem with the same gap."""
        out = State(*np.empty((4, len(self))))
        worst_sides(self.state, self._middles() + self.shifts(), out)
        return Dual(self.points, None, self.diagonal, out.lower, out.upper, out.beta, out.gradient)

    def recompute_gradient(self, linear: ndarray, control: Control) -> None:
        """Compute the gradient from the multipliers, free of the errors that updates add up."""
        net = self.net()
        support = np.flatnonzero(net)
        self.gradient[:] = linear - self.points.apply(self.points[support], net[support])
        control.evaluations += len(self) * len(support)
