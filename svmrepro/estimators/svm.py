"""The large-margin classifier."""

import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy import ndarray

from svmrepro.estimators import parameters
from svmrepro.estimators.classifier import KernelClassifier
from svmrepro.estimators.multiclass import Problem, coef_is_large, pair_numbers
from svmrepro.estimators.validation import TrainingSet
from svmrepro.estimators.warm_start import LastFit, multipliers_of
from svmrepro.kernels import Points, offset_of, prepare, shifted
from svmrepro.solvers.linear.routes import solve_linear
from svmrepro.solvers.smo import all_pairs
from svmrepro.solvers.smo.accuracy import EPSILON, rounding_warning
from svmrepro.solvers.smo.all_pairs import AllPairsSolution, solve_all_pairs
from svmrepro.solvers.smo.formulations import solve_svm
from svmrepro.solvers.smo.solve import Options
from svmrepro.solvers.smo.starts import warm_start
from svmrepro.solvers.solution import Solution

# With larger classes than this, the linear kernel's own solvers beat those that store K.
_LINEAR_CLASS_SIZE = 300


class SVM(KernelClassifier):
    """Large-margin support vector classifier, solved by SMO or by decomposition.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the training errors. `inf` asks for the hard margin.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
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
    warm_start : bool, default=False
        Start from the last fit's multipliers if the rows are the same. The parameters, weights
        and labels may have changed.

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

    _last: LastFit | None = None  # only during a fit
    _rules = parameters.LARGE_MARGIN | {
        "warm_start": ("True or False", lambda value: isinstance(value, (bool, np.bool_)))
    }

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
        warm_start: bool = False,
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
        self.warm_start = warm_start

    def _options(self) -> Options:
        max_iter = sys.maxsize // 2 if self.max_iter == -1 else self.max_iter
        return Options(
            self.selection,
            None if self.working_set_size == "auto" else int(self.working_set_size),
            float(self.tol),
            None if max_iter == "auto" else int(max_iter),
            self.cache_size,
        )

    def _forget(self) -> None:
        last = self._last_fit() if self.warm_start and self.__sklearn_is_fitted__() else None
        super()._forget()
        self._last = last

    def _last_fit(self) -> LastFit:
        return LastFit(
            positions=self.support_,
            vectors=getattr(self, "support_vectors_", None),
            codes=np.repeat(np.arange(len(self.classes_)), self.n_support_),
            dual_coef=self.dual_coef_,
            has_bounded=len(self.bounded_support_) > 0,
            n_classes=len(self.classes_),
            n_features=getattr(self, "n_features_in_", None),
            C=getattr(self, "_fitted_C", self.C),  # which a model of the first release lacks
        )

    def _solve(self, data: TrainingSet) -> list[tuple[Problem, Solution]]:
        """Choose the route: all pairs of classes at once, or else one problem after another."""
        points, options = prepare(self._kernel, data.X), self._options()
        earlier = self._earlier_multipliers(data)
        if self._suits_all_pairs(data, options):
            costs = self._costs(len(points), data.weights)
            solution = solve_all_pairs(points, data.codes, costs, self.p, options, earlier)
            if solution is not None:
                return [(Problem(None, np.empty((0, 0)), None), self._with_coefs(solution, data))]
        return self._solve_one_by_one(data, points, options, earlier)

    def _suits_all_pairs(self, data: TrainingSet, options: Options) -> bool:
        if self._strategy == "ovr":
            return False
        sizes = np.bincount(data.codes)
        is_for_linear_solvers = self._kernel.is_linear and sizes.mean() > _LINEAR_CLASS_SIZE
        return not is_for_linear_solvers and all_pairs.suits(sizes, options)

    def _binary_solver(self) -> Callable[..., Solution]:
        """The function that solves one binary problem, with the arguments of `solve_svm`."""
        return solve_linear if self._kernel.is_linear else solve_svm

    def _earlier_multipliers(self, data: TrainingSet) -> ndarray | None:
        last, self._last, self._fitted_C = self._last, None, float(self.C)
        if last is None or last.n_features != getattr(self, "n_features_in_", None):
            return None
        n_classes = len(data.classes)
        height = n_classes if self._strategy == "ovr" and n_classes > 2 else n_classes - 1
        return last.multipliers(data, float(self.C), height)

    def _costs(self, n_samples: int, weights: ndarray | None) -> ndarray:
        return np.full(n_samples, float(self.C)) if weights is None else float(self.C) * weights

    def _solve_one_by_one(
        self, data: TrainingSet, points: Points, options: Options, earlier: ndarray | None
    ) -> list[tuple[Problem, Solution]]:
        common_offset = offset_of(data.X) if self._kernel.is_linear else None
        solve, solved = self._binary_solver(), []
        for problem in self._problems(data):
            part, offset = problem.select(points), common_offset
            is_linear_pair = offset is not None and problem.rows is not None
            if is_linear_pair and part.diagonal().min() > 0.99 * part.diagonal().max():
                # Two classes that lie together, far from the centre of all, need their own centre.
                X = problem.select(data.X)
                part, offset = prepare(self._kernel, X), offset_of(X)
            costs = self._costs(len(part), problem.weights)
            for number, labels in enumerate(problem.targets.T):
                y, start = labels.astype(float), None
                if earlier is not None:
                    own = multipliers_of(earlier, problem, number, data.codes)
                    start = warm_start(part, y, costs, self.p, own)
                solution = solve(part, y, costs, self.p, options, start)
                if offset is not None:
                    if (coef := solution.coef) is None:
                        vectors = shifted(data.X[problem.in_data(solution.support)], offset)
                        coef = vectors.T @ solution.dual_coef
                    solution = self._with_coef(solution, coef, offset, data)
                solved.append((problem, solution))
        return solved

    def _with_coefs(self, solution: AllPairsSolution, data: TrainingSet) -> Solution:
        """With the linear kernel, add the weights of every pair."""
        if not self._kernel.is_linear:
            return solution
        offset, codes = offset_of(data.X), data.codes[solution.support]
        # Where the model will keep no coef_, only the features that were moved matter.
        features = np.flatnonzero(offset) if coef_is_large(data) else slice(None)
        offset = offset[features]
        coefs = np.zeros((len(solution.intercept), len(offset)))
        for code, pairs in enumerate(pair_numbers(len(data.classes))):
            own = slice(*codes.searchsorted([code, code + 1]))
            vectors = shifted(data.X[solution.support[own]][:, features], offset)
            coefs[np.delete(pairs, code)] += solution.dual_coef[own].T @ vectors
        return self._with_coef(solution, coefs.T, offset, data)

    def _with_coef(
        self, solution: Solution, coef: ndarray, offset: ndarray, data: TrainingSet
    ) -> Solution:
        """Turn a linear solution for the centred samples into one for the samples as given."""
        # The intercept cancels terms of this size in every decision value.
        error = EPSILON * (np.abs(offset) @ np.abs(coef)).max()
        warning = solution.warning or rounding_warning(error, self.tol)
        intercept = solution.intercept - offset @ coef
        kept = None if self._strategy != "ovr" and coef_is_large(data) else coef
        return replace(solution, coef=kept, intercept=intercept, warning=warning)

    def _store(self, data: TrainingSet, solved: list[tuple[Problem, Solution]]) -> None:
        if isinstance(together := solved[0][1], AllPairsSolution):
            self._store_all_pairs(data, together)
        else:
            super()._store(data, solved)
            self._steps = np.array([s.certificate.steps for _, s in solved if s.certificate])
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

    def _store_all_pairs(self, data: TrainingSet, solution: AllPairsSolution) -> None:
        self.intercept_, self._steps = solution.intercept, solution.steps
        self.support_, self.dual_coef_ = solution.support, solution.dual_coef.T
        self.n_support_ = np.bincount(data.codes[self.support_], minlength=len(data.classes))
        if not self._kernel.is_precomputed:
            self.support_vectors_ = data.X[self.support_]
        if solution.coef is not None:
            self.__dict__["coef_"] = solution.coef.T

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
        if isinstance(solutions[0], AllPairsSolution) and solutions[0].winning_classes > 1:
            return "ok", ""
        return super()._diagnose(data, solutions)
