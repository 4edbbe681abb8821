"""Example 2 of the UPSVM paper, generalised to a mixture of Gaussians in any dimension."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp, ndtri

from svmrepro.datasets.settings import ComponentSettings, GaussiansSettings
from svmrepro.datasets.synthetic.generated import Generated
from svmrepro.runtime.memory import require_memory


class Mixture:
    def __init__(self, components: list[ComponentSettings]) -> None:
        weights = np.array([component.weight for component in components])
        self._weights = weights / weights.sum()
        self._means = np.array([component.mean for component in components])
        self._factors = [_cholesky_factor(component) for component in components]
        # The last uniform number picks the component.
        self.n_uniforms = self._means.shape[1] + 1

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
    def __init__(self, settings: GaussiansSettings) -> None:
        # Each component keeps a Cholesky factor, and computing one takes two more such matrices.
        n_matrices = len(settings.positive) + len(settings.negative) + 2
        purpose = f"Factorising the covariances of {settings.n_features:,} features"
        require_memory(n_matrices * settings.n_features**2, purpose, "Shorten the means.")
        super().__init__(settings, Mixture(settings.positive), Mixture(settings.negative))


def _cholesky_factor(component: ComponentSettings) -> np.ndarray:
    covariance = np.array(component.covariance)
    if covariance.ndim < 2:
        covariance = covariance * np.eye(len(component.mean))
    return np.linalg.cholesky(covariance)
