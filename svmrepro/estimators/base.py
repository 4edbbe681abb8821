"""What the classifiers share: the course of `fit`, the stored model and prediction."""

import warnings
from abc import ABCMeta, abstractmethod
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from svmrepro.errors import DegenerateFitWarning
from svmrepro.estimators import multiclass
from svmrepro.estimators.parameters import Rule, check_parameters
from svmrepro.estimators.validation import TrainingSet, check_features, check_training_set
from svmrepro.kernels import Kernel, expansion, require_finite
from svmrepro.runtime.compiled import clock
from svmrepro.runtime.threads import spans
from svmrepro.solvers.solution import Solution

_ONE_CLASS_ADVICE = (
    "predicts a single class for all its training data. If the classes are of unequal size, set "
    "class_weight='balanced'; otherwise raise C or scale the features."
)


class KernelClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A classifier made of planes in a kernel's feature space."""

    _rules: ClassVar[dict[str, Rule]]
    kernel: str
    gamma: float | str
    degree: int
    coef0: float

    @abstractmethod
    def _solve(self, data: TrainingSet) -> list[tuple[multiclass.Problem, Solution]]:
        """Fit every plane, in the order of `multiclass.problems`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_rows, n_features)
            With `kernel="precomputed"`, the kernel matrix, of shape (n_rows, n_rows).
        y : array of shape (n_rows,)
            Labels of any type.
        sample_weight : array of shape (n_rows,), optional
            A weight of 2 counts a row twice, and a weight of 0 leaves it out.
        """
        self._validate_params()
        self._forget()
        data = check_training_set(self, X, y, sample_weight)
        self._train(data)
        return self

    def decision_function(self, X: Any) -> ndarray:
        """For two classes, a value a row that is positive for `classes_[1]`.

        For more, an array of shape (n_rows, n_classes) whose largest entry is the prediction.
        """
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._scores(check_features(self, X))

    def predict(self, X: Any) -> ndarray:
        """The label of each row."""
        codes = _winners(self.decision_function(X))
        return self.classes_[codes]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "status_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    def _validate_params(self) -> None:
        check_parameters(self, self._rules)

    def _forget(self) -> None:
        """Drop the last fit, so that neither a refit nor a failure leaves part of it behind."""
        for name in [name for name in vars(self) if name.endswith("_") and name[:2] != "__"]:
            delattr(self, name)

    def _train(self, data: TrainingSet) -> None:
        self.classes_ = data.classes
        strategy = getattr(self, "multi_class", "ovr")
        self._strategy = strategy if len(data.classes) > 2 else "ovr"
        # Overflow and NaN are found by the solvers, which name the cause.
        with np.errstate(invalid="ignore", over="ignore"):
            self._kernel = Kernel(
                self.kernel, self._resolve_gamma(data.X), int(self.degree), float(self.coef0)
            )
            started = clock()
            solved = self._solve(data)
            self.solve_seconds_ = clock() - started
        self._store(data, solved)
        self.status_, advice = self._diagnose(data, [solution for _, solution in solved])
        if advice:
            stopped = self.status_ == "not_converged"
            category = ConvergenceWarning if stopped else DegenerateFitWarning
            warnings.warn(f"{type(self).__name__} {advice}", category, stacklevel=3)

    def _problems(self, data: TrainingSet) -> Any:
        return multiclass.problems(data, pairwise=self._strategy != "ovr")

    def _resolve_gamma(self, X: Any) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        if self.gamma == "auto" or self.kernel in ("linear", "precomputed"):
            return 1 / X.shape[1]
        if sparse.issparse(X):
            size = X.shape[0] * X.shape[1]
            mean = X.data.sum(dtype=float) / size
            variance = (((X.data - mean) ** 2).sum() + (size - X.nnz) * mean**2) / size
        else:
            variance = X.var(dtype=float)
        require_finite(variance)
        return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0

    def _store(self, data: TrainingSet, solved: list[tuple[multiclass.Problem, Solution]]) -> None:
        self.intercept_ = np.concatenate([solution.intercept for _, solution in solved])
        if planes := [solution.coef.T for _, solution in solved if solution.coef is not None]:
            self.coef_ = np.concatenate(planes)
        expansions = [
            (problem.in_data(solution.support), dual)
            for problem, solution in solved
            if (dual := solution.dual_coef) is not None
        ]
        if expansions:
            self._store_expansions(data, expansions)

    def _store_expansions(self, data: TrainingSet, expansions: list[tuple[Any, ndarray]]) -> None:
        """Lay out `support_` and `dual_coef_` as `SVC` does: by class, and a row per opponent."""
        n_rows, n_classes = data.X.shape[0], len(data.classes)
        codes = data.codes
        if data.rows is not None:
            codes = np.zeros(n_rows, dtype=int)
            codes[data.rows] = data.codes
        used = np.zeros(n_rows, dtype=bool)
        for rows, _ in expansions:
            used[rows] = True
        support = np.flatnonzero(used)
        self.support_ = support = support[codes[support].argsort(kind="stable")]
        self.n_support_ = np.bincount(codes[support], minlength=n_classes)
        if self.kernel != "precomputed":
            self.support_vectors_ = data.X[support]
        place = np.empty(n_rows, dtype=int)
        place[support] = np.arange(len(support))
        pairwise = self._strategy != "ovr"
        height = n_classes - 1 if pairwise else len(self.intercept_)
        self.dual_coef_ = np.zeros((height, len(support)))
        if pairwise:
            pairs = combinations(range(n_classes), 2)
            for (first, second), (rows, dual) in zip(pairs, expansions, strict=True):
                opponents = np.where(codes[rows] == first, second - 1, first)
                self.dual_coef_[opponents, place[rows]] = dual[:, 0]
        else:
            top = 0
            for rows, dual in expansions:
                self.dual_coef_[top : top + dual.shape[1], place[rows]] = dual.T
                top += dual.shape[1]

    def _diagnose(self, data: TrainingSet, solutions: list[Solution]) -> tuple[str, str]:
        """The status, and the advice to warn with."""
        n_rows = len(data.codes)
        # A few rows nearly always show two classes, and save predicting them all.
        few = slice(0, n_rows, max(1, n_rows // 16))
        seen: set[int] = set()
        for span in [few, *spans(n_rows, 2**14)]:
            rows = span if data.rows is None else data.rows[span]
            seen.update(_winners(self._scores(data.X[rows])).tolist())
            if len(seen) > 1:
                return "ok", ""
        return "one_class", _ONE_CLASS_ADVICE

    def _scores(self, X: Any) -> ndarray:
        values = self._plane_values(X) + self.intercept_
        if self._strategy == "ovr":
            return values[:, 0] if values.shape[1] == 1 else values
        combine = multiclass.vote if self._strategy == "ovo" else multiclass.eliminate
        return combine(values, len(self.classes_))

    def _plane_values(self, X: Any) -> ndarray:
        if self._kernel.name == "linear":
            return X @ self.coef_.T
        if self._strategy == "ovr":
            return self._expand(X, slice(None))
        n_classes = len(self.classes_)
        values = np.zeros((X.shape[0], len(self.intercept_)))
        ends = self.n_support_.cumsum()
        for code, pairs in enumerate(multiclass.pair_numbers(n_classes)):
            own = slice(ends[code] - self.n_support_[code], ends[code])
            values[:, np.delete(pairs, code)] += self._expand(X, own)
        return values

    def _expand(self, X: Any, part: slice) -> ndarray:
        coefficients = np.ascontiguousarray(self.dual_coef_[:, part].T)
        if self._kernel.name == "precomputed":
            return X[:, self.support_[part]] @ coefficients
        return expansion(self._kernel, X, self.support_vectors_[part], coefficients)


def _winners(scores: ndarray) -> ndarray:
    return (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
