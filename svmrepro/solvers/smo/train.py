"""Where a large-margin fit starts: from the samples to binary problems, and on to the model.

As in `SVC`, the second of two classes is +1, but among more the first of each pair is.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations
from threading import Event
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Kernel, Points, offset_of, prepare, shifted
from svmrepro.solvers import voting
from svmrepro.solvers.linear.rows import add_rows, times
from svmrepro.solvers.smo import all_pairs
from svmrepro.solvers.smo.all_pairs import CLEAR_WIN, Machines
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
    KernelQuality,
    inspect_kernel,
    rounding_warning,
)
from svmrepro.solvers.smo.control import Control, Options
from svmrepro.solvers.smo.formulations import Formulation
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.solve import follows_libsvm, largest_for_all_pairs, solve
from svmrepro.solvers.solution import Certificate, Solution


@dataclass
class Classifiers:
    """Solves the binary problems among `points`, and gathers what they give."""

    formulation: Formulation
    points: Points
    codes: ndarray
    costs: ndarray
    options: Options
    cancelled: Event | None = None
    folds: ndarray | None = None
    held_out: ndarray | None = None  # as in `Solution`
    machines: Machines = field(init=False)
    example: Problem = field(init=False)  # any one of the problems
    evaluations: int = 0
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.sizes = np.bincount(self.codes)
        self._quality = inspect_kernel(self.points)
        self._is_libsvm = follows_libsvm(self.points, self._quality, self.options)

    def against_rest(self, earlier: ndarray | None = None) -> None:
        """`earlier` holds unsigned multipliers to start from, laid out as `Machines` has them."""
        positives = range(len(self.sizes) == 2, len(self.sizes))
        self.machines = Machines.unsolved(
            np.empty((len(positives), len(self.codes))), len(positives)
        )
        # LIBSVM's signs decide its path, and it makes the first class positive also among two.
        sign = -1.0 if self._is_libsvm else 1.0
        for number, code in enumerate(positives):
            y = np.where(self.codes == code, sign, -sign)
            start = None if earlier is None else y * earlier[number]
            beta = self._solve(number, slice(None), self.points, y, start, self._quality)
            self.machines.multipliers[number] = sign * beta
            self.machines.summaries[number, INTERCEPT] *= sign

    def in_pairs(
        self,
        earlier: ndarray | None = None,
        points_of_pair: Callable[[int, ndarray], Points] | None = None,
    ) -> None:
        """Solve all pairs at once as far as that is possible, and the rest one after another."""
        k, codes = len(self.sizes), self.codes
        start = np.zeros((k - 1, len(codes))) if earlier is None else earlier.copy()
        self.machines = Machines.unsolved(start, k * (k - 1) // 2)
        self._solve_together()
        if self.machines.is_solved.all():
            return
        for number, (a, b) in enumerate(combinations(range(k), 2)):
            if not self.machines.is_solved[number]:
                rows = np.flatnonzero((codes == a) | (codes == b))
                y = np.where(codes[rows] == a, 1.0, -1.0)
                own = np.where(y > 0, b - 1, a), rows
                points = points_of_pair(number, rows) if points_of_pair else self.points[rows]
                quality = self._quality.among(rows) if self._is_libsvm else None
                begin = None if earlier is None else y * earlier[own]
                self.machines.multipliers[own] = self._solve(
                    number, rows, points, y, begin, quality
                )

    def _solve_together(self) -> None:
        options, n, machines = self.options, len(self.codes), self.machines
        cache_floats = options.cache_floats(n)
        largest = largest_for_all_pairs(self.points, self.sizes, self.costs, options, cache_floats)
        if not largest:
            return
        order = self.codes.argsort(kind="stable")
        points, costs = self.points[order], self.costs[order]
        if (plan := all_pairs.plan_for(points, self.sizes, largest, cache_floats)) is None:
            return
        first, second = (self.formulation(points, np.full(n, y), costs) for y in (1.0, -1.0))
        if first.is_hard_margin and self._is_libsvm:
            return
        is_indefinite = self._is_libsvm or self._quality.indefinite
        max_steps = options.step_limit(plan.largest)
        control = Control(options, cache_floats, max_steps, first.ceiling, is_indefinite)
        own = machines._replace(multipliers=machines.multipliers.take(order, axis=1))
        given = plan, (first, second), own, self._quality, largest, control
        folds = None if self.folds is None else self.folds[order]
        values = all_pairs.solve_all_pairs(*given, folds)
        self.held_out = None if values is None else values[order.argsort()]
        for name in ("multipliers", "is_bounded", "may_lose"):
            getattr(machines, name)[..., order] = getattr(own, name).copy()
        self.example, self.evaluations = first, int(control.evaluations[0])
        self.warnings += [LOCAL_OPTIMUM] * is_indefinite

    def _solve(
        self,
        number: int,
        rows: ndarray | slice,
        points: Points,
        y: ndarray,
        start: ndarray | None,
        quality: KernelQuality | None,
    ) -> ndarray:
        """Solve one binary problem by the route that suits it, and return its multipliers."""
        self.example = problem = self.formulation(points, y, self.costs[rows])
        result = solve(problem, self.options, start, quality=quality, cancelled=self.cancelled)
        machines, beta = self.machines, problem.net()
        machines.summaries[number] = result.summary
        machines.is_bounded[rows] |= np.abs(beta) >= problem.limits()
        machines.may_lose[rows] |= y * (problem.outputs() + result.summary[INTERCEPT]) <= CLEAR_WIN
        self.evaluations += result.evaluations
        self.warnings += [result.warning] * bool(result.warning)
        return beta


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
