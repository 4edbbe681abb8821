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
    """Scores a fold at every C. Accuracy skips scikit-learn, whose checks outlast small solves."""

    def __init__(self, scoring: Any) -> None:
        if isinstance(scoring, str) and scoring not in get_scorer_names():
            raise InputError(f"Unknown scoring {scoring!r}. {suggest(scoring, get_scorer_names())}")
        self._scoring = scoring
        self._scorer = None if scoring in (None, "accuracy") else get_scorer(scoring)

    def __call__(
        self, classes: ndarray, codes: ndarray, values: ndarray, held_out: HeldOut
    ) -> ndarray:
        """`codes` and `values` hold the predictions and `decision_function` for each C."""
        labels = classes[codes]
        if self._scorer is None:
            correct = labels == held_out.y
            weights = np.ones(len(held_out.y)) if held_out.weights is None else held_out.weights
            return correct @ weights / weights.sum()
        X, scores = held_out.X(), np.empty(len(codes))
        weighted = held_out.weights is not None and _takes_weights(self._scorer)
        keywords = {"sample_weight": held_out.weights} if weighted else {}
        for index in range(len(scores)):
            methods = {"predict": labels[index].copy, "decision_function": values[index].copy}
            model = Answers(classes, X, methods)
            try:
                scores[index] = self._scorer(model, X, held_out.y, **keywords)
            except AttributeError as error:
                if error.obj is not model and "predict_proba" not in str(error):
                    raise
                raise InputError(
                    f"scoring={self._scoring!r} needs {error.name or 'probabilities'}, but the "
                    "search has only labels and decision values. Use a scorer such as 'f1_macro' "
                    "or 'roc_auc', or GridSearchCV."
                ) from None
        return scores


def _takes_weights(scorer: Any) -> bool:
    # A scorer from `make_scorer` hands its keywords on to its metric.
    return "sample_weight" in inspect.signature(getattr(scorer, "_score_func", scorer)).parameters
