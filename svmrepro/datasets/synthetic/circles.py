"""Example 1 of the UPSVM paper: each class fills a disc."""

import numpy as np

from svmrepro.datasets.settings import CirclesSettings, DiscSettings
from svmrepro.datasets.synthetic.generated import Generated

# The share of samples within a distance r of the centre is (r / radius) to this power.
_POWERS = {"radius": 1, "area": 2}


class Disc:
    n_uniforms = 2

    def __init__(self, settings: DiscSettings, power: int) -> None:
        self._center = np.array(settings.center)
        self._radius = settings.radius
        self._power = power

    def from_uniform(self, uniform: np.ndarray) -> np.ndarray:
        distance = self._radius * uniform[:, :1] ** (1 / self._power)
        angle = 2 * np.pi * uniform[:, 1:]
        return self._center + distance * np.hstack([np.cos(angle), np.sin(angle)])

    def log_density(self, points: np.ndarray) -> np.ndarray:
        relative = np.linalg.norm(points - self._center, axis=1) / self._radius
        density = self._power * relative ** (self._power - 2) / (2 * np.pi * self._radius**2)
        return np.where(relative <= 1, np.log(density), -np.inf)


class Circles(Generated):
    # Outside both discs, either answer is as good as the other.
    has_unique_boundary = False

    def __init__(self, settings: CirclesSettings) -> None:
        power = _POWERS[settings.uniform_in]
        super().__init__(settings, Disc(settings.positive, power), Disc(settings.negative, power))
