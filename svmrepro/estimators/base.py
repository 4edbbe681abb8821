"""What all estimators share: their kernel, their status and the stored kernel expansion."""

import inspect
import math
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from svmrepro.errors import DegenerateFitWarning, IllConditionedError
from svmrepro.estimators.parameters import Rule, check_parameters
from svmrepro.estimators.validation import check_features
from svmrepro.kernels import Kernel, expansion, kernel_class, require_finite

_UNTRUSTWORTHY = ("inexact", "not_converged")


class KernelModel(BaseEstimator):
    """An estimator whose functions have the form f(x) = Σ βᵢ K(x, xᵢ) + b."""

    _rules: ClassVar[dict[str, Rule]]
    _multipliers_cancel: ClassVar[bool] = True  # whether each function's β add up to zero
    kernel: Any  # a name in `KERNELS`, or a function of two sets of samples
    gamma: float | str
    degree: int
    coef0: float
    _kernel: Kernel
    support_: ndarray
    support_vectors_: Any
    dual_coef_: ndarray
    intercept_: ndarray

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

    def _make_kernel(self, X: Any) -> Kernel:
        if not isinstance(self.gamma, str):
            gamma = float(self.gamma)
        elif self.gamma == "scale" and kernel_class(self.kernel).uses_gamma:
            gamma = scale_gamma(X)
        else:
            gamma = 1 / X.shape[1]
        name = "precomputed" if callable(self.kernel) else self.kernel
        return Kernel(name, gamma, int(self.degree), float(self.coef0))

    def _set_status(self, status: str, advice: str) -> None:
        """Mark the model as fitted, and warn the caller of `fit` if there is advice."""
        if not math.isfinite(self.intercept_.sum()):
            raise IllConditionedError(
                "The solution overflows double precision. Scale the features, and bring C and "
                "the weights nearer to 1."
            )
        self.status_ = status
        if advice:
            category = ConvergenceWarning if status in _UNTRUSTWORTHY else DegenerateFitWarning
            warnings.warn(f"{type(self).__name__} {advice}", category, stacklevel=4)

    def _checked_for_prediction(self, X: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return check_features(self, X)

    def _multipliers(self) -> ndarray:
        """`dual_coef_` as an array."""
        return self.dual_coef_

    def _runs(self) -> Iterator[tuple[slice, ndarray]]:
        """Runs of support vectors, each with the functions that the rows of `dual_coef_` serve."""
        yield slice(None), np.arange(len(self.intercept_))

    def _expand(self, X: Any, part: slice) -> ndarray:
        """Σ βᵢ K(x, xᵢ) over a run of the support vectors, for each row of `dual_coef_`."""
        coefficients = np.ascontiguousarray(self._multipliers()[:, part].T)
        if self._kernel.is_precomputed:
            return X[:, self.support_[part]] @ coefficients
        return expansion(self._kernel, X, self.support_vectors_[part], coefficients)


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
