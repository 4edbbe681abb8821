"""What the classifiers add to `KernelModel`: classes, labels, and the test for a useless fit."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray
from sklearn.base import ClassifierMixin

from svmrepro.estimators import multiclass
from svmrepro.estimators.base import OK, Diagnosis
from svmrepro.estimators.validation import TrainingSet, check_training_set
from svmrepro.kernels import kernel_class
from svmrepro.runtime.threads import spans
from svmrepro.solvers import voting
from svmrepro.solvers.solution import Solution

ONE_CLASS = Diagnosis(
    "one_class",
    "predicts a single class for all its training data. If the classes are of unequal size, set "
    "class_weight='balanced'; otherwise raise C or scale the features.",
)


class KernelClassifier(ClassifierMixin):
    """A mixin for a `KernelModel` whose functions are binary classifiers."""

    _is_dual: ClassVar[bool] = False  # whether it has support vectors with the linear kernel too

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
        return self._values(X, self._scores)

    def predict(self, X: Any) -> ndarray:
        """Predict a label for each sample.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        codes = self._values(X, self._winners)
        return self.classes_[codes]

    def _learn(self, X: Any, y: Any, sample_weight: Any) -> Diagnosis:
        return self._train(check_training_set(self, X, y, sample_weight))

    def _train(self, data: TrainingSet) -> Diagnosis:
        self._set_classes(data.classes)
        is_linear = kernel_class(self.kernel).is_linear
        multiclass.require_room(data, is_linear, pairwise=self._is_pairwise, dual=self._is_dual)
        return super()._train(data)

    def _set_classes(self, classes: ndarray) -> None:
        self.classes_ = classes
        self._strategy = self._strategy_for_many() if len(classes) > 2 else "ovr"

    def _strategy_for_many(self) -> str:
        return self.multi_class

    @property
    def _is_pairwise(self) -> bool:
        return self._strategy != "ovr"

    def _store(self, data: TrainingSet, solution: Solution) -> None:
        if solution.support is not None:
            self.n_support_ = np.bincount(data.codes[solution.support], minlength=len(data.classes))
        super()._store(data, solution)

    def _diagnose(self, data: TrainingSet, solution: Solution) -> Diagnosis:
        diagnosis = super()._diagnose(data, solution)
        if diagnosis != OK or (solution.certificate and solution.certificate.winning_classes > 1):
            return diagnosis
        return ONE_CLASS if self._predicts_one_class(data, solution) else OK

    def _predicts_one_class(self, data: TrainingSet, solution: Solution) -> bool:
        predictor, n_rows = self._predictor_, len(data.codes)
        if self._kernel.is_precomputed:  # `data` lacks the columns of samples with no weight
            predictor = replace(predictor, centers=solution.support)
        # A few rows nearly always show two classes, and save predicting them all.
        seen: set[int] = set()
        for rows in [slice(0, n_rows, max(1, n_rows // 16)), *spans(n_rows, 2**14)]:
            seen.update(predictor.values(data.X[rows], self.intercept_, self._winners).tolist())
            if len(seen) > 1:
                return False
        return True

    def _scores(self, values: ndarray) -> ndarray:
        """`decision_function`, from the values of the binary classifiers."""
        if not self._is_pairwise:
            return values[:, 0] if values.shape[1] == 1 else values
        combine = voting.vote if self._strategy == "ovo" else voting.eliminate
        return combine(values, len(self.classes_))

    def _winners(self, values: ndarray) -> ndarray:
        return winners(self._scores(values))


def winners(scores: ndarray) -> ndarray:
    """The position in `classes_` that each row of `decision_function` predicts."""
    return (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
