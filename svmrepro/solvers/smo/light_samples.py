"""A floor under the weights of samples that are too light to matter when errors are squared.

With p=2 such a sample must still meet `tol`. Its steps would gain less than the rounding errors of
the other samples' steps, and so would never be chosen.
"""

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points

# A sample at the floor changes a decision value by about this share of its own slack.
_NEGLIGIBLE = 1e-16


def with_floor(weights: ndarray, labels: ndarray, points: Points, C: float = 1.0) -> ndarray:
    """Raise the weights that are negligible both within their class and against K. Zeros stay."""
    is_used = weights > 0
    if weights.min(initial=np.inf, where=is_used) >= _NEGLIGIBLE * weights.max():
        return weights
    with np.errstate(divide="ignore", over="ignore"):
        against_kernel = min(1 / (C * np.abs(points.diagonal()).max()), 1e300)
    raised = weights.copy()
    for label in np.unique(labels[is_used]):
        own = is_used & (labels == label)
        raised[own] = weights[own].clip(_NEGLIGIBLE * min(weights[own].max(), against_kernel))
    return raised
