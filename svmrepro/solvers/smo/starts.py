"""Turns the multipliers of an earlier fit into a start for a classifier's problem."""

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.runtime.compiled import compiled


def warm_start(
    points: Points, y: ndarray, costs: ndarray, p: int, earlier: ndarray
) -> ndarray | None:
    """Feasible signed multipliers near the unsigned `earlier` ones, or None to start from zero."""
    is_bounded = p == 1 and np.isfinite(costs).all()
    limits = costs if is_bounded else np.full(len(y), np.inf)
    beta = y * np.minimum(earlier, limits)
    balance(beta, np.minimum(y * limits, 0.0), np.maximum(y * limits, 0.0))
    support = np.flatnonzero(beta)
    if len(support) == 0:
        return None
    if not is_bounded:
        # With no bound to hold them, multipliers for another kernel or C can be far too large.
        vectors, values = points[support], beta[support]
        curvature = values @ (vectors.apply(vectors, values) + values / costs[support])
        if not 0 < curvature < np.inf:
            return None
        beta *= min(1.0, np.abs(values).sum() / curvature)
    return beta


@compiled
def balance(beta: ndarray, lower: ndarray, upper: ndarray) -> None:
    """Bring Σβ to zero by shrinking the heavier class, whose free multipliers give way first."""
    excess = free_above = free_below = 0.0
    for k in range(len(beta)):
        excess += beta[k]
        if lower[k] < beta[k] < upper[k]:
            free_above += max(beta[k], 0.0)
            free_below += min(beta[k], 0.0)
    free = free_above if excess > 0 else free_below
    share = min(excess / free, 1.0) if free else 0.0
    left = excess - share * free if share == 1.0 or not free else 0.0
    for k in range(len(beta)):
        if beta[k] * excess > 0:
            if lower[k] < beta[k] < upper[k]:
                beta[k] *= 1.0 - share
            elif left * excess > 0:
                cut = left if abs(left) < abs(beta[k]) else beta[k]
                beta[k] -= cut
                left -= cut
