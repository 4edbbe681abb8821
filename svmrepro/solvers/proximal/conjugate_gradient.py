"""Preconditioned conjugate gradients, which stop when they can prove the answer exact.

The objective is strongly convex, so the duality gap bounds the error. Each system of equations
measures its residual by a norm that equals the root of twice that gap, divided by the root of C.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.solvers.proximal.task import EXACT, Convergence, ProximalTask, worst

# With a small C all decision values are small, so a bound on their error is not enough.
_RELATIVE_RESIDUAL = 1e-6
# Targets that vary by less than this share of their size are constant but for rounding.
_NOTHING_TO_SOLVE = 1e-13
# The residual need not fall in every iteration, so its rate is not judged before this many.
_ITERATIONS_TO_JUDGE = 30
_MOST_RESTARTS = 2


class Equations(ABC):
    """A positive definite system, with a column for each target. All results are new arrays."""

    task: ProximalTask
    n_unknowns: int
    # The most that a decision value moves for each unit of the residual's norm, at any point that
    # lies as near to the origin of the feature space as some training sample.
    reach: float

    @abstractmethod
    def multiply(self, x: ndarray) -> ndarray: ...

    @abstractmethod
    def precondition(self, residual: ndarray) -> ndarray: ...

    @abstractmethod
    def norms(self, residual: ndarray) -> ndarray: ...

    @abstractmethod
    def evaluate(self, x: ndarray) -> tuple[ndarray, ndarray]:
        """The residual and the intercept, computed afresh. It may first restore a constraint."""


class Iterate(NamedTuple):
    x: ndarray
    intercept: ndarray
    error: float  # a bound, for the decision values of the training samples
    convergence: Convergence


def solve_iteratively(equations: Equations, budget: float) -> Iterate:
    """Iterate until the answer is exact, or will evidently take over `budget` more iterations."""
    task, weights = equations.task, equations.task.all_weights()
    x = np.zeros((equations.n_unknowns, task.targets.shape[1]))
    residual, intercept = equations.evaluate(x)
    initial = equations.norms(residual)
    rounding = _NOTHING_TO_SOLVE * math.sqrt(weights.sum())
    goals = _RELATIVE_RESIDUAL * initial + rounding
    goals = goals.clip(max=EXACT / equations.reach)
    initial[initial <= rounding] = 0
    iteration = _Iteration(equations, initial, goals, budget)
    # The residual that the iteration updates drifts from the true one, which alone counts.
    for _ in range(1 + _MOST_RESTARTS):
        has_converged = iteration.improve(x, residual)
        residual, intercept = equations.evaluate(x)
        norms = equations.norms(residual)
        if not has_converged or (norms <= goals).all():
            break
    # At a training sample, the error is also at most the norm over the root of its weight.
    error = worst(norms) * min(equations.reach, weights.min() ** -0.5)
    relative = float(_ratios(norms, initial).max())
    task.progress.say(f"the residual is {relative:.1e} after {iteration.count:,} iterations")
    convergence = Convergence(iteration.count, relative, bool((norms <= goals).all()))
    return Iterate(x, intercept, error, convergence)


class _Iteration:
    """Runs one iteration for each column of targets, with shared products."""

    def __init__(
        self, equations: Equations, initial: ndarray, goals: ndarray, budget: float
    ) -> None:
        self._equations, self._initial, self._goals, self._budget = (
            equations,
            initial,
            goals,
            budget,
        )
        self.count = 0

    def improve(self, x: ndarray, residual: ndarray) -> bool:
        """Update both arrays in place, and return whether the residuals reached their goals."""
        equations, goals = self._equations, self._goals
        direction, previous = np.zeros(x.shape), np.zeros(len(goals))
        distances: list[float] = []  # the least so far of log(residual ÷ goal)
        while not (is_done := (norms := equations.norms(residual)) <= 0.9 * goals).all():
            distance = math.log(max(1.0, _ratios(norms, goals).max()))
            distances.append(min([distance, *distances[-1:]]))
            if self.count >= 2 * self._budget or _is_too_slow(distances, self._budget):
                return False
            equations.task.progress.update(
                f"iteration {self.count}: residual {_ratios(norms, self._initial).max():.1e}, "
                f"to reach {_ratios(goals, self._initial).max():.1e}"
            )
            descent = equations.precondition(residual)
            current = np.where(is_done, 0.0, column_dots(residual, descent))
            direction *= _ratios(current, previous)
            direction += descent
            image = equations.multiply(direction)
            curvature = column_dots(direction, image)
            if not (is_done | ((curvature > 0) & (current > 0))).all():
                return False  # the kernel is not semi-definite, or rounding has taken over
            step, previous = _ratios(current, curvature), current
            x += np.multiply(step, direction, out=descent)
            residual -= np.multiply(step, image, out=image)
            self.count += 1
        return True


def _is_too_slow(distances: list[float], budget: float) -> bool:
    """Whether, at the rate of the later half of the iterations, the rest would exceed `budget`."""
    if len(distances) < max(_ITERATIONS_TO_JUDGE, budget / 4):
        return False
    half = len(distances) // 2
    return distances[-1] * half > budget * (distances[-1 - half] - distances[-1])


def column_dots(left: ndarray, right: ndarray) -> ndarray:
    return np.einsum("ij,ij->j", left, right)


def _ratios(top: ndarray, bottom: ndarray) -> ndarray:
    """Quotients, which are zero for a column that has nothing left to solve."""
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom != 0)
