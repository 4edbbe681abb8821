"""UPSVM with C chosen by exact leave-one-out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svmrepro.estimators import parameters
from svmrepro.estimators.classifier import KernelClassifier
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.proximal import SHARED_PARAMETERS, draw_centers
from svmrepro.estimators.validation import TrainingSet
from svmrepro.kernels import prepare
from svmrepro.solvers.proximal import routes
from svmrepro.solvers.proximal.task import Task
from svmrepro.solvers.solution import Solution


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
    loo_decision_ : ndarray of shape (n_samples, n_Cs) or (n_samples, n_classes, n_Cs)
        Each sample's decision value when it is left out, with the second shape for more than two
        classes. Samples of weight zero are not listed.
    loo_accuracy_ : ndarray of shape (n_Cs,)
        The weighted share of samples that are classified correctly when left out.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from svmrepro import UPSVMCV
    >>> model = UPSVMCV(Cs=[0.001, 100]).fit(*load_iris(return_X_y=True))
    >>> model.C_, model.loo_decision_.shape
    (100.0, (150, 3, 2))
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
        task = Task(problem.targets, problem.weights, Cs.max())
        if self._kernel.is_linear:
            (left_out, warning), solve = routes.linear_path(data.X, task, Cs)
        else:
            points = prepare(self._kernel, data.X)
            centers = draw_centers(len(points), self.n_centers, self.random_state)
            (left_out, warning), solve = routes.kernel_path(points, task, Cs, centers)
        binary = left_out.shape[1] == 1
        self.loo_decision_ = left_out[:, 0] if binary else left_out
        predicted = left_out[:, 0] > 0 if binary else left_out.argmax(axis=1)
        correct = predicted == data.codes[:, None]
        errors = ((left_out - problem.targets[:, :, None]) ** 2).sum(axis=1)
        self.loo_accuracy_ = np.average(correct, axis=0, weights=data.weights)
        squared_error = np.average(errors, axis=0, weights=data.weights)
        self.C_ = float(Cs[np.lexsort((squared_error, -self.loo_accuracy_.round(12)))[0]])
        solution = solve(self.C_)
        return [(problem, replace(solution, warning=solution.warning or warning))]
