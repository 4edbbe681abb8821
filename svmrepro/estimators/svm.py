"""The large-margin classifier."""

import sys
from dataclasses import replace

import numpy as np

from svmrepro.estimators import parameters
from svmrepro.estimators.base import KernelClassifier
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.validation import TrainingSet
from svmrepro.kernels import offset_of, prepare, shifted
from svmrepro.solvers.smo.svm import Options, solve_svm
from svmrepro.solvers.solution import Solution


class SVM(KernelClassifier):
    """Large-margin support vector classifier, solved by SMO or by decomposition.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the errors. `inf` asks for the hard margin.
    kernel : {"rbf", "linear", "poly", "precomputed"}, default="rbf"
    gamma, degree, coef0, class_weight, tol, cache_size
        As in scikit-learn's `SVC`. The paper's σ² is `gamma = 1 / (2 * σ²)`.
    p : {1, 2}, default=1
        The errors cost C/p · Σξᵖ.
    selection : {"second_order", "max_violating", "max_gain", "platt"}, default="second_order"
        How each pair of multipliers is chosen.
    working_set_size : int or "auto", default="auto"
        2 is plain SMO. A larger set is solved by pair steps and Newton steps.
        "auto" picks the quickest for second-order selection, and is 2 for the other rules.
    max_iter : int or "auto", default="auto"
        The most steps for each plane. "auto" is finite, and -1 sets no limit.
    multi_class : {"ovo", "ovr", "dag"}, default="ovo"

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, coef_, intercept_
        As in `SVC`. Against the rest, `dual_coef_` has a row for each class.
    free_support_, bounded_support_ : ndarray
        The rows in `support_` whose multipliers are all below C, and the others.
    kkt_gap_ : float
        The largest violation of the optimality conditions; at most `tol` once converged.
    duality_gap_, dual_objective_ : float
        The optimum lies between the objective and the objective plus the gap. Summed over planes.
    n_iter_, n_kernel_evaluations_ : int
        The steps taken and the entries of the kernel matrix computed. Summed over planes.
    status_ : {"ok", "not_converged", "saturated", "one_class"}
    solve_seconds_ : float
        The time of the solve with its kernel matrix, without validation or compilation.
    """

    _rules = parameters.LARGE_MARGIN

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: dict | str | None = None,
        p: int = 1,
        selection: str = "second_order",
        working_set_size: int | str = "auto",
        tol: float = 1e-3,
        max_iter: int | str = "auto",
        cache_size: float = 200,
        multi_class: str = "ovo",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.p = p
        self.selection = selection
        self.working_set_size = working_set_size
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.multi_class = multi_class

    def _options(self) -> Options:
        max_iter = sys.maxsize // 2 if self.max_iter == -1 else self.max_iter
        return Options(
            self.selection,
            None if self.working_set_size == "auto" else int(self.working_set_size),
            float(self.tol),
            None if max_iter == "auto" else int(max_iter),
            self.cache_size,
        )

    def _solve(self, data: TrainingSet) -> list[tuple[Problem, Solution]]:
        points, options = prepare(self._kernel, data.X), self._options()
        offset = offset_of(data.X) if self.kernel == "linear" else None
        solved = []
        for problem in self._problems(data):
            part = problem.select(points)
            costs = np.full(len(part), float(self.C))
            if problem.weights is not None:
                costs *= problem.weights
            for y in problem.targets.T:
                solution = solve_svm(part, y.astype(float), costs, self.p, options)
                if offset is not None:
                    vectors = shifted(data.X[problem.in_data(solution.support)], offset)
                    w = vectors.T @ solution.dual_coef
                    solution = replace(solution, coef=w, intercept=solution.intercept - offset @ w)
                solved.append((problem, solution))
        return solved

    def _store(self, data: TrainingSet, solved: list[tuple[Problem, Solution]]) -> None:
        super()._store(data, solved)
        bounded = np.zeros(data.X.shape[0], dtype=bool)
        self.n_iter_ = self.n_kernel_evaluations_ = 0
        self.kkt_gap_ = self.duality_gap_ = self.dual_objective_ = 0.0
        for problem, solution in solved:
            certificate = solution.certificate
            assert certificate is not None
            bounded[problem.in_data(solution.support)[certificate.bounded]] = True
            self.n_iter_ += certificate.steps
            self.n_kernel_evaluations_ += certificate.kernel_evaluations
            self.kkt_gap_ = max(self.kkt_gap_, certificate.kkt_gap)
            self.duality_gap_ += certificate.duality_gap
            self.dual_objective_ += certificate.dual_objective
        self.bounded_support_ = self.support_[bounded[self.support_]]
        self.free_support_ = self.support_[~bounded[self.support_]]

    def _diagnose(self, data: TrainingSet, solutions: list[Solution]) -> tuple[str, str]:
        certificates = [solution.certificate for solution in solutions if solution.certificate]
        if not all(certificate.converged for certificate in certificates):
            return "not_converged", (
                f"stopped after {self.n_iter_:,} steps with a KKT gap of {self.kkt_gap_:.3g}, "
                f"above tol={self.tol:g}. Scale the features (with StandardScaler, for example), "
                "lower C or raise max_iter."
            )
        if any(certificate.saturated for certificate in certificates):
            return "saturated", (
                f"saturated at C={self.C:g}: every multiplier of the lighter class is at its "
                "bound, so that class does not fix the intercept. Raise C, set class_weight if "
                "the classes are of unequal size, or use UPSVM."
            )
        return super()._diagnose(data, solutions)
