"""Preconditioned conjugate gradients for (G + S⁻¹/C)α + b = y, where G is a Gram matrix.

A free intercept adds the constraint Σαᵢ = 0, and a penalised one adds Σαᵢ = b. With r the residual
of that system, C/2 Σ sᵢrᵢ² is the duality gap. The objective is strongly convex, so the root of
twice the gap bounds the error in w, and that in b follows.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.solvers.proximal.task import EXACT, Convergence, Task

Operator = Callable[[ndarray], ndarray]

# With a small C all decision values are small, so a bound on their error is not enough.
_RELATIVE_RESIDUAL = 1e-6
# Targets that vary by less than this share of their size are constant but for rounding.
_NOTHING_TO_SOLVE = 1e-13
# The residual need not fall in every iteration, so its rate is not judged before this many.
_ITERATIONS_TO_JUDGE = 30
_MOST_RESTARTS = 2


class System(NamedTuple):
    """A problem as conjugate gradients see it. Both operators return new arrays."""

    gram: Operator  # multiplies by G
    precondition: Operator  # multiplies by an approximate inverse of G + S⁻¹/C
    radius: float  # the largest norm of a sample in the space of w


class Iterate(NamedTuple):
    alpha: ndarray
    intercept: ndarray
    error: float  # a bound, for the decision values of the training samples
    convergence: Convergence


def solve_iteratively(system: System, task: Task, budget: float) -> Iterate:
    """Iterate until the answer is exact, or will evidently take over `budget` more iterations."""
    solver = _Solver(system, task)
    alpha = np.zeros(task.targets.shape)
    residual, intercept = solver.residual(alpha, alpha)
    initial = solver.norms(residual)
    # A decision value moves by at most `reach` times the residual's norm, at any point within the
    # radius. At a training sample it moves by at most that norm over the root of its weight.
    if task.biased:
        reach = math.sqrt(task.C * (system.radius**2 + 1))
    else:
        reach = math.sqrt(task.C * 4 * system.radius**2 + 1 / solver.weights.sum())
    rounding = _NOTHING_TO_SOLVE * task.target_size * math.sqrt(solver.weights.sum())
    goals = np.minimum(EXACT * task.target_size / reach, _RELATIVE_RESIDUAL * initial + rounding)
    initial[initial <= rounding] = 0
    # The residual that the iteration updates drifts from the true one, which alone counts.
    for _ in range(1 + _MOST_RESTARTS):
        has_converged = solver.improve(alpha, residual, goals, initial, budget)
        if not task.biased:  # the gap bounds the error only where the constraint holds
            alpha -= solver.shares[:, None] * _sums(alpha)
        residual, intercept = solver.residual(alpha, system.gram(alpha))
        if not has_converged or (solver.norms(residual) <= goals).all():
            break
    norms = solver.norms(residual)
    error = task.relative(norms) * min(reach, solver.weights.min() ** -0.5)
    relative = float(_ratios(norms, initial).max())
    convergence = Convergence(solver.iterations, relative, bool((norms <= goals).all()))
    task.progress.say(f"the residual is {relative:.1e} after {solver.iterations:,} iterations")
    return Iterate(alpha, intercept, error, convergence)


class _Solver:
    """Runs one iteration for each column of targets, with shared products."""

    def __init__(self, system: System, task: Task) -> None:
        self.system, self.task, self.iterations = system, task, 0
        self.weights = task.all_weights()
        self.shares = self.weights / self.weights.sum()
        self._ridge = 1 / (task.C * self.weights[:, None])
        self._towards_ones = system.precondition(np.ones_like(self._ridge))
        self._curvature_of_b = self._towards_ones.sum() + task.biased

    def norms(self, residual: ndarray) -> ndarray:
        return np.sqrt(self.weights @ residual**2)

    def residual(self, alpha: ndarray, product: ndarray) -> tuple[ndarray, ndarray]:
        """The residual and the intercept, given G @ alpha."""
        residual = self.task.targets - product - self._ridge * alpha
        intercept = _sums(alpha) if self.task.biased else self.shares @ residual
        return residual - intercept, intercept

    def improve(
        self, alpha: ndarray, residual: ndarray, goals: ndarray, initial: ndarray, budget: float
    ) -> bool:
        """Update both arrays in place, and return whether the residuals reached their goals."""
        direction, previous = np.zeros(alpha.shape), np.zeros(len(goals))
        distances: list[float] = []  # the least so far of log(residual ÷ goal)
        while not (is_done := (norms := self.norms(residual)) <= 0.9 * goals).all():
            distance = math.log(max(1.0, _ratios(norms, goals).max()))
            distances.append(min([distance, *distances[-1:]]))
            if self.iterations >= 2 * budget or _is_too_slow(distances, budget):
                return False
            self.task.progress.update(
                f"iteration {self.iterations}: residual {_ratios(norms, initial).max():.1e}, "
                f"to reach {_ratios(goals, initial).max():.1e}"
            )
            descent = self._precondition(residual)
            current = np.where(is_done, 0.0, _dots(residual, descent))
            direction *= _ratios(current, previous)
            direction += descent
            image = self._multiply(direction)
            curvature = _dots(direction, image)
            if not (is_done | ((curvature > 0) & (current > 0))).all():
                return False  # G is not semi-definite, or rounding has taken over
            step, previous = _ratios(current, curvature), current
            alpha += step * direction
            residual -= step * image
            self.iterations += 1
        return True

    def _multiply(self, direction: ndarray) -> ndarray:
        image = self.system.gram(direction)
        image += self._ridge * direction
        image += _sums(direction) if self.task.biased else -(self.shares @ image)
        return image

    def _precondition(self, residual: ndarray) -> ndarray:
        """The Sherman–Morrison formula adds the intercept. A free one keeps the sum at zero."""
        descent = self.system.precondition(residual)
        descent -= self._towards_ones * (_sums(descent) / self._curvature_of_b)
        return descent


def _is_too_slow(distances: list[float], budget: float) -> bool:
    """Whether, at the rate of the later half of the iterations, the rest would exceed `budget`."""
    if len(distances) < max(_ITERATIONS_TO_JUDGE, budget / 4):
        return False
    half = len(distances) // 2
    return distances[-1] * half > budget * (distances[-1 - half] - distances[-1])


def _sums(columns: ndarray) -> ndarray:
    return np.einsum("ij->j", columns)


def _dots(left: ndarray, right: ndarray) -> ndarray:
    return np.einsum("ij,ij->j", left, right)


def _ratios(top: ndarray, bottom: ndarray) -> ndarray:
    """Quotients, which are zero for a column that has nothing left to solve."""
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom != 0)
