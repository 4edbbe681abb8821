"""ε-regression, and the classifier for indefinite kernels, as problems for `solve_split`."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from svmrepro.errors import InputError
from svmrepro.kernels import Points
from svmrepro.solvers.smo.solve import Options, UnboundedError
from svmrepro.solvers.smo.split import (
    LEAST_FOR_TRIAL,
    SplitProblem,
    can_store,
    is_indefinite,
    solve_split,
    trial_sample,
)
from svmrepro.solvers.solution import Solution

# With C=inf, a multiplier of this many times |y| / K(x, x) shows that there is no optimum.
_LARGEST_HARD_MULTIPLIER = 1e11
_DENSE_SHARE = 0.7


def solve_svr(
    points: Points, y: ndarray, costs: ndarray, epsilon: float, options: Options
) -> Solution:
    """Errors cost C for each unit by which they exceed ε."""
    center, ceiling = np.median(y), np.inf
    if costs.max() == np.inf:
        size = np.abs(points.diagonal()).max() or 1.0
        ceiling = _LARGEST_HARD_MULTIPLIER * (np.ptp(y) or 1.0) / size
    limits = np.tile(costs.clip(max=ceiling), (2, 1))
    problem = SplitProblem(points, y - center, limits, epsilon=epsilon, ceiling=ceiling)
    indefinite = is_indefinite(points)
    try:
        if not indefinite and len(y) >= LEAST_FOR_TRIAL and can_store(points, options):
            problem = replace(problem, needs_most_columns=_has_dense_solution(problem, options))
        solution = solve_split(problem, options, indefinite=indefinite).solution
    except UnboundedError:
        if ceiling == np.inf:
            raise
        raise InputError(
            "With this kernel, no function comes within epsilon of every target, as C=inf "
            "demands. Use a finite C, a larger epsilon or a more flexible kernel."
        ) from None
    return replace(solution, intercept=solution.intercept + center)


def _has_dense_solution(problem: SplitProblem, options: Options) -> bool:
    """Whether most of a random part of the samples become support vectors."""
    rows, factor, quick = trial_sample(problem.limits[0], options)
    terms = problem.points[rows], problem.linear[rows], factor * problem.limits[:, rows]
    trial = solve_split(SplitProblem(*terms, epsilon=problem.epsilon), quick, indefinite=False)
    return bool(trial.magnitudes.any(axis=0).mean() >= _DENSE_SHARE)


def solve_indefinite_svm(points: Points, y: ndarray, costs: ndarray, options: Options) -> Solution:
    """The L1 classifier, at the local optimum that LIBSVM reaches."""
    if costs.max() == np.inf:
        raise InputError("C=inf needs a positive semi-definite kernel. Use a finite C.")
    problem = SplitProblem(points, y, by_label(y, costs))
    return solve_split(problem, options, indefinite=True).solution


def by_label(y: ndarray, limits: ndarray) -> ndarray:
    """The limits of the two sides, of which a classifier's sample uses that of its label."""
    return np.where([y > 0, y < 0], limits, 0.0)
