"""Linear and reduced-kernel problems whose samples lie in blocks, on any number of machines.

Each block gives sums whose size does not depend on its length, and only those travel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.kernels import Kernel
from svmrepro.kernels.preparation import prepare_like
from svmrepro.solvers.proximal import qr
from svmrepro.solvers.proximal.basis import basis_among, unexplained_by
from svmrepro.solvers.proximal.moments import Features, Moments, data_moments, feature_moments
from svmrepro.solvers.proximal.task import FAILED, Fit, ProximalTask, expansion_of

# Calls a function on each block's samples and task, and combines the results in pairs.
Reduce = Callable[[Callable[[Any, ProximalTask], Any], Callable[[Any, Any], Any]], Any]


@dataclass(frozen=True)
class Sums:
    """What one pass learns of some blocks."""

    moments: Moments
    squared_weights: float

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.moments + other.moments, self.squared_weights + other.squared_weights)


class FeatureMap:
    """The features in which a problem is linear. Those of the linear kernel are X itself."""

    def features(self, X: Any) -> Features:
        return (lambda rows: X[rows].toarray()) if sparse.issparse(X) else X.__getitem__

    def sums(self, X: Any, task: ProximalTask) -> Sums:
        return Sums(self._moments(X, task), float(np.sum(task.all_weights() ** 2)))

    def model(self, fit: Fit, sums: Sums, task: ProximalTask) -> Fit:
        """The model whose coefficients of the features are `fit`."""
        return fit

    def _moments(self, X: Any, task: ProximalTask) -> Moments:
        return data_moments(X, task)


class ReducedKernel(FeatureMap):
    """The features of `columns` for PSVM and of `low_rank` for UPSVM, on given centres.

    `anchors` are the rows that decide the origin of a fit in memory. The same origin gives the same
    rounding, which decides which of two nearly equal centres is dropped.
    """

    def __init__(self, kernel: Kernel, centers: Any, anchors: Any, task: ProximalTask) -> None:
        self._prepare = partial(prepare_like, kernel, others=anchors)
        self._centers = points = self._prepare(centers)
        self._scale = np.sqrt(task.all_weights())
        self._basis = None if task.biased else basis_among(points, np.arange(len(points)))

    def features(self, X: Any) -> Features:
        def compute(rows: slice | ndarray) -> ndarray:
            points = self._prepare(X[rows])
            if self._basis is None:
                return points.block(self._centers) * self._scale
            return self._basis.features(points)

        return compute

    def model(self, fit: Fit, sums: Sums, task: ProximalTask) -> Fit:
        """The fit as coefficients of the kernel. Its support counts among the centres."""
        if fit is FAILED:
            return fit
        points = self._centers
        if (basis := self._basis) is None:
            beta = fit.coef * self._scale[:, None]
            return expansion_of(fit, beta, np.arange(len(points)), points)
        fit = expansion_of(fit, basis.whitener @ fit.coef, basis.centers, points)
        # A centre that was dropped for repeating the others must not matter to its own sample.
        dropped = np.delete(unexplained_by(basis, points), basis.centers).max(initial=0)
        return fit._replace(error=fit.error + task.C * dropped * sums.squared_weights**0.5)

    def _moments(self, X: Any, task: ProximalTask) -> Moments:
        return feature_moments(self.features(X), task)


def stacked(blocks: list[Any]) -> Any:
    """Dense or sparse blocks, one below the other."""
    return sparse.vstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)


def solve_qr_in_blocks(
    reduce: Reduce, mapping: FeatureMap, center: ndarray, task: ProximalTask
) -> Fit:
    """`solve_qr`, with one triangle from each block. The triangles are merged in pairs."""
    if not qr.has_room(len(center)):
        return FAILED
    origin = np.zeros_like(center) if task.biased else center

    def triangle(X: Any, part: ProximalTask) -> ndarray:
        return qr.add_samples(np.zeros(shape, order="F"), mapping.features(X), origin, part)

    def errors(moved: ndarray, w: ndarray) -> ndarray:
        return reduce(
            lambda X, part: qr.value_errors(mapping.features(X), origin, part, moved, w), np.maximum
        )

    penalty = qr.penalty_triangle(len(origin), task)
    shape = penalty.shape
    upper = qr.merged(penalty, reduce(triangle, qr.merged))
    return qr.solve_triangle(upper, origin, task, errors)
