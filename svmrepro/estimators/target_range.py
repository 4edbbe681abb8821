"""Mapping real targets into [−1, 1], the size for which the routes judge their errors."""

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from svmrepro.solvers.proximal.moments import Moments


@dataclass(frozen=True)
class TargetRange:
    """The least and greatest value of each target. The ranges of chunks join with `|`."""

    low: ndarray
    high: ndarray

    @classmethod
    def of(cls, targets: ndarray) -> "TargetRange":
        return cls(targets.min(axis=0, initial=np.inf), targets.max(axis=0, initial=-np.inf))

    def __or__(self, other: "TargetRange") -> "TargetRange":
        return TargetRange(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def is_empty(self) -> bool:
        return bool((self.low > self.high).any())

    @property
    def offset(self) -> ndarray:
        """The value in the range that is nearest to zero. Subtracting it costs no target digits."""
        return np.clip(0.0, self.low, self.high)

    @property
    def scale(self) -> ndarray:
        reach = np.maximum(self.high - self.offset, self.offset - self.low)
        return np.where(reach > 0, reach, 1.0)

    def scaled(self, targets: ndarray) -> ndarray:
        moved = targets - self.offset
        moved /= self.scale
        return moved

    def converted(self, moments: Moments, earlier: "TargetRange") -> Moments:
        """Moments of targets that were scaled by an `earlier` range, as if by this one."""
        ratio = earlier.scale / self.scale
        mean = moments.target_mean * ratio + (earlier.offset - self.offset) / self.scale
        return replace(moments, target_mean=mean, cross=moments.cross * ratio)
