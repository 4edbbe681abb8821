"""What `SVM(warm_start=True)` carries from one fit to the next.

Any feasible start leads to the optimum, since the solver computes its gradient afresh. So the
rows count as the same if the support vectors are where they were, and no copy of X is kept.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.estimators.validation import TrainingSet


@dataclass(frozen=True)
class LastFit:
    """The support vectors of a fitted model, with their multipliers."""

    positions: ndarray  # in the X that was passed to `fit`
    vectors: Any  # None with a precomputed kernel
    codes: ndarray
    dual_coef: ndarray
    has_bounded: bool
    n_classes: int
    n_features: int | None  # None if the kernel is a function
    C: float

    def multipliers(self, data: TrainingSet, C: float, height: int) -> ndarray | None:
        """Unsigned multipliers laid out as `dual_coef_`, but with a column for every sample.

        None if the rows or the number of classes differ. A sample that changed class gets zeros.
        """
        if (len(data.classes), height) != (self.n_classes, len(self.dual_coef)):
            return None
        present = np.arange(len(data.codes)) if data.kept is None else data.kept
        _, old, new = np.intersect1d(self.positions, present, True, return_indices=True)
        if self.vectors is not None and not _same_rows(self.vectors[old], data.X[new]):
            return None
        same_class = self.codes[old] == data.codes[new]
        multipliers = np.zeros((height, len(present)))
        multipliers[:, new] = np.abs(self.dual_coef[:, old]) * same_class
        ratio = C / self.C
        # Multipliers at the bound grow with C. If none is there, a larger C has the same solution.
        if self.has_bounded and 0 < ratio < np.inf:
            multipliers *= ratio
        return multipliers


def _same_rows(first: Any, second: Any) -> bool:
    if first.shape != second.shape:
        return False
    if sparse.issparse(first) or sparse.issparse(second):
        return (sparse.csr_array(first) != sparse.csr_array(second)).nnz == 0
    return np.array_equal(first, second)
