"""The ν forms: novelty detection, classification and regression.

Each fixes the sum of the multipliers' magnitudes, so it cannot start from zero. A poor start costs
a kernel column to set each wrong multiplier and another to clear it. A large problem therefore
starts from the samples that the solution for a random part of it fits worst.
"""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError, InputError
from svmrepro.kernels import Points
from svmrepro.solvers.smo.solve import Options, solve_qp
from svmrepro.solvers.smo.split import (
    LEAST_FOR_TRIAL,
    SplitProblem,
    SplitResult,
    duality_gap,
    is_indefinite,
    solve_split,
    trial_sample,
    with_certificate,
)
from svmrepro.solvers.smo.split_formulations import by_label
from svmrepro.solvers.solution import Certificate, Solution

# Regression computes about two columns for each support vector, of which ν is the share.
_LEAST_NU_TO_STORE = 0.3
# The largest KKT gap, as a share of the margin, at which NuSVC's decision values mean something.
_LARGEST_RELATIVE_GAP = 0.05


def solve_one_class(
    points: Points, linear: ndarray, weights: ndarray, nu: float, options: Options
) -> Solution:
    """Multipliers lie between 0 and their weights, and add up to ν times the sum of those."""
    zeros, total = np.zeros(len(points)), nu * weights.sum()
    if is_indefinite(points):
        start = np.array([_fill(weights, total), zeros])
        problem = SplitProblem(points, linear, np.array([weights, zeros]), start)
        return solve_split(problem, options, indefinite=True).solution
    misfit = None
    if len(points) >= LEAST_FOR_TRIAL:
        rows, factor, quick = trial_sample(weights, options)
        trial = solve_one_class(points[rows], linear[rows] / factor, weights[rows], nu, quick)
        misfit = linear - factor * _values(points, rows, trial)
    result = solve_qp(
        points, linear, zeros, weights, _fill(weights, total, misfit), options=options
    )
    support = np.flatnonzero(result.beta)
    certificate = Certificate(
        out_of_steps=result.steps >= options.step_limit(len(points)),
        saturated=False,
        kkt_gap=result.gap,
        duality_gap=duality_gap(result.beta, zeros, weights, result.gradient - result.intercept),
        dual_objective=result.objective,
        bounded=(result.beta == weights)[support],
        steps=result.steps,
        kernel_evaluations=result.evaluations,
    )
    intercept, dual_coef = np.array([result.intercept]), result.beta[support, None]
    return Solution(intercept, None, support, dual_coef, certificate, result.warning)


def solve_nu_svr(
    points: Points, y: ndarray, costs: ndarray, nu: float, options: Options
) -> Solution:
    """Regression that chooses ε. Each side's multipliers add up to ν/2 times the sum of C."""
    center = np.median(y)
    problem = SplitProblem(
        points,
        y - center,
        np.tile(costs, (2, 1)),
        two_sums=True,
        needs_most_columns=nu >= _LEAST_NU_TO_STORE,
    )
    solution = _solve(problem, nu, options, indefinite=is_indefinite(points)).solution
    return replace(solution, intercept=solution.intercept + center)


def solve_nu_svm(
    points: Points, y: ndarray, weights: ndarray, nu: float, options: Options
) -> Solution:
    """Each class's multipliers add up to ν/2 times the sum of the weights.

    The solution is then divided by its margin, so that free support vectors have values of ±1.
    """
    limits, indefinite = by_label(y, weights), is_indefinite(points)
    require_feasible_nu(nu, *limits.sum(axis=1))
    problem = SplitProblem(points, np.zeros(len(y)), limits, two_sums=True)
    result = _solve(problem, nu, options, indefinite=indefinite)
    if not indefinite and _is_vague(result):
        result = _refined(problem, result, options)
    solution, margin = result.solution, _margin(result)
    assert solution.certificate is not None
    if margin == 0:
        raise IllConditionedError(
            f"At nu={nu:g} the margin between two classes is zero, so there is no decision "
            "function. Raise nu, or use a more flexible kernel."
        )
    if not indefinite and _is_vague(result) and not solution.certificate.out_of_steps:
        warning = (
            f"is inexact: at nu={nu:g} the margin between two classes cannot be told from zero. "
            "Raise nu, lower tol, or use a more flexible kernel."
        )
        solution = replace(solution, warning=warning)
    assert solution.dual_coef is not None
    intercept, dual_coef = solution.intercept / margin, solution.dual_coef / margin
    return replace(solution, intercept=intercept, dual_coef=dual_coef)


