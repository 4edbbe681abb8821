"""Feasible starts: from the multipliers of an earlier fit, and for the ν forms."""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled
from svmrepro.solvers.smo.pairs import State, side_of

IN_ORDER = np.empty(0, np.int64)


@compiled
def make_feasible(state: State) -> None:
    """Clip a classifier's multipliers to their bounds, and bring Σβ to zero.

    The heavier class shrinks, and its free multipliers give way first.
    """
    beta, _, lower, upper = state
    excess = free_above = free_below = 0.0
    for k in range(len(beta)):
        beta[k] = min(max(beta[k], lower[k]), upper[k])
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


@compiled
def shrink_to_best(state: State, linear: ndarray) -> None:
    """Scale β down to its best multiple, if that is smaller.

    With no bound to hold them, multipliers for another kernel or C can be far too large.
    """
    beta, gradient, _, _ = state
    gain = slope = 0.0
    for k in range(len(beta)):
        gain, slope = gain + beta[k] * linear[k], slope + beta[k] * gradient[k]
    if slope < 0:
        scale = gain / (gain - slope)
        for k in range(len(beta)):
            beta[k], gradient[k] = scale * beta[k], linear[k] + scale * (gradient[k] - linear[k])


@compiled
def fill_sums(state: State, share: float, two_sums: bool, order: ndarray) -> bool:
    """Give each sum its `share` of the samples' limits. Returns whether they allow that much.

    The positive side is filled in this `order` and the negative in its reverse. IN_ORDER fills
    both from the first sample on, as LIBSVM does.
    """
    n, wanted, positive, negative = len(state.gradient), 0.0, 0.0, 0.0
    for k in range(n):
        rise, fall = state.upper[k], -state.lower[len(state.beta) - n + k]
        wanted, positive, negative = wanted + max(rise, fall), positive + rise, negative + fall
    total = min(share * wanted, positive, negative if two_sums else np.inf)
    for side in range(1 + two_sums):
        beta, _, lower, upper = side_of(state, side)
        # A remainder of mere rounding errors is dropped, or it would become a free multiplier.
        left, slack = total, 1e-14 * total
        for place in range(n):
            k = order[n - 1 - place if side else place] if len(order) else place
            limit = upper[k] - lower[k]
            given = limit if left >= limit - slack else left if left > slack else 0.0
            beta[k], left = -given if side else given, left - given
    return share * wanted <= total * (1 + 1e-12)
