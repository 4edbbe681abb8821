"""The one quadratic programme behind every large-margin model:

    maximise    linearᵀβ − ε·Σ|β| − ½βᵀ(K + diag(ridge))β
    subject to  lower ≤ β ≤ upper,  with Σβ as at the start.

Its gradient is g = linear − (K + diag(ridge))β. A point is optimal when no multiplier that can
rise (LIBSVM's I_up) has a steeper slope than one that can fall (I_low). The largest such
difference is the KKT gap.

A problem has one side or two. With two, each sample has a multiplier β⁺ ≥ 0 and a multiplier
β⁻ ≤ 0, and β is their sum. `beta` and its bounds then list all the β⁺ and then all the β⁻, whose
slopes are g − ε and g + ε. Both share the sample's gradient and its row of K, so nothing is
computed twice. With `two_sums`, Σβ⁺ and Σβ⁻ are each kept.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.solvers.smo.control import Control
from svmrepro.solvers.smo.pairs import State, Terms, kkt_gap

_FILLED_IN: Any = None


@dataclass(slots=True)
class Problem:
    """The terms of the programme above, and the point that a solve has reached."""

    points: Points
    linear: ndarray
    lower: ndarray
    upper: ndarray
    ridge: ndarray | None = None  # with one side only
    epsilon: float = 0.0  # with two sides only
    two_sums: bool = False
    # In the ν forms, each kept sum is this share of the sum of the samples' limits.
    share: float = 0.0
    # A multiplier this large shows that there is no optimum, and raises `no_optimum` if given.
    ceiling: float = np.inf
    no_optimum: Exception | None = None
    is_hard_margin: bool = False
    by_margin: bool = False  # whether the solution is to be divided by its margin
    center: float = 0.0  # what was subtracted from `linear`, and belongs to the intercept
    unit: float = 1.0  # if the whole solution grows with the weights, their mean
    beta: ndarray = _FILLED_IN
    gradient: ndarray = _FILLED_IN
    diagonal: ndarray = _FILLED_IN  # of K + diag(ridge)
    state: State = field(init=False)  # the same arrays, for the compiled loops

    def __post_init__(self) -> None:
        if self.beta is None:
            self.beta, self.gradient = np.zeros(len(self.lower)), self.linear.copy()
        if self.diagonal is None:
            diagonal = self.points.diagonal()
            self.diagonal = diagonal if self.ridge is None else diagonal + self.ridge
        self.state = State(self.beta, self.gradient, self.lower, self.upper)

    def __len__(self) -> int:
        return len(self.gradient)

    @property
    def is_two_sided(self) -> bool:
        return len(self.beta) > len(self.gradient)

    @property
    def terms(self) -> Terms:
        return self.epsilon, self.two_sums

    def sides_of(self, samples: ndarray) -> ndarray:
        """The positions of these samples' multipliers."""
        return np.concatenate([samples, samples + len(self)]) if self.is_two_sided else samples

    def part(self, samples: ndarray) -> "Problem":
        """A copy of the problem in these samples alone, with the others' multipliers fixed."""
        own = self.sides_of(samples)
        return Problem(
            self.points[samples],
            self.linear[samples],
            self.lower[own],
            self.upper[own],
            None if self.ridge is None else self.ridge[samples],
            *self.terms,
            self.share,
            beta=self.beta[own],
            gradient=self.gradient[samples],
            diagonal=self.diagonal[samples],
        )

    def with_two_sides(self) -> "Problem":
        """The same problem and gradient, with each multiplier on the side of its sign."""
        if self.is_two_sided:
            return self
        vectors = self.lower, self.upper, self.beta
        lower, upper, beta = (np.append(np.maximum(v, 0), np.minimum(v, 0)) for v in vectors)
        return replace(self, lower=lower, upper=upper, beta=beta)

    def by_sample(self, values: ndarray) -> ndarray:
        """For each sample, the sum of its sides' values, or for flags whether either is set."""
        return values[: len(self)] + values[len(self) :] if self.is_two_sided else values

    def net(self) -> ndarray:
        """Each sample's β. With one side this is no copy."""
        return self.by_sample(self.beta)

    def outputs(self) -> ndarray:
        """Kβ: each sample's decision value, less the intercept."""
        outputs = self.linear - self.gradient
        return outputs if self.ridge is None else outputs - self.ridge * self.beta

    def limits(self) -> ndarray:
        """The largest magnitude of each sample's β."""
        return np.maximum(self.upper[: len(self)], -self.lower[-len(self) :])

    def free(self) -> ndarray:
        """Which samples have a multiplier strictly between its bounds."""
        return self.by_sample((self.lower < self.beta) & (self.beta < self.upper))

    def gap(self) -> float:
        """The KKT gap, which is negative if the optimality conditions hold with room to spare."""
        return kkt_gap(self.state, self.terms)

    def recompute_gradient(self, control: Control) -> None:
        """Compute the gradient from the multipliers, free of the errors that updates add up."""
        net = self.net()
        support = np.flatnonzero(net)
        self.gradient[:] = self.linear - self.points.apply(self.points[support], net[support])
        if self.ridge is not None:
            self.gradient -= self.ridge * net
        control.evaluations += len(self) * len(support)
