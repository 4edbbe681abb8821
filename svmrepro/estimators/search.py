"""What the four searches share: their grids, their results, and the model that they choose."""

import sys
from numbers import Integral
from typing import Any

import numpy as np
from numpy import ndarray
from scipy.stats import rankdata
from sklearn.base import is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from svmrepro.errors import GridEdgeWarning, IllConditionedError, InputError
from svmrepro.estimators import parameters
from svmrepro.estimators.base import Estimator, warn_caller
from svmrepro.runtime.compiled import clock
from svmrepro.solvers.smo.path import FAILED, NOT_CONVERGED, STATUSES


def candidates(given: Any, default: Any) -> ndarray:
    """The values to try. A whole number asks for so many, spread over the default's range."""
    if not isinstance(given, Integral):
        return np.asarray(default if given is None else given, float)
    shares = np.linspace(0, 1, int(given)) if given != 1 else np.array([0.5])
    return min(default) * 2.0 ** (shares * np.log2(max(default) / min(default))).round(12)


def spread_of(targets: ndarray) -> float:
    """The targets' standard deviation, which a few wild values must not decide."""
    ends = np.quantile(targets, [0.01, 0.99], method="nearest")
    return float(targets.clip(*ends).std() or targets.std() or 1.0)


class Results:
    """What is known of each setting. Every array has one axis for each parameter, in this order."""

    def __init__(self, axes: dict[str, ndarray], n_splits: int, n_samples: int) -> None:
        self.axes, shape = axes, tuple(map(len, axes.values()))
        self.scores = np.full((*shape, n_splits), np.nan)
        self.statuses = np.zeros(shape, int)  # positions in STATUSES
        self.tie_breaks = np.zeros(shape)  # the larger wins where scores and statuses are equal
        self.n_samples = np.full(shape, n_samples)  # on which the scores were found

    def means(self) -> ndarray:
        """Means over the folds, which tie where only rounding parts them. NaN ranks last."""
        mantissas, exponents = np.frexp(self.scores.mean(axis=-1))
        return np.nan_to_num(np.ldexp(mantissas.round(12), exponents), nan=-np.inf)

    def best_first(self) -> ndarray:
        """The settings' positions in `table`. Among equal scores, a sound setting goes first."""
        statuses = self.statuses
        keys = -self.tie_breaks, statuses >= NOT_CONVERGED, statuses > 0, -self.means()
        return np.lexsort([key.ravel() for key in (*keys, -self.n_samples)])

    def table(self) -> dict[str, Any]:
        """`cv_results_`, in which the last parameter changes fastest."""
        scores, n_samples = self.scores.reshape(self.statuses.size, -1), self.n_samples.ravel()
        means = scores.mean(axis=1)
        self.require_scores()
        ranks = rankdata(-np.nan_to_num(means, nan=-np.inf), "min")
        ranks = rankdata(ranks - len(ranks) * n_samples, "min")
        grids = [grid.ravel() for grid in np.meshgrid(*self.axes.values(), indexing="ij")]
        columns = dict(zip(self.axes, grids, strict=True))
        return {
            **{f"param_{name}": np.ma.array(column) for name, column in columns.items()},
            "params": [
                dict(zip(columns, row, strict=True)) for row in np.transpose(grids).tolist()
            ],
            **{f"split{index}_test_score": column for index, column in enumerate(scores.T)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=1),
            "rank_test_score": ranks.astype(np.int32),
            "status": np.array(STATUSES)[self.statuses.ravel()],
            "n_samples": n_samples,
        }

    def require_scores(self) -> None:
        """Refuse to choose if no setting that is still in the search has a score."""
        is_left = self.n_samples == self.n_samples.max()
        if (self.statuses[is_left] == FAILED).all():
            raise IllConditionedError(
                "No setting could be solved: the multipliers grew without limit. Scale the "
                "features, lower Cs, and check that the kernel is positive semi-definite."
            )
        if np.isnan(self.scores[is_left].mean(axis=-1)).all():
            raise InputError(
                "Every setting has a fold whose score is undefined. Check that each fold holds "
                "out two samples or more with weights above zero, and some of every class, or "
                "use fewer folds."
            )


class Search(Estimator):
    """Scores a grid of settings, and predicts with the best one, fitted to all samples."""

    _own_search = parameters.OWN_SEARCH
    verbose: Any
    best_estimator_: Any

    @property
    def coef_(self) -> ndarray:
        """The best model's, which a large sparse model computes on demand."""
        return self.best_estimator_.coef_

    def predict(self, X: Any) -> ndarray:
        """The predictions of the best model."""
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    @available_if(is_classifier)
    def decision_function(self, X: Any) -> ndarray:
        """The scores of the best model, which decide its predictions."""
        check_is_fitted(self)
        return self.best_estimator_.decision_function(X)

    def _report(self, stage: str, finding: str, started: float) -> None:
        """With `verbose`, print a line of progress. `started` is a reading of `clock`."""
        if self.verbose:
            line = f"{type(self).__name__}{stage}: {finding} ({clock() - started:.1f} s)"
            print(line, file=sys.stderr, flush=True)

    def _adopt(self, model: Any, table: dict[str, Any], best: int, started: float) -> None:
        """Become fitted. `model` was fitted with the setting in the row `best` of the table."""
        for name, value in vars(model).items():
            if name.endswith("_") and not name.startswith("_") and name != "coef_":
                setattr(self, name, value)
        self.best_estimator_, self.cv_results_, self.best_index_ = model, table, best
        self.best_params_ = dict(table["params"][best])
        self.best_score_ = float(table["mean_test_score"][best])
        for name in self._own_search:
            setattr(self, f"{name}_", self.best_params_.get(name))
        self.solve_seconds_ = clock() - started

    def _warn_at_edge(self) -> None:
        tried = {name: self.cv_results_.get(f"param_{name}") for name in ("C", "gamma")}
        edges = [
            f"{name}={value:g} is the {end} of {name}s"
            for name, values in tried.items()
            if values is not None and values.min() < values.max()
            for end, value in (("smallest", values.min()), ("largest", values.max()))
            if self.best_params_[name] == value
        ]
        if edges:
            warn_caller(
                f"{type(self).__name__} found its best setting on the edge of the grid: "
                f"{', and '.join(edges)}. A better one may lie beyond it, so extend the grid.",
                GridEdgeWarning,
            )
