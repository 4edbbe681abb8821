"""The problem of `solve_qp`, with each multiplier split into a positive and a negative side:

    maximise    linearᵀβ − ε·Σ(β⁺ − β⁻) − ½βᵀKβ,  where β = β⁺ + β⁻,
    subject to  0 ≤ β⁺ ≤ limits[0],  −limits[1] ≤ β⁻ ≤ 0,  and Σβ as at the start.

With `two_sums`, Σβ⁺ and Σβ⁻ are each kept. Regression needs the split, and the ν forms the second
sum. Both sides of a sample share its gradient and its kernel column, so nothing is computed twice.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.kernels.formulas import Sigmoid
from svmrepro.runtime.threads import serial_blas
from svmrepro.solvers.smo import accuracy
from svmrepro.solvers.smo.dual import Control
from svmrepro.solvers.smo.indefinite import follow_libsvm, take_exact_steps
from svmrepro.solvers.smo.solve import Options, UnboundedError
from svmrepro.solvers.smo.split_decomposition import WholeMatrix, is_filled_at_once, optimise
from svmrepro.solvers.smo.split_dual import SplitDual
from svmrepro.solvers.solution import Certificate, Solution

_SINGLE = 2.0**-24
# From this size, a rough solve for a part of the samples tells much about the whole at little cost.
LEAST_FOR_TRIAL = 900
_TRIAL_SHARE = 8
_TRIAL_STEPS_PER_SAMPLE = 3


@dataclass(frozen=True)
class LibsvmOptions(Options):
    """With an indefinite kernel, LIBSVM's `shrinking` decides which local optimum it reaches."""

    shrinking: bool = True


@dataclass(frozen=True)
class SplitProblem:
    """The terms of the problem above. `limits` and `start` have a row for each side."""

    points: Points
    linear: ndarray
    limits: ndarray
    start: ndarray | None = None  # magnitudes; by default zero
    epsilon: float = 0.0
    two_sums: bool = False
    ceiling: float = np.inf  # a multiplier this large shows that the problem has no optimum
    needs_most_columns: bool = False  # if so, half of the symmetric K is less to compute


@dataclass(frozen=True)
class SplitResult:
    """Where a solve ended. The intercept of `solution` is the mean of the two levels."""

    solution: Solution
    magnitudes: ndarray  # of the two sides
    levels: ndarray  # linear − Kβ at the free multipliers of each side


def is_indefinite(points: Points) -> bool:
    """Whether to treat K as indefinite. A sigmoid kernel may be so where a test does not look."""
    kernel = getattr(points, "kernel", None)
    return isinstance(kernel, Sigmoid) or accuracy.inspect_kernel(points).indefinite


