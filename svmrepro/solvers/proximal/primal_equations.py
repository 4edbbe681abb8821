"""The normal equations of sparse samples, with the intercept eliminated and XᵀSX never formed.

The residual g is the objective's gradient divided by −C, and the duality gap is C²‖g‖²/2.
"""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_sum
from svmrepro.runtime.threads import parallel_map, spans
from svmrepro.solvers.proximal.conjugate_gradient import Equations, column_dots
from svmrepro.solvers.proximal.task import ProximalTask

# A thread takes this many entries at a time, or more if its copy of the vector would outweigh them.
_ENTRIES_AT_ONCE, _ENTRIES_PER_FEATURE = 2**20, 20


class PrimalEquations(Equations):
    """`X` is a CSR matrix, `squares` has its entries squared, and `radius` is its longest row."""

    def __init__(self, X: Any, squares: Any, radius: float, task: ProximalTask) -> None:
        self.task, self.n_unknowns = task, X.shape[1]
        self._X, self._weights = X, task.all_weights()
        self._total = self._weights.sum() + task.biased / task.C
        self._mean = X.T @ self._weights / self._total
        scatter = squares.T @ self._weights - self._total * self._mean**2
        self._inverse = 1 / (scatter.clip(0) + 1 / task.C)[:, None]
        self.reach = math.sqrt(task.C * 4 * radius**2 + 1 / self._total)
        count = max(1, X.nnz // max(_ENTRIES_AT_ONCE, _ENTRIES_PER_FEATURE * X.shape[1]))
        self._blocks = spans(X.shape[0], -(-X.shape[0] // count))
        # Unsigned indices spare the compiled loop a test for negative ones.
        self._starts = X.indptr.astype(np.uint64)
        # It would be compiled again for read-only arrays.
        features, self._values = (np.require(one, None, ["C", "W"]) for one in (X.indices, X.data))
        self._features = features.view(f"u{features.itemsize}")

    def multiply(self, x: ndarray) -> ndarray:
        image = x / self.task.C
        if x.shape[1] > 1:
            image += self._X.T @ (self._weights[:, None] * (self._X @ x))
        else:
            for part in parallel_map(lambda rows: self._block_times(rows, x), self._blocks):
                image += part
        image -= self._mean[:, None] * (self._total * (self._mean @ x))
        return image

    def precondition(self, residual: ndarray) -> ndarray:
        return self._inverse * residual

    def norms(self, residual: ndarray) -> ndarray:
        return np.sqrt(self.task.C * column_dots(residual, residual))

    def evaluate(self, x: ndarray) -> tuple[ndarray, ndarray]:
        errors = self.task.targets - (self._X @ x if x.any() else 0.0)
        intercept = self._weights @ errors / self._total
        weighted = self._weights[:, None] * (errors - intercept)
        return self._X.T @ weighted - x / self.task.C, intercept

    def _block_times(self, rows: slice, x: ndarray) -> ndarray:
        both = np.zeros((len(x), 2))
        both[:, :1] = x
        starts = self._starts[rows.start : rows.stop + 1]
        _add_samples(starts, self._features, self._values, self._weights[rows], both.ravel())
        return both[:, 1:]


@compiled_sum
def _add_samples(
    starts: ndarray, features: ndarray, values: ndarray, weights: ndarray, both: ndarray
) -> None:
    """Add s z (z·x) to the total for each sample z of weight s, reading the samples once.

    x and the total alternate in `both`, so that reading x brings the total into the cache.
    """
    one, two = np.uint64(1), np.uint64(2)
    for row in range(len(weights)):
        first, last, product = starts[row], starts[row + 1], 0.0
        for entry in range(first, last):
            product += values[entry] * both[two * features[entry]]
        product *= weights[row]
        for entry in range(first, last):
            both[two * features[entry] + one] += product * values[entry]
