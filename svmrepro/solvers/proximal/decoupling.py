"""Two ways to make a large kernel system smaller: repeated samples, and unconnected ones."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from svmrepro.kernels import Points
from svmrepro.kernels.dense import DensePoints
from svmrepro.solvers.proximal.task import ProximalTask

# Small components are joined into parts of about this many samples.
_LEAST_PART = 256


@dataclass(frozen=True)
class Merged:
    """The same fit with each set of equal samples as one, of their total weight and mean target."""

    points: Points
    task: ProximalTask
    groups: ndarray  # for each original sample, its merged one

    @classmethod
    def of(cls, points: Points, task: ProximalTask) -> "Merged":
        """Only dense samples are compared."""
        if not isinstance(points, DensePoints):
            return cls(points, task, np.arange(len(points)))
        rows = points.rows if points.original is None else points.original
        as_bytes = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
        _, firsts, groups = np.unique(as_bytes, return_index=True, return_inverse=True)
        if len(firsts) == 1:  # a lone sample cannot be left out
            firsts = groups = np.arange(len(points))
        weights = task.all_weights()
        totals, targets = (
            np.bincount(groups, weights),
            np.zeros((len(firsts), task.targets.shape[1])),
        )
        np.add.at(targets, groups, (weights / totals[groups])[:, None] * task.targets)
        return cls(points[firsts], task._replace(targets=targets, weights=totals), groups)

    def left_out(self, original: ProximalTask, values: ndarray, remainders: ndarray) -> ndarray:
        """The original samples' leave-one-out values, from the merged ones' and their 1 − Hᵢᵢ.

        A sample has the share of its group's leverage that it has of the weight.
        """
        share = (original.all_weights() / self.task.all_weights()[self.groups])[:, None, None]
        own, mean = original.targets[:, :, None], self.task.targets[self.groups][:, :, None]
        remainder = remainders[self.groups][:, None, :]
        residual = own - mean + remainder * (mean - values[self.groups])
        return own - residual / (1 - share + share * remainder)


def unconnected_parts(panels: list[ndarray], negligible: float) -> list[ndarray]:
    """Sets of samples with only negligible entries between them, as a narrow RBF kernel gives.

    The matrix is given as the panels of `cholesky.py`.
    """
    size, linked = len(panels[0]), [np.abs(panel) > negligible for panel in panels]
    if 2 * sum(map(np.count_nonzero, linked)) > sum(panel.size for panel in panels):
        return [np.arange(size)]
    rows, columns = np.hstack([np.add(part.nonzero(), size - len(part)) for part in linked])
    graph = sparse.coo_array((np.ones(len(rows), bool), (rows, columns)), (size, size))
    labels = connected_components(graph, directed=False)[1]
    sizes = np.bincount(labels)
    # A large component stands alone, under a negative number.
    is_small = sizes < _LEAST_PART
    numbers = np.where(is_small, (sizes * is_small).cumsum() // _LEAST_PART, ~np.arange(len(sizes)))
    return [np.flatnonzero(numbers[labels] == number) for number in np.unique(numbers)]
