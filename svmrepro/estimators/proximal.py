"""The proximal classifiers, PSVM and UPSVM."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from svmrepro.errors import InputError
from svmrepro.estimators import parameters
from svmrepro.estimators.classifier import KernelClassifier
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.validation import TrainingSet, check_training_set
from svmrepro.kernels import KERNELS, prepare
from svmrepro.solvers.proximal import routes
from svmrepro.solvers.proximal.moments import Moments
from svmrepro.solvers.proximal.task import Task
from svmrepro.solvers.solution import Solution

# `fit` keeps its moments for a later `partial_fit` if they have at most this many entries.
_LARGEST_KEPT_SUMS = 2**20

SHARED_PARAMETERS = """kernel : {"rbf", "linear", "poly", "precomputed"}, default="rbf"
    gamma, degree, coef0, class_weight
        As in scikit-learn's `SVC`. An RBF kernel of width σ² has `gamma = 1 / (2 * σ²)`.
    n_centers : int, optional
        Use a reduced kernel on this many training samples, drawn at random. The linear kernel
        ignores it.
    random_state : int, RandomState or None
        Seeds the draw of the centres."""


def draw_centers(n_samples: int, n_centers: int | None, random_state: Any) -> ndarray | None:
    """The samples that a reduced kernel is built on, or None for the full kernel."""
    if n_centers is None or n_centers >= n_samples:
        return None
    return np.sort(check_random_state(random_state).choice(n_samples, n_centers, replace=False))


class _ProximalClassifier(KernelClassifier):
    _rules = parameters.PROXIMAL
    _biased: ClassVar[bool]
    _streaming = False  # True during partial_fit

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: dict | str | None = None,
        multi_class: str = "ovr",
        n_centers: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.multi_class = multi_class
        self.n_centers = n_centers
        self.random_state = random_state

    def _is_linear(self) -> bool:
        if not getattr(KERNELS.get(str(self.kernel)), "is_linear", False):
            raise AttributeError("partial_fit needs kernel='linear'.")
        return True

    @available_if(_is_linear)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk of samples. The result equals one `fit` on all the chunks so far.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        classes : array of shape (n_classes,)
            All the labels that will occur. The first call needs it.
        sample_weight : array of shape (n_samples,), optional

        Returns
        -------
        self
        """
        self._validate_params()
        if self.class_weight == "balanced":
            raise InputError(
                "partial_fit cannot know the final class sizes that class_weight='balanced' "
                "needs. Pass the weights as a dict."
            )
        first = not self.__sklearn_is_fitted__()
        if first and classes is None:
            raise InputError("classes must be passed on the first call to partial_fit.")
        if not first:
            self._check_continuation(classes)
        data = check_training_set(
            self, X, y, sample_weight, classes=classes if first else self.classes_, reset=first
        )
        self._streaming = True
        try:
            self._train(data)
        finally:
            self._streaming = False
        return self

    def _check_continuation(self, classes: Any) -> None:
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes differs from the first call's, {self.classes_.tolist()}.")
        regrouped = len(self.classes_) > 2 and self.multi_class != self._strategy
        if regrouped or not hasattr(self, "_sums_"):
            raise InputError(
                "partial_fit cannot go on from this fit, which had other settings or too many "
                "features to keep its sums. Pass every chunk to partial_fit of a new estimator."
            )

    def _task(self, problem: Problem) -> Task:
        return Task(problem.targets, problem.weights, float(self.C), self._biased)

    def _solve(self, data: TrainingSet) -> list[tuple[Problem, Solution]]:
        if self._kernel.is_linear:
            return self._solve_linear(data)
        points, solved = prepare(self._kernel, data.X), []
        for problem in self._problems(data):
            part = problem.select(points)
            centers = draw_centers(len(part), self.n_centers, self.random_state)
            solved.append((problem, routes.solve_kernel(part, self._task(problem), centers)))
        return solved

    def _solve_linear(self, data: TrainingSet) -> list[tuple[Problem, Solution]]:
        sums, solved = [], []
        for index, problem in enumerate(self._problems(data)):
            X, task = problem.select(data.X), self._task(problem)
            if self._streaming:
                earlier = self._sums_[index] if hasattr(self, "_sums_") else None
                solution, moments = _add_chunk(earlier, X, task)
            else:
                solution, moments = routes.solve_linear(X, task)
            solved.append((problem, solution))
            if self._streaming or (moments and len(solved) * X.shape[1] ** 2 <= _LARGEST_KEPT_SUMS):
                sums.append(moments)
        if len(sums) == len(solved):
            self._sums_: list[Moments | None] = sums
        return solved

    def _diagnose(self, data: TrainingSet, solutions: list[Solution]) -> tuple[str, str]:
        if self._streaming and len(np.unique(data.codes)) < 2:
            return "ok", ""  # a chunk of one class may well be predicted as one class
        return super()._diagnose(data, solutions)


def _add_chunk(moments: Moments | None, X: Any, task: Task) -> tuple[Solution, Moments | None]:
    """The solution and the moments of all the chunks so far."""
    if X.shape[0]:
        chunk = routes.linear_moments(X, task)
        moments = chunk if moments is None else moments + chunk
    if moments is None:  # no chunk has had a sample of these classes yet
        coef = np.zeros((X.shape[1], task.targets.shape[1]))
        return Solution(np.zeros(coef.shape[1]), coef=coef), None
    return routes.solve_streamed(moments, task), moments


_DOCSTRING = """{summary}

    Parameters
    ----------
    C : float, default=1.0
        The weight of the squared errors against the penalty.
    {shared}
    multi_class : {{"ovr", "ovo", "dag"}}, default="ovr"
        One against the rest (one factorisation for all classes), voting pairs or the decision DAG.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_classifiers, n_features)
        With the linear kernel only. Two classes have one binary classifier. More have one for each
        class with "ovr", and otherwise one for each pair.
    support_ : ndarray of shape (n_support,)
        With other kernels, the positions in X of the samples that the model is built on.
    support_vectors_ : array or sparse matrix of shape (n_support, n_features)
    dual_coef_ : ndarray of shape (n_classifiers, n_support)
        Their coefficients. For pairs of classes it has n_classes - 1 rows, as in `SVC`.
    intercept_ : ndarray of shape (n_classifiers,)
    status_ : {{"ok", "one_class", "inexact"}}
        Any status but "ok" comes with a warning that names the cause.
    solve_seconds_ : float
        The time of the solve with its kernel matrix, without validation or compilation.

    Examples
    --------
    >>> from svmrepro import {name}
    >>> model = {name}(C=10).fit([[0, 0], [0, 1], [3, 3], [3, 4]], ["near", "near", "far", "far"])
    >>> model.predict([[1, 0], [4, 4]]).tolist()
    ['near', 'far']
    """


class PSVM(_ProximalClassifier):
    __doc__ = _DOCSTRING.format(
        summary="Proximal SVM: least squares that penalises the intercept with the coefficients.",
        shared=SHARED_PARAMETERS,
        name="PSVM",
    )
    _biased = True


class UPSVM(_ProximalClassifier):
    __doc__ = _DOCSTRING.format(
        summary="Unbiased proximal SVM: least squares with a free intercept.",
        shared=SHARED_PARAMETERS,
        name="UPSVM",
    )
    _biased = False
