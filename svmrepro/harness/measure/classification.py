"""The classification task. scikit-learn is imported late, since a report does not need it."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from svmrepro.columns.metrics import ACCURACIES, ACCURACY, BALANCED_ACCURACY, Metric
from svmrepro.common.text import count, listing
from svmrepro.errors import InputError
from svmrepro.harness.measure.task import Task, Tested, tests_one_row

if TYPE_CHECKING:
    from svmrepro.datasets import Dataset, Split
    from svmrepro.harness.measure.outcome import Outcome
    from svmrepro.harness.settings import SweepConfig
    from svmrepro.harness.storage.run_folder import SavedRun

_TRAIN_ACCURACY = "train_accuracy"
# The classes count as unequal where the largest has this many times the samples of the smallest.
_UNEQUAL = 1.5
# How many predictions `verify` lets change: a number, and a share of the samples.
CHANGED_PREDICTIONS, CHANGED_SHARE = 2, 0.001


class Classification(Task):
    test_scores, training_scores = ACCURACIES, (_TRAIN_ACCURACY,)
    baseline_name = "always naming the largest class"

    def default_metric(self, config: SweepConfig) -> str:
        balanced = config.class_weight == "balanced" and config.dataset.get("folds") != "loo"
        return BALANCED_ACCURACY if balanced else ACCURACY

    def check(self, config: SweepConfig, dataset: Dataset) -> None:
        metrics = self.metrics(config, dataset.positive)
        for metric in metrics if tests_one_row(dataset) else ():
            if metric.kind != ACCURACY:
                raise InputError(
                    "dataset.folds=loo tests one sample at a time, which has no "
                    f"{metric.column}. Use metric=accuracy, or folds such as dataset.folds=10."
                )
        if not config.tune and all(metric.kind in ACCURACIES for metric in metrics):
            return
        split, data = dataset.split(config.seed, 0, config.smallest_share), dataset.summary()
        name = data.source if data else config.dataset["name"]
        labels, sizes = np.unique(split.y_train, return_counts=True)
        rare = set(labels.tolist()) - set(split.y_test.tolist())
        if data and data.folds:
            rare = {label for label, size in data.classes if size < data.folds}
        needs_every_class = [_check_metric(metric, name, labels, rare) for metric in metrics]
        if config.tune:
            _check_inner_folds(config.tune, name, labels, sizes, needs_every_class[0])

    def test(self, model: Any, dataset: Dataset, split: Split, metrics: Sequence[Metric]) -> Tested:
        from svmrepro.harness.measure.scoring import answers_of, score_columns, scores

        labels, sizes = np.unique(split.y_test, return_counts=True)
        known = {*np.unique(split.y_train).tolist(), *labels.tolist()}
        on_train, on_test = (_predict(model, X, known) for X in (split.X_train, split.X_test))
        correct = on_test == split.y_test
        found = {ACCURACY: _percent(correct), _TRAIN_ACCURACY: _percent(on_train == split.y_train)}
        # With one test sample it would equal the accuracy, and so would its mean.
        if not tests_one_row(dataset):
            recalls = [_percent(correct[split.y_test == label]) for label in labels]
            found[BALANCED_ACCURACY] = sum(recalls) / len(recalls)
        answers = answers_of(model, split.X_test, split.y_test, on_test)
        others = [metric for metric in metrics if metric.column not in ACCURACIES]
        found |= scores(model, split.X_test, split.y_test, others, answers)
        denominators = {ACCURACY: len(on_test), _TRAIN_ACCURACY: len(on_train)}
        denominators[BALANCED_ACCURACY] = len(labels) * int(sizes.min())
        flaw = "one_class" if (on_train == on_train[0]).all() else None
        predictions = {}
        if split.test_rows is not None:
            predictions = {"label": _text(split.y_test, known), "prediction": _text(on_test, known)}
            # The metrics are already computed, so a failure here only loses these columns.
            with suppress(Exception):
                predictions |= score_columns(answers, split.X_test, others, dataset.positive)
        confusion = _confusion(split.y_test, on_test, known)
        return Tested(found, denominators, confusion, answers, flaw, predictions)

    def baseline(self, metric: Metric, run: SavedRun) -> float | None:
        if not (tested := _test_sizes(run)):
            return None
        trained = dict(run.manifest.data.classes) if run.manifest.data else tested
        largest = max(trained, key=trained.__getitem__)
        share = tested.get(largest, 0) / sum(tested.values())
        f1, is_positive = 2 * share / (1 + share), largest == metric.positive
        return {
            ACCURACY: 100 * metric.point * share,
            BALANCED_ACCURACY: 100 * metric.point * (share > 0) / len(tested),
            "f1_macro": f1 / len(tested),
            "f1": f1 * is_positive,
            "precision": share * is_positive,
            "recall": float(is_positive),
            "specificity": float(not is_positive),
            "average_precision": share if is_positive else 1 - share,
            "matthews_corrcoef": 0.0,
            **dict.fromkeys(("roc_auc", "roc_auc_ovr", "roc_auc_ovo"), 0.5),
        }.get(metric.kind)

    def remedies(self, metric: Metric, run: SavedRun) -> str:
        # Leave-one-out has no balanced accuracy.
        keys = ["dataset.folds=10"] * bool(run.trials[BALANCED_ACCURACY].isna().all())
        keys += ["metric=balanced_accuracy"] * (metric.column == ACCURACY)
        keys += ["class_weight=balanced"] * (not run.config.class_weight)
        sizes = _test_sizes(run).values()
        if keys and max(sizes) >= _UNEQUAL * min(sizes):
            return f"The classes are unequal, so run again with {listing(keys)}."
        return super().remedies(metric, run)

    def tolerates(self, column: str, saved: float, outcome: Outcome) -> bool:
        new = outcome.scores[column]
        if size := outcome.score_denominators.get(column):
            changed = abs(saved - new) * size / 100
            # An accuracy moves by whole samples, so any other step shows that the file was edited.
            whole = column == BALANCED_ACCURACY or abs(math.remainder(min(changed, size), 1)) < 1e-6
            return whole and changed <= CHANGED_PREDICTIONS + CHANGED_SHARE * size + 1e-6
        # One prediction in the smallest class moves F1 or a correlation by about 1 / its size.
        smallest = outcome.score_denominators[BALANCED_ACCURACY] / 2
        limit = CHANGED_PREDICTIONS / smallest + CHANGED_SHARE
        return abs(saved - new) <= limit * max(1, abs(new))


def _test_sizes(run: SavedRun) -> dict[str, int]:
    """The test samples of each class, up to a common factor. Empty if the run does not tell."""
    if run.confusions is not None:
        return {str(k): int(n) for k, n in run.confusions.groupby("label")["count"].sum().items()}
    return dict(run.manifest.data.classes) if run.manifest.data and run.manifest.data.folds else {}


def _predict(model: Any, X: Any, labels: set) -> np.ndarray:
    """One label for each sample. A list or a column is accepted, and anything else is an error."""
    predicted, n_samples = np.asarray(model.predict(X.copy())), X.shape[0]
    if predicted.shape not in ((n_samples,), (n_samples, 1)):
        raise ValueError(
            f"predict returned the shape {predicted.shape} for {n_samples} samples, "
            "but must return one label for each."
        )
    # Python's own comparison, since NumPy's would turn numbers into text to match text.
    if strays := set(predicted.ravel().tolist()) - labels:
        raise ValueError(
            f"predict returned {min(map(repr, strays))}, which is not one of the labels: "
            f"{', '.join(map(repr, sorted(labels)))}."
        )
    return predicted.ravel()


def _text(cells: np.ndarray, labels: set) -> np.ndarray:
    # A solver may predict 1.0 for the label 1.
    names = {label: str(label) for label in labels}
    return np.array([names[cell] for cell in cells.tolist()])


def _confusion(true: np.ndarray, predicted: np.ndarray, labels: set) -> list[list]:
    counts = Counter(zip(true.tolist(), predicted.tolist(), strict=True))
    return [
        [*_text(np.array(pair, object), labels).tolist(), n] for pair, n in sorted(counts.items())
    ]


def _percent(correct: np.ndarray) -> float:
    return 100 * int(np.count_nonzero(correct)) / len(correct)


def _check_metric(metric: Metric, name: str, labels: np.ndarray, rare: set) -> bool:
    """Return whether the metric needs every class. Some test sets would lack the `rare` ones."""
    from svmrepro.harness.measure.scoring import Scorer

    scorer = Scorer.of(metric)
    if metric.kind in ACCURACIES or not scorer.responses:
        return False
    if error := _scoring_error(scorer, labels, labels):
        raise InputError(
            f"metric={metric.column} cannot score the {len(labels)} classes of {name}: {error} "
            "Choose balanced_accuracy, f1_macro, matthews_corrcoef or roc_auc."
        )
    needs_every_class = len(labels) == 2 or bool(_scoring_error(scorer, labels, labels[1:]))
    if rare and needs_every_class:
        raise InputError(
            f"metric={metric.column} needs every class in every test set, but one of {name} "
            f"would lack the class {min(rare)}. Test on more samples at a time, as with fewer "
            "dataset.folds, or choose balanced_accuracy."
        )
    return needs_every_class


def _check_inner_folds(
    n_folds: int, name: str, labels: np.ndarray, sizes: np.ndarray, needs_every_class: bool
) -> None:
    order = np.argsort(-sizes, kind="stable")
    # The largest class needs a row in every fold, and every training set needs a second class.
    needs = [(order[0], n_folds), (order[1], 2), (order[-1], n_folds if needs_every_class else 0)]
    for position, least in needs:
        if (size := int(sizes[position])) < least:
            way_out = f"Use tune={size}, or" if size > 1 else "Leave tune out, or"
            raise InputError(
                f"tune={n_folds} needs more samples: a training set of {name} has only "
                f"{count(size, 'sample')} of the class {labels[position]}. {way_out} train on more."
            )


def _scoring_error(scorer: Any, classes: np.ndarray, present: np.ndarray) -> str | None:
    """Why a model of `classes` gets no score on a test set that holds only those `present`."""
    from svmrepro.estimators.answers import Answers

    y, random = np.repeat(present, 20), np.random.default_rng(0)
    chances = random.dirichlet(np.ones(len(classes)), len(y))
    methods = {
        "predict": lambda: classes[chances.argmax(axis=1)],
        "predict_proba": lambda: chances,
        "decision_function": lambda: chances[:, 1] - 0.5 if len(classes) == 2 else chances,
    }
    try:
        with warnings.catch_warnings(action="ignore"):
            score = scorer(Answers(classes, chances, methods), chances, y)
    except (ValueError, TypeError) as error:
        return f'scikit-learn says "{str(error).splitlines()[0].partition(". ")[0].rstrip(".")}".'
    return None if np.isfinite(score) else "it is not defined."
