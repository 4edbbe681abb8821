"""A sweep's metrics as scorers, and whether a solver can be scored by them."""

import contextlib
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np
from sklearn import base
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer, recall_score, roc_auc_score
from sklearn.utils import _safe_indexing

from svmrepro.columns.metrics import ACCURACIES, ACCURACY, Metric
from svmrepro.datasets import Split
from svmrepro.estimators.answers import Answers
from svmrepro.harness.recipes import build

_RESPONSES = {"decision_function": "decision values", "predict_proba": "probabilities"}
_PARTS, _FEWEST_ROWS = 5, 5  # on fewer rows, a score such as R² says nothing
# These scorers get the classes numbered 0 and 1, with 1 as the positive class.
_OWN_SCORERS = {"specificity": make_scorer(recall_score, pos_label=0)}


@dataclass(frozen=True)
class Scorer:
    """A metric as a scikit-learn scorer, for labels of any type. Saved Pipelines name this class.

    Attributes
    ----------
    metric : str
        One of `scorer_names`, unless there is a `function`.
    positive
        The positive class of two. By default it is the label 1, or else the last in sorted order.
    function : callable, optional
        The user's own scorer, which gets the labels as they are.
    """

    metric: str
    positive: Any = None
    function: Any = None

    @classmethod
    def of(cls, metric: Metric) -> "Scorer":
        function = None if metric.kind else build(metric.scorer)
        return cls(metric.kind or metric.column, metric.positive, function)

    @property
    def responses(self) -> list[str]:
        """The model's methods that this scorer can use. It needs one. Empty if they are unknown."""
        needed = getattr(self.function or _named(self.metric), "_response_method", [])
        return [needed] if isinstance(needed, str) else list(needed)

    def __call__(self, model: Any, X: Any, y: np.ndarray) -> float:
        y = np.asarray(y)
        if self.function:
            return float(self.function(model, X, y))
        if self.metric in ACCURACIES:
            # scikit-learn's checks of the labels take longer than many a fit.
            correct = np.ravel(model.predict(X)) == y
            if self.metric == ACCURACY:
                return float(correct.mean())
            return float(np.mean([correct[y == label].mean() for label in np.unique(y)]))
        if is_regressor(model):
            return float(_named(self.metric)(answers_of(model, X, y), X, y))
        classes = np.asarray(getattr(model, "classes_", np.unique(y)))
        if self.metric == "roc_auc" and len(classes) > 2:
            return _auc_of_each_against_the_rest(model, X, y, classes)
        is_numeric = classes.dtype.kind in "iuf"
        if len(classes) == 2 and Metric(self.metric).has_positive_class:
            positive = 1 if self.positive is None and is_numeric else self.positive
            is_first = classes.tolist()[0] == positive
            return float(_named(self.metric)(*_numbered(model, X, y, classes, is_first)))
        # A score such as the mean absolute error takes numeric labels for amounts.
        if is_numeric and (len(classes) > 2 or 1 in classes):
            return float(_named(self.metric)(answers_of(model, X, y), X, y))
        return float(_named(self.metric)(*_numbered(model, X, y, classes)))


def is_regressor(model: Any) -> bool:
    # scikit-learn's own test raises for a class that has no tags.
    return hasattr(model, "__sklearn_tags__") and base.is_regressor(model)


def scorer_names() -> list[str]:
    return [*_OWN_SCORERS, *get_scorer_names()]


def scores(
    model: Any, X: Any, y: Any, metrics: Iterable[Metric], answers: Answers | None = None
) -> dict[str, float]:
    """Each metric's score by its column. No method of the model is called twice for them."""
    answers = answers_of(model, X, y) if answers is None else answers
    scorers = {metric.column: Scorer.of(metric) for metric in metrics}
    # A scorer that does not declare which methods it needs gets the model itself.
    return {
        column: scorer(answers, X, y) if scorer.responses else scorer(model, X.copy(), y)
        for column, scorer in scorers.items()
    }