def solve_split(problem: SplitProblem, options: Options, *, indefinite: bool) -> SplitResult:
    """Solve the problem above, and check the answer as `solve_qp` does.

    With an `indefinite` kernel there are many local optima. The solver then takes the steps that
    LIBSVM would, so as to reach the same one.
    """
    points, linear, tol = problem.points, problem.linear, options.tol
    signs = np.array([[1.0], [-1.0]])
    bounds = signs * problem.limits
    beta = np.zeros_like(bounds) if problem.start is None else signs * problem.start
    vectors = points.diagonal(), np.minimum(bounds, 0), np.maximum(bounds, 0), beta
    dual = SplitDual(points, *vectors, np.array(linear, float), problem.epsilon, problem.two_sums)
    cache_floats, limit = int(options.cache_megabytes * 2**20 / 8), options.step_limit(len(dual))
    control = Control("second_order", None, cache_floats, limit, problem.ceiling)
    improve = take_exact_steps if indefinite else optimise
    start_sum, start_norm, warning = beta.sum(), np.abs(beta).sum(), ""
    with serial_blas(), np.errstate(invalid="ignore", over="ignore"):
        magnitudes, asymmetry, _ = accuracy.inspect_kernel(points)
        _first_pass(problem, dual, options, control, indefinite=indefinite)
        norm = np.abs(beta).sum()
        largest = magnitudes.max() * (start_norm + norm) + math.sqrt(linear @ linear)
        # The errors of single precision have random signs, and so add up as a Euclidean norm.
        coarse = indefinite and _SINGLE * magnitudes.max() * np.linalg.norm(beta) > 0.1 * tol
        if coarse or not accuracy.EPSILON * largest + asymmetry * norm < 1e-3 * tol:
            for attempts_left in (2, 1, 0):
                dual.recompute_gradient(linear, control)
                if dual.gap() <= tol or not (attempts_left and control.steps_left()):
                    break
                improve(dual, tol / 2, control)
            if dual.gap() <= tol:
                view = dual.view()
                error = accuracy.gap_error(view, linear, magnitudes, tol)
                warning = accuracy.rounding_warning(error, tol)
        objective = dual.net() @ (linear + dual.gradient) / 2 - problem.epsilon * norm
    if control.diverged or not math.isfinite(objective):
        raise UnboundedError(f"The multipliers grew without limit. {accuracy.ADVICE}")
    if abs(beta.sum() - start_sum) > 1e-8 * norm:
        warning = f"is inexact: rounding errors changed the multipliers' sum. {accuracy.ADVICE}"
    levels, net = dual.levels(), dual.net()
    slopes = dual.gradient - levels[:, None]
    support = np.flatnonzero(net)
    certificate = Certificate(
        out_of_steps=control.steps >= limit,
        saturated=False,
        kkt_gap=float(max(dual.gap(), 0.0)),
        duality_gap=math.inf if indefinite else duality_gap(beta, dual.lower, dual.upper, slopes),
        dual_objective=float(objective),
        bounded=((beta == bounds) & (beta != 0)).any(axis=0)[support],
        steps=control.steps,
        kernel_evaluations=int(control.evaluations[0]),
    )
    warning = warning or (accuracy.LOCAL_OPTIMUM if indefinite else "")
    intercept = np.array([levels.mean()])
    solution = Solution(intercept, None, support, net[support, None], certificate, warning)
    return SplitResult(solution, np.abs(beta), levels)


def _first_pass(
    problem: SplitProblem, dual: SplitDual, options: Options, control: Control, *, indefinite: bool
) -> None:
    """Choose the route, and take it from the start to `tol`."""
    points, size = dual.points, len(dual)
    wanted = problem.needs_most_columns or is_filled_at_once(points)
    if wanted and can_store(points, options) and not indefinite:
        matrix = points.square()
        matrix.reshape(-1)[:: size + 1] = dual.diagonal
        if problem.start is not None:
            dual.gradient -= matrix @ dual.net()
        optimise(replace(dual, points=WholeMatrix(matrix, np.arange(size))), options.tol, control)
        control.evaluations[0] = size**2  # reading the matrix is no evaluation
        return
    if problem.start is not None:
        dual.recompute_gradient(problem.linear, control)
    if indefinite:
        follow_libsvm(dual, options.tol, control, shrinking=getattr(options, "shrinking", True))
    else:
        optimise(dual, options.tol, control)


def can_store(points: Points, options: Options) -> bool:
    """Whether the whole kernel matrix fits the cache, and is quicker to read than to compute."""
    return points.is_costly() and 8 * len(points) ** 2 <= options.cache_megabytes * 2**20


def trial_sample(weights: ndarray, options: Options) -> tuple[ndarray, float, Options]:
    """A random part of the samples, how many times more all weigh, and options to solve it with."""
    count = math.ceil(len(weights) / _TRIAL_SHARE)
    rows = np.sort(np.random.default_rng(0).choice(len(weights), count, replace=False))
    quick = replace(options, tol=max(options.tol, 1e-2), max_steps=_TRIAL_STEPS_PER_SAMPLE * count)
    return rows, weights.sum() / weights[rows].sum(), quick


def duality_gap(beta: ndarray, lower: ndarray, upper: ndarray, slopes: ndarray) -> float:
    """What the objective would gain if it kept its `slopes` all the way to the bounds."""
    room = np.where(slopes > 0, upper, lower) - beta
    return float(np.multiply(room, slopes, where=slopes != 0, out=np.zeros_like(room)).sum())


def with_certificate(solution: Solution, **changes: Any) -> Solution:
    assert solution.certificate is not None
    return replace(solution, certificate=replace(solution.certificate, **changes))
