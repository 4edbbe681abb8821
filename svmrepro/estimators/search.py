"""What the four searches share: their grids, their folds, and the model that they choose."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from sklearn.base import is_classifier
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.utils import indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from svmrepro.errors import GridEdgeWarning, InputError
from svmrepro.estimators import halving, parameters
from svmrepro.estimators.base import Estimator, scale_gamma, warn_caller
from svmrepro.estimators.grid import Samples, read_samples, search, trained_on
from svmrepro.estimators.grid_scores import FoldScores
from svmrepro.estimators.search_results import Results
from svmrepro.estimators.validation import check_weights
from svmrepro.kernels import Kernel, kernel_class
from svmrepro.runtime.compiled import clock


def candidates(given: Any, default: Any) -> ndarray:
    """The values to try. A whole number asks for so many, spread over the default's range."""
    if not isinstance(given, Integral):
        return np.asarray(default if given is None else given, float)
    shares = np.linspace(0, 1, int(given)) if given != 1 else np.array([0.5])
    return min(default) * 2.0 ** (shares * np.log2(max(default) / min(default))).round(12)


def spread_of(targets: ndarray) -> float:
    """The targets' standard deviation, which a few wild values must not decide."""
    clipped = targets.clip(*np.quantile(targets, [0.01, 0.99], method="nearest"))
    for values in clipped, targets:
        if reach := np.ptp(values):
            return float(reach * (values / reach).std())  # whose squares stay finite
    return 1.0


