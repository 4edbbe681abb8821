"""Where a large-margin fit starts: from the samples as given to the model as `SVC` lays it out."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Kernel, Points, offset_of, prepare, shifted
from svmrepro.solvers import voting
from svmrepro.solvers.linear.rows import add_rows, times
from svmrepro.solvers.smo.certificate import (
    DUALITY_GAP,
    EPSILON,
    GAP,
    INTERCEPT,
    LOCAL_OPTIMUM,
    MARGIN,
    OBJECTIVE,
    OUT_OF_STEPS,
    SATURATED,
    STEPS,
    rounding_warning,
)
from svmrepro.solvers.smo.classes import Classifiers
from svmrepro.solvers.smo.control import Options
from svmrepro.solvers.smo.formulations import Formulation
from svmrepro.solvers.smo.solve import solve
from svmrepro.solvers.solution import Certificate, Solution


def train_function(
    formulation: Formulation, kernel: Kernel, X: Any, y: ndarray, costs: ndarray, options: Options
) -> Solution:
    """Find the single function of a regressor or a novelty detector."""
    points: Any = prepare(kernel, X)
    problem = formulation(points, y, costs)
    if kernel.is_linear:
        # Unless the multipliers cancel, the origin matters, and centring leaves a linear term.
        offset, total = offset_of(X), 0.0 if problem.two_sums else problem.share * costs.sum()
        if total:
            problem.linear[:] = problem.gradient[:] = -total * times(points.rows, offset)
    summary, evaluations, warning = solve(problem, options)
    beta = problem.net()
    support = np.flatnonzero(beta)
    bounded = (np.abs(beta) >= problem.limits())[support]
    certificate = _certificate(summary[None], bounded, evaluations, warning, options)
    intercept = np.array([summary[INTERCEPT] + problem.center])
    solution = Solution(intercept, None, support, beta[support, None], certificate, warning)
    if not kernel.is_linear:
        return solution
    coef = _weights(points, beta, len(offset)) + total * offset
    return _uncentered(solution, coef[None], offset[None], options.tol)


def train_classifier(
    formulation: Formulation,
    kernel: Kernel,
    X: Any,
    codes: ndarray,
    costs: ndarray,
    options: Options,
    *,
    pairwise: bool,
    earlier: ndarray | None = None,
    keep_coef: bool = True,
    folds: ndarray | None = None,
) -> Solution:
    """Solve for each pair of classes, or else for each class against the rest.

    `earlier` holds unsigned multipliers to start from, laid out as `dual_coef_` but with a column
    for every sample. Without `keep_coef`, pairs get no weights of the features. `folds` gives the
    fold of each sample, and asks for `Solution.held_out`.
    """
    points = prepare(kernel, X)
    solver, own_centers = Classifiers(formulation, points, codes, costs, options, folds=folds), {}

    def linear_pair(number: int, rows: ndarray) -> Points:
        """Two classes that lie together, far from the centre of all, need their own centre."""
        part = points[rows]
        if part.diagonal().min() <= 0.99 * part.diagonal().max():
            return part
        own_centers[number] = offset_of(X[rows])
        return prepare(kernel, X[rows])

    if pairwise:
        solver.in_pairs(earlier, linear_pair if kernel.is_linear else None)
    else:
        solver.against_rest(earlier)
    solution = _laid_out(solver, pairwise)
    if not kernel.is_linear:
        return solution
    if pairwise:
        return _with_weights_of_pairs(solution, X, codes, own_centers, options.tol, keep_coef)
    coefs = np.array([_weights(points, beta, X.shape[1]) for beta in solver.machines.multipliers])
    return _uncentered(solution, coefs, offset_of(X)[None], options.tol)


def _laid_out(solver: Classifiers, pairwise: bool) -> Solution:
    """One solution for all binary classifiers, with the support vectors sorted by class."""
    (multipliers, summaries, _, is_bounded, may_lose), codes = solver.machines, solver.codes
    intercept, by_margin = summaries[:, INTERCEPT].copy(), solver.example.by_margin
    if by_margin:  # free support vectors then have values of ±1
        margins = summaries[:, MARGIN]
        intercept /= margins
        may_lose |= margins.min() < 0
        pairs = voting.pairs_of_each_class(len(solver.sizes))
        multipliers /= margins[pairs[codes].T] if pairwise else margins[:, None]
    support = np.flatnonzero(multipliers.any(axis=0))
    support = support[codes[support].argsort(kind="stable")]
    # SVC accepts a local optimum, which must not hide another pair's rounding errors.
    warning = min(solver.warnings, key=LOCAL_OPTIMUM.__eq__, default="")
    certificate = _certificate(
        summaries,
        is_bounded[support],
        solver.evaluations,
        warning,
        solver.options,
        saturated=not by_margin and bool(summaries[:, SATURATED].any()),
        winning_classes=int(np.count_nonzero(np.bincount(codes[~may_lose]))),
    )
    dual_coef = multipliers.take(support, axis=1).T
    return Solution(intercept, None, support, dual_coef, certificate, warning, solver.held_out)


def _certificate(
    summaries: ndarray,
    bounded: ndarray,
    evaluations: int,
    warning: str,
    options: Options,
    **of_classifiers: Any,
) -> Certificate:
    totals = summaries.sum(axis=0).tolist()
    has_no_bound = np.isnan(totals[DUALITY_GAP]) or (
        warning == LOCAL_OPTIMUM and options.libsvm_path
    )
    return Certificate(
        out_of_steps=totals[OUT_OF_STEPS] > 0,
        kkt_gap=float(summaries[:, GAP].max()),
        duality_gap=np.inf if has_no_bound else totals[DUALITY_GAP],
        dual_objective=totals[OBJECTIVE],
        bounded=bounded,
        steps=summaries[:, STEPS].astype(int),
        kernel_evaluations=evaluations,
        **of_classifiers,
    )


def _weights(points: Any, beta: ndarray, n_features: int) -> ndarray:
    """w = Xᵀβ for the centred samples."""
    add_rows(points.rows, beta, w := np.zeros(n_features))
    return w


def _with_weights_of_pairs(
    solution: Any, X: Any, codes: ndarray, own_centers: dict, tol: float, keep_coef: bool
) -> Solution:
    n_classes, offset, codes = codes.max() + 1, offset_of(X), codes[solution.support]
    # Where the model keeps no weights, only those of the features that were moved matter.
    features = (
        slice(None) if keep_coef else np.flatnonzero(np.any([offset, *own_centers.values()], 0))
    )
    vectors, offsets = X[solution.support][:, features], offset[None, features]
    centered, edges = shifted(vectors, offsets[0]), codes.searchsorted(np.arange(n_classes + 1))
    coefs = np.zeros((len(solution.intercept), offsets.shape[1]))
    for code, pairs in enumerate(voting.pairs_of_each_class(n_classes)):
        own = slice(edges[code], edges[code + 1])
        coefs[pairs] += solution.dual_coef[own].T @ centered[own]
    if own_centers:
        offsets, classes = (
            offsets.repeat(len(coefs), axis=0),
            list(combinations(range(n_classes), 2)),
        )
        for number, center in own_centers.items():
            (a, b), offsets[number] = classes[number], center[features]
            rows = np.flatnonzero((codes == a) | (codes == b))
            beta = solution.dual_coef[rows, np.where(codes[rows] == a, b - 1, a)]
            coefs[number] = shifted(vectors[rows], offsets[number]).T @ beta
    solution = _uncentered(solution, coefs, offsets, tol)
    return solution if keep_coef else replace(solution, coef=None)


def _uncentered(solution: Solution, coefs: ndarray, offsets: ndarray, tol: float) -> Solution:
    """Turn linear functions of the centred samples into functions of the samples as given."""
    shifts = coefs * offsets
    # The intercept cancels terms of this size in every decision value.
    warning = solution.warning or rounding_warning(EPSILON * np.abs(shifts).sum(axis=1).max(), tol)
    intercept = solution.intercept - shifts.sum(axis=1)
    return replace(solution, coef=coefs.T, intercept=intercept, warning=warning)
