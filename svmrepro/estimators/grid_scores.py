"""Scores from the held-out decision values of a fold, with no fitted model."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.metrics import get_scorer, get_scorer_names

from svmrepro.common.text import suggest
from svmrepro.errors import InputError
from svmrepro.estimators.answers import Answers


@dataclass(frozen=True)
class HeldOut:
    """The test samples of a fold, as a scorer takes them."""

    X: Callable[[], Any]
    y: ndarray
    weights: ndarray | None = None


class FoldScores:
    """Scores a fold at every C.

    The defaults, accuracy and R², skip scikit-learn, whose checks outlast small solves.
    """

    def __init__(self, scoring: Any) -> None:
        if isinstance(scoring, str) and scoring not in get_scorer_names():
            raise InputError(f"Unknown scoring {scoring!r}. {suggest(scoring, get_scorer_names())}")
        self._scoring = scoring

    def __call__(
        self, classes: ndarray | None, predictions: ndarray, values: ndarray, held_out: HeldOut
    ) -> ndarray:
        """Both arrays have a row for each C. Regression has no `classes`, and ignores `values`."""
        default, y = "r2" if classes is None else "accuracy", held_out.y
        if self._scoring in (None, default):
            weights = np.ones(len(y)) if held_out.weights is None else held_out.weights
            if classes is not None:
                return (predictions == y) @ weights / weights.sum()
            # Equal targets, and several, are left to scikit-learn, which has rules for them.
            if y.ndim == 1 and weights.any() and (reach := np.ptp(y[weights > 0])):
                deviations = (y - y @ weights / weights.sum()) / reach  # whose squares stay finite
                return 1 - ((predictions - y) / reach) ** 2 @ weights / (deviations**2 @ weights)
        scorer, X = get_scorer(self._scoring or default), held_out.X()
        scores = np.empty(len(predictions))
        weighted = held_out.weights is not None and _takes_weights(scorer)
        keywords = {"sample_weight": held_out.weights} if weighted else {}
        for index in range(len(scores)):
            methods = {"predict": predictions[index].copy}
            if classes is not None:
                methods["decision_function"] = values[index].copy
            model = Answers(classes, X, methods)
            try:
                scores[index] = scorer(model, X, held_out.y, **keywords)
            except AttributeError as error:
                if error.obj is not model and "predict_proba" not in str(error):
                    raise
                known, example = "labels and decision values", "'f1_macro' or 'roc_auc'"
                if classes is None:
                    known, example = "predictions", "'neg_mean_absolute_error'"
                raise InputError(
                    f"scoring={self._scoring!r} needs {error.name or 'probabilities'}, but the "
                    f"search has only {known}. Use a scorer such as {example}, or GridSearchCV."
                ) from None
        return scores


def _takes_weights(scorer: Any) -> bool:
    # A scorer from `make_scorer` hands its keywords on to its metric.
    return "sample_weight" in inspect.signature(getattr(scorer, "_score_func", scorer)).parameters
