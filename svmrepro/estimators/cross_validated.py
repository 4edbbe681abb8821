"""UPSVM with C and γ chosen by exact leave-one-out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.estimators import multiclass, parameters
from svmrepro.estimators.base import KernelModel
from svmrepro.estimators.classifier import KernelClassifier
from svmrepro.estimators.fold_search import FoldSearch
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.proximal import SHARED_PARAMETERS, UPSVM
from svmrepro.estimators.proximal_model import check_definite, draw_centers
from svmrepro.estimators.validation import TrainingSet
from svmrepro.kernels import Kernel, prepare
from svmrepro.solvers.proximal import routes
from svmrepro.solvers.proximal.task import ProximalTask
from svmrepro.solvers.solution import Solution

_GRID, _is_grid = parameters.LEAVE_ONE_OUT["Cs"]
GAMMAS_RULE: parameters.Rule = (f"None or {_GRID}", lambda value: value is None or _is_grid(value))


class _Candidate(NamedTuple):
    """The best C for one kernel."""

    rank: tuple[float, float]  # the smallest wins
    kernel: Kernel
    C: float
    accuracy: ndarray
    left_out: ndarray
    warning: str
    solve: Callable[[float], Solution]


class UPSVMCV(KernelClassifier, KernelModel):
    __doc__ = f"""UPSVM that picks C and γ by exact leave-one-out, with one decomposition per γ.

    The highest leave-one-out accuracy wins, and among equals the smallest squared error.
    Many classes are taken one against the rest.

    Parameters
    ----------
    Cs : sequence of float, default: the powers of ten from 1e-4 to 1e4
    gammas : sequence of float, optional
        The candidates that replace `gamma`, if the kernel has one.
    {SHARED_PARAMETERS}

    Attributes
    ----------
    C_ : float
        The chosen C. The model and its other attributes are those of `UPSVM(C_, gamma=gamma_)`.
    gamma_ : float or None
        The γ of the model, or None if the kernel has none.
    loo_decision_ : ndarray of shape (n_samples, n_Cs) or (n_samples, n_classes, n_Cs)
        Each sample's decision value at `gamma_` when it is left out, with the second shape for
        more than two classes. Samples of weight zero are not listed.
    loo_accuracy_ : ndarray of shape (n_Cs,)
        The weighted share of samples that are classified correctly when left out, at `gamma_`.
    loo_grid_accuracy_ : ndarray of shape (n_gammas, n_Cs)
        The same at every γ.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from svmrepro import UPSVMCV
    >>> model = UPSVMCV(Cs=[0.001, 100]).fit(*load_iris(return_X_y=True))
    >>> model.C_, model.loo_decision_.shape
    (100.0, (150, 3, 2))
    """
    _rules = parameters.LEAVE_ONE_OUT | {"gammas": GAMMAS_RULE}
    _own_search = parameters.OWN_SEARCH

    def __init__(
        self,
        Cs: Sequence[float] = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4),
        *,
        gammas: Sequence[float] | None = None,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: dict | str | None = None,
        n_centers: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.n_centers = n_centers
        self.random_state = random_state

    @property
    def gamma_(self) -> float | None:
        """The γ of the fitted model."""
        if not self.__sklearn_is_fitted__():
            raise AttributeError("gamma_ is known only after fit.")
        return self._kernel.gamma if self._kernel.uses_gamma else None

    def _search_on(self, folds: list, scoring: Any) -> FoldSearch:
        """The same search on folds, for rows that are not independent."""
        fixed = {k: value for k, value in self.get_params().items() if k not in ("Cs", "gammas")}
        grid: dict = {"C": self.Cs, "gamma": [self.gamma] if self.gammas is None else self.gammas}
        return FoldSearch(UPSVM(multi_class="ovr", **fixed), grid, scoring=scoring, cv=folds)

    def _strategy_for_many(self) -> str:
        return "ovr"

    def _solve(self, data: TrainingSet) -> Solution:
        (problem,) = multiclass.problems(data, pairwise=False)
        kernels, centers = [self._kernel], None
        if self.gammas is not None and self._kernel.uses_gamma:
            kernels = [replace(self._kernel, gamma=float(gamma)) for gamma in self.gammas]
        if not self._kernel.is_linear:
            centers = draw_centers(len(data.codes), self.n_centers, self.random_state)
        best, accuracies, warning = None, [], ""
        for kernel in kernels:
            candidate = self._leave_out(kernel, data, problem, centers)
            accuracies.append(candidate.accuracy)
            warning = warning or candidate.warning
            best = candidate if best is None or candidate.rank < best.rank else best
        assert best is not None
        self._kernel, self.C_, self.loo_accuracy_ = best.kernel, best.C, best.accuracy
        self.loo_decision_, self.loo_grid_accuracy_ = best.left_out, np.array(accuracies)
        solution = best.solve(best.C)
        solved = [(problem, replace(solution, warning=solution.warning or warning))]
        return multiclass.joined(data, solved, pairwise=False)

    def _leave_out(
        self, kernel: Kernel, data: TrainingSet, problem: Problem, centers: ndarray | None
    ) -> _Candidate:
        Cs = np.asarray(self.Cs, dtype=float)
        task = ProximalTask(problem.targets, problem.weights, Cs.max())
        if kernel.is_linear:
            (left_out, warning), solve = routes.linear_path(data.X, task, Cs)
        else:
            points = prepare(kernel, data.X)
            check_definite(self.kernel, points)
            is_search = self.gammas is not None and len(self.gammas) > 1
            (left_out, warning), solve = routes.kernel_path(points, task, Cs, centers, is_search)
        binary = left_out.shape[1] == 1
        predicted = left_out[:, 0] > 0 if binary else left_out.argmax(axis=1)
        accuracy = np.average(predicted == data.codes[:, None], axis=0, weights=data.weights)
        errors = ((left_out - problem.targets[:, :, None]) ** 2).sum(axis=1)
        squared_error = np.average(errors, axis=0, weights=data.weights)
        ranks = list(zip(-accuracy.round(12), squared_error, strict=True))
        C, values = float(Cs[ranks.index(min(ranks))]), left_out[:, 0] if binary else left_out
        return _Candidate(min(ranks), kernel, C, accuracy, values, warning, solve)
