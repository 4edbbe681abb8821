"""The choice of route for the large-margin models. Every solution is for the samples as given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.estimators import multiclass
from svmrepro.estimators.margin import certificate_of
from svmrepro.estimators.validation import TrainingSet
from svmrepro.estimators.warm_start import multipliers_of
from svmrepro.kernels import Kernel, Points, offset_of, prepare, shifted
from svmrepro.solvers import voting
from svmrepro.solvers.linear.routes import solve_linear
from svmrepro.solvers.smo import all_pairs
from svmrepro.solvers.smo.accuracy import EPSILON, LOCAL_OPTIMUM, rounding_warning
from svmrepro.solvers.smo.all_pairs import AllPairsSolution, solve_all_pairs
from svmrepro.solvers.smo.formulations import solve_svm
from svmrepro.solvers.smo.nu import solve_nu_svm
from svmrepro.solvers.smo.solve import Options
from svmrepro.solvers.smo.split_formulations import solve_indefinite_svm
from svmrepro.solvers.smo.starts import warm_start
from svmrepro.solvers.solution import Certificate, Solution

# With larger classes than this, the linear kernel's own solvers beat those that store K.
_LINEAR_CLASS_SIZE = 300


@dataclass(frozen=True)
class Formulation:
    """The problem of each binary classifier: errors cost C/p · Σξᵖ, unless there is a ν."""

    C: float = 1.0
    p: int = 1
    nu: float | None = None
    as_libsvm: bool = False  # whether an indefinite kernel must lead to LIBSVM's local optimum


def solve_classes(
    kernel: Kernel,
    data: TrainingSet,
    form: Formulation,
    options: Options,
    *,
    pairwise: bool,
    earlier: ndarray | None = None,
) -> AllPairsSolution:
    """Solve all pairs of classes at once where that is possible, or else one problem at a time."""
    points = prepare(kernel, data.X)
    indefinite = form.as_libsvm and kernel.name == "sigmoid"
    if pairwise and form.nu is None and not indefinite and _suits_all_pairs(kernel, data, options):
        costs = _costs(form, len(points), data.weights)
        solution = solve_all_pairs(points, data.codes, costs, form.p, options, earlier)
        if solution is not None:
            return _with_coefs(solution, data, options.tol) if kernel.is_linear else solution
    terms = kernel, data, points, form, options, pairwise, earlier
    solved = _solve_one_by_one(*terms, indefinite)
    is_local = any(each.warning == LOCAL_OPTIMUM for _, each in solved)
    if form.as_libsvm and form.nu is None and is_local and not indefinite:
        solved = _solve_one_by_one(*terms, True)
    return _joined(data, solved, pairwise=pairwise)


def solve_function(
    kernel: Kernel,
    X: Any,
    solve: Callable[[Points], Solution],
    tol: float,
    *,
    multipliers_cancel: bool = True,
) -> Solution:
    """Find the single function of a regressor or a novelty detector."""
    solution: Any = solve(prepare(kernel, X))
    if not kernel.is_linear:
        return solution
    offset = offset_of(X)
    coef = shifted(X[solution.support], offset).T @ solution.dual_coef
    if not multipliers_cancel:
        coef += solution.dual_coef.sum() * offset[:, None]
    return _uncentered(solution, coef, offset, tol)


def _suits_all_pairs(kernel: Kernel, data: TrainingSet, options: Options) -> bool:
    sizes = np.bincount(data.codes)
    is_for_linear_solvers = kernel.is_linear and sizes.mean() > _LINEAR_CLASS_SIZE
    return not is_for_linear_solvers and all_pairs.suits(sizes, options)


def _costs(form: Formulation, n_samples: int, weights: ndarray | None) -> ndarray:
    return np.full(n_samples, form.C) if weights is None else form.C * weights


def _solve_one_by_one(
    kernel: Kernel,
    data: TrainingSet,
    points: Points,
    form: Formulation,
    options: Options,
    pairwise: bool,
    earlier: ndarray | None,
    indefinite: bool,
) -> multiclass.Solved:
    def solve(part: Points, y: ndarray, costs: ndarray, start: ndarray | None) -> Solution:
        if form.nu is None and not indefinite:
            solver = solve_linear if kernel.is_linear else solve_svm
            return solver(part, y, costs, form.p, options, start)
        # LIBSVM's signs decide its path, and it makes the first class positive also among two.
        sign = 1.0 if pairwise else -1.0
        found: Any = (
            solve_indefinite_svm(part, sign * y, costs, options)
            if form.nu is None
            else solve_nu_svm(part, sign * y, costs, form.nu, options)
        )
        return replace(found, intercept=sign * found.intercept, dual_coef=sign * found.dual_coef)

    common_offset, solved = offset_of(data.X) if kernel.is_linear else None, []
    for problem in multiclass.problems(data, pairwise=pairwise):
        part, offset = problem.select(points), common_offset
        if pairwise and offset is not None and part.diagonal().min() > 0.99 * part.diagonal().max():
            # Two classes that lie together, far from the centre of all, need their own centre.
            X = problem.select(data.X)
            part, offset = prepare(kernel, X), offset_of(X)
        costs = _costs(form, len(part), problem.weights)
        for number, labels in enumerate(problem.targets.T):
            y, start = labels.astype(float), None
            if earlier is not None:
                own = multipliers_of(earlier, problem, number, data.codes)
                start = warm_start(part, y, costs, form.p, own)
            solution = solve(part, y, costs, start)
            if offset is not None:
                if (coef := solution.coef) is None:
                    vectors = shifted(data.X[problem.in_data(solution.support)], offset)
                    coef = vectors.T @ solution.dual_coef
                solution = _uncentered(solution, coef, offset, options.tol)
                if pairwise and multiclass.coef_is_large(data):
                    solution = replace(solution, coef=None)
            solved.append((problem, solution))
    return solved


def _joined(data: TrainingSet, solved: multiclass.Solved, *, pairwise: bool) -> AllPairsSolution:
    """One solution, with one certificate, for all the binary classifiers."""
    whole: Any = multiclass.joined(data, solved, pairwise=pairwise)
    parts = [certificate_of(solution) for _, solution in solved]
    bounded = np.zeros(len(data.codes), dtype=bool)
    for (problem, solution), part in zip(solved, parts, strict=True):
        bounded[problem.in_data(solution.support)[part.bounded]] = True
    certificate = Certificate(
        out_of_steps=any(part.out_of_steps for part in parts),
        saturated=any(part.saturated for part in parts),
        kkt_gap=max(part.kkt_gap for part in parts),
        duality_gap=sum(part.duality_gap for part in parts),
        dual_objective=sum(part.dual_objective for part in parts),
        bounded=bounded[whole.support],
        steps=sum(part.steps for part in parts),
        kernel_evaluations=sum(part.kernel_evaluations for part in parts),
    )
    # SVC accepts a local optimum, which must not hide another pair's rounding errors.
    doubts = (solution.warning for _, solution in solved if solution.warning)
    return AllPairsSolution(
        intercept=whole.intercept,
        coef=whole.coef,
        support=whole.support,
        dual_coef=whole.dual_coef,
        certificate=certificate,
        warning=min(doubts, key=LOCAL_OPTIMUM.__eq__, default=""),
        steps=np.array([part.steps for part in parts]),
        winning_classes=0,
    )


def _with_coefs(solution: AllPairsSolution, data: TrainingSet, tol: float) -> AllPairsSolution:
    """Add the weights of every pair to a linear solution."""
    offset, codes = offset_of(data.X), data.codes[solution.support]
    # Where the model will keep no coef_, only the features that were moved matter.
    is_large = multiclass.coef_is_large(data)
    features = np.flatnonzero(offset) if is_large else slice(None)
    offset = offset[features]
    vectors = shifted(data.X[solution.support][:, features], offset)
    coefs = np.zeros((len(solution.intercept), len(offset)))
    for code, pairs in enumerate(voting.pairs_of_each_class(len(data.classes))):
        own = slice(*codes.searchsorted([code, code + 1]))
        coefs[pairs] += solution.dual_coef[own].T @ vectors[own]
    solution = _uncentered(solution, coefs.T, offset, tol)
    return replace(solution, coef=None) if is_large else solution


def _uncentered(solution: Any, coef: ndarray, offset: ndarray, tol: float) -> Any:
    """Turn a linear solution for the centred samples into one for the samples as given."""
    # The intercept cancels terms of this size in every decision value.
    error = EPSILON * (np.abs(offset) @ np.abs(coef)).max()
    warning = solution.warning or rounding_warning(error, tol)
    return replace(
        solution, coef=coef, intercept=solution.intercept - offset @ coef, warning=warning
    )
