"""Probabilities from scikit-learn's sigmoid calibration of cross-validated decision values."""

from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold

N_FOLDS = 5


class GivenScores(ClassifierMixin, BaseEstimator):
    """A classifier whose input is its decision values, so that calibration can be given them."""

    def fit(self, X: ndarray, y: ndarray, sample_weight: Any = None) -> Self:
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: ndarray) -> ndarray:
        return X[:, 0] if X.shape[1] == 1 else X

    def predict(self, X: ndarray) -> ndarray:
        return self.classes_[(X[:, 0] > 0).astype(int) if X.shape[1] == 1 else X.argmax(axis=1)]


def fold_numbers(codes: ndarray) -> ndarray:
    """The fold that tests each sample. The only sample of a class is never left out, and has −1."""
    sizes = np.bincount(codes)
    folds = np.full(len(codes), -1)
    if len(rows := np.flatnonzero(sizes[codes] >= N_FOLDS)):
        for fold, (_, test) in enumerate(StratifiedKFold(N_FOLDS).split(rows, codes[rows])):
            folds[rows[test]] = fold
    for code in np.flatnonzero((sizes > 1) & (sizes < N_FOLDS)):
        folds[codes == code] = np.arange(sizes[code])
    return folds


def fit_sigmoids(scores: ndarray, codes: ndarray, weights: ndarray | None) -> Any:
    """A model whose `predict_proba` takes decision values, with a column for each."""
    rows = np.arange(len(codes))
    calibration = CalibratedClassifierCV(GivenScores(), cv=[(rows, rows)], ensemble=True)
    return calibration.fit(scores, codes, weights).set_params(cv=None)
