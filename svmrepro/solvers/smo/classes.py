"""The binary classifiers of a model: one for two classes, or each class against one or all others.

As in `SVC`, the second of two classes is +1, but among more the first of each pair is.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations
from threading import Event

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.solvers.smo import all_pairs
from svmrepro.solvers.smo.all_pairs import CLEAR_WIN, Machines
from svmrepro.solvers.smo.certificate import (
    INTERCEPT,
    LOCAL_OPTIMUM,
    KernelQuality,
    inspect_kernel,
)
from svmrepro.solvers.smo.control import Control, Options
from svmrepro.solvers.smo.formulations import Formulation
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.solve import follows_libsvm, largest_for_all_pairs, solve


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
        values = all_pairs.solve_all_pairs(
            *given, None if self.folds is None else self.folds[order]
        )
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
