"""What every route is given, and the estimate of its own error that it returns."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points
from svmrepro.kernels.dense import DensePoints
from svmrepro.kernels.sparse import SparsePoints
from svmrepro.kernels.vectors import DISTANT
from svmrepro.solvers.solution import Solution

_SECONDS_BETWEEN_UPDATES = 1.0
# The relative error that is assumed of a sum of products: a few units in the last place.
ROUNDING = 4 * math.ulp(1.0)
# Errors in decision values, relative to the size of the targets. Above the first, a more stable
# method is tried. Above the second, the user is warned. Above the third, the fit is refused.
SAFE, TOLERATED, USELESS = 1e-5, 1e-3, 1.0
# An iteration goes on until it can prove an error below this.
EXACT = 1e-4
ADVICE = "Scale the features, check them for extreme values, or lower C."


class Progress:
    """Prints the stages of a fit with the time since it began. Without a name, it is silent."""

    def __init__(self, name: str = "") -> None:
        self._name, self._started, self._printed = name, time.perf_counter(), -math.inf

    def say(self, text: str) -> None:
        if self._name:
            self._printed = time.perf_counter()
            print(f"[{self._name} {self._printed - self._started:.1f} s] {text}", flush=True)

    def update(self, text: str) -> None:
        """Like `say`, for a step of a loop. Steps that follow each other quickly are skipped."""
        if self._name and time.perf_counter() - self._printed >= _SECONDS_BETWEEN_UPDATES:
            self.say(text)


SILENT = Progress()


class ProximalTask(NamedTuple):
    """A proximal problem, apart from its features."""

    targets: ndarray  # of shape (n_samples, n_targets), and within [−1, 1]
    weights: ndarray | None
    C: float
    biased: bool = False  # whether the intercept is penalised, as in PSVM
    progress: Progress = SILENT

    def all_weights(self) -> ndarray:
        return np.ones(len(self.targets)) if self.weights is None else self.weights


class Convergence(NamedTuple):
    """How far an iteration went."""

    iterations: int
    residual: float  # computed afresh from the answer, relative to the residual at the start
    is_exact: bool  # whether the error is below EXACT on new samples too


@dataclass(frozen=True)
class IterativeSolution(Solution):
    convergence: Convergence | None = None


class Fit(NamedTuple):
    """Coefficients of the features, or of the kernel on the samples in `support`."""

    coef: ndarray
    intercept: ndarray
    error: float  # estimated, in the decision values of the training samples
    support: ndarray | None = None
    convergence: Convergence | None = None


FAILED = Fit(np.empty((0, 0)), np.empty(0), math.inf)


def improved(fit: Fit, more_stable: Callable[[], Fit]) -> Fit:
    """The fit if it is safe, or else the more accurate of it and a slower method's."""
    return fit if fit.error <= SAFE else min(fit, more_stable(), key=lambda each: each.error)


def checked(fit: Fit, C: float, *, limit: float = USELESS, advice: str = ADVICE) -> Solution:
    """The fit as a `Solution` that warns if it is inexact. Raises if its error reaches `limit`."""
    if fit.convergence is not None:
        return _checked_iterate(fit, fit.convergence, C)
    if not fit.error < limit:
        raise IllConditionedError(
            f"At C={C:g} the problem is singular in double precision, or the kernel is not "
            f"positive semi-definite. {advice}"
        )
    warning = ""
    if fit.error > TOLERATED:
        warning = (
            f"may have errors of {fit.error:.0e} in its decision values, because at C={C:g} the "
            f"problem is nearly singular in double precision. {advice}"
        )
    if fit.support is None:
        return Solution(fit.intercept, coef=fit.coef, warning=warning)
    return Solution(fit.intercept, support=fit.support, dual_coef=fit.coef, warning=warning)


def _checked_iterate(fit: Fit, convergence: Convergence, C: float) -> Solution:
    shortfall = (
        f"at C={C:g} conjugate gradients stopped at a residual of {convergence.residual:.0e} after "
        f"{convergence.iterations:,} iterations, and no direct method is possible. {ADVICE}"
    )
    if not fit.error < USELESS:
        raise IllConditionedError(f"The problem was not solved, because {shortfall}")
    doubt = f"may have errors of {fit.error:.0e} in its decision values, because {shortfall}"
    coef, dual_coef = (fit.coef, None) if fit.support is None else (None, fit.coef)
    return IterativeSolution(
        fit.intercept,
        coef=coef,
        support=fit.support,
        dual_coef=dual_coef,
        warning="" if fit.error <= EXACT else doubt,
        convergence=convergence,
    )


def kernel_sizes(points: Points) -> ndarray:
    """A column such that entry (i, j) of K is off by about ROUNDING × sizes[i] × sizes[j]."""
    squares = np.abs(points.diagonal())
    if isinstance(points, (DensePoints, SparsePoints)) and points.kernel.is_rbf:
        # Distances are computed from the norms, and up to DISTANT they inherit their errors.
        squares += np.minimum(points.kernel.gamma * points.norms, DISTANT)
    return np.sqrt(squares)[:, None]


def expansion_of(fit: Fit, beta: ndarray, support: ndarray, points: Points) -> Fit:
    """The fit as coefficients of the kernel, with the rounding errors of predicting from them."""
    sizes = kernel_sizes(points)
    errors = ROUNDING * sizes.max() * column_norms(sizes[support] * beta)
    return Fit(beta, fit.intercept, fit.error + worst(errors), support)


@lru_cache(8)
def probes(length: int) -> ndarray:
    """Two fixed random columns. Solving for them shows how a system magnifies rounding errors."""
    return np.random.default_rng(0).standard_normal((length, 2))


def worst(errors: ndarray) -> float:
    """The largest of some errors in decision values. NaN counts as infinite."""
    largest = float(errors.max())
    return math.inf if math.isnan(largest) else largest


def column_norms(matrix: ndarray) -> ndarray:
    return np.hypot.reduce(matrix, axis=0, initial=0.0)
