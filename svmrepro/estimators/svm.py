"""The large-margin classifier."""

import sys
from dataclasses import replace

import numpy as np

from svmrepro.estimators import parameters
from svmrepro.estimators.classifier import KernelClassifier
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.validation import TrainingSet
from svmrepro.kernels import offset_of, prepare, shifted
from svmrepro.solvers.smo.accuracy import EPSILON, rounding_warning
from svmrepro.solvers.smo.formulations import solve_svm
from svmrepro.solvers.smo.solve import Options
from svmrepro.solvers.solution import Solution


class SVM(KernelClassifier):
    """Large-margin support vector classifier, solved by SMO or by decomposition.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the training errors. `inf` asks for the hard margin.
    kernel : {"rbf", "linear", "poly", "precomputed"}, default="rbf"
    gamma : {"scale", "auto"} or float, default="scale"
        The coefficient of the RBF and polynomial kernels, as in scikit-learn's `SVC`. An RBF
        kernel of width σ² has `gamma = 1 / (2 * σ²)`.
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=0.0
        The constant term of the polynomial kernel.
    class_weight : dict or "balanced", optional
        A factor on C for each class.
    p : {1, 2}, default=1
        The errors ξ cost C/p · Σξᵖ.
    selection : {"second_order", "max_violating", "max_gain", "platt"}, default="second_order"
        How each pair of multipliers is chosen.
    working_set_size : int or "auto", default="auto"
        2 is plain SMO. A larger set is solved by pair steps and Newton steps.
        "auto" picks the quickest for second-order selection, and is 2 for the other rules.
    tol : float, default=1e-3
        The KKT gap at which the solver stops.
    max_iter : int or "auto", default="auto"
        The most steps for each binary classifier. "auto" is finite, and -1 sets no limit.
    cache_size : float, default=200
        Megabytes of memory for columns of the kernel matrix.
    multi_class : {"ovo", "ovr", "dag"}, default="ovo"
        One binary classifier for each pair of classes, with a vote ("ovo") or by elimination
        ("dag"), or one for each class against the rest ("ovr").

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_support,)
        The positions of the support vectors in X, sorted by class.
    support_vectors_ : ndarray or sparse matrix of shape (n_support, n_features)
        Absent with a precomputed kernel.
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors in each class.
    dual_coef_ : ndarray of shape (n_classes - 1, n_support)
        The signed multipliers, laid out as in `SVC`. With "ovr" and more than two classes, it has
        a row for each class.
    coef_ : ndarray of shape (n_binary_classifiers, n_features)
        For the linear kernel only.
    intercept_ : ndarray of shape (n_binary_classifiers,)
    free_support_, bounded_support_ : ndarray of shape (n_free,) and (n_support - n_free,)
        The entries of `support_` whose multipliers are all below C, and the others.
    kkt_gap_ : float
        The largest violation of the optimality conditions; at most `tol` once converged.
    dual_objective_, duality_gap_ : float
        The optimum lies between the objective and the objective plus the gap. Both are summed
        over the binary classifiers.
    n_iter_, n_kernel_evaluations_ : int
        The steps taken and the entries of the kernel matrix computed, summed likewise.
    status_ : {"ok", "inexact", "not_converged", "saturated", "one_class"}
        Every status but "ok" comes with a warning that names the cause.
    solve_seconds_ : float
        The time of the solve with its kernel matrix, without validation or compilation.

    Examples
    --------
    >>> from svmrepro import SVM
    >>> model = SVM(C=10, kernel="linear").fit([[0], [1], [3], [4]], ["a", "a", "b", "b"])
    >>> model.predict([[1.5], [2.5]]).tolist()
    ['a', 'b']
    >>> model.support_.tolist(), model.status_
    ([1, 2], 'ok')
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
        common_offset = offset_of(data.X) if self._kernel.is_linear else None
        solved = []
        for problem in self._problems(data):
            part, offset = problem.select(points), common_offset
            is_linear_pair = offset is not None and problem.rows is not None
            if is_linear_pair and part.diagonal().min() > 0.99 * part.diagonal().max():
                # Two classes that lie together, far from the centre of all, need their own centre.
                X = problem.select(data.X)
                part, offset = prepare(self._kernel, X), offset_of(X)
            costs = np.full(len(part), float(self.C))
            if problem.weights is not None:
                costs *= problem.weights
            for y in problem.targets.T:
                solution = solve_svm(part, y.astype(float), costs, self.p, options)
                if offset is not None:
                    vectors = shifted(data.X[problem.in_data(solution.support)], offset)
                    solution = self._with_coef(solution, vectors.T @ solution.dual_coef, offset)
                solved.append((problem, solution))
        return solved

    def _with_coef(self, solution: Solution, coef: np.ndarray, offset: np.ndarray) -> Solution:
        """Turn a linear solution for the centred samples into one for the samples as given."""
        # The intercept cancels terms of this size in every decision value.
        error = EPSILON * (np.abs(offset) @ np.abs(coef[:, 0]))
        warning = solution.warning or rounding_warning(error, self.tol)
        intercept = solution.intercept - offset @ coef
        return replace(solution, coef=coef, intercept=intercept, warning=warning)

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
        if self.kkt_gap_ > self.tol:
            capped = any(certificate.out_of_steps for certificate in certificates)
            return "not_converged", (
                f"stopped after {self.n_iter_:,} steps with a KKT gap of {self.kkt_gap_:.3g}, "
                f"above tol={self.tol:g}{'' if capped else ', because of rounding errors'}. "
                "Scale the features (with StandardScaler, for example), remove samples that lie "
                f"far from the rest, lower C or raise {'max_iter' if capped else 'tol'}."
            )
        if any(certificate.saturated for certificate in certificates):
            return "saturated", (
                f"saturated at C={self.C:g}: every multiplier of the lighter class is at its "
                "bound, so that class does not fix the intercept. Raise C, set class_weight if "
                "the classes are of unequal size, or use UPSVM."
            )
        return super()._diagnose(data, solutions)
