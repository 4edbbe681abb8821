"""What `SVR`, `NuSVR` and `OneClassSVM` share: one function, from one solve."""

from abc import ABCMeta, abstractmethod
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.estimators.linear_coef import values_without_coef
from svmrepro.estimators.sklearn_svm_base import DropInModel
from svmrepro.estimators.validation import RegressionSet, regression_set
from svmrepro.kernels import Points, offset_of, prepare, shifted
from svmrepro.runtime.compiled import clock
from svmrepro.solvers.smo.accuracy import EPSILON, rounding_warning
from svmrepro.solvers.solution import Solution


class SingleFunctionModel(DropInModel, metaclass=ABCMeta):
    @abstractmethod
    def _solve(self, points: Points, data: RegressionSet, weights: ndarray) -> Solution:
        """Solve for the samples as `prepare` gives them, so centred if the kernel is linear."""

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        data = regression_set(self, *self._begin_fit(X, y, sample_weight))
        weights = np.ones(len(data.targets)) if data.weights is None else data.weights
        # Overflow and NaN are found by the solvers, which name the cause.
        with np.errstate(invalid="ignore", over="ignore"):
            started = clock()
            solution = self._solve(prepare(self._kernel, data.X), data, weights)
            self.solve_seconds_ = clock() - started
        self._store(data, solution)
        warning = solution.warning
        if self._kernel.is_linear:
            warning = self._store_coef(offset_of(data.X)) or warning
        self._set_status("inexact" if warning else "ok", warning)
        self._end_fit()

    def _store(self, data: RegressionSet, solution: Any) -> None:
        support, certificate = solution.support, solution.certificate
        self.support_ = support if data.kept is None else data.kept[support]
        self.n_support_ = np.array([len(support)])
        if not self._kernel.is_precomputed:
            self.support_vectors_ = data.X[support]
        self.dual_coef_, self.intercept_ = solution.dual_coef.T, solution.intercept
        self.n_iter_, self._out_of_steps = int(certificate.steps), certificate.out_of_steps
        self.n_kernel_evaluations_ = certificate.kernel_evaluations
        self.kkt_gap_, self.duality_gap_ = certificate.kkt_gap, certificate.duality_gap
        self.dual_objective_ = certificate.dual_objective

    def _store_coef(self, offset: ndarray) -> str:
        """Undo the centring of the samples. Returns a warning if that loses too many digits."""
        coef = self.dual_coef_ @ shifted(self.support_vectors_, offset)
        if not self._multipliers_cancel:
            coef += self.dual_coef_.sum() * offset
        self.__dict__["coef_"] = coef
        self.intercept_ = self.intercept_ - coef @ offset
        return rounding_warning(EPSILON * (np.abs(coef[0]) @ np.abs(offset)), self.tol)

    def _values(self, X: Any) -> ndarray:
        X = self._checked_for_prediction(X)
        if (coef := vars(self).get("coef_")) is not None:
            values = X @ coef.T
        elif self._kernel.is_linear:
            values = values_without_coef(self, X)
        else:
            values = self._expand(X, slice(None))
        return values[:, 0] + self.intercept_
