"""The held-out decision values to which `solvers/coupling.py` fits its sigmoids."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator, ClassifierMixin

from svmrepro.estimators.base import rows_of
from svmrepro.estimators.parameters import generator
from svmrepro.estimators.predictor import Predictor
from svmrepro.estimators.validation import TrainingSet
from svmrepro.kernels import Kernel
from svmrepro.runtime.threads import spans
from svmrepro.solvers.solution import Solution
from svmrepro.solvers.voting import pairs_of_each_class

N_FOLDS = 5
_VALUES_AT_ONCE = 2**20


def are_offered(model: Any) -> bool:
    """For `available_if`. "deprecated" is scikit-learn's default, and means False."""
    if model.probability == "deprecated" or not model.probability:
        raise AttributeError("predict_proba needs probability=True.")
    return True


def fold_numbers(codes: ndarray, random_state: Any) -> ndarray:
    """The fold that holds out each sample. Each class is shuffled, and dealt to the folds."""
    order = generator(random_state).permutation(len(codes))
    order = order[codes[order].argsort(kind="stable")]
    sizes, folds = np.bincount(codes), np.empty(len(codes), int)
    # Every class starts at the first fold, so that classes of one size stay equal in each fold.
    folds[order] = (np.arange(len(codes)) - np.repeat(sizes.cumsum() - sizes, sizes)) % N_FOLDS
    return folds


def held_out_values(
    kernel: Kernel,
    data: TrainingSet,
    splits: Sequence[tuple[ndarray, ndarray]],
    solve: Callable[[TrainingSet], Solution],
) -> tuple[ndarray, ndarray]:
    """The tested samples, and for each the values of its class's pairs in the fit of its split.

    A class that a split does not train on stays whole in its fit. A class that no split tests is
    tested in the first.
    """
    codes, n_classes = data.codes, len(data.classes)
    pairs, tested, values = pairs_of_each_class(n_classes), [], []

    def of_other_classes(rows: ndarray) -> ndarray:
        return np.flatnonzero(np.bincount(codes[rows], minlength=n_classes)[codes] == 0)

    untested = of_other_classes(np.concatenate([test for _, test in splits]))
    for train, test in splits:
        train = np.sort(np.append(train, of_other_classes(train)))
        test, untested = np.append(test, untested), untested[:0]
        X = data.X[np.ix_(train, train)] if kernel.is_precomputed else rows_of(data.X, train)
        weights = None if data.weights is None else data.weights[train]
        solution: Any = solve(TrainingSet(X, data.classes, codes[train], weights, None))
        support = train[solution.support]
        predictor = Predictor(
            kernel,
            coef=None if solution.coef is None else solution.coef.T,
            centers=support if kernel.is_precomputed else rows_of(data.X, support),
            dual_coef=solution.dual_coef.T,
            is_pairwise=n_classes > 2,
            class_sizes=np.bincount(codes[support], minlength=n_classes),
        )
        for part in spans(len(test), 1 + _VALUES_AT_ONCE // len(solution.intercept)):
            rows = test[part]
            of_all_pairs = predictor.values(rows_of(data.X, rows), solution.intercept)
            values.append(of_all_pairs[np.arange(len(rows))[:, None], pairs[codes[rows]]])
        tested.append(test)
    return np.concatenate(tested), np.concatenate(values)


class GivenScores(ClassifierMixin, BaseEstimator):
    """Named by pickles that hold `_sigmoids_`, a `CalibratedClassifierCV` of each class's score."""

    def fit(self, X: ndarray, y: ndarray) -> Any:
        raise NotImplementedError

    def decision_function(self, X: ndarray) -> ndarray:
        return X[:, 0] if X.shape[1] == 1 else X
