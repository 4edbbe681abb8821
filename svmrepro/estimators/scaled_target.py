"""A regressor that trains on a scaled target, and predicts in the target's own units."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone

from svmrepro.estimators.answers import Answers

# What a run records of a fit, and what does not depend on the target's units.
_SHARED = ("status_", "n_iter_", "support_", "solve_seconds_")


@dataclass(frozen=True)
class InTargetUnits:
    """Scores a model of the scaled target. A relative error, for one, depends on the scaling."""

    scorer: Any
    center: float
    spread: float

    def __call__(self, model: Any, X: Any, y: np.ndarray) -> float:
        answers = Answers(
            None, X, {"predict": lambda: model.predict(X) * self.spread + self.center}
        )
        return self.scorer(answers, X, y * self.spread + self.center)


class ScaledTarget(RegressorMixin, MetaEstimatorMixin, BaseEstimator):
    """Like scikit-learn's `TransformedTargetRegressor`, but it shows how the fit went.

    `scale` is "standard" for mean 0 and variance 1, or "minmax" for values from −1 to 1.
    """

    def __init__(self, regressor: Any, scale: str = "standard") -> None:
        self.regressor, self.scale = regressor, scale

    def fit(self, X: Any, y: Any) -> "ScaledTarget":
        y = np.asarray(y, float)
        self.center_, self.spread_ = self._scaling(y)
        self.regressor_ = clone(self.regressor, safe=False)
        scorer = getattr(self.regressor, "scoring", None)
        if hasattr(self.regressor, "_own_search") and callable(scorer):
            self.regressor_.set_params(scoring=InTargetUnits(scorer, self.center_, self.spread_))
        self.regressor_.fit(X, (y - self.center_) / self.spread_)
        for name in _SHARED:
            if hasattr(self.regressor_, name):
                setattr(self, name, getattr(self.regressor_, name))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.regressor_.predict(X)) * self.spread_ + self.center_

    def _scaling(self, y: np.ndarray) -> tuple[float, float]:
        if self.scale == "minmax":
            return (y.min() + y.max()) / 2, np.ptp(y) / 2 or 1.0
        return y.mean(), y.std() or 1.0

    def _score_grid(self, Cs: Any, gammas: Any, folds: Any, scoring: Any) -> np.ndarray:
        """The regressor's quick search, with the target scaled in each fold as `fit` would."""
        scores = []
        for X, y, X_test, y_test in folds:
            center, spread = self._scaling(y)
            fold = X, (y - center) / spread, X_test, (y_test - center) / spread
            scorer = InTargetUnits(scoring, center, spread)
            scores.append(self.regressor._score_grid(Cs, gammas, [fold], scorer))
        return np.concatenate(scores, axis=2)
