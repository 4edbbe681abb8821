"""Refuses, before any training, a metric or inner folds that a data set does not allow."""

import warnings

import numpy as np

from svmrepro.columns.metrics import ACCURACIES, ACCURACY
from svmrepro.common.text import count
from svmrepro.datasets import Dataset
from svmrepro.errors import InputError
from svmrepro.harness.settings import SweepConfig

_OF_LABELS = "balanced_accuracy, f1_macro or matthews_corrcoef"
_MANY_CLASS_AUC = " For solvers that give probabilities, there is also roc_auc_ovr."


def with_fixed_repeats(config: SweepConfig, dataset: Dataset) -> SweepConfig:
    """Leave-one-out has a repeat for each row, whose number only the data can tell."""
    repeats = dataset.fixed_repeats
    return config.model_copy(update={"repeats": repeats}) if repeats else config


def check_protocol(config: SweepConfig, dataset: Dataset) -> None:
    metric = config.ranking_metric
    if config.dataset.get("folds") == "loo" and metric != ACCURACY:
        raise InputError(
            f"dataset.folds=loo tests one sample at a time, which has no {metric}. "
            "Use metric=accuracy, or folds such as dataset.folds=10."
        )
    if metric in ACCURACIES and not config.tune:
        return
    split, data = dataset.split(config.seed, 0), dataset.summary()
    name = data.source if data else config.dataset["name"]
    labels, sizes = np.unique(split.y_train, return_counts=True)
    needs_every_class = False
    if metric not in ACCURACIES:
        if error := _scoring_error(metric, labels, labels):
            raise InputError(
                f"metric={metric} cannot score the {len(labels)} classes of {name}: {error} "
                f"Choose {_OF_LABELS}.{_MANY_CLASS_AUC * (metric == 'roc_auc')}"
            )
        needs_every_class = len(labels) == 2 or bool(_scoring_error(metric, labels, labels[1:]))
        rare = set(labels.tolist()) - set(split.y_test.tolist())
        if data and data.folds:
            rare = {label for label, size in data.classes if size < data.folds}
        if rare and needs_every_class:
            raise InputError(
                f"metric={metric} needs every class in every test set, but one of {name} would "
                f"lack the class {min(rare)}. Test on more samples at a time, as with fewer "
                "dataset.folds, or choose balanced_accuracy."
            )
    if config.tune:
        _check_inner_folds(config.tune, name, labels, sizes, needs_every_class)


def _check_inner_folds(
    n_folds: int, name: str, labels: np.ndarray, sizes: np.ndarray, needs_every_class: bool
) -> None:
    order = np.argsort(-sizes, kind="stable")
    # The largest class must reach every fold, and a second must be left in each to train on.
    needs = [(order[0], n_folds), (order[1], 2), (order[-1], n_folds if needs_every_class else 0)]
    for position, least in needs:
        if (size := int(sizes[position])) < least:
            way_out = f"Use tune={size}, or" if size > 1 else "Leave tune out, or"
            raise InputError(
                f"tune={n_folds} needs more samples: a training set of {name} has only "
                f"{count(size, 'sample')} of the class {labels[position]}. {way_out} train on more."
            )


def _scoring_error(metric: str, classes: np.ndarray, present: np.ndarray) -> str | None:
    """Why a model of `classes` gets no score on a test set that holds only those `present`."""
    from sklearn.dummy import DummyClassifier

    from svmrepro.harness.measure.scoring import Scorer

    y = np.repeat(present, 20)
    model = DummyClassifier(strategy="stratified", random_state=0).fit(classes[:, None], classes)
    try:
        with warnings.catch_warnings(action="ignore"):
            score = Scorer(metric)(model, np.zeros((len(y), 1)), y)
    except (ValueError, TypeError) as error:
        return f'scikit-learn says "{str(error).splitlines()[0].partition(". ")[0].rstrip(".")}".'
    return None if np.isfinite(score) else "it is not defined."
