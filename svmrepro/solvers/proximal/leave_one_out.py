"""UPSVM's exact leave-one-out values for many C, from one decomposition.

The fit is linear in the targets, f = Hy, so leaving out sample i gives yᵢ − (yᵢ − fᵢ)/(1 − Hᵢᵢ).
Hᵢᵢ is the sample's leverage.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points
from svmrepro.runtime.threads import interruptible, parallel_map, spans
from svmrepro.solvers.proximal import banded
from svmrepro.solvers.proximal.decoupling import Merged, unconnected_parts
from svmrepro.solvers.proximal.moments import Features, Moments, block_spans
from svmrepro.solvers.proximal.qr import factorise, solve_qr, with_ones
from svmrepro.solvers.proximal.task import (
    FAILED,
    ROUNDING,
    TOLERATED,
    ProximalTask,
    column_norms,
    kernel_sizes,
)

_ADVICE = "Give smaller Cs, scale the features, or check them for extreme values."
# For each C, the number of samples with a leverage near 1 that are left out by fitting again.
_MOST_REFITS = 8
# A band is quicker than eigenvectors from this many samples for each C.
_SAMPLES_FOR_BAND = 60
_N_PROBES = 8
# Single precision serves from this many samples, and up to this product of C and K(x, x).
_SAMPLES_FOR_SINGLE, _SINGLE_REACH = 2000, 1e5
_SINGLE_ROUNDING = 8 * float(np.finfo(np.float32).eps)


class LeftOut(NamedTuple):
    values: ndarray  # of shape (n_samples, n_targets, n_Cs)
    is_inexact: ndarray  # for each C
    warning: str


def primal_left_out(
    features: Features, moments: Moments, task: ProximalTask, Cs: ndarray
) -> LeftOut:
    """Leave one out in the space of the features. The free intercept adds sᵢ/Σs to each Hᵢᵢ."""
    eigenvalues, vectors = interruptible(lambda: np.linalg.eigh(moments.scatter))
    inverse = 1 / (eigenvalues.clip(0)[:, None] + 1 / Cs)
    coefs = (vectors.T @ moments.cross)[:, :, None] * inverse[:, None, :]
    values, weights = np.empty((*task.targets.shape, len(Cs))), task.all_weights()[:, None]

    # The scatter is off by `noise` in any direction, which moves both the fit and the leverage.
    noise = ROUNDING * max(eigenvalues[-1], moments.squares().max())
    norms = column_norms(coefs).max(axis=0)
    in_means = ROUNDING * (np.abs(moments.mean) @ np.abs(vectors) @ np.abs(coefs).max(axis=1))

    def fill(rows: slice) -> ndarray:
        rotated = (features(rows) - moments.mean) @ vectors
        fitted = np.tensordot(rotated, coefs, 1) + moments.target_mean[:, None]
        variance = rotated**2 @ inverse + 1 / moments.weight
        remainder = 1 - weights[rows] * variance
        y = task.targets[rows, :, None]
        values[rows] = y - (y - fitted) / remainder[:, None, :]
        in_fit = norms * np.sqrt(variance.max(axis=0) * inverse[0])
        errors = noise * (in_fit + inverse[0]) + in_means + ROUNDING
        return errors / remainder.min(axis=0).clip(ROUNDING)

    with np.errstate(divide="ignore"):
        blocks = block_spans(len(values), len(eigenvalues))
        errors = np.max(list(parallel_map(fill, blocks)), axis=0)
        for index in np.flatnonzero(~(errors <= TOLERATED / 10)):
            errors[index] = _by_qr(
                features, moments, task._replace(C=Cs[index]), values[..., index]
            )
    return _checked(values, errors, Cs)


def _by_qr(features: Features, moments: Moments, task: ProximalTask, out: ndarray) -> float:
    """Fill in the values for one C by the slower, more stable route, and return their error."""
    if (fit := solve_qr(features, moments.mean, task)) is FAILED:
        return fit.error
    upper, weights = factorise(features, moments.mean, task)[0], task.all_weights()
    remainder = np.empty(len(out))
    for rows in block_spans(len(out), len(upper)):
        block, y = features(rows), task.targets[rows]
        whitened = solve_triangular(upper, with_ones(block, moments.mean).T, trans="T")
        remainder[rows] = 1 - weights[rows] * (whitened**2).sum(axis=0)
        out[rows] = y - (y - block @ fit.coef - fit.intercept) / remainder[rows, None]
    errors = (fit.error + ROUNDING) / remainder.clip(ROUNDING)
    for row in np.argsort(-errors)[:_MOST_REFITS]:
        if errors[row] > TOLERATED / 10:
            others = np.where(np.arange(len(out)) == row, 0, weights)
            center = features(slice(others.argmax(), others.argmax() + 1))[0].astype(float)
            if (refit := solve_qr(features, center, task._replace(weights=others))) is not FAILED:
                out[row] = features(slice(row, row + 1)) @ refit.coef + refit.intercept
                errors[row] = refit.error / max(1, np.abs(out[row]).max())
    return errors.max()


def dual_left_out(points: Points, task: ProximalTask, Cs: ndarray, may_round: bool) -> LeftOut:
    """Leave one out on the kernel matrix, among the β with Σβᵢ = 0 that a free intercept needs.

    `may_round` allows single precision where that is quicker and leaves about five digits.
    """
    if len(points) >= _SAMPLES_FOR_BAND * max(8, len(Cs)):
        values, errors = _by_band(points, task, Cs, may_round)
    else:
        values, errors = _by_eigenvectors(points, task, Cs)
    for index in np.flatnonzero(~(errors <= TOLERATED / 10)):
        errors[index] = _by_inverse(points, task._replace(C=Cs[index]), values[..., index])
    return _checked(values, errors, Cs)


def _by_eigenvectors(points: Points, task: ProximalTask, Cs: ndarray) -> tuple[ndarray, ndarray]:
    """The values for all the Cs, and their error for each C."""
    root = np.sqrt(task.all_weights())[:, None]
    matrix = points.square()
    matrix *= root
    matrix *= root.T
    # This reflection takes the constraint's normal to the first axis, which is then dropped.
    mirror = root[:, 0] / np.linalg.norm(root)
    mirror[0] += 1
    mirror /= np.sqrt(mirror[0])
    matrix -= np.outer(mirror, mirror @ matrix)
    matrix -= np.outer(matrix @ mirror, mirror)
    eigenvalues, vectors = interruptible(lambda: np.linalg.eigh(matrix[1:, 1:]))
    vectors = np.vstack([np.zeros(len(eigenvalues)), vectors])
    vectors -= np.outer(mirror, mirror @ vectors)

    shifted = eigenvalues[:, None] + 1 / Cs
    inverse = 1 / np.where(shifted[0] > 1e-14 * eigenvalues[-1], shifted, np.nan)
    rotated = vectors.T @ (root * task.targets)
    beta = np.tensordot(vectors, rotated[:, :, None] * inverse[:, None, :], 1)
    vectors **= 2
    diagonal = vectors @ inverse
    return _left_out(points, task, beta, diagonal, np.sqrt(vectors @ inverse**2))


def _by_band(
    points: Points, task: ProximalTask, Cs: ndarray, may_round: bool
) -> tuple[ndarray, ndarray]:
    """Like `_by_eigenvectors`, by a reduction to a band."""
    original, merged = task, Merged.of(points, task)
    points, task = merged.points, merged.task
    root = np.sqrt(task.all_weights())[:, None]
    probes = np.random.default_rng(0).standard_normal((len(root), _N_PROBES))
    sides = np.hstack([root, probes, root * task.targets])
    reach = Cs.max() * original.all_weights().max() * points.diagonal().max()
    in_single = may_round and len(root) >= _SAMPLES_FOR_SINGLE and reach <= _SINGLE_REACH
    uncorrected, solved = _invert_by_parts(
        points, root, Cs, sides, np.float32 if in_single else float
    )
    # The constraint takes a term of rank one from each inverse.
    normal, sums = solved[:, :, :1].copy(), root.T @ solved
    solved -= normal * sums / sums[:, :, :1]
    diagonal = uncorrected - normal[:, :, 0] ** 2 / sums[:, :, 0]
    row_norms = np.sqrt(np.mean(solved[:, :, 1 : 1 + _N_PROBES] ** 2, axis=2))
    beta = solved[:, :, 1 + _N_PROBES :].transpose(1, 2, 0)
    values, errors = _left_out(points, task, beta, diagonal.T, row_norms.T)
    # An error in a sample's row of Z meets at most that row of the inverse.
    in_z = _SINGLE_ROUNDING * (uncorrected + row_norms / 4) if in_single else ROUNDING * uncorrected
    errors += (in_z / np.abs(diagonal)).max(axis=1)
    return merged.left_out(original, values, diagonal.T / Cs), errors


def _invert_by_parts(
    points: Points, root: ndarray, Cs: ndarray, sides: ndarray, dtype: type
) -> tuple[ndarray, ndarray]:
    """`banded.invert_shifted` for the weighted kernel matrix, one unconnected part at a time."""

    def panels_of(own: Points, scale: ndarray) -> list[ndarray]:
        return [
            own[columns.start :].block(own[columns]) * scale[columns.start :] * scale[columns].T
            for columns in spans(len(own), banded.PANEL_WIDTH)
        ]

    panels = panels_of(points, root)
    parts = unconnected_parts(panels, _noise(points, root) / len(root) ** 0.5)
    if len(parts) == 1:
        return banded.invert_shifted(panels, Cs, sides, dtype)
    del panels
    diagonals, solved = np.empty((len(Cs), len(root))), np.empty((len(Cs), *sides.shape))
    for rows in parts:
        problem = panels_of(points[rows], root[rows]), Cs, sides[rows], dtype
        diagonals[:, rows], solved[:, rows] = banded.invert_shifted(*problem)
    return diagonals, solved


def _noise(points: Points, root: ndarray) -> float:
    """By how much the weighted matrix is off. Any one pair of directions meets a share of that."""
    return ROUNDING * np.sum((root * kernel_sizes(points)) ** 2)


def _left_out(
    points: Points, task: ProximalTask, beta: ndarray, diagonal: ndarray, row_norms: ndarray
) -> tuple[ndarray, ndarray]:
    """The values and their errors, from the solutions and from the inverse at each C."""
    root = np.sqrt(task.all_weights())[:, None]
    residuals = beta / (root * diagonal)[:, None, :]
    spread = row_norms / np.abs(diagonal)
    largest = np.abs(beta).max(axis=1)
    in_refit = np.linalg.norm(largest, axis=0) + spread * largest
    sizes = np.abs(residuals).max(axis=1).clip(1.0)
    errors = _noise(points, root) / len(root) ** 0.5 * spread * in_refit / (root * sizes)
    return task.targets[:, :, None] - residuals, errors.max(axis=0)


def _by_inverse(points: Points, task: ProximalTask, out: ndarray) -> float:
    """Like `_by_qr`, by a Cholesky factor, which unequal weights and norms do not disturb."""
    matrix, sizes = points.square(), kernel_sizes(points)
    matrix[np.diag_indices(len(out))] += 1 / (task.C * task.all_weights())
    try:
        factor = interruptible(lambda: cho_factor(matrix.T, overwrite_a=True, check_finite=False))
    except np.linalg.LinAlgError:
        return np.inf
    inverse = interruptible(lambda: cho_solve(factor, np.eye(len(out)), check_finite=False))
    sums, uncorrected = inverse.sum(axis=0), inverse.diagonal().copy()[:, None]
    inverse -= np.outer(sums, sums / sums.sum())
    beta, diagonal = inverse @ task.targets, inverse.diagonal()[:, None]
    residuals = beta / diagonal
    out[:] = task.targets - residuals
    spread = np.linalg.norm(sizes * inverse, axis=0)[:, None] / np.abs(diagonal)
    errors = spread * (column_norms(sizes * beta) + spread * np.abs(beta))
    errors /= np.abs(residuals).clip(1.0)
    return ROUNDING * (errors + uncorrected / np.abs(diagonal)).max()


def _checked(values: ndarray, errors: ndarray, Cs: ndarray) -> LeftOut:
    if (singular := ~np.isfinite(errors)).any():
        raise IllConditionedError(
            f"Leave-one-out at C={Cs[singular].min():g} is singular in double precision, or the "
            f"kernel is not positive semi-definite. {_ADVICE}"
        )
    if not (inexact := errors > TOLERATED).any():
        return LeftOut(values, inexact, "")
    return LeftOut(
        values,
        inexact,
        f"may have errors of {errors.max():.0e} in its leave-one-out values, because from "
        f"C={Cs[inexact].min():g} the problem is nearly singular in double precision. {_ADVICE}",
    )
