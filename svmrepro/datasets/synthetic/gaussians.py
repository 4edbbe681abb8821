"""Example 2 of the paper, widened: each class is a mixture of Gaussians in any dimension."""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp, ndtri

from svmrepro import checks
from svmrepro.datasets.synthetic.generated import CLASSES, Generated
from svmrepro.errors import InputError


class Mixture:
    def __init__(self, components: list[dict]) -> None:
        weights = np.array([component["weight"] for component in components])
        self._weights = weights / weights.sum()
        self._means = np.array([component["mean"] for component in components])
        self._factors = [_cholesky_factor(component) for component in components]
        self.n_features = self._means.shape[1]
        # The last uniform number picks the component.
        self.n_uniforms = self.n_features + 1

    def from_uniform(self, uniform: np.ndarray) -> np.ndarray:
        picked = np.searchsorted(np.cumsum(self._weights)[:-1], uniform[:, -1], side="right")
        points = ndtri(np.maximum(uniform[:, :-1], np.finfo(float).tiny))
        for index, (mean, factor) in enumerate(zip(self._means, self._factors, strict=True)):
            rows = picked == index
            points[rows] = mean + points[rows] @ factor.T
        return points

    def log_density(self, points: np.ndarray) -> np.ndarray:
        terms = []
        for weight, mean, factor in zip(self._weights, self._means, self._factors, strict=True):
            whitened = solve_triangular(factor, (points - mean).T, lower=True)
            log_volume = np.log(np.sqrt(2 * np.pi) * np.diag(factor)).sum()
            terms.append(np.log(weight) - log_volume - (whitened**2).sum(axis=0) / 2)
        return logsumexp(terms, axis=0)


class Gaussians(Generated):
    @staticmethod
    def normalise_geometry(settings: dict) -> dict:
        return {side: _check_mixture(f"dataset.{side}", settings[side]) for side in CLASSES}

    @staticmethod
    def distribution(settings: dict, side: str) -> Mixture:
        return Mixture(settings[side])


def _cholesky_factor(component: dict) -> np.ndarray:
    covariance = np.array(component["covariance"])
    if covariance.ndim < 2:
        covariance = covariance * np.eye(len(component["mean"]))
    return np.linalg.cholesky(covariance)


def _check_mixture(key: str, mixture: Any) -> list[dict]:
    components = [
        _check_component(f"{key}.{index}", component)
        for index, component in enumerate(checks.items(key, mixture))
    ]
    if len({len(component["mean"]) for component in components}) > 1:
        raise InputError(f"The means of {key} differ in length.")
    return components


def _check_component(key: str, component: Any) -> dict:
    checks.mapping(key, component, ("mean", "covariance"), optional=("weight",))
    mean = checks.vector(f"{key}.mean", component["mean"])
    return {
        "weight": checks.positive(f"{key}.weight", component.get("weight", 1)),
        "mean": mean,
        "covariance": _check_covariance(f"{key}.covariance", component["covariance"], len(mean)),
    }


def _check_covariance(key: str, value: Any, size: int) -> float | list:
    """A multiple of the identity, a diagonal, or a whole matrix."""
    if not isinstance(value, list):
        return checks.positive(key, value)
    if len(value) == size and not isinstance(value[0], list):
        return [checks.positive(key, variance) for variance in value]
    rows = [checks.vector(key, row) for row in value]
    if [len(row) for row in rows] != [size] * size:
        raise InputError(f"{key} must be a number, {size} variances or a {size} × {size} matrix.")
    matrix = np.array(rows)
    if not np.allclose(matrix, matrix.T, atol=0) or np.linalg.matrix_rank(matrix) < size:
        raise InputError(f"{key} must be symmetric and of full rank.")
    if np.linalg.eigvalsh(matrix)[0] <= 0:
        raise InputError(f"{key} must be positive definite.")
    return rows
