"""Example 1 of the paper: each class fills a disc."""

from typing import Any

import numpy as np

from svmrepro import checks
from svmrepro.datasets.synthetic.generated import CLASSES, Generated
from svmrepro.errors import InputError

# The share of points within a distance r of the centre is (r / radius) to this power.
_POWERS = {"radius": 1, "area": 2}


class Disc:
    n_features = 2
    n_uniforms = 2

    def __init__(self, center: list[float], radius: float, power: int) -> None:
        self._center = np.array(center)
        self._radius = radius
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
    geometry_keys = ("uniform_in", *CLASSES)
    # Outside both discs, either answer is as good as the other.
    has_unique_boundary = False

    @staticmethod
    def normalise_geometry(settings: dict) -> dict:
        return {
            "uniform_in": checks.choice("dataset.uniform_in", settings["uniform_in"], _POWERS),
            **{side: _check_disc(f"dataset.{side}", settings[side]) for side in CLASSES},
        }

    @staticmethod
    def distribution(settings: dict, side: str) -> Disc:
        return Disc(**settings[side], power=_POWERS[settings["uniform_in"]])


def _check_disc(key: str, disc: Any) -> dict:
    checks.mapping(key, disc, ("center", "radius"))
    center = checks.vector(f"{key}.center", disc["center"])
    if len(center) != Disc.n_features:
        raise InputError(f"{key}.center must have two coordinates, but has {len(center)}.")
    return {"center": center, "radius": checks.positive(f"{key}.radius", disc["radius"])}
