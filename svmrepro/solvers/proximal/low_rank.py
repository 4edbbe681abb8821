"""The low-rank route, and UPSVM's reduced route: linear problems in the features of a `Basis`."""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.threads import interruptible
from svmrepro.solvers.proximal.basis import Projection
from svmrepro.solvers.proximal.moments import Moments, block_spans
from svmrepro.solvers.proximal.primal import solve_primal
from svmrepro.solvers.proximal.qr import solve_qr
from svmrepro.solvers.proximal.task import (
    FAILED,
    ROUNDING,
    Fit,
    ProximalTask,
    column_norms,
    expansion_of,
    improved,
    worst,
)

# The limit on a bound for the error at any point. One point meets only a small share of that bound.
_LARGEST_DROPPED = 1e-2


def solve_reduced(projection: Projection, task: ProximalTask) -> Fit:
    """Solve UPSVM in the span of the centres that were offered to the basis."""
    fit, basis = _solve(projection, task)[0], projection.basis
    # A centre that was dropped for repeating the others must not matter to its own sample.
    dropped = projection.unexplained[np.setdiff1d(basis.candidates, basis.centers)].max(initial=0)
    return fit._replace(error=fit.error + task.C * dropped * np.linalg.norm(task.all_weights()))


def solve_low_rank(projection: Projection, task: ProximalTask) -> Fit:
    """Solve the full problem, given a basis that reproduces K on the training samples.

    UPSVM's solution is Σ βᵢK(x, xᵢ) with βᵢ = C sᵢ(yᵢ − fᵢ). Its part outside the basis vanishes on
    the training samples, but far from them it grows with C. Where it matters, it is put back.
    """
    fit, w = _solve(projection, task)
    if task.biased or fit is FAILED:
        return fit
    scale = task.C * task.all_weights()[:, None]
    diagonal = projection.points.diagonal()
    beyond_rounding = (projection.unexplained - 4 * ROUNDING * diagonal).clip(0)
    outside = np.sqrt(beyond_rounding * diagonal.max())[:, None]
    if np.linalg.norm(outside * scale) <= _LARGEST_DROPPED:
        return fit
    beta = np.empty(task.targets.shape)
    for rows in block_spans(len(beta), len(w)):
        block = projection.features(rows)
        beta[rows] = scale[rows] * (task.targets[rows] - block @ w - fit.intercept)
    if worst(column_norms(outside * beta)) <= _LARGEST_DROPPED:
        return fit
    return fit._replace(coef=beta, support=np.arange(len(beta)))


def root_of_gram(moments: Moments) -> ndarray:
    """An R with RRᵀ = ΦᵀSΦ. Then KSK = (ΦR)(ΦR)ᵀ, so in PSVM ΦR stands for the columns of K."""
    gram = moments.scatter + moments.weight * np.outer(moments.mean, moments.mean)
    values, vectors = interruptible(lambda: np.linalg.eigh(gram))
    return vectors * np.sqrt(values.clip(0))


def _solve(projection: Projection, task: ProximalTask) -> tuple[Fit, ndarray]:
    """The solution for K = ΦΦᵀ, and its coefficients of Φ."""
    basis, moments, root = projection.basis, projection.moments, None
    if task.biased:
        moments = moments.mapped(root := root_of_gram(moments))

    def features(rows: slice | ndarray) -> ndarray:
        return projection.features(rows) if root is None else projection.features(rows) @ root

    fit = improved(solve_primal(moments, task), lambda: solve_qr(features, moments.mean, task))
    if fit is FAILED:
        return fit, fit.coef
    w = fit.coef if root is None else root @ fit.coef
    return expansion_of(fit, basis.whitener @ w, basis.centers, projection.points), w
