"""Scores from the held-out decision values of a fold, with no fitted model."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from svmrepro.common.text import suggest
from svmrepro.errors import InputError


@dataclass(frozen=True)
class HeldOut:
    """The test samples of a fold, as a scorer takes them."""

    X: Callable[[], Any]
    y: ndarray
    weights: ndarray | None = None


class _Answers(ClassifierMixin, BaseEstimator):
    """Stands in for a fold's model, and knows its answers for the held-out samples alone."""

    def __init__(self, classes: ndarray, labels: ndarray, values: ndarray, samples: Any) -> None:
        self.classes_, self._labels, self._values, self._samples = classes, labels, values, samples

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return "the model of a fold"

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the scorer asked for {name}", name=name, obj=self)

    def predict(self, X: Any) -> ndarray:
        return self._for(X, self._labels)

    def decision_function(self, X: Any) -> ndarray:
        return self._for(X, self._values)

    def _for(self, X: Any, answers: ndarray) -> ndarray:
        if X is not self._samples:
            raise InputError("A scorer must pass the held-out samples to the model unchanged.")
        return answers


class Scorer:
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
            model = _Answers(classes, labels[index], values[index], X)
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
