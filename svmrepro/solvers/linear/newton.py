"""Newton's method in w and b, for many samples with few features.

With residuals r = y − Xw − b, the optimum for p = 2 has β = clip(C·r, lower, upper), w = Xᵀβ and
Σβ = 0. These equations are piecewise linear. Each Newton step solves a linear UPSVM on the samples
whose β is not clipped, and the method ends when a step leaves that set unchanged.

The hinge loss has no curvature, so p = 1 takes rounds of the augmented Lagrangian method. A round
solves the same equations with β = clip(β′ + σC·r, lower, upper), where β′ is the last round's
result. The clip puts multipliers exactly on their bounds, and the KKT gap is at most 2/σ.

Regression first shrinks the argument of the clip by σCε. A penalised intercept is bias·Σβ. With
too many features for a matrix of them, conjugate gradients find each step roughly.
"""

from functools import cached_property

import numpy as np
from numpy import ndarray
from scipy.linalg.lapack import dposv
from scipy.sparse.linalg import LinearOperator, cg

from svmrepro.runtime.compiled import compiled, compiled_sum
from svmrepro.solvers.linear.gram import update_gram
from svmrepro.solvers.linear.rows import add_rows, squared, times
from svmrepro.solvers.linear.task import LinearTask, Point, shrunk

# With this σ, every sample starts between its bounds.
_FIRST_SIGMA = 0.5
_LARGEST_SIGMA = 1e6
_GROWTH = 4.0
# Steps are short where σC‖x‖² is far above this and w is far from its optimum. So a first round
# stays below it, for p = 2 as well, where σ rises to 1.
_EASY = 1e3
_MOST_ROUNDS = 40
# A round before the last ends when a step promises this share of what its first step did.
_ROUGHLY = 1e-4
# Added to the diagonal, as a share of it, since features may be linearly dependent.
_JITTER = 1e-14
_LINE_SEARCH_STEPS = 40
# Conjugate gradients cut a step's residual to this share. Such steps end at the second share.
_ROUGH_STEP, _ROUGH_END = 0.03, 1e-14
_MOST_CG_ITERATIONS = 250


def solve_by_newton(
    task: LinearTask, start: ndarray | None, max_steps: int, *, stores_matrix: bool = True
) -> Point:
    kind = _Newton if stores_matrix else _TruncatedNewton
    newton = kind(task, start, min(max_steps, 1000 + 5 * task.n_features))
    stiffness = task.costs @ task.norms / len(task.y)
    sigma = _FIRST_SIGMA if task.p == 1 else 1.0
    if start is None and sigma * stiffness > _EASY:
        sigma = _EASY / stiffness
    converged = _run_rounds(newton, sigma)
    return Point(task.balanced(newton.beta, newton.b), newton.w, newton.b, newton.steps, converged)


def _run_rounds(newton: "_Newton", sigma: float) -> bool:
    is_hinge = newton.task.p == 1
    for _ in range(_MOST_ROUNDS):
        newton.begin_round(sigma)
        if not is_hinge and sigma == 1:
            return newton.minimise(0.0)
        if not newton.minimise(_ROUGHLY):
            return False
        if is_hinge and newton.is_done() and newton.minimise(0.0) and newton.is_done():
            return True
        sigma = min(sigma * _GROWTH, _LARGEST_SIGMA if is_hinge else 1.0)
    return False


