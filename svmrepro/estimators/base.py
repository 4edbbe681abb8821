"""What all estimators share: their parameters, the steps of `fit`, and the stored model."""

import inspect
import math
import sys
import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy import ndarray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from svmrepro.errors import DegenerateFitWarning, IllConditionedError
from svmrepro.estimators.parameters import Rule, check_parameters
from svmrepro.estimators.predictor import Predictor
from svmrepro.estimators.validation import check_features
from svmrepro.kernels import Kernel, kernel_class, require_finite
from svmrepro.runtime.compiled import clock
from svmrepro.runtime.memory import require_memory
from svmrepro.solvers.solution import Solution


class Diagnosis(NamedTuple):
    """The `status_` of a fit, and the warning that follows the estimator's name, if any."""

    status: str
    advice: str = ""

    @property
    def is_doubtful(self) -> bool:
        """Whether the model may not be the solution of its problem."""
        return self.status in ("inexact", "not_converged")


OK = Diagnosis("ok")


class Estimator(BaseEstimator):
    """Checks its parameters by a table of rules, and counts as fitted once it has a `status_`."""

    _rules: ClassVar[dict[str, Rule]]
    kernel: Any  # a name in `KERNELS`, or a function of two sets of samples

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "status_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The parameters are not validated yet, so the kernel may have no class.
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Give the parameters that were added after a model was pickled their defaults."""
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        super().__setstate__(defaults | state)

    def _validate_params(self) -> None:
        check_parameters(self, self._rules)

    def _forget(self) -> None:
        """Drop the last fit, so that neither a refit nor a failure leaves part of it behind."""
        for name in [name for name in vars(self) if name.endswith("_") and name[:2] != "__"]:
            del self.__dict__[name]


class KernelModel(Estimator, metaclass=ABCMeta):
    """An estimator whose functions have the form f(x) = Σ βᵢ K(x, xᵢ) + b.

    A subclass reads its data in `_learn`, and poses its problem in `_solve`.
    """

    # "ovo" and "dag" have a function for each pair of classes. "ovr" stands for any other model.
    _strategy = "ovr"
    _multipliers_cancel: ClassVar[bool] = True  # whether each function's β add up to zero
    gamma: float | str
    degree: int
    coef0: float
    _kernel: Kernel
    support_: ndarray
    support_vectors_: Any
    n_support_: ndarray
    dual_coef_: Any
    intercept_: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            With `kernel="precomputed"`, the kernel matrix, of shape (n_samples, n_samples).
        y : array of shape (n_samples,)
            Labels of any type for a classifier, and numbers for a regressor.
        sample_weight : array of shape (n_samples,), optional
            A weight of 2 counts a sample twice, and a weight of 0 leaves it out.

        Returns
        -------
        self
        """
        self._validate_params()
        self._forget()
        self._set_status(self._learn(X, y, sample_weight))
        return self

    @property
    def coef_(self) -> Any:
        """The weights of the features, for the linear kernel."""
        if not (self.__sklearn_is_fitted__() and self._kernel.is_linear):
            raise AttributeError("coef_ exists only after a fit with the linear kernel.")
        return self._coef()

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name != "_predictor_"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "intercept_" in state:
            self._make_predictor()

    @abstractmethod
    def _learn(self, X: Any, y: Any, sample_weight: Any) -> Diagnosis:
        """Validate the arguments of `fit`, and pass them to `_train`."""

    @abstractmethod
    def _solve(self, data: Any) -> Solution:
        """All the model's functions, with `support` and `dual_coef.T` laid out as in `SVC`."""

    def _train(self, data: Any) -> Diagnosis:
        """Fit to a `TrainingSet` or a `RegressionSet`."""
        # Overflow and NaN are found by the solvers, which name the cause.
        with np.errstate(invalid="ignore", over="ignore"):
            self._kernel = self._make_kernel(data.X)
            started = clock()
            solution = self._solve(data)
            self.solve_seconds_ = clock() - started
        self._store(data, solution)
        self._make_predictor()
        return self._diagnose(data, solution)

    def _make_kernel(self, X: Any) -> Kernel:
        if not isinstance(self.gamma, str):
            gamma = float(self.gamma)
        elif self.gamma == "scale" and kernel_class(self.kernel).uses_gamma:
            gamma = scale_gamma(X)
        else:
            gamma = 1 / X.shape[1]
        name = "precomputed" if callable(self.kernel) else self.kernel
        return Kernel(name, gamma, int(self.degree), float(self.coef0))

    def _store(self, data: Any, solution: Solution) -> None:
        if not math.isfinite(solution.intercept.sum()):
            raise IllConditionedError(
                "The solution overflows double precision. Scale the features, and bring C and "
                "the weights nearer to 1."
            )
        self.intercept_ = solution.intercept
        if solution.coef is not None:
            self.__dict__["coef_"] = solution.coef.T
        if (support := solution.support) is not None and solution.dual_coef is not None:
            self.support_ = support if data.kept is None else data.kept[support]
            self.dual_coef_ = solution.dual_coef.T
            if not self._kernel.is_precomputed:
                self.support_vectors_ = rows_of(data.X, support)

    def _make_predictor(self) -> None:
        stored = vars(self).get
        self._predictor_ = Predictor(
            self._kernel,
            coef=stored("coef_"),
            centers=stored("support_" if self._kernel.is_precomputed else "support_vectors_"),
            dual_coef=stored("dual_coef_"),
            is_pairwise=self._strategy != "ovr",
            class_sizes=stored("n_support_"),
            multipliers_cancel=self._multipliers_cancel,
        )

    def _diagnose(self, data: Any, solution: Solution) -> Diagnosis:
        return Diagnosis("inexact", solution.warning) if solution.warning else OK

    def _set_status(self, diagnosis: Diagnosis) -> None:
        """Mark the model as fitted, and warn the caller of `fit` if there is advice."""
        self.status_, advice = diagnosis
        if advice:
            category = ConvergenceWarning if diagnosis.is_doubtful else DegenerateFitWarning
            warn_caller(f"{type(self).__name__} {advice}", category)

    def _coef(self) -> Any:
        if (coef := vars(self).get("coef_")) is not None:
            return coef
        size = len(self.intercept_) * self.n_features_in_
        require_memory(size, "coef_", "Use dual_coef_ and support_vectors_.")
        return self._predictor_.sparse_coef().toarray()

    def _values(self, X: Any, summary: Callable[[ndarray], ndarray] = np.asarray) -> ndarray:
        """The `summary` of the functions' values for the user's X. See `Predictor.values`."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._predictor_.values(check_features(self, X), self.intercept_, summary)


def rows_of(X: Any, rows: ndarray) -> Any:
    """X[rows]. `take` copies short rows four times as fast as indexing does."""
    is_packed = isinstance(X, ndarray) and X.flags.c_contiguous
    return X.take(rows, axis=0) if is_packed else X[rows]


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn at the line that called an estimator."""
    level = 1
    while sys._getframe(level).f_code.co_filename.startswith(str(Path(__file__).parent)):
        level += 1
    warnings.warn(message, category, stacklevel=level + 1)


@np.errstate(invalid="ignore", over="ignore")
def scale_gamma(X: Any) -> float:
    """The value of `gamma="scale"`: 1 / (features × the variance of all entries)."""
    if sparse.issparse(X):
        size = X.shape[0] * X.shape[1]
        values = X.data.astype(float, copy=False)
        mean = values.sum() / size
        variance = (((values - mean) ** 2).sum() + (size - X.nnz) * mean**2) / size
    else:
        variance = X.var(dtype=float)
    require_finite(variance)
    if variance < np.finfo(float).tiny and X.max() > X.min():
        raise IllConditionedError(
            "The features are so small that their squares vanish. Scale them."
        )
    return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0
