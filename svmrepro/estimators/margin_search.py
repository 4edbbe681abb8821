"""The search of `SVMCV` and `SVRCV`: the whole grid on all samples, or successive halving."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from scipy.stats import rankdata
from sklearn.base import is_classifier
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.validation import column_or_1d

from svmrepro.errors import InputError
from svmrepro.estimators import parameters
from svmrepro.estimators.base import scale_gamma
from svmrepro.estimators.grid import Fold, FoldResult, read_samples, search, trained_on
from svmrepro.estimators.grid_scores import FoldScores, HeldOut
from svmrepro.estimators.search import Results, Search, candidates
from svmrepro.estimators.validation import check_weights
from svmrepro.kernels import Kernel, kernel_class
from svmrepro.runtime.compiled import clock
from svmrepro.solvers.smo.path import ONE_CLASS

# Halving begins with this many samples. Regression is slower, and its scores are less noisy.
_FIRST_SAMPLES, _FIRST_IN_REGRESSION = 1500, 1000
# Each round has _GROWTH times the samples of the last, and one in _THINNING of its settings.
_GROWTH, _THINNING = 3, 6
# The first round is larger if it would lack this many samples for each class on average, or this
# many outside the largest class.
_SAMPLES_PER_CLASS, _SAMPLES_OF_MINORITIES = 30, 100
# So many settings stay until a round has had a quarter of the samples.
_FINALISTS = 3


@dataclass(frozen=True)
class Samples:
    """The arguments of `fit`, with the samples of weight zero, since a splitter must see them."""

    X: Any  # for a kernel function, its matrix
    table: Any  # X as a scorer gets it
    y: ndarray
    codes: ndarray  # the number of each sample's class, which is 0 in regression
    weights: ndarray | None
    splits: list[tuple[ndarray, ndarray]]

    def among(self, rows: ndarray, *, is_matrix: bool) -> "Samples":
        """These rows, of which each keeps its part in each fold."""
        place = np.full(len(self.y), -1)
        place[rows] = np.arange(len(rows))
        splits = [(place[a][place[a] >= 0], place[b][place[b] >= 0]) for a, b in self.splits]
        X = self.X[np.ix_(rows, rows)] if is_matrix else self.X[rows]
        table = X if self.table is self.X else _safe_indexing(self.table, rows)
        weights = None if self.weights is None else self.weights[rows]
        return Samples(X, table, self.y[rows], self.codes[rows], weights, splits)

    def folds(self, model: Any) -> list[Fold]:
        folds = []
        for train, test in self.splits:
            weights = None if self.weights is None else self.weights[test]
            held_out = HeldOut(partial(_safe_indexing, self.table, test), self.y[test], weights)
            folds.append(Fold.of(model, self.y, self.weights, train, test, held_out))
        return folds


class MarginSearch(Search):
    """A subclass names its model and the grid of all parameters but γ."""

    _gamma_factors: ClassVar[ndarray]  # the default gammas, as multiples of gamma="scale"
    gammas: Any
    cv: Any
    scoring: Any
    search: str
    degree: int
    coef0: float
    random_state: Any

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
        for part, is_left in self._rounds(samples, results):
            self._score(model, part, results, is_left, scorer, started)
        refit = partial(self._refit, model, samples, X, y, sample_weight)
        self._finish(model, results, refit, started)
        return self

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

    def _rounds(self, samples: Samples, results: Results) -> Iterator[tuple[Samples, ndarray]]:
        """The samples of each round, and which settings take part, given the results so far."""
        n, is_left = len(samples.y), np.ones(results.statuses.shape, bool)
        size = _first_size(samples) if self.search == "halving" else n
        if 2 * size < n:
            order, n_needed = _order_of_entry(samples, self.random_state)
            size, is_matrix = max(size, n_needed), kernel_class(self.kernel).is_precomputed
            while size < n:
                yield samples.among(np.sort(order[:size]), is_matrix=is_matrix), is_left
                results.require_scores()
                count = max(math.ceil(is_left.sum() / _THINNING), _FINALISTS * (4 * size < n))
                is_left = results.best_first().argsort().reshape(is_left.shape) < count
                is_left = _without_large_cs(is_left, results)
                if is_left.sum() == 1:
                    return
                size *= _GROWTH
        yield samples, is_left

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
                    _enter(results, positions[c, row, column], of_folds, folds, len(samples.y))
                    if row == e[-1]:
                        means = results.means().reshape(is_left.shape)[c][:, e, column].max(axis=1)
                        stage = f" {next(stages)}/{n_gammas}, gamma={gammas[column]:.3g}"
                        self._report_best(stage * ("gamma" in axes) + size, Cs[c], means, started)

    def _report_best(self, stage: str, Cs: ndarray, means: ndarray, started: float) -> None:
        self._report(stage, f"best score {means.max():.4f} at C={Cs[means.argmax()]:.4g}", started)


def _enter(
    results: Results,
    settings: ndarray,
    of_folds: Sequence[FoldResult],
    folds: list[Fold],
    n_samples: int,
) -> None:
    """Enter the results of the settings at these positions, which differ in C alone."""
    statuses = np.max([each.statuses for each in of_folds], axis=0)
    if has_classes := folds[0].classes is not None:
        labels = np.hstack([each.predictions for each in of_folds])
        statuses[(labels == labels[:, :1]).all(axis=1) & (statuses == 0)] = ONE_CLASS
    cells = np.unravel_index(settings, results.statuses.shape)
    results.scores[cells] = np.transpose([each.scores for each in of_folds])
    results.statuses[cells], results.n_samples[cells] = statuses, n_samples
    # ROC areas are slow, and decide only among the best settings if none of those is sound.
    means, areas = results.means(), np.zeros(len(settings))
    is_tied = (means[cells] == means[results.n_samples == n_samples].max()) & (statuses > 0)
    if has_classes and is_tied.any():
        pairs = zip(of_folds, folds, strict=True)
        areas[is_tied] = sum(_roc_areas(each.values[is_tied], fold) for each, fold in pairs)
    results.tie_breaks[cells] = areas


def _spelled(setting: dict[str, float]) -> str:
    return ", ".join(f"{name}={value:.4g}" for name, value in setting.items())


def _first_size(samples: Samples) -> int:
    """The number of samples in the first round of halving."""
    if len(sizes := np.bincount(samples.codes)) == 1:
        return _FIRST_IN_REGRESSION
    enough = math.ceil(_SAMPLES_OF_MINORITIES / (1 - sizes.max() / sizes.sum()))
    return max(_FIRST_SAMPLES, _SAMPLES_PER_CLASS * len(sizes), enough)


def _order_of_entry(samples: Samples, random_state: Any) -> tuple[ndarray, int]:
    """A random order of the samples, in any first part of which the classes have their shares.

    It begins with those that every round needs, whose number is returned too: two samples of each
    class for both parts of each fold. Samples of weight zero come last.
    """
    codes, sizes = samples.codes, np.bincount(samples.codes)
    order = parameters.generator(random_state).permutation(len(codes))
    order, turn = order[codes[order].argsort(kind="stable")], np.empty(len(codes))
    turn[order] = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    if samples.weights is not None:
        turn[samples.weights == 0] += 1
    is_needed = np.zeros(len(codes), bool)
    for part in chain.from_iterable(samples.splits):
        rows = part[np.lexsort([turn[part], codes[part]])]
        is_needed[rows[np.arange(len(rows)) - codes[rows].searchsorted(codes[rows]) < 2]] = True
    return np.lexsort([turn, ~is_needed]), int(is_needed.sum())


def _without_large_cs(is_left: ndarray, results: Results) -> ndarray:
    """Drop each C far above the best one of its ε and γ. It overfits, and is slow to solve."""
    Cs = results.axes["C"]
    order = Cs.argsort()
    peaks = np.where(is_left, results.means(), -np.inf)[order].argmax(axis=0)
    limits = np.maximum(Cs[order][(peaks + 1).clip(max=len(Cs) - 1)], 4 * Cs[order][peaks])
    return is_left & np.less_equal.outer(Cs, limits)


def _rectangles(is_left: ndarray) -> Iterator[tuple[ndarray, ...]]:
    """Grids that cover the settings that are left, as positions along C, ε and γ."""
    if is_left.all():
        yield tuple(map(np.arange, is_left.shape))
        return
    for g in np.flatnonzero(is_left.any(axis=(0, 1))):
        Cs, epsilons = map(np.unique, np.nonzero(is_left[..., g]))
        yield Cs, epsilons, np.array([g])


def _roc_areas(values: ndarray, fold: Fold) -> ndarray:
    """For each C, the sum of the ROC areas of the held-out classes, each against the rest."""
    is_member = fold.held_out.y[:, None] == fold.classes[values.ndim == 2 :]  # type: ignore[index]
    sizes, ranks = is_member.sum(axis=0), rankdata(np.atleast_3d(values), axis=1)
    pairs_in_order = (ranks * is_member).sum(axis=1) - sizes * (sizes + 1) / 2
    return (pairs_in_order / np.maximum(1, sizes * (len(is_member) - sizes))).sum(axis=1)
