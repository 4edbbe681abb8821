"""What the classifiers share: the steps of `fit`, the layout of the model, and prediction."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import ClassifierMixin

from svmrepro.estimators import multiclass
from svmrepro.estimators.base import KernelModel
from svmrepro.estimators.linear_coef import CoefOnDemand, drop_large_coef, values_without_coef
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.validation import TrainingSet, check_training_set
from svmrepro.runtime.compiled import clock
from svmrepro.runtime.threads import spans
from svmrepro.solvers.smo.accuracy import LOCAL_OPTIMUM
from svmrepro.solvers.solution import Solution

ONE_CLASS_ADVICE = (
    "predicts a single class for all its training data. If the classes are of unequal size, set "
    "class_weight='balanced'; otherwise raise C or scale the features."
)
# The attributes that hold positions in the X that was passed to `fit`.
_POSITIONS = ("support_", "free_support_", "bounded_support_")
_VALUES_AT_ONCE = 2**23


class KernelClassifier(ClassifierMixin, KernelModel, metaclass=ABCMeta):
    """A classifier made of one or more binary classifiers that share a kernel."""

    coef_: Any = CoefOnDemand()

    @abstractmethod
    def _solve(self, data: TrainingSet) -> list[tuple[Problem, Solution]]:
        """Fit every binary classifier, in the order of `multiclass.problems`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            With `kernel="precomputed"`, the kernel matrix, of shape (n_samples, n_samples).
        y : array of shape (n_samples,)
            Labels of any type.
        sample_weight : array of shape (n_samples,), optional
            A weight of 2 counts a sample twice, and a weight of 0 leaves it out.

        Returns
        -------
        self
        """
        self._validate_params()
        self._forget()
        self._train(check_training_set(self, X, y, sample_weight))
        return self

    def decision_function(self, X: Any) -> ndarray:
        """Compute the scores that decide the predictions.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            With `kernel="precomputed"`, the kernel between new samples and the training samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, a value that is positive for `classes_[1]`. For more, a score for
            each class, of which the largest wins.
        """
        return self._in_blocks(self._scores, self._checked_for_prediction(X))

    def predict(self, X: Any) -> ndarray:
        """Predict a label for each sample.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        codes = winners(self.decision_function(X))
        return self.classes_[codes]

    def _train(self, data: TrainingSet) -> None:
        self.classes_ = data.classes
        strategy = getattr(self, "multi_class", "ovr")
        self._strategy = strategy if len(data.classes) > 2 else "ovr"
        # Overflow and NaN are found by the solvers, which name the cause.
        with np.errstate(invalid="ignore", over="ignore"):
            self._kernel = self._make_kernel(data.X)
            pairwise, dual = self._strategy != "ovr", hasattr(self, "tol")
            multiclass.require_room(data, self._kernel, pairwise=pairwise, dual=dual)
            started = clock()
            solved = self._solve(data)
            self.solve_seconds_ = clock() - started
        self._store(data, solved)
        drop_large_coef(self)
        solutions = [solution for _, solution in solved]
        # SVC accepts a local optimum, which must not hide another pair's rounding errors.
        doubts = (solution.warning for solution in solutions if solution.warning)
        doubt = min(doubts, key=LOCAL_OPTIMUM.__eq__, default="")
        status, advice = ("inexact", doubt) if doubt else self._diagnose(data, solutions)
        if data.kept is not None:
            for name in vars(self).keys() & _POSITIONS:
                setattr(self, name, data.kept[getattr(self, name)])
        self._set_status(status, advice)

    def _problems(self, data: TrainingSet) -> Iterator[Problem]:
        return multiclass.problems(data, pairwise=self._strategy != "ovr")

    def _store(self, data: TrainingSet, solved: list[tuple[Problem, Solution]]) -> None:
        self.intercept_ = np.concatenate([solution.intercept for _, solution in solved])
        if coefs := [solution.coef.T for _, solution in solved if solution.coef is not None]:
            self.__dict__["coef_"] = np.concatenate(coefs)
        expansions = [
            (problem.in_data(solution.support), dual)
            for problem, solution in solved
            if (dual := solution.dual_coef) is not None
        ]
        if expansions:
            self._store_expansions(data, expansions)

    def _store_expansions(self, data: TrainingSet, expansions: list[tuple[Any, ndarray]]) -> None:
        """Lay out `support_` and `dual_coef_` as `SVC` does, with the samples sorted by class."""
        n_rows, n_classes = data.X.shape[0], len(data.classes)
        codes = data.codes
        used = np.zeros(n_rows, dtype=bool)
        for rows, _ in expansions:
            used[rows] = True
        support = np.flatnonzero(used)
        self.support_ = support = support[codes[support].argsort(kind="stable")]
        self.n_support_ = np.bincount(codes[support], minlength=n_classes)
        if not self._kernel.is_precomputed:
            # `take` copies short rows four times as fast as indexing does.
            is_packed = isinstance(data.X, ndarray) and data.X.flags.c_contiguous
            self.support_vectors_ = data.X.take(support, axis=0) if is_packed else data.X[support]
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
        for rows in [few, *spans(n_rows, min(2**14, 1 + _VALUES_AT_ONCE // len(self.intercept_)))]:
            seen.update(winners(self._scores(data.X[rows])).tolist())
            if len(seen) > 1:
                return "ok", ""
        return "one_class", ONE_CLASS_ADVICE

    def _in_blocks(self, function: Callable[[Any], ndarray], X: Any) -> ndarray:
        """Many classes make many pairs, whose values must not fill the memory."""
        blocks = spans(X.shape[0], max(256, _VALUES_AT_ONCE // len(self.intercept_)))
        if len(blocks) == 1:
            return function(X)
        return np.concatenate([function(X[rows]) for rows in blocks])

    def _scores(self, X: Any) -> ndarray:
        values = self._binary_values(X) + self.intercept_
        if self._strategy == "ovr":
            return values[:, 0] if values.shape[1] == 1 else values
        combine = multiclass.vote if self._strategy == "ovo" else multiclass.eliminate
        return combine(values, len(self.classes_))

    def _binary_values(self, X: Any) -> ndarray:
        """The value of each binary classifier, without its intercept."""
        if (coef := vars(self).get("coef_")) is not None:
            return X @ coef.T
        if self._kernel.is_linear:
            return values_without_coef(self, X)
        if self._strategy == "ovr":
            return self._expand(X, slice(None))
        values = np.zeros((X.shape[0], len(self.intercept_)))
        for own, classifiers in self._runs():
            values[:, classifiers] += self._expand(X, own)
        return values

    def _runs(self) -> Iterator[tuple[slice, ndarray]]:
        if self._strategy == "ovr":
            yield from super()._runs()
            return
        ends = self.n_support_.cumsum()
        for code, pairs in enumerate(multiclass.pair_numbers(len(self.classes_))):
            yield slice(ends[code] - self.n_support_[code], ends[code]), np.delete(pairs, code)


def winners(scores: ndarray) -> ndarray:
    """The position in `classes_` that each row of `decision_function` predicts."""
    return (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
