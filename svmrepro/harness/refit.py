"""The estimator of a finished run's setting, for training on rows of the caller's choice."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from svmrepro.columns.axes import setting_columns
from svmrepro.datasets import Split
from svmrepro.datasets.base import label_key
from svmrepro.errors import InputError
from svmrepro.harness.measure import tuning
from svmrepro.harness.plan import Trial, plan_settings
from svmrepro.harness.settings import SweepConfig


class FinalEstimator(NamedTuple):
    estimator: Any  # unfitted, for the transformer's output
    setting: dict[str, Any]  # `solver`, and the value on each axis that it takes, by column


def final_estimator(
    config: SweepConfig, best: Mapping[str, Any], X: Any, y: Any, transformer: Any
) -> FinalEstimator:
    """Build the estimator of a setting. For a tuned run, tune it on X and y first.

    Parameters
    ----------
    config : SweepConfig
        The run's, with its solvers checked. Their classes are imported, so it must be trusted.
    best : mapping
        A row of the run's summary.
    X, y
        A DataFrame, an array or a sparse matrix, and the labels.
    transformer
        Takes X to the features. Copies of it are fitted, one for each inner fold.
    """
    y = np.asarray(y)
    update: dict[str, Any] = {}
    if isinstance(config.class_weight, dict):
        spelt = {label_key(label): label for label in np.unique(y).tolist()}
        weights = config.class_weight.items()
        update["class_weight"] = {spelt.get(label_key(label), label): w for label, w in weights}
    wanted = {key: best[key] for key in setting_columns(best.keys()) if pd.notna(best[key])}
    for setting in plan_settings(config.model_copy(update=update)):
        if wanted.items() <= setting.columns().items():
            break
    else:
        raise InputError("The best setting of trials.csv is not one of those in config.yaml.")
    trial = Trial(setting, config.seed, 0)
    if setting.candidates:
        try:
            # The grid's far corners would warn, and say nothing about the setting that is chosen.
            with warnings.catch_warnings(action="ignore"):
                setting = tuning.choose(trial, _inner_splits(trial, X, y, transformer)).setting
        except ValueError as error:
            raise InputError(f"Cannot tune {setting.solver}: {error}") from error
    features = clone(transformer).fit_transform(X, y) if setting.computes_gamma else None
    cells = {column: cell for column, cell in setting.params.items() if cell is not None}
    estimator = setting.estimator(trial.random_state, features)
    return FinalEstimator(estimator, {"solver": setting.solver} | cells)


def _inner_splits(trial: Trial, X: Any, y: np.ndarray, transformer: Any) -> Iterator[Split]:
    rows = getattr(X, "iloc", X)
    for train, held_out in tuning.inner_folds(trial, y):
        prepare = clone(transformer)
        X_train = prepare.fit_transform(rows[train], y[train])
        yield Split(X_train, y[train], prepare.transform(rows[held_out]), y[held_out])
