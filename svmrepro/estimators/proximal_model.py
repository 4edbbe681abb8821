"""What PSVM, UPSVM and UPSVR share: from validated problems to the routes that solve them."""

import math
import sys
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray
from sklearn.utils import check_random_state

from svmrepro.errors import InputError
from svmrepro.estimators.base import KernelModel
from svmrepro.estimators.multiclass import Problem, Solved
from svmrepro.estimators.parameters import Rule, repeatable
from svmrepro.kernels import KERNELS, Kernel, Points, prepare
from svmrepro.runtime.memory import require_memory
from svmrepro.solvers.proximal import routes
from svmrepro.solvers.proximal.cholesky import require_semi_definite
from svmrepro.solvers.proximal.moments import Moments
from svmrepro.solvers.proximal.task import SILENT, IterativeSolution, Progress, ProximalTask
from svmrepro.solvers.solution import Solution

VERBOSE: dict[str, Rule] = {
    "verbose": ("True or False", lambda value: isinstance(value, (int, np.integer, np.bool_)))
}
# `fit` keeps its moments for a later `partial_fit` if they have at most this many entries.
_LARGEST_KEPT_SUMS = 2**20


def draw_centers(n_samples: int, n_centers: int | None, random_state: Any) -> ndarray | None:
    """The samples that a reduced kernel is built on, or None for the full kernel."""
    if n_centers is None or n_centers >= n_samples:
        return None
    rng = check_random_state(repeatable(random_state))
    return np.sort(rng.choice(n_samples, n_centers, replace=False))


def is_dask_array(X: Any) -> bool:
    """Whether X is one, found without importing Dask."""
    return isinstance(X, getattr(sys.modules.get("dask.array"), "Array", ()))


class ProximalModel(KernelModel):
    """A least-squares model, with a free or a penalised intercept."""

    _biased: ClassVar[bool]
    _streaming = False  # True during partial_fit
    C: float
    n_centers: int | None
    random_state: Any
    verbose: bool

    def _is_linear(self) -> bool:
        if not getattr(KERNELS.get(str(self.kernel)), "is_linear", False):
            raise AttributeError("partial_fit needs kernel='linear'.")
        return True

    def _require_sums(self, *, regrouped: bool = False) -> None:
        if regrouped or not hasattr(self, "_sums_"):
            raise InputError(
                "partial_fit cannot go on from this fit, which had other settings or too many "
                "features to keep its sums. Pass every chunk to partial_fit of a new estimator."
            )

    def _add_chunk(self, data: Any) -> None:
        """The part of `partial_fit` that follows validation."""
        self._streaming = True
        try:
            self._set_status(self._train(data))
        finally:
            self._streaming = False

    def _fits_in_blocks(self, X: Any) -> bool:
        """Whether X is a Dask array whose rows can stay where they are."""
        if not is_dask_array(X):
            return False
        has_formula = not callable(self.kernel) and self.kernel != "precomputed"
        if self.kernel == "linear" or (has_formula and self.n_centers is not None):
            return True
        if not math.isnan(X.size):
            way_out = "Set n_centers or kernel='linear', which leave the rows where they are."
            require_memory(2 * X.size, "Gathering a Dask array for the full kernel", way_out)
        return False

    def _lazily(self, method: str, X: Any) -> Any:
        from svmrepro.estimators.dask_input.blocks import lazily

        return lazily(self, method, X)

    def _score_grid(self, Cs: Any, gammas: Any, folds: Any, scoring: Any) -> ndarray:
        """The quick search that this estimator offers the harness: see `grid.score_grid`."""
        from svmrepro.estimators.grid import score_grid  # which loads the SMO solver

        return score_grid(self, Cs, gammas, folds, scoring)

    def _held_out_values(
        self, kernels: list[Kernel], X: Any, codes: ndarray, folds: list, Cs: ndarray
    ) -> Any:
        from svmrepro.estimators.proximal_grid import search_grid  # which imports this module

        return search_grid(self, kernels, X, folds, Cs)

    def _start_progress(self) -> Progress:
        return Progress(type(self).__name__) if self.verbose else SILENT

    def _task(self, problem: Problem, progress: Progress) -> ProximalTask:
        return ProximalTask(problem.targets, problem.weights, float(self.C), self._biased, progress)

    def _solve_problems(self, X: Any, problems: Iterable[Problem]) -> Solved:
        progress = self._start_progress()
        progress.say("started")
        solve = self._solve_linear if self._kernel.is_linear else self._solve_kernel
        solved = solve(X, problems, progress)
        self._note_convergence(solved)
        progress.say("solved")
        return solved

    def _solve_kernel(self, X: Any, problems: Iterable[Problem], progress: Progress) -> Solved:
        points, solved = prepare(self._kernel, X), []
        self._check_definite(points)
        for problem in problems:
            part, task = problem.select(points), self._task(problem, progress)
            centers = draw_centers(len(part), self.n_centers, self.random_state)
            solved.append((problem, routes.solve_kernel(part, task, centers)))
        return solved

    def _check_definite(self, points: Points) -> None:
        """Refuse a sigmoid kernel or a kernel function that is not positive semi-definite."""
        # PSVM takes the columns of K as features, which suits any matrix.
        if not self._biased and (callable(self.kernel) or self.kernel == "sigmoid"):
            require_semi_definite(points)

    def _solve_linear(self, X: Any, problems: Iterable[Problem], progress: Progress) -> Solved:
        sums, solved = [], []
        for index, problem in enumerate(problems):
            rows, task = problem.select(X), self._task(problem, progress)
            if self._streaming:
                earlier = self._sums_[index] if hasattr(self, "_sums_") else None
                solution, moments = _with_chunk(earlier, rows, task)
            else:
                solution, moments = routes.solve_linear(rows, task)
            solved.append((problem, solution))
            if self._streaming or (moments and self._may_keep_sums(len(solved))):
                sums.append(moments)
        if len(sums) == len(solved):
            self._sums_: list[Moments | None] = sums
        return solved

    def _may_keep_sums(self, count: int) -> bool:
        return count * self.n_features_in_**2 <= _LARGEST_KEPT_SUMS

    def _note_convergence(self, solved: Solved) -> None:
        self.n_iter_: int | None = None
        self.residual_: float | None = None
        for _, solution in solved:
            if isinstance(solution, IterativeSolution) and solution.convergence:
                self.n_iter_ = (self.n_iter_ or 0) + solution.convergence.iterations
                self.residual_ = max(self.residual_ or 0.0, solution.convergence.residual)


def _with_chunk(
    moments: Moments | None, X: Any, task: ProximalTask
) -> tuple[Solution, Moments | None]:
    """The solution and the moments of all the chunks so far."""
    if X.shape[0]:
        chunk = routes.linear_moments(X, task)
        moments = chunk if moments is None else moments + chunk
    if moments is None:  # no chunk has had a sample of this problem yet
        coef = np.zeros((X.shape[1], task.targets.shape[1]))
        return Solution(np.zeros(coef.shape[1]), coef=coef), None
    return routes.solve_streamed(moments, task), moments
