"""A model's scores on a grid over folds, from the held-out values that its solver computes."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing

from svmrepro.errors import InputError
from svmrepro.estimators.base import KernelModel
from svmrepro.estimators.classifier import winners
from svmrepro.estimators.grid_scores import FoldScores, HeldOut
from svmrepro.estimators.validation import check_regression_set, check_training_set
from svmrepro.kernels import Kernel
from svmrepro.solvers.smo.path import FAILED
from svmrepro.solvers.smo.search import FoldRows


@dataclass(frozen=True)
class Fold:
    """A split of the samples. Those that it does not train on have a weight of zero."""

    classes: ndarray | None  # None for regression
    rows: FoldRows
    held_out: HeldOut

    @classmethod
    def of(
        cls, model: Any, y: ndarray, weights: Any, train: ndarray, test: ndarray, held_out: HeldOut
    ) -> "Fold":
        if len(test) == 0:
            raise InputError("A fold has no held-out samples. Use fewer folds.")
        try:
            classes, targets, summed = trained_on(model, y, weights, train)
        except InputError as error:
            raise InputError(f"A fold cannot be trained on. {error}") from None
        return cls(classes, FoldRows(targets, summed, test), held_out)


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


def trained_on(
    model: Any, y: ndarray, weights: Any, train: ndarray
) -> tuple[ndarray | None, ndarray, ndarray]:
    """The classes that a fit to these rows finds, and the targets and weights of `FoldRows`."""
    check: Any = check_training_set if is_classifier(model) else check_regression_set
    reader, own_weights = copy(model), None if weights is None else weights[train]
    reader.kernel = "linear"
    data = check(reader, np.zeros((len(train), 1)), y[train], own_weights)
    rows = train if data.kept is None else train[data.kept]
    summed = np.bincount(rows, data.weights, len(y)).astype(float)
    if not is_classifier(model):
        return None, y, summed
    codes = np.full(len(y), -1)
    codes[rows] = data.codes
    return data.classes, codes, summed


class FoldResult(NamedTuple):
    """One fold at one γ and one ε. The arrays run over the Cs."""

    gamma_index: int
    epsilon_index: int
    fold_index: int
    scores: ndarray
    statuses: ndarray  # positions in STATUSES
    predictions: ndarray  # for the held-out samples
    values: ndarray  # their `decision_function`


def read_samples(model: Any, X: Any, y: Any) -> tuple[Any, ndarray, ndarray]:
    """X and y as arrays, and the number of each sample's class, which is 0 in regression."""
    if is_classifier(model):
        data = check_training_set(copy(model), X, y, None, weighs_classes=False)
        return data.X, data.classes[data.codes], data.codes
    rows = check_regression_set(copy(model), X, y, None, several=False)
    return rows.X, rows.targets[:, 0], np.zeros(len(rows.targets), int)


def score_grid(
    model: Any,
    Cs: Sequence[float],
    gammas: Sequence[float | str] | None,
    folds: Iterable[tuple[Any, ndarray, Any, ndarray]],
    scoring: Any = None,
) -> ndarray:
    """The scores, of shape (n_Cs, n_gammas, n_folds), on folds that have features of their own.

    A fold is (X_train, y_train, X_test, y_test). No `gammas` stands for the model's own.
    """
    model._validate_params()
    widths, scorer, scores = [model.gamma] if gammas is None else gammas, FoldScores(scoring), []
    models = [clone(model).set_params(gamma=gamma) for gamma in widths]
    for X_train, y_train, X_test, y_test in folds:
        stack = sparse.vstack if sparse.issparse(X_train) else np.vstack
        both = stack([X_train, X_test]), np.concatenate([y_train, y_test])
        X, y, codes = read_samples(model, *both)
        train, test = np.split(np.arange(len(y)), [len(y_train)])
        fold = Fold.of(model, y, None, train, test, HeldOut(lambda X=X_test: X, y[test]))  # type: ignore[misc]
        own = X[train]
        kernels = [KernelModel._make_kernel(each, own) for each in models]
        grid = np.asarray(Cs, float), [getattr(model, "epsilon", None)], kernels
        results = search(model, X, codes, *grid, [fold], scorer)
        scores.append([each.scores for each in sorted(results, key=lambda r: r.gamma_index)])
    return np.transpose(scores)


def search(
    model: Any,
    X: Any,
    codes: ndarray,
    Cs: ndarray,
    epsilons: Sequence[float | None],
    kernels: list[Kernel],
    folds: list[Fold],
    score: FoldScores,
) -> Generator[FoldResult, None, None]:
    """Yield each fold's result for the kernel of the smallest γ, then for the next.

    A classifier has the one ε None.
    """
    rows = [fold.rows._replace(epsilon=epsilon) for epsilon, fold in product(epsilons, folds)]
    with closing(model._held_out_values(kernels, X, codes, rows, Cs)) as results:
        for index, place, values, statuses in results:
            e, f = divmod(place, len(folds))
            predicted, classes = values, folds[f].classes
            if classes is not None:
                won = winners(values.reshape(-1, *values.shape[2:]))
                predicted = classes[won.reshape(len(values), -1)]
            with np.errstate(invalid="ignore"):
                scores = score(classes, predicted, values, folds[f].held_out)
            scores[statuses == FAILED] = np.nan
            yield FoldResult(index, e, f, scores, statuses, predicted, values)
