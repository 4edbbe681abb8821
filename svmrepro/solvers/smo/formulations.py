"""Each large-margin model as a `Problem`.

A formulation takes the samples, their targets and their costs, which are C times their weights.
A classifier's targets are ±1, and its multipliers are signed: βᵢ = yᵢαᵢ. Each sample's terms must
follow from its own target and cost, since `all_pairs.py` poses all pairs of classes at once.

C-SVC is Eq. 5 of "Learning Algorithm of SVM Reduce the Optimization Error and Give the Maximum
Accuracy of the QP". The others are in "LIBSVM: A Library for Support Vector Machines".
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError, InputError, NotSeparableError
from svmrepro.kernels import Points
from svmrepro.solvers.smo.problem import Problem

Formulation = Callable[[Points, ndarray, ndarray], Problem]

# A multiplier of this many times 1/K(x, x) means that the classes' convex hulls come closer than
# 1e-5 of the data's radius. Beyond it, rounding errors would reach the margin.
_LARGEST_HARD_MULTIPLIER = 1e11
# A sample whose K(x, x) exceeds the median by this factor does not count towards that radius.
_FAR = 1e4
# A sample whose cost is at the floor changes a decision value by about this share of its slack.
NEGLIGIBLE = 1e-16


def c_svc(points: Points, y: ndarray, costs: ndarray, p: int = 1) -> Problem:
    """Errors ξ cost C/p · ξᵖ. With p = 1, that bounds each α by C."""
    if costs[0] == np.inf and costs.min() == np.inf:
        return _hard_margin(points, y)
    return _squared_errors(points, y, costs) if p == 2 else Problem(points, y, *_signed(y, costs))


def _squared_errors(points: Points, y: ndarray, costs: ndarray) -> Problem:
    """Squared errors add 1/C to the diagonal of K, and leave α without a bound."""
    if costs.max() < 1e-280:
        raise IllConditionedError("With p=2, C times the largest weight must exceed 1e-280.")
    costs = with_floor(costs.clip(1e-300), y, points)  # clipped so that 1/C is finite
    return Problem(points, y, *_signed(y, np.inf), 1 / costs, ceiling=ceiling_of_squares(costs))


def _hard_margin(points: Points, y: ndarray) -> Problem:
    """No errors are allowed. The multipliers grow without limit if the classes overlap."""
    sizes = np.abs(points.diagonal())
    largest = sizes[sizes <= _FAR * np.median(sizes)].max() or sizes.max() or 1.0
    ceiling = _LARGEST_HARD_MULTIPLIER / largest
    error = NotSeparableError(
        "The classes cannot be separated with this kernel, or only by a margin too narrow to "
        "compute, so no hard margin (C=inf) was found. Use a finite C or a more flexible "
        "kernel, or scale the features."
    )
    bounds = _signed(y, ceiling)
    return Problem(points, y, *bounds, ceiling=ceiling, no_optimum=error, is_hard_margin=True)


def nu_svc(points: Points, y: ndarray, weights: ndarray, nu: float) -> Problem:
    """Each class's multipliers add up to ν/2 times the sum of the weights."""
    positive, negative = weights * (y > 0), weights * (y < 0)
    if y.min() < y.max():
        require_feasible_nu(nu, positive.sum(), negative.sum())
    bounds, unit = _two_sided(positive, negative), weights.mean()
    return Problem(points, 0 * y, *bounds, two_sums=True, share=nu / 2, by_margin=True, unit=unit)


def epsilon_svr(points: Points, y: ndarray, costs: ndarray, epsilon: float) -> Problem:
    """Errors cost C for each unit by which they exceed ε."""
    if costs.max() < np.inf:
        return _regression(points, y, costs, epsilon=epsilon)
    size = np.abs(points.diagonal()).max() or 1.0
    ceiling = _LARGEST_HARD_MULTIPLIER * (np.ptp(y) or 1.0) / size
    error = InputError(
        "With this kernel, no function comes within epsilon of every target, as C=inf "
        "demands. Use a finite C, a larger epsilon or a more flexible kernel."
    )
    limits = costs.clip(max=ceiling)
    return _regression(points, y, limits, epsilon=epsilon, ceiling=ceiling, no_optimum=error)


def nu_svr(points: Points, y: ndarray, costs: ndarray, nu: float) -> Problem:
    """Regression that chooses ε. Each side's multipliers add up to ν/2 times the sum of C."""
    return _regression(points, y, costs, two_sums=True, share=nu / 2)


def one_class(points: Points, y: ndarray, weights: ndarray, nu: float) -> Problem:
    """Multipliers lie between 0 and their weights, and add up to ν times the sum of those."""
    linear, lower = np.zeros((2, len(weights)))
    return Problem(points, linear, lower, weights, share=nu, unit=weights.mean())


def _regression(points: Points, y: ndarray, costs: ndarray, **terms: Any) -> Problem:
    center = float(np.median(y))  # keeps the digits of targets that lie far from zero
    return Problem(points, y - center, *_two_sided(costs, costs), center=center, **terms)


def _signed(y: ndarray, limits: ndarray | float) -> tuple[ndarray, ndarray]:
    """The bounds on β that stand for 0 ≤ α ≤ limit."""
    signed = y * limits
    return np.minimum(signed, 0.0), np.maximum(signed, 0.0)


def _two_sided(positive: ndarray, negative: ndarray) -> tuple[ndarray, ndarray]:
    """The bounds that stand for 0 ≤ β⁺ ≤ positive and −negative ≤ β⁻ ≤ 0."""
    zeros = np.zeros(len(positive))
    return np.concatenate([zeros, -negative]), np.concatenate([positive, zeros])


def largest_nu(first: float, second: float) -> float:
    """The largest feasible ν for two classes with these sums of weights."""
    return 2 * min(first, second) / (first + second)


def require_feasible_nu(nu: float, first: float, second: float) -> None:
    """Refuse a ν that two classes with these sums of weights do not allow."""
    if nu > (largest := largest_nu(first, second)) * (1 + 1e-12):
        raise InputError(
            f"The specified nu is infeasible: nu={nu:g}, but it can be at most {largest:.4g}, "
            "twice the share of the smaller of two classes."
        )


def ceiling_of_squares(costs: ndarray) -> float:
    """No step lowers the objective. If K is semi-definite, that keeps α below half of this."""
    return 4 * np.sqrt(costs.max()) * np.sqrt(costs.sum())


def with_floor(weights: ndarray, labels: ndarray, points: Points, C: float = 1.0) -> ndarray:
    """Raise the weights that are negligible both within their class and against K. Zeros stay.

    With squared errors such a sample must still meet `tol`. Its steps would gain less than the
    rounding errors of the other samples' steps, and so would never be chosen.
    """
    is_used = weights > 0
    if weights.min(initial=np.inf, where=is_used) >= NEGLIGIBLE * weights.max():
        return weights
    with np.errstate(divide="ignore", over="ignore"):
        against_kernel = min(1 / (C * np.abs(points.diagonal()).max()), 1e300)
    raised = weights.copy()
    for label in np.unique(labels[is_used]):
        own = is_used & (labels == label)
        raised[own] = weights[own].clip(NEGLIGIBLE * min(weights[own].max(), against_kernel))
    return raised