class Search(Estimator):
    """Scores a grid of settings on folds, and predicts with the best one, fitted to all samples.

    A subclass names its model and the grid of all parameters but γ.
    """

    _own_search = parameters.OWN_SEARCH
    _gamma_factors: ClassVar[ndarray]  # the default gammas, as multiples of gamma="scale"
    gammas: Any
    cv: Any
    scoring: Any
    search: str
    degree: int
    coef0: float
    random_state: Any
    verbose: Any
    best_estimator_: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score the settings, and fit the best to all samples.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            With `kernel="precomputed"`, the kernel matrix, of shape (n_samples, n_samples).
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Weighs the samples in training, and in the scores if the scorer takes weights.
        groups : array of shape (n_samples,), optional
            Passed to the splitter.

        Returns
        -------
        self
        """
        self._validate_params()
        self._forget()
        scorer, started, model = FoldScores(self.scoring), clock(), self._model()
        samples = self._read(model, X, y, sample_weight, groups)
        used = trained_on(model, samples.y, samples.weights, np.arange(len(samples.y)))[2] > 0
        axes = self._grid(model, samples.X if used.all() else samples.X[used], samples.y[used])
        results = Results(axes, len(samples.splits), 0)
        rounds: Iterable = [(samples, np.ones(results.statuses.shape, bool))]
        if self.search == "halving":
            is_matrix = kernel_class(self.kernel).is_precomputed
            rounds = halving.rounds(samples, results, self.random_state, is_matrix=is_matrix)
        for part, is_left in rounds:
            self._score(model, part, results, is_left, scorer, started)
        refit = partial(self._refit, model, samples, X, y, sample_weight)
        self._finish(model, results, refit, started)
        return self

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

    def _finish(self, model: Any, results: Results, refit: Callable, started: float) -> None:
        """Give `model` the best setting, train it by `refit`, and become fitted."""
        table, best = results.table(), self._choose(results)
        model.set_params(**table["params"][best])
        self._report("", f"training with {_spelled(table['params'][best])}", started)
        refit()
        self._adopt(model, table, best, started)
        self.n_splits_ = results.scores.shape[-1]
        self._warn_at_edge()

    def _grid(self, model: Any, X: Any, y: ndarray) -> dict[str, ndarray]:
        """The values of each parameter, for the samples whose weight is not zero."""
        axes = self._axes(model, y)
        return axes | {"gamma": self._gammas(X)} if kernel_class(self.kernel).uses_gamma else axes

    def _gammas(self, X: Any) -> ndarray:
        unit = scale_gamma(X) if isinstance(self.gammas, Integral | None) else 1.0
        return candidates(self.gammas, unit * self._gamma_factors)

    def _model(self) -> Any:
        """The estimator to tune, with all its parameters but those of the grid."""
        raise NotImplementedError

    def _axes(self, model: Any, y: ndarray) -> dict[str, ndarray]:
        raise NotImplementedError

    def _choose(self, results: Results) -> int:
        return int(results.best_first()[0])

    def _refit(self, model: Any, samples: Samples, X: Any, y: Any, sample_weight: Any) -> None:
        model.fit(X, y, sample_weight)

    def _read(self, model: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Samples:
        values, y, codes = read_samples(model, X, y)
        weights, everyone = check_weights(sample_weight, len(y)), np.arange(len(y))
        if groups is not None and len(groups := column_or_1d(groups)) != len(y):
            raise InputError(f"groups has {len(groups):,} entries, but X has {len(y):,} rows.")
        if self.cv is None or isinstance(self.cv, Integral):
            kinds = (StratifiedKFold, StratifiedGroupKFold), (KFold, GroupKFold)
            kind = kinds[not is_classifier(self)][groups is not None]
            seed = parameters.repeatable(self.random_state)
            splitter = kind(self.cv or 5, shuffle=True, random_state=seed)
        else:
            splitter = check_cv(self.cv)
        table = X if hasattr(X, "columns") else values
        splits: list = [
            tuple(everyone[np.asarray(part)] if len(part) else everyone[:0] for part in split)
            for split in splitter.split(*indexable(table, y, groups))
        ]
        if not splits:
            raise InputError("cv gave no folds. A generator serves one fit only, so pass a list.")
        return Samples(values, table, y, codes, weights, splits)

    def _score(
        self,
        model: Any,
        samples: Samples,
        results: Results,
        is_left: ndarray,
        scorer: FoldScores,
        started: float,
    ) -> None:
        """Enter in `results` how the settings that are left do on these samples."""
        axes, folds = results.axes, samples.folds(model)
        Cs, gammas = axes["C"], axes.get("gamma", np.ones(1))
        epsilons = axes.get("epsilon", np.array([None]))
        is_left = is_left.reshape(len(Cs), len(epsilons), len(gammas))
        positions = np.arange(is_left.size).reshape(is_left.shape)
        size = f", {len(samples.y):,} samples" * (self.search == "halving")
        stages = iter(range(1, 1 + (n_gammas := is_left.any(axis=(0, 1)).sum())))
        for c, e, g in _rectangles(is_left):
            kernels = [
                Kernel(self.kernel, gamma, int(self.degree), float(self.coef0))
                for gamma in gammas[g].tolist()
            ]
            grid = Cs[c], epsilons[e].tolist(), kernels
            with closing(search(model, samples.X, samples.codes, *grid, folds, scorer)) as found:
                for of_folds in zip(*[found] * len(folds), strict=True):
                    column, row = g[of_folds[0].gamma_index], e[of_folds[0].epsilon_index]
                    results.enter(positions[c, row, column], of_folds, folds, len(samples.y))
                    if self.verbose and row == e[-1]:
                        means = results.means().reshape(is_left.shape)[c][:, e, column].max(axis=1)
                        stage = f" {next(stages)}/{n_gammas}, gamma={gammas[column]:.3g}"
                        self._report_best(stage * ("gamma" in axes) + size, Cs[c], means, started)

    def _report_best(self, stage: str, Cs: ndarray, means: ndarray, started: float) -> None:
        self._report(stage, f"best score {means.max():.4f} at C={Cs[means.argmax()]:.4g}", started)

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


def _spelled(setting: dict[str, float]) -> str:
    return ", ".join(f"{name}={value:.4g}" for name, value in setting.items())


def _rectangles(is_left: ndarray) -> Iterator[tuple[ndarray, ...]]:
    """Grids that cover the settings that are left, as positions along C, ε and γ."""
    if is_left.all():
        yield tuple(map(np.arange, is_left.shape))
        return
    for g in np.flatnonzero(is_left.any(axis=(0, 1))):
        Cs, epsilons = map(np.unique, np.nonzero(is_left[..., g]))
        yield Cs, epsilons, np.array([g])
