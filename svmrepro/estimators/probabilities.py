"""The held-out decision values to which `solvers/coupling.py` fits its sigmoids."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state

from svmrepro.estimators.base import rows_of
from svmrepro.estimators.parameters import repeatable
from svmrepro.estimators.predictor import Predictor
from svmrepro.estimators.validation import TrainingSet
from svmrepro.kernels import Kernel
from svmrepro.runtime.threads import spans
from svmrepro.solvers.solution import Solution
from svmrepro.solvers.voting import pairs_of_each_class

N_FOLDS = 5
_VALUES_AT_ONCE = 2**20


def fold_numbers(codes: ndarray, random_state: Any) -> ndarray:
    """The fold that holds out each sample. Each class is shuffled, and dealt to the folds."""
    seed = repeatable(random_state)
    rng = (
        np.random.default_rng(int(seed)) if isinstance(seed, Integral) else check_random_state(seed)
    )
    order = rng.permutation(len(codes))
    order = order[codes[order].argsort(kind="stable")]
    sizes, folds = np.bincount(codes), np.empty(len(codes), int)
    # Every class starts at the first fold, so that classes of one size stay equal in each fold.
    folds[order] = (np.arange(len(codes)) - np.repeat(sizes.cumsum() - sizes, sizes)) % N_FOLDS
    return folds


def held_out_values(
    kernel: Kernel, data: TrainingSet, folds: ndarray, solve: Callable[[TrainingSet], Solution]
) -> ndarray:
    """For each sample, the values of its class's pairs in a fit without its fold.

    The only sample of a class stays in every fit.
    """
    codes, n_classes = data.codes, len(data.classes)
    pairs, is_alone = pairs_of_each_class(n_classes), np.bincount(codes)[codes] == 1
    values = np.empty((len(codes), n_classes - 1))
    for fold in range(folds.max() + 1):
        train, test = np.flatnonzero((folds != fold) | is_alone), np.flatnonzero(folds == fold)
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
            values[rows] = of_all_pairs[np.arange(len(rows))[:, None], pairs[codes[rows]]]
    return values


class GivenScores(ClassifierMixin, BaseEstimator):
    """Named by pickles that hold `_sigmoids_`, a `CalibratedClassifierCV` of each class's score."""

    def fit(self, X: ndarray, y: ndarray) -> Any:
        raise NotImplementedError

    def decision_function(self, X: ndarray) -> ndarray:
        return X[:, 0] if X.shape[1] == 1 else X
