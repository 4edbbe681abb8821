"""The proximal classifiers, PSVM and UPSVM."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from svmrepro.errors import InputError
from svmrepro.estimators import parameters
from svmrepro.estimators.base import KernelClassifier
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.validation import TrainingSet, check_training_set
from svmrepro.kernels import prepare
from svmrepro.solvers.proximal.kernel import solve_kernel, solve_reduced
from svmrepro.solvers.proximal.linear import is_wide, linear_moments, solve_moments, solve_wide
from svmrepro.solvers.proximal.moments import Moments
from svmrepro.solvers.solution import Solution

# `fit` keeps its sums for a later `partial_fit` unless they would bloat the model.
_LARGEST_KEPT_SUMS = 2**20

SHARED_PARAMETERS = """kernel : {"rbf", "linear", "poly", "precomputed"}, default="rbf"
    gamma, degree, coef0, class_weight
        As in scikit-learn's `SVC`. The paper's σ² is `gamma = 1 / (2 * σ²)`.
    n_centers : int, optional
        Use a reduced kernel on this many training rows, drawn at random. No effect when linear.
    random_state : int, RandomState or None
        Seeds the draw of the centres."""


def draw_centers(n_rows: int, n_centers: int | None, random_state: Any) -> ndarray | None:
    """The rows of a reduced kernel, or None for the full one."""
    if n_centers is None or n_centers >= n_rows:
        return None
    return np.sort(check_random_state(random_state).choice(n_rows, n_centers, replace=False))


class _ProximalClassifier(KernelClassifier):
    _rules = parameters.PROXIMAL
    _biased: ClassVar[bool]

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
        if self.kernel != "linear":
            raise AttributeError("partial_fit needs kernel='linear'.")
        return True

    @available_if(_is_linear)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk of rows. The result equals one `fit` on all the chunks so far.

        The first call needs `classes`, the list of all labels.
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

    _streaming = False

    def _check_continuation(self, classes: Any) -> None:
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes differs from the first call's, {self.classes_.tolist()}.")
        regrouped = len(self.classes_) > 2 and self.multi_class != self._strategy
        if regrouped or not hasattr(self, "_sums_"):
            raise InputError(
                "partial_fit cannot go on from this fit, which had other settings or too many "
                "features to keep its sums. Pass every chunk to partial_fit of a new estimator."
            )

    def _solve(self, data: TrainingSet) -> list[tuple[Problem, Solution]]:
        if self.kernel == "linear":
            return self._solve_linear(data)
        points = prepare(self._kernel, data.X)
        solved = []
        for problem in self._problems(data):
            part, C = problem.select(points), float(self.C)
            task = (problem.targets, problem.weights, C)
            centers = draw_centers(len(part), self.n_centers, self.random_state)
            if centers is None:
                solved.append((problem, solve_kernel(part, *task, biased=self._biased)))
            else:
                solved.append((problem, solve_reduced(part, centers, *task, biased=self._biased)))
        return solved

    def _solve_linear(self, data: TrainingSet) -> list[tuple[Problem, Solution]]:
        C, n_features = float(self.C), data.X.shape[1]
        earlier: list[Moments | None] = getattr(self, "_sums_", [])
        sums, solved = [], []
        for index, problem in enumerate(self._problems(data)):
            X, targets = problem.select(data.X), problem.targets
            if is_wide(X) and not self._streaming:
                solved.append(
                    (problem, solve_wide(X, targets, problem.weights, C, biased=self._biased))
                )
                continue
            moments = earlier[index] if earlier else None
            if len(targets):
                chunk = linear_moments(X, targets, problem.weights)
                moments = chunk if moments is None else moments + chunk
            if moments is None:  # no chunk has had a row of these classes yet
                n_planes = targets.shape[1]
                solution = Solution(np.zeros(n_planes), coef=np.zeros((n_features, n_planes)))
            else:
                solution = solve_moments(moments, C, biased=self._biased)
            solved.append((problem, solution))
            if self._streaming or len(solved) * n_features**2 <= _LARGEST_KEPT_SUMS:
                sums.append(moments)
        if len(sums) == len(solved):
            self._sums_ = sums
        return solved

    def _diagnose(self, data: TrainingSet, solutions: list[Solution]) -> tuple[str, str]:
        if self._streaming and len(np.unique(data.codes)) < 2:
            return "ok", ""  # one class in, one class out is no fault
        return super()._diagnose(data, solutions)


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
    coef_ : ndarray of shape (n_planes, n_features)
        With the linear kernel only.
    support_, support_vectors_, dual_coef_
        With other kernels: the rows that the decision function is built on, and their weights.
    intercept_ : ndarray of shape (n_planes,)
    status_ : {{"ok", "one_class"}}
    solve_seconds_ : float
        The time of the solve with its kernel matrix, without validation or compilation.
    """


class PSVM(_ProximalClassifier):
    __doc__ = _DOCSTRING.format(
        summary="Proximal SVM: least squares that penalises the intercept with the weights.",
        shared=SHARED_PARAMETERS,
    )
    _biased = True


class UPSVM(_ProximalClassifier):
    __doc__ = _DOCSTRING.format(
        summary="Unbiased proximal SVM: least squares with a free intercept.",
        shared=SHARED_PARAMETERS,
    )
    _biased = False
