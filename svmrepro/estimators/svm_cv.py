"""The large-margin classifier with C and γ chosen by cross-validation."""

import sys
import warnings
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy import ndarray
from scipy.stats import rankdata
from sklearn.base import ClassifierMixin
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.validation import check_is_fitted, column_or_1d

from svmrepro.errors import GridEdgeWarning, IllConditionedError, InputError
from svmrepro.estimators import parameters
from svmrepro.estimators.base import Estimator, scale_gamma
from svmrepro.estimators.cross_validated import GAMMAS_RULE
from svmrepro.estimators.grid import Fold, search
from svmrepro.estimators.grid_scores import FoldScores, HeldOut
from svmrepro.estimators.svm import SVM
from svmrepro.estimators.validation import TrainingSet, check_training_set
from svmrepro.kernels import Kernel, kernel_class
from svmrepro.runtime.compiled import clock
from svmrepro.solvers.smo.path import FAILED, ONE_CLASS, STATUSES

DEFAULT_CS = tuple(2.0**power for power in range(-5, 16, 2))
# The default gammas, as multiples of the value of gamma="scale".
_GAMMA_FACTORS = 2.0 ** np.arange(-10, 9, 2)
_SHARED = (
    *("kernel", "degree", "coef0", "class_weight", "p", "selection", "working_set_size"),
    *("tol", "max_iter", "cache_size", "multi_class"),
)
_RULES: dict[str, parameters.Rule] = {name: parameters.LARGE_MARGIN[name] for name in _SHARED} | {
    "Cs": parameters.LEAVE_ONE_OUT["Cs"],
    "gammas": GAMMAS_RULE,
    "ties": parameters.one_of("sound", "first"),
    "cv": (
        "a whole number from 2, a splitter, or (train, test) pairs of positions",
        lambda cv: (
            int(cv) >= 2
            if isinstance(cv, Integral)
            else cv is None
            or (not isinstance(cv, str) and (hasattr(cv, "split") or np.iterable(cv)))
        ),
    ),
    "scoring": (
        "None, the name of one scorer or a callable",
        lambda value: value is None or isinstance(value, str) or callable(value),
    ),
}