class _Newton:
    """The current point, with sums over the samples that are updated by those that change."""

    def __init__(self, task: LinearTask, start: ndarray | None, max_steps: int) -> None:
        self.task, self.steps, self.max_steps, self.sigma = task, 0, max_steps, 1.0
        n_samples = len(task.y)
        self.beta = np.zeros(n_samples) if start is None else start.copy()
        self.w, self.b, self.residuals = np.zeros(task.n_features), 0.0, task.y.copy()
        if start is not None:
            self.w = task.weights(start)
            self.b = task.intercept(start, task.gradient(start, self.w))
            self.residuals -= times(task.rows, self.w) + self.b
        self.b_penalty = 1 / task.bias if task.bias else 0.0  # without an intercept, b stays 0
        # Steps update this rather than derive it from the residuals, whose errors σC would magnify.
        self.unclipped, self.change = np.empty(n_samples), np.empty(n_samples)
        self.sums = self.w.copy()  # Xᵀβ
        self.free, self.in_gram = np.zeros(n_samples, dtype=bool), np.zeros(n_samples, dtype=bool)
        self.settled = False  # whether the last step solved this round's equations

    @cached_property
    def gram(self) -> ndarray:
        return np.zeros((self.task.n_features + 1,) * 2)

    def is_done(self) -> bool:
        """For p = 1, whether the KKT gap is small enough, provided that w = Xᵀβ."""
        highest, lowest = self.task.extremes(self.beta, self.residuals)
        return highest - lowest <= self.task.aim

    def begin_round(self, sigma: float) -> None:
        task, self.sigma, self.settled = self.task, sigma, False
        np.multiply(sigma * task.costs, self.residuals, out=self.unclipped)
        if task.p == 1:
            self.unclipped += self.beta
        direction = self._keep_free() if 0 < self.steps < self.max_steps else None
        if direction is None:
            self._move(self.residuals, 0.0)
        else:
            self._step(direction, None)

    def minimise(self, share: float) -> bool:
        """Step until a step promises at most `share` of what the first did. False on failure."""
        first = 0.0
        while not self.settled:
            slope = self._slope(self.sums - self.w, self.beta.sum())
            if self.steps >= self.max_steps or (direction := self._solve(slope)) is None:
                return False
            descent = slope @ direction
            first = first or descent
            self.settled = self._step(direction, descent)
            if descent <= share * first:
                break
        return True

    def _keep_free(self) -> ndarray | None:
        """The direction to the new round's solution if the same samples stay free.

        A new σ pushes many of them out, and Newton's own steps would fetch them back one by one.
        """
        change = (self.unclipped - self.beta) * self.free
        if self.task.epsilon:
            change -= (
                self.sigma * self.task.epsilon * self.task.costs * np.sign(self.beta) * self.free
            )
        add_rows(self.task.rows, change, sums := self.sums - self.w)
        return self._solve(self._slope(sums, self.beta.sum() + change.sum()))

    def _slope(self, in_w: ndarray, total: float) -> ndarray:
        """The objective's negative gradient in w and b, given Xᵀβ − w and Σβ."""
        return np.concatenate([in_w, [total - self.b_penalty * self.b if self.task.bias else 0.0]])

    def _solve(self, slope: ndarray) -> ndarray | None:
        """The change of (w, b) that cancels `slope`, or None if rounding errors forbid it."""
        self._update_gram()
        hessian = self.sigma * self.gram
        diagonal = hessian.ravel()[:: len(hessian) + 1]
        diagonal *= 1 + _JITTER
        diagonal[:-1] += 1.0
        diagonal[-1] += self.b_penalty
        if not self.task.bias:
            hessian[:-1, -1] = 0.0
        if not diagonal[-1] > 0:  # no sample is free, so the line search decides on b
            diagonal[-1] = self.sigma * self.task.costs.mean()
        _, direction, failed = dposv(hessian.T, slope, lower=True, overwrite_a=True)
        return None if failed or not np.isfinite(direction @ slope) else direction

    def _update_gram(self) -> None:
        task, changed, n_free = self.task, self.free != self.in_gram, np.count_nonzero(self.free)
        if n_free == len(changed) and task.whole_gram is not None:
            self.gram[:] = task.whole_gram
        else:
            if np.count_nonzero(changed) >= n_free:
                self.gram[:], changed = 0.0, self.free
            update_gram(task.rows, changed.nonzero()[0], task.costs, self.free, self.gram)
            if n_free == len(changed) and not self.steps:
                task.whole_gram = self.gram.copy()
        self.in_gram[:] = self.free

    def _step(self, direction: ndarray, descent: float | None) -> bool:
        """Go to the minimum along `direction`. Returns whether another step would be of no use."""
        task, dw, db = self.task, direction[:-1], direction[-1]
        rise = times(task.rows, dw)
        rise += db
        line = self.unclipped, rise, task.costs, self.sigma, task.epsilon, task.lower, task.upper
        penalty = self.w @ dw + self.b_penalty * self.b * db, dw @ dw + self.b_penalty * db * db
        if descent is None:
            descent = _along(*line, 0.0)[0] - penalty[0]
        length = _line_search(*line, *penalty, descent) if descent > 0 else 0.0
        self.w += length * dw
        self.b += length * db
        self.steps += 1
        crossings = self._move(rise, length)
        return (crossings == 0 and length == 1) or length**2 * (rise @ rise) < 1e-28 * len(rise)

    def _move(self, rise: ndarray, length: float) -> int:
        task = self.task
        vectors = self.residuals, self.unclipped, self.beta, self.change, self.free
        terms = task.costs, self.sigma, task.epsilon, task.lower, task.upper
        crossings = _move(*vectors, rise, length, *terms)
        add_rows(task.rows, self.change, self.sums)
        return crossings


