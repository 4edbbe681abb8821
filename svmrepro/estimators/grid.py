"""The scores of an `SVM` on a grid of C and γ, from the values that `smo/search.py` holds out."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from scipy import sparse
from sklearn.base import clone

from svmrepro.errors import InputError
from svmrepro.estimators.classifier import winners
from svmrepro.estimators.grid_scores import FoldScores, HeldOut
from svmrepro.estimators.svm import SVM
from svmrepro.estimators.validation import check_training_set
from svmrepro.kernels import Kernel
from svmrepro.solvers.smo.path import FAILED
from svmrepro.solvers.smo.search import FoldRows, search_grid


@dataclass(frozen=True)
class Fold:
    """A split of the samples. Those that it does not train on have a weight of zero."""

    classes: ndarray
    codes: ndarray  # for each sample, the position of its label in `classes`, or −1
    weights: ndarray
    test: ndarray
    held_out: HeldOut

    @classmethod
    def of(
        cls, model: SVM, y: ndarray, weights: Any, train: ndarray, test: ndarray, held_out: HeldOut
    ) -> "Fold":
        """Find the classes and their weights from the training samples alone, as a fit would."""
        if len(test) == 0:
            raise InputError("A fold has no held-out samples. Use fewer folds.")
        try:
            reader = SVM(class_weight=model.class_weight)
            own_weights = None if weights is None else weights[train]
            data = check_training_set(reader, np.zeros((len(train), 1)), y[train], own_weights)
        except InputError as error:
            raise InputError(f"A fold cannot be trained on. {error}") from None
        rows, codes = train if data.kept is None else train[data.kept], np.full(len(y), -1)
        codes[rows] = data.codes
        summed = np.bincount(rows, data.weights, len(y)).astype(float)
        return cls(data.classes, codes, summed, test, held_out)


class FoldResult(NamedTuple):
    """One fold at one γ. The arrays run over the Cs."""

    gamma_index: int
    fold_index: int
    scores: ndarray
    statuses: ndarray  # positions in STATUSES
    predictions: ndarray  # the held-out samples' labels
    values: ndarray  # their `decision_function`


def score_grid(
    model: SVM,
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
    for X_train, y_train, X_test, y_test in folds:
        stack = sparse.vstack if sparse.issparse(X_train) else np.vstack
        y = np.concatenate([y_train, y_test])
        data = check_training_set(SVM(), stack([X_train, X_test]), y, None)
        train, test = np.split(np.arange(len(y)), [len(y_train)])
        fold = Fold.of(model, y, None, train, test, HeldOut(lambda X=X_test: X, y[test]))  # type: ignore[misc]
        own = data.X[train]
        kernels = [clone(model).set_params(gamma=gamma)._make_kernel(own) for gamma in widths]
        results = search(model, data.X, data.codes, np.asarray(Cs, float), kernels, [fold], scorer)
        scores.append([each.scores for each in sorted(results, key=lambda r: r.gamma_index)])
    return np.transpose(scores)


def search(
    model: SVM,
    X: Any,
    codes: ndarray,
    Cs: ndarray,
    kernels: list[Kernel],
    folds: list[Fold],
    score: FoldScores,
) -> Generator[FoldResult, None, None]:
    """Yield the result of each fold for the kernel of the smallest γ, then for the next."""
    rows = [FoldRows(fold.codes, fold.weights, fold.test) for fold in folds]
    settings = model.p, model.multi_class, model._options()
    with closing(search_grid(kernels, X, codes, rows, Cs, *settings)) as results:
        for index, f, values, statuses in results:
            classes = folds[f].classes
            predicted = winners(values.reshape(-1, *values.shape[2:])).reshape(len(values), -1)
            with np.errstate(invalid="ignore"):
                scores = score(classes, predicted, values, folds[f].held_out)
            scores[statuses == FAILED] = np.nan
            yield FoldResult(index, f, scores, statuses, classes[predicted], values)
