"""`OneClassSVM`, with the interface of scikit-learn's class of that name."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import OutlierMixin

from svmrepro.estimators.parameters import NU
from svmrepro.estimators.sklearn_svm_base import (
    RULES,
    SHARED_ATTRIBUTES,
    SHARED_PARAMETERS,
    SingleFunctionModel,
)
from svmrepro.estimators.validation import RegressionSet, count_samples
from svmrepro.solvers.smo.formulations import Formulation, one_class
from svmrepro.solvers.solution import Solution

_ON_THE_BOUNDARY = 1e-12  # as a share of the intercept


class OneClassSVM(OutlierMixin, SingleFunctionModel):
    __doc__ = f"""Novelty detection: a boundary around most of the training samples.

    It takes the place of `sklearn.svm.OneClassSVM`, whose parameters and attributes it has.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the samples lie outside, and at least this share are support vectors.
    {SHARED_PARAMETERS}

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        `score_samples` less `decision_function`.
    {SHARED_ATTRIBUTES}

    Examples
    --------
    >>> from svmrepro import OneClassSVM
    >>> OneClassSVM(gamma=0.1).fit([[0], [1], [2], [3]]).predict([[1.5], [9]]).tolist()
    [1, -1]
    """
    _rules = RULES | {"nu": NU}
    _multipliers_cancel = False

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the boundary.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            With `kernel="precomputed"`, the kernel matrix, of shape (n_samples, n_samples).
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            A weight of 2 counts a sample twice. One whose weight is not positive is left out.

        Returns
        -------
        self
        """
        return super().fit(X, np.zeros(count_samples(X)), sample_weight)

    def decision_function(self, X: Any) -> ndarray:
        """A value for each sample, which is positive inside the boundary and 0 on it."""
        values = self._values(X)[:, 0]
        # Free support vectors lie on the boundary, and rounding must not choose a side for them.
        values[np.abs(values) <= _ON_THE_BOUNDARY * np.abs(self.intercept_)] = 0.0
        return values

    def score_samples(self, X: Any) -> ndarray:
        """`decision_function` without its offset. The lower, the more unusual a sample is."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> ndarray:
        """1 for each sample inside the boundary or on it, and -1 for the others."""
        return np.where(self.decision_function(X) >= 0, 1, -1).astype(np.intp)

    def _store(self, data: RegressionSet, solution: Solution) -> None:
        super()._store(data, solution)
        self.offset_ = -self.intercept_

    def _formulation(self) -> Formulation:
        return partial(one_class, nu=float(self.nu))