class _TruncatedNewton(_Newton):
    """For p = 2. Its steps are inexact, so it goes on when the free samples stay the same."""

    def _solve(self, slope: ndarray) -> ndarray | None:
        task, curvatures = self.task, self.sigma * self.task.costs * self.free
        diagonal = np.ones(len(slope))
        diagonal[-1] = self.b_penalty + curvatures.sum() or 1.0
        add_rows(squared(task.rows), curvatures, diagonal[:-1])

        def product(direction: ndarray) -> ndarray:
            pulls = curvatures * (times(task.rows, direction[:-1]) + direction[-1])
            add_rows(task.rows, pulls, in_w := direction[:-1].copy())
            in_b = pulls.sum() + self.b_penalty * direction[-1] if task.bias else 0.0
            return np.append(in_w, in_b)

        hessian, scaling = (
            LinearOperator((len(slope),) * 2, function, dtype=float)
            for function in (product, lambda residual: residual / diagonal)
        )
        direction, _ = cg(hessian, slope, rtol=_ROUGH_STEP, maxiter=_MOST_CG_ITERATIONS, M=scaling)
        return direction if np.isfinite(direction @ slope) else None

    def _step(self, direction: ndarray, descent: float | None) -> bool:
        super()._step(direction, descent)
        objective = self.w @ self.w + self.beta @ (self.task.ridge * self.beta)
        return descent is not None and bool(descent <= _ROUGH_END * objective)


@compiled
def _move(
    residuals: ndarray,
    unclipped: ndarray,
    beta: ndarray,
    change: ndarray,
    free: ndarray,
    rise: ndarray,
    length: float,
    costs: ndarray,
    sigma: float,
    epsilon: float,
    lower: ndarray,
    upper: ndarray,
) -> int:
    """Raise the decision values by length · rise. Returns how many samples changed sides."""
    for k in range(len(beta)):
        residuals[k] -= length * rise[k]
    for k in range(len(beta)):
        unclipped[k] -= length * sigma * costs[k] * rise[k]
    crossings = 0
    for k in range(len(beta)):
        value = min(max(shrunk(unclipped[k], sigma * costs[k] * epsilon), lower[k]), upper[k])
        is_free = (lower[k] < value) & (value < upper[k]) & ((value != 0) | (epsilon == 0))
        has_jumped = (
            value * beta[k] < 0 if is_free and epsilon else (not is_free) & (value != beta[k])
        )
        crossings += (is_free != free[k]) | has_jumped
        change[k], beta[k], free[k] = value - beta[k], value, is_free
    return crossings


@compiled
def _line_search(
    unclipped: ndarray,
    rise: ndarray,
    costs: ndarray,
    sigma: float,
    epsilon: float,
    lower: ndarray,
    upper: ndarray,
    w_slope: float,
    w_curvature: float,
    descent: float,
) -> float:
    """A length at which the objective's slope, which starts at −`descent`, is nearly zero."""
    short, long, length = 0.0, np.inf, 1.0
    for _ in range(_LINE_SEARCH_STEPS):
        pull, curvature = _along(unclipped, rise, costs, sigma, epsilon, lower, upper, length)
        slope = w_slope + length * w_curvature - pull
        if abs(slope) <= 0.05 * descent:
            return length
        short, long = (length, long) if slope < 0 else (short, length)
        length -= slope / (curvature + w_curvature)
        if not short < length < min(long, 16 * max(short, 1.0)):
            length = (short + long) / 2 if long < np.inf else 4 * short
    return short


@compiled_sum
def _along(
    unclipped: ndarray,
    rise: ndarray,
    costs: ndarray,
    sigma: float,
    epsilon: float,
    lower: ndarray,
    upper: ndarray,
    length: float,
) -> tuple[float, float]:
    """How fast the loss falls after a step of this length, and its curvature there."""
    pull = curvature = 0.0
    for k in range(len(rise)):
        rate = sigma * costs[k] * rise[k]
        value = shrunk(unclipped[k] - length * rate, sigma * costs[k] * epsilon)
        clipped = min(max(value, lower[k]), upper[k])
        pull += rise[k] * clipped
        curvature += rate * rise[k] if (clipped == value) & (value != 0) else 0.0
    return pull, curvature
