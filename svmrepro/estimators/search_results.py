"""The scores of a search's settings, their order, and the table `cv_results_`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray
from scipy.stats import rankdata

from svmrepro.errors import IllConditionedError, InputError
from svmrepro.estimators.grid import Fold, FoldResult
from svmrepro.solvers.smo.path import FAILED, NOT_CONVERGED, ONE_CLASS, STATUSES


class Results:
    """What is known of each setting. Every array has one axis for each parameter, in this order."""

    def __init__(self, axes: dict[str, ndarray], n_splits: int, n_samples: int) -> None:
        self.axes, shape = axes, tuple(map(len, axes.values()))
        self.scores = np.full((*shape, n_splits), np.nan)
        self.statuses = np.zeros(shape, int)  # positions in STATUSES
        self.tie_breaks = np.zeros(shape)  # the larger wins where scores and statuses are equal
        self.n_samples = np.full(shape, n_samples)  # on which the scores were found

    def enter(
        self, settings: ndarray, of_folds: Sequence[FoldResult], folds: list[Fold], n_samples: int
    ) -> None:
        """Enter the results of the settings at these positions, which differ in C alone."""
        statuses = np.max([each.statuses for each in of_folds], axis=0)
        if has_classes := folds[0].classes is not None:
            labels = np.hstack([each.predictions for each in of_folds])
            statuses[(labels == labels[:, :1]).all(axis=1) & (statuses == 0)] = ONE_CLASS
        cells = np.unravel_index(settings, self.statuses.shape)
        self.scores[cells] = np.transpose([each.scores for each in of_folds])
        self.statuses[cells], self.n_samples[cells] = statuses, n_samples
        # ROC areas are slow, and decide only among the best settings if none of those is sound.
        means, areas = self.means(), np.zeros(len(settings))
        is_tied = (means[cells] == means[self.n_samples == n_samples].max()) & (statuses > 0)
        if has_classes and is_tied.any():
            pairs = zip(of_folds, folds, strict=True)
            areas[is_tied] = sum(_roc_areas(each.values[is_tied], fold) for each, fold in pairs)
        self.tie_breaks[cells] = areas

    def means(self) -> ndarray:
        """Means over the folds, which tie where only rounding parts them. NaN ranks last."""
        mantissas, exponents = np.frexp(self.scores.mean(axis=-1))
        return np.fmax(np.ldexp(mantissas.round(12), exponents), -np.inf)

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


def _roc_areas(values: ndarray, fold: Fold) -> ndarray:
    """For each C, the sum of the ROC areas of the held-out classes, each against the rest."""
    is_member = fold.held_out.y[:, None] == fold.classes[values.ndim == 2 :]  # type: ignore[index]
    sizes, ranks = is_member.sum(axis=0), rankdata(np.atleast_3d(values), axis=1)
    pairs_in_order = (ranks * is_member).sum(axis=1) - sizes * (sizes + 1) / 2
    return (pairs_in_order / np.maximum(1, sizes * (len(is_member) - sizes))).sum(axis=1)
