"""The system in the space of the samples: (G + S⁻¹/C)α + b = y, where G is a Gram matrix.

A free intercept adds the constraint Σαᵢ = 0, and a penalised one adds Σαᵢ = b. With r the residual,
the duality gap is C/2 Σ sᵢrᵢ².
"""

import math
from collections.abc import Callable

import numpy as np
from numpy import ndarray

from svmrepro.solvers.proximal.conjugate_gradient import Equations
from svmrepro.solvers.proximal.task import ProximalTask

Operator = Callable[[ndarray], ndarray]


class DualEquations(Equations):
    """`gram` multiplies by G, and `inverse` by an approximate inverse of G + S⁻¹/C.

    `radius` is the largest norm of a sample in the feature space.
    """

    def __init__(
        self, gram: Operator, inverse: Operator, radius: float, task: ProximalTask
    ) -> None:
        self.task, self.n_unknowns = task, len(task.targets)
        self._gram, self._inverse, self._weights = gram, inverse, task.all_weights()
        self._shares = self._weights / self._weights.sum()
        self._ridge = 1 / (task.C * self._weights[:, None])
        self._towards_ones = inverse(np.ones_like(self._ridge))
        self._towards_ones /= self._towards_ones.sum() + task.biased
        if task.biased:
            self.reach = math.sqrt(task.C * (radius**2 + 1))
        else:
            self.reach = math.sqrt(task.C * 4 * radius**2 + 1 / self._weights.sum())

    def multiply(self, x: ndarray) -> ndarray:
        image = self._gram(x)
        image += self._ridge * x
        image += _sums(x) if self.task.biased else -(self._shares @ image)
        return image

    def precondition(self, residual: ndarray) -> ndarray:
        # The Sherman–Morrison formula adds the intercept. A free one keeps the sum at zero.
        descent = self._inverse(residual)
        descent -= self._towards_ones * _sums(descent)
        return descent

    def norms(self, residual: ndarray) -> ndarray:
        return np.sqrt(self._weights @ residual**2)

    def evaluate(self, x: ndarray) -> tuple[ndarray, ndarray]:
        if not self.task.biased:  # the gap bounds the error only where the constraint holds
            x -= self._shares[:, None] * _sums(x)
        residual = self.task.targets - self._ridge * x
        if x.any():
            residual -= self._gram(x)
        intercept = _sums(x) if self.task.biased else self._shares @ residual
        return residual - intercept, intercept


def _sums(columns: ndarray) -> ndarray:
    return np.einsum("ij->j", columns)