def score_or_nan(answers: Answers, X: Any, y: Any, metric: Metric) -> float:
    """The score, or NaN where these rows have none, as for an AUC of one class."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return Scorer.of(metric)(answers, X, y)
    except (ValueError, TypeError):
        return np.nan


def part_scores(
    model: Any, split: Split, metrics: Sequence[Metric], answers: Answers
) -> list[dict[str, float]]:
    """The scores on each of five parts of the test rows. Undefined scores are left out.

    A row, and any group of rows, is in the same part in every repeat.
    """
    numbers = np.asarray(split.test_rows if split.test_groups is None else split.test_groups)
    parts, found = np.array([crc32(b"%d" % number) % _PARTS for number in numbers]), []
    for rows in (np.flatnonzero(parts == part) for part in range(_PARTS)):
        X, own = _safe_indexing(split.X_test, rows), dict[str, float]()
        known = answers.take(rows, X)
        for metric in metrics:
            if len(rows) >= (1 if metric.unit else _FEWEST_ROWS):
                with contextlib.suppress(ValueError):
                    (score,) = scores(model, X, split.y_test[rows], [metric], known).values()
                    own |= {metric.column: 100 * metric.point * score} if np.isfinite(score) else {}
        found.append(own)
    return found


def score_columns(
    model: Any, X: Any, metrics: Iterable[Metric], positive: Any
) -> dict[str, np.ndarray]:
    """Each row's `score` for the positive class of two, or its `score_CLASS` for each of many.

    These are the decision values or the probabilities, whichever the `metrics` are computed from.
    A model that has neither gives no column.
    """
    classes = np.asarray(getattr(model, "classes_", ()))
    methods = ["decision_function", "predict_proba"]
    if len(classes) > 2 or any(Scorer.of(m).responses == ["predict_proba"] for m in metrics):
        methods.reverse()
    if not (method := next((name for name in methods if hasattr(model, name)), None)):
        return {}
    values = np.asarray(getattr(answers_of(model, X, classes), method)(X), float)
    if len(classes) == 2 and values.size == len(values):
        values = np.column_stack([-values, values])
    if values.shape != (X.shape[0], len(classes)):
        return {}
    by_class = dict(zip(classes.tolist(), values.T, strict=True))
    if positive is not None:
        return {"score": by_class[positive]} if positive in by_class else {}
    return {f"score_{label}": column for label, column in by_class.items()}


def require_responses(estimator: Any, metric: Metric) -> None:
    needed = Scorer.of(metric).responses
    if needed and not any(hasattr(estimator, method) for method in needed):
        outputs = " or ".join(f"{_RESPONSES.get(m, 'answers')} ({m})" for m in needed)
        raise ValueError(
            f"metric={metric.column} needs {outputs}, which this solver does not give. Leave the "
            "solver out, or choose a metric of labels, such as balanced_accuracy or f1_macro."
        )


def _named(metric: str) -> Any:
    return _OWN_SCORERS.get(metric) or get_scorer(metric)


def answers_of(model: Any, X: Any, y: Any, predicted: np.ndarray | None = None) -> Answers:
    """A stand-in that asks the model only once for each kind of answer."""
    if isinstance(model, Answers):
        return model
    classes = np.asarray(model.classes_ if hasattr(model, "classes_") else np.unique(y))
    methods: dict[str, Callable] = {
        name: partial(_ask, model, name, X)
        for name in ("predict", *_RESPONSES)
        if hasattr(model, name)
    }
    return Answers(
        None if is_regressor(model) else classes,
        X,
        methods | ({} if predicted is None else {"predict": predicted.copy}),
    )


def _ask(model: Any, method: str, X: Any) -> np.ndarray:
    # A copy, so that a solver cannot spoil the samples for its next answer.
    answer = np.asarray(getattr(model, method)(X.copy()))
    if method == "decision_function" and answer.ndim == 2:
        parameters = model.get_params().items()
        if any(k.endswith("decision_function_shape") and v == "ovo" for k, v in parameters):
            raise ValueError(
                "A score needs decision values by class. Set decision_function_shape=ovr."
            )
    return answer.ravel() if method == "predict" else answer


def _numbered(
    model: Any, X: Any, y: np.ndarray, classes: np.ndarray, reverse: bool = False
) -> tuple[Answers, Any, np.ndarray]:
    """A scorer's arguments with the classes numbered from 0, as scorers such as f1 require."""
    model, step = answers_of(model, X, y), -1 if reverse else 1
    places = {label: place for place, label in enumerate(classes[::step].tolist())}

    def numbers(labels: np.ndarray) -> np.ndarray:
        return np.array([places.get(label, len(places)) for label in labels.tolist()])

    methods = {
        "predict": lambda: numbers(model.predict(X)),
        "decision_function": lambda: step * model.decision_function(X),
        "predict_proba": lambda: model.predict_proba(X)[:, ::step],
    }
    offered = {name: method for name, method in methods.items() if hasattr(model, name)}
    return Answers(np.arange(len(classes)), X, offered), X, numbers(y)


def _auc_of_each_against_the_rest(model: Any, X: Any, y: np.ndarray, classes: np.ndarray) -> float:
    """The mean over the classes that both the model and the test set have."""
    model = answers_of(model, X, y)
    values = (model.predict_proba if hasattr(model, "predict_proba") else model.decision_function)(
        X
    )
    columns = zip(classes, values.T, strict=True)
    each = [roc_auc_score(y == label, own) for label, own in columns if 0 < np.mean(y == label) < 1]
    return float(np.mean(each)) if each else np.nan
