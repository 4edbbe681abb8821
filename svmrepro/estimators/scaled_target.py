"""A regressor that trains on a scaled target, and predicts in the target's own units."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone

# What a run records of a fit, and what does not depend on the target's units.
_SHARED = ("status_", "n_iter_", "support_", "solve_seconds_")


class ScaledTarget(RegressorMixin, MetaEstimatorMixin, BaseEstimator):
    """Like scikit-learn's `TransformedTargetRegressor`, but it shows how the fit went.

    `scale` is "standard" for mean 0 and variance 1, or "minmax" for values from −1 to 1.
    """

    def __init__(self, regressor: Any, scale: str = "standard") -> None:
        self.regressor, self.scale = regressor, scale

    def fit(self, X: Any, y: Any) -> "ScaledTarget":
        y = np.asarray(y, float)
        if self.scale == "minmax":
            self.center_, self.spread_ = (y.min() + y.max()) / 2, np.ptp(y) / 2 or 1.0
        else:
            self.center_, self.spread_ = y.mean(), y.std() or 1.0
        self.regressor_ = clone(self.regressor, safe=False)
        self.regressor_.fit(X, (y - self.center_) / self.spread_)
        for name in _SHARED:
            if hasattr(self.regressor_, name):
                setattr(self, name, getattr(self.regressor_, name))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.regressor_.predict(X)) * self.spread_ + self.center_