class SVMCV(ClassifierMixin, Estimator):
    """`SVM` with the C and γ that score best in cross-validation, refitted to all samples.

    The scores are those of `GridSearchCV(SVM(), {"C": Cs, "gamma": gammas})`, but the folds share
    each kernel matrix, and each C starts from the solution before it.

    Parameters
    ----------
    Cs : sequence of float, default: 2⁻⁵, 2⁻³, … 2¹⁵
    gammas : sequence of float, optional
        By default 2⁻¹⁰, 2⁻⁸, … 2⁸ times the value of `gamma="scale"`. The linear and precomputed
        kernels ignore it.
    cv : int, splitter or iterable of (train, test) positions, default=5
        A number means stratified, shuffled folds, which keep together any `groups` given to `fit`.
    scoring : str or callable, optional
        Any scorer that needs only labels or decision values. By default the accuracy.
    kernel, degree, coef0, class_weight, p, selection, working_set_size, tol, max_iter, multi_class
        As in `SVM`.
    cache_size : float, default=1024
        Megabytes of memory for kernel values. The search is quickest if the whole matrix fits.
    ties : {"sound", "first"}, default="sound"
        Among equal scores, "sound" takes the first setting whose status is "ok", or else the one
        with the largest held-out ROC area. "first" takes the first, as `GridSearchCV` does.
    random_state : int, RandomState or None
        Shuffles the folds if `cv` is a number. None gives the same folds at every fit.
    verbose : bool, default=False
        Print a line for each γ to standard error.

    Attributes
    ----------
    C_, gamma_ : float
        The best setting. `gamma_` is None if the kernel has no γ.
    best_score_ : float
    best_params_ : dict
    best_index_ : int
    cv_results_ : dict of arrays
        `GridSearchCV`'s keys for parameters and test scores, in its order, and "status", which
        is the worst status among a setting's folds.
    n_splits_ : int
    best_estimator_ : SVM
        The refitted model. Its attributes, such as `support_` and `status_`, are this one's too.
    solve_seconds_ : float
        The time of the search and the refit, without compilation.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from svmrepro import SVMCV
    >>> model = SVMCV(random_state=0).fit(*load_iris(return_X_y=True))
    >>> len(model.cv_results_["params"]), model.best_score_ > 0.95
    (110, True)
    """

    _rules = _RULES
    _own_search = parameters.OWN_SEARCH

    def __init__(
        self,
        Cs: Sequence[float] | ndarray = DEFAULT_CS,
        gammas: Sequence[float] | ndarray | None = None,
        cv: Any = 5,
        scoring: Any = None,
        *,
        kernel: str = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: dict | str | None = None,
        p: int = 1,
        selection: str = "second_order",
        working_set_size: int | str = "auto",
        tol: float = 1e-3,
        max_iter: int | str = "auto",
        cache_size: float = 1024,
        multi_class: str = "ovo",
        ties: str = "sound",
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.p = p
        self.selection = selection
        self.working_set_size = working_set_size
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.multi_class = multi_class
        self.ties = ties
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score every setting, and fit the best to all samples.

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
        scorer, started = FoldScores(self.scoring), clock()
        model = SVM(**{name: getattr(self, name) for name in _SHARED})
        weighted = check_training_set(model, X, y, sample_weight)
        # The splitter must see every sample, also those of weight zero.
        data = weighted
        if weighted.kept is not None:
            data = check_training_set(SVM(kernel=self.kernel), X, y, None)
        folds = self._folds(model, X, data, sample_weight, groups)
        axes = {"C": np.asarray(self.Cs, float)}
        if kernel_class(self.kernel).uses_gamma:
            gammas = (
                scale_gamma(weighted.X) * _GAMMA_FACTORS if self.gammas is None else self.gammas
            )
            axes["gamma"] = np.asarray(gammas, float)
        scores, statuses, areas = self._search(model, data, axes, folds, scorer)
        results = _results(axes, scores, statuses)
        best = int(results["rank_test_score"].argmin())
        if self.ties == "sound":
            best = _soundest(_means(scores).ravel(), results["status"], areas.ravel())
        setting = results["params"][best]
        model.set_params(**setting).fit(X, y, sample_weight)
        for name, value in vars(model).items():
            if name.endswith("_") and not name.startswith("_") and name != "coef_":
                setattr(self, name, value)
        self.best_estimator_, self.cv_results_, self.n_splits_ = model, results, len(folds)
        self.best_index_, self.best_params_ = best, dict(setting)
        self.best_score_ = float(results["mean_test_score"][best])
        self.C_, self.gamma_ = setting["C"], setting.get("gamma")
        self.solve_seconds_ = clock() - started
        _warn_at_edge(axes, setting)
        return self

    @property
    def coef_(self) -> ndarray:
        """The best model's, which a large sparse model computes on demand."""
        return self.best_estimator_.coef_

    def decision_function(self, X: Any) -> ndarray:
        """The scores of the best model: see `SVM.decision_function`."""
        check_is_fitted(self)
        return self.best_estimator_.decision_function(X)

    def predict(self, X: Any) -> ndarray:
        """The labels that the best model predicts."""
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    def _folds(
        self, model: SVM, X: Any, data: TrainingSet, weights: Any, groups: Any
    ) -> list[Fold]:
        y, everyone = data.classes[data.codes], np.arange(len(data.codes))
        if weights is not None:
            weights = np.broadcast_to(np.asarray(weights, float), y.shape)
        if groups is not None and len(groups := column_or_1d(groups)) != len(y):
            raise InputError(f"groups has {len(groups):,} entries, but X has {len(y):,} rows.")
        if self.cv is None or isinstance(self.cv, Integral):
            kind = StratifiedKFold if groups is None else StratifiedGroupKFold
            seed = parameters.repeatable(self.random_state)
            splitter = kind(self.cv or 5, shuffle=True, random_state=seed)
        else:
            splitter = check_cv(self.cv)
        folds, table = [], X if hasattr(X, "columns") else data.X
        for split in splitter.split(*indexable(table, y, groups)):
            train, test = (
                everyone[np.asarray(part)] if len(part) else everyone[:0] for part in split
            )
            own_weights = None if weights is None else weights[test]
            held_out = HeldOut(partial(_safe_indexing, table, test), y[test], own_weights)
            folds.append(Fold.of(model, y, weights, train, test, held_out))
        if not folds:
            raise InputError("cv gave no folds. A generator serves one fit only, so pass a list.")
        return folds

    def _search(
        self, model: SVM, data: TrainingSet, axes: dict, folds: list[Fold], scorer: FoldScores
    ) -> tuple[ndarray, ndarray, ndarray]:
        """The scores, of shape (n_Cs, n_gammas, n_folds), and each setting's status and ROC area.

        The area only breaks ties among settings whose status is not "ok", and is 0 for the rest.
        """
        Cs, gammas, started = axes["C"], axes.get("gamma", np.ones(1)).tolist(), clock()
        kernels = [Kernel(self.kernel, g, int(self.degree), float(self.coef0)) for g in gammas]
        scores = np.empty((len(Cs), len(kernels), len(folds)))
        statuses, areas = np.zeros(scores.shape[:2], int), np.zeros(scores.shape[:2])
        finished, best = [], -np.inf
        with closing(search(model, data.X, data.codes, Cs, kernels, folds, scorer)) as results:
            for result in results:
                g = result.gamma_index
                scores[:, g, result.fold_index] = result.scores
                statuses[:, g] = np.maximum(statuses[:, g], result.statuses)
                finished.append(result)
                if len(finished) < len(folds):
                    continue
                labels = np.hstack([each.predictions for each in finished])
                one_class = (labels == labels[:, :1]).all(axis=1) & (statuses[:, g] == 0)
                statuses[one_class, g] = ONE_CLASS
                means = _means(scores[:, g])
                best = max(best, means.max())
                if (tied := (means == best) & (statuses[:, g] > 0)).any():
                    areas[tied, g] = sum(
                        _roc_areas(each.values[tied], folds[each.fold_index]) for each in finished
                    )
                finished = []
                if self.verbose:
                    _report_progress(axes, g, means, clock() - started)
        return scores, statuses, areas


def _soundest(means: ndarray, statuses: ndarray, areas: ndarray) -> int:
    """The highest score. Among equals a sound setting wins, or else the best ROC area does."""
    is_doubtful = ~np.isin(statuses, ["ok", "one_class", "saturated"])
    return int(np.lexsort([-areas, is_doubtful, statuses != "ok", -means])[0])


def _means(scores: ndarray) -> ndarray:
    """Means over the folds, which tie where only rounding parts them. NaN ranks last."""
    mantissas, exponents = np.frexp(scores.mean(axis=-1))
    return np.nan_to_num(np.ldexp(mantissas.round(12), exponents), nan=-np.inf)


def _roc_areas(values: ndarray, fold: Fold) -> ndarray:
    """For each C, the sum of the ROC areas of the held-out classes, each against the rest."""
    is_member = fold.held_out.y[:, None] == fold.classes[values.ndim == 2 :]
    sizes, ranks = is_member.sum(axis=0), rankdata(np.atleast_3d(values), axis=1)
    pairs_in_order = (ranks * is_member).sum(axis=1) - sizes * (sizes + 1) / 2
    return (pairs_in_order / np.maximum(1, sizes * (len(is_member) - sizes))).sum(axis=1)


def _report_progress(axes: dict[str, ndarray], index: int, means: ndarray, seconds: float) -> None:
    best, gammas = means.argmax(), axes.get("gamma")
    done = 1 if gammas is None else np.count_nonzero(gammas <= gammas[index])
    stage = "" if gammas is None else f" {done}/{len(gammas)}, gamma={gammas[index]:.3g}"
    finding = f"best score {means[best]:.4f} at C={axes['C'][best]:g}"
    print(f"SVMCV{stage}: {finding} ({seconds:.1f} s)", file=sys.stderr, flush=True)


def _results(axes: dict[str, ndarray], scores: ndarray, statuses: ndarray) -> dict[str, Any]:
    """`cv_results_`, in which γ changes faster than C."""
    scores = scores.reshape(statuses.size, -1)
    means = scores.mean(axis=1)
    if (statuses == FAILED).all():
        raise IllConditionedError(
            "No setting could be solved: the multipliers grew without limit. Scale the features, "
            "lower Cs, and check that the kernel is positive semi-definite."
        )
    if np.isnan(means).all():
        raise InputError(
            "Every setting has a fold whose score is undefined. Check that each fold holds out "
            "samples of every class, with weights above zero, or use fewer folds."
        )
    columns = [grid.ravel() for grid in np.meshgrid(*axes.values(), indexing="ij")]
    return {
        **{f"param_{name}": np.ma.array(grid) for name, grid in zip(axes, columns, strict=True)},
        "params": [dict(zip(axes, row, strict=True)) for row in np.transpose(columns).tolist()],
        **{f"split{index}_test_score": column for index, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(-np.nan_to_num(means, nan=-np.inf), "min").astype(np.int32),
        "status": np.array(STATUSES)[statuses.ravel()],
    }


def _warn_at_edge(axes: dict[str, ndarray], best: dict[str, float]) -> None:
    edges = [
        f"{name}={best[name]:g} is the {end} of {name}s"
        for name, values in axes.items()
        for end, value in (("smallest", values.min()), ("largest", values.max()))
        if best[name] == value and values.min() < values.max()
    ]
    if edges:
        warnings.warn(
            f"SVMCV found its best setting on the edge of the grid: {', and '.join(edges)}. "
            "A better one may lie beyond it, so extend the grid.",
            GridEdgeWarning,
            stacklevel=3,
        )
