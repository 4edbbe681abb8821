"""UPSVM with C chosen by exact leave-one-out."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.estimators import parameters
from svmrepro.estimators.base import KernelClassifier
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.proximal import SHARED_PARAMETERS, draw_centers
from svmrepro.estimators.validation import TrainingSet
from svmrepro.kernels import prepare
from svmrepro.solvers.proximal import kernel as kernel_solvers
from svmrepro.solvers.proximal.leave_one_out import dual_leave_one_out, primal_leave_one_out
from svmrepro.solvers.proximal.linear import is_wide, linear_moments, solve_moments, solve_wide
from svmrepro.solvers.proximal.lowrank import exact_basis
from svmrepro.solvers.solution import Solution

# The leave-one-out values, and how to get the solution once C is chosen.
_Path = tuple[ndarray, Callable[[float], Solution]]


class UPSVMCV(KernelClassifier):
    __doc__ = f"""UPSVM that picks C by exact leave-one-out, from one decomposition.

    The highest leave-one-out accuracy wins, and among equals the smallest squared error.
    Many classes are taken one against the rest.

    Parameters
    ----------
    Cs : sequence of float, default: the powers of ten from 1e-4 to 1e4
    {SHARED_PARAMETERS}

    Attributes
    ----------
    C_ : float
        The chosen C. The model, and its other attributes, are those of `UPSVM(C=C_)`.
    loo_decision_ : ndarray of shape (n_rows, n_Cs), or (n_rows, n_classes, n_Cs) for many classes
        Each row's decision value when it is left out; rows of weight zero are not listed.
    loo_accuracy_ : ndarray of shape (n_Cs,)
        The weighted share of rows that are classified correctly when left out.
    """
    _rules = parameters.LEAVE_ONE_OUT

    def __init__(
        self,
        Cs: Sequence[float] = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4),
        *,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: dict | str | None = None,
        n_centers: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.Cs = Cs
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.n_centers = n_centers
        self.random_state = random_state

    def _solve(self, data: TrainingSet) -> list[tuple[Problem, Solution]]:
        (problem,) = self._problems(data)
        Cs = np.asarray(self.Cs, dtype=float)
        path = self._linear_path if self.kernel == "linear" else self._kernel_path
        left_out, solve = path(data.X, problem, Cs)
        binary = left_out.shape[1] == 1
        self.loo_decision_ = left_out[:, 0] if binary else left_out
        predicted = left_out[:, 0] > 0 if binary else left_out.argmax(axis=1)
        correct = predicted == data.codes[:, None]
        errors = ((left_out - problem.targets[:, :, None]) ** 2).sum(axis=1)
        self.loo_accuracy_ = np.average(correct, axis=0, weights=data.weights)
        squared_error = np.average(errors, axis=0, weights=data.weights)
        self.C_ = float(Cs[np.lexsort((squared_error, -self.loo_accuracy_.round(12)))[0]])
        return [(problem, solve(self.C_))]

    def _linear_path(self, all_rows: Any, problem: Problem, Cs: ndarray) -> _Path:
        X, task = problem.select(all_rows), (problem.targets, problem.weights)
        # With as many unknowns as rows, 1 − Hᵢᵢ cancels in the space of the features.
        if X.shape[1] + 1 >= X.shape[0]:
            left_out = dual_leave_one_out(prepare(self._kernel, X), *task, Cs)
            if is_wide(X):
                return left_out, lambda C: solve_wide(X, *task, C, biased=False)
            return left_out, lambda C: solve_moments(linear_moments(X, *task), C, biased=False)
        moments = linear_moments(X, *task)
        left_out = primal_leave_one_out(
            lambda rows: X[rows].toarray() if sparse.issparse(X) else X[rows], moments, *task, Cs
        )
        return left_out, lambda C: solve_moments(moments, C, biased=False)

    def _kernel_path(self, X: Any, problem: Problem, Cs: ndarray) -> _Path:
        points = problem.select(prepare(self._kernel, X))
        task = (problem.targets, problem.weights)
        found = None
        if (centers := draw_centers(len(points), self.n_centers, self.random_state)) is not None:
            found = kernel_solvers.reduced_basis(points, centers, *task)
        elif kernel_solvers.suits_low_rank(points, problem.weights, Cs.max()):
            found = exact_basis(points, *task)
        if found is None:
            left_out = dual_leave_one_out(points, *task, Cs)
            return left_out, lambda C: kernel_solvers.solve_dense(points, *task, C, biased=False)
        basis, moments = found
        left_out = primal_leave_one_out(
            lambda rows: basis.features(points[rows]), moments, *task, Cs
        )
        return left_out, lambda C: kernel_solvers.solve_in_basis(basis, moments, C, biased=False)
