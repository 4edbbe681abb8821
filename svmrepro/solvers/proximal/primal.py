"""The route through the normal equations, in the space of the features.

For UPSVM, w = (I/C + XcᵀS Xc)⁻¹XcᵀSy and b = ȳ − x̄·w, where Xc is X less its mean x̄. PSVM is a
rank-one correction of that, which never forms XᵀX and so stays accurate far from the origin.
"""

import math

import numpy as np
from numpy import ndarray

from svmrepro.runtime.threads import interruptible
from svmrepro.solvers.proximal.cholesky import solve_with_ridge
from svmrepro.solvers.proximal.moments import Moments
from svmrepro.solvers.proximal.task import (
    FAILED,
    ROUNDING,
    Fit,
    ProximalTask,
    column_norms,
    probes,
    worst,
)

# With the columns scaled to unit length, directions with a smaller eigenvalue count as empty.
_DEPENDENT = 1e-11


def solve_primal(moments: Moments, task: ProximalTask) -> Fit:
    """Solve by a Cholesky factorisation."""
    sizes, sides = _right_sides(moments, task.C)
    solved = solve_with_ridge(moments.scatter, 1 / task.C, sides, task.progress)
    return FAILED if solved is None else _fit_from(solved, sizes, moments, task)


def solve_dependent(moments: Moments, task: ProximalTask) -> Fit:
    """Where features repeat and 1/C is lost in rounding, leave out the directions with no data."""
    C = task.C
    sizes, sides = _right_sides(moments, C)
    matrix = moments.scatter + np.eye(len(sizes)) / C
    values, vectors = interruptible(lambda: np.linalg.eigh(matrix / sizes / sizes.T))
    kept = values > _DEPENDENT
    basis, empty = vectors[:, kept] / sizes, np.linalg.qr(vectors[:, ~kept] / sizes)[0]
    solved = basis @ (basis.T @ sides / values[kept, None])
    # Of all the w that fit equally well, the penalty picks the shortest.
    if (fit := _fit_from(solved - empty @ (empty.T @ solved), sizes, moments, task)) is FAILED:
        return FAILED

    # The objective's curvature is at least 1/C, so its gradient bounds what was left out.
    gradient = moments.cross - matrix @ fit.coef
    if task.biased:
        gradient += moments.mean[:, None] * fit.intercept / C
    magnitude = column_norms(sizes * fit.coef) + math.sqrt(moments.weight)
    hidden = ROUNDING * np.linalg.norm(sizes * empty) * magnitude
    missed = math.sqrt(C) * (column_norms(empty.T @ gradient) + hidden)
    missed += column_norms(basis.T @ gradient / np.sqrt(values[kept, None]))
    return fit._replace(error=fit.error + worst(missed) / math.sqrt(moments.lightest))


def _right_sides(moments: Moments, C: float) -> tuple[ndarray, ndarray]:
    """The features' sizes as a column, and the right sides that `_fit_from` wants solved."""
    sizes = np.sqrt(moments.squares() + 1 / C)[:, None]
    sides = moments.cross, moments.mean[:, None], sizes * probes(len(sizes))
    return sizes, np.concatenate(sides, axis=1)


def _fit_from(solved: ndarray, sizes: ndarray, moments: Moments, task: ProximalTask) -> Fit:
    w, towards_mean, probed = solved[:, :-3], solved[:, -3], solved[:, -2:]
    b, terms = moments.target_mean - moments.mean @ w, np.abs(w)
    if task.biased:  # by the Sherman–Morrison formula
        share = moments.weight / (1 + task.C * moments.weight)
        step = b * (share / (1 + share * (moments.mean @ towards_mean)))
        correction = towards_mean[:, None] * step
        w, b, terms = w + correction, task.C * step, terms + np.abs(correction)

    # Entry (i, j) of the scatter is off by about ROUNDING × sizes[i] × sizes[j]. That moves the
    # weighted norm of the decision values, and one value by at most that over its root weight.
    probed, scaled = (sizes * probed).ravel(), (sizes * terms).ravel()
    inverse_trace = abs(float(probed.dot(probes(len(sizes)).ravel()))) / 2
    magnitude = math.sqrt(scaled.dot(scaled)) + math.sqrt(moments.weight)
    error = math.sqrt(inverse_trace / moments.lightest) * magnitude
    error += sum(np.abs(moments.mean).dot(terms).tolist())  # from predicting far from the origin
    # That holds only while the errors are small beside the least eigenvalue.
    condition = float(probed.dot(probed)) / (2 * inverse_trace) if inverse_trace else 0.0
    error = ROUNDING * (error + condition)
    return Fit(w, b, error) if math.isfinite(error) else FAILED