def largest_nu(first: float, second: float) -> float:
    """The largest feasible ν for two classes with these sums of weights."""
    return 2 * min(first, second) / (first + second)


def require_feasible_nu(nu: float, first: float, second: float) -> None:
    if nu > (largest := largest_nu(first, second)) * (1 + 1e-12):
        raise InputError(
            f"The specified nu is infeasible: nu={nu:g}, but it can be at most {largest:.4g}, "
            "twice the share of the smaller of two classes."
        )


def _margin(result: SplitResult) -> float:
    return float(result.levels[1] - result.levels[0]) / 2


def _is_vague(result: SplitResult) -> bool:
    assert result.solution.certificate is not None
    return result.solution.certificate.kkt_gap >= _LARGEST_RELATIVE_GAP * _margin(result)


def _refined(problem: SplitProblem, result: SplitResult, options: Options) -> SplitResult:
    """Go on to a far smaller gap, for a limited number of steps. `tol` knows no margin."""
    first = result.solution.certificate
    assert first is not None
    left = options.step_limit(len(problem.points)) - first.steps
    steps = min(left, max(first.steps, 1000))
    finer = replace(options, tol=options.tol * 1e-4, max_steps=steps)
    second = solve_split(replace(problem, start=result.magnitudes), finer, indefinite=False)
    more = second.solution.certificate
    assert more is not None
    if more.kkt_gap > first.kkt_gap:
        return result
    solution = with_certificate(
        second.solution,
        out_of_steps=more.kkt_gap > options.tol and first.out_of_steps,
        steps=first.steps + more.steps,
        kernel_evaluations=first.kernel_evaluations + more.kernel_evaluations,
    )
    return replace(second, solution=solution)


def _solve(problem: SplitProblem, nu: float, options: Options, *, indefinite: bool) -> SplitResult:
    """Give each side ν/2 of the samples' limits, and solve from there."""
    points, limits, linear = problem.points, problem.limits, problem.linear
    weights = limits.max(axis=0)
    misfits: tuple[ndarray | None, ...] = None, None
    if not indefinite and len(points) >= LEAST_FOR_TRIAL:
        rows, factor, quick = trial_sample(weights, options)
        part = SplitProblem(points[rows], linear[rows], factor * limits[:, rows], two_sums=True)
        if part.limits.any(axis=1).all():
            trial = _solve(part, nu, quick, indefinite=False).solution
            misfit = linear - _values(points, rows, trial)
            misfits = misfit, -misfit
    total = min(nu * weights.sum() / 2, limits.sum(axis=1).min())
    start = np.array([_fill(own, total, order) for own, order in zip(limits, misfits, strict=True)])
    return solve_split(replace(problem, start=start), options, indefinite=indefinite)


def _values(points: Points, rows: ndarray, trial: Solution) -> ndarray:
    assert trial.dual_coef is not None
    return points.apply(points[rows[trial.support]], trial.dual_coef[:, 0])


def _fill(limits: ndarray, total: float, misfit: ndarray | None = None) -> ndarray:
    """Multipliers that add up to `total`, given to the worst fitted samples or else the first."""
    order = slice(None) if misfit is None else np.argsort(-misfit)
    ordered, start = limits[order], np.empty(len(limits))
    left = total - (ordered.cumsum() - ordered)
    # What rounding leaves over would be a free multiplier, and would decide the intercept.
    slack = 1e-14 * total
    start[order] = np.where(left >= ordered - slack, ordered, np.where(left > slack, left, 0))
    return start
