"""A sweep's metric as a scorer, and whether a solver can be scored by it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from svmrepro.columns.metrics import ACCURACIES, ACCURACY

_RESPONSES = {"decision_function": "decision values", "predict_proba": "probabilities"}


@dataclass(frozen=True)
class Scorer:
    """scikit-learn's scorer of this name, for labels of any type.

    Of two classes, the positive one is that labelled 1, or else the last in sorted order.
    """

    metric: str

    def __call__(self, model: Any, X: Any, y: np.ndarray) -> float:
        y = np.asarray(y)
        if self.metric in ACCURACIES:
            # scikit-learn's checks of the labels take longer than many a fit.
            correct = np.ravel(model.predict(X)) == y
            if self.metric == ACCURACY:
                return float(correct.mean())
            return float(np.mean([correct[y == label].mean() for label in np.unique(y)]))
        classes = np.asarray(getattr(model, "classes_", np.unique(y)))
        as_typed = classes.dtype.kind in "iuf" and (len(classes) > 2 or 1 in classes)
        labels = None if as_typed else classes
        return float(
            get_scorer(self.metric)(_Numbered(model, labels, classes), X, _codes(y, labels))
        )


def responses(metric: str) -> list[str]:
    """The methods of a classifier, any one of which is enough to compute the metric."""
    needed = get_scorer(metric)._response_method
    return [needed] if isinstance(needed, str) else list(needed)


def require_responses(estimator: Any, metric: str) -> None:
    needed = responses(metric)
    if not any(hasattr(estimator, method) for method in needed):
        outputs = " or ".join(f"{_RESPONSES[method]} ({method})" for method in needed)
        raise ValueError(
            f"metric={metric} needs {outputs}, which this solver does not give. Leave the solver "
            "out, or choose a metric of labels, such as balanced_accuracy or f1_macro."
        )


def _codes(y: Any, labels: np.ndarray | None) -> np.ndarray:
    """Each label's position in `labels`, or one past their end. With None, the labels stay."""
    if labels is None:
        return np.ravel(y)
    positions = {label: position for position, label in enumerate(labels.tolist())}
    return np.array([positions.get(label, len(labels)) for label in np.ravel(y).tolist()])


class _Numbered(ClassifierMixin, BaseEstimator):
    """A fitted model whose classes are numbers, as scorers such as f1 require."""

    def __init__(self, model: Any, labels: np.ndarray | None, classes: np.ndarray) -> None:
        self.model, self.labels, self.classes = model, labels, classes
        self.classes_ = _codes(classes, labels)
        for method in _RESPONSES:
            if hasattr(model, method):
                setattr(self, method, getattr(model, method))

    def predict(self, X: Any) -> np.ndarray:
        return _codes(self.model.predict(X), self.labels)
