"""The dense and reduced routes for PSVM: linear PSVM on some or all columns of K.

Each column is scaled by the root of its sample's weight, so that a weight of 2 equals a repeated
sample.
"""

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.solvers.proximal.moments import Features, feature_moments
from svmrepro.solvers.proximal.primal import solve_primal
from svmrepro.solvers.proximal.qr import solve_qr
from svmrepro.solvers.proximal.task import FAILED, Fit, ProximalTask, expansion_of, improved


def scaled_columns(
    points: Points, centers: ndarray, task: ProximalTask
) -> tuple[Features, ndarray]:
    """The kernel between each sample and the centres as its features, and each column's scale."""
    center_points, scale = points[centers], np.sqrt(task.all_weights()[centers])

    def columns(rows: slice | ndarray) -> ndarray:
        block = points[rows].block(center_points)
        return block if task.weights is None else block * scale

    return columns, scale


def solve_on_columns(points: Points, centers: ndarray, task: ProximalTask) -> Fit:
    columns, scale = scaled_columns(points, centers, task)
    fit = solve_primal(feature_moments(columns, task), task)
    fit = improved(fit, lambda: solve_qr(columns, np.zeros(len(centers)), task))
    if fit is FAILED:
        return fit
    return expansion_of(fit, fit.coef * scale[:, None], centers, points)
