"""What a solver returns."""

from dataclasses import dataclass

from numpy import ndarray


@dataclass(frozen=True)
class Certificate:
    """How near to optimal a large-margin solution is, and what it cost."""

    out_of_steps: bool
    kkt_gap: float
    duality_gap: float
    dual_objective: float
    bounded: ndarray  # for each support vector, whether its multiplier is at the upper bound
    steps: ndarray  # for each function
    kernel_evaluations: int
    saturated: bool = False  # whether every multiplier of one class is at its upper bound
    winning_classes: int = 0  # how many classes have a sample that clearly wins against all others


@dataclass(frozen=True)
class Solution:
    """f(x) = x @ coef + intercept, or else K(x, X[support]) @ dual_coef + intercept.

    The last axis of each array runs over binary classifiers that were fitted to the same samples.
    """

    intercept: ndarray
    coef: ndarray | None = None
    support: ndarray | None = None
    dual_coef: ndarray | None = None
    certificate: Certificate | None = None
    warning: str = ""  # why the solver cannot vouch for this answer; empty if it can
    # For each sample, the values of its class's pairs when solved without its fold. A solver gives
    # them only where that is much quicker than a fit to each fold.
    held_out: ndarray | None = None
