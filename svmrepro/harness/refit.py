"""The estimator of a finished run's setting, for training on all rows of its data."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from svmrepro.columns.axes import TRAIN_SIZE
from svmrepro.datasets.base import label_key
from svmrepro.datasets.real import Real
from svmrepro.errors import InputError
from svmrepro.harness.measure import tuning
from svmrepro.harness.plan import Trial, plan_settings, setting_of
from svmrepro.harness.settings import SweepConfig


class FinalEstimator(NamedTuple):
    estimator: Any  # unfitted, for the transformer's output
    setting: dict[str, Any]  # `solver`, and the value on each axis that it takes, by column


def final_estimator(config: SweepConfig, best: Mapping[str, Any], dataset: Real) -> FinalEstimator:
    """Build the estimator of the setting `best`, a row of the summary. A tuned run tunes first.

    The solvers' classes are imported, so `config` must be trusted.
    """
    rows = dataset.all_rows()
    update: dict[str, Any] = {"train_size": None}
    if isinstance(config.class_weight, dict):
        spelt = {label_key(label): label for label in rows.classes.tolist()}
        weights = config.class_weight.items()
        update["class_weight"] = {spelt.get(label_key(label), label): w for label, w in weights}
    # The model trains on all rows, whichever shares of them the run had.
    settings = plan_settings(config.model_copy(update=update), dataset.spelt_positive)
    setting = setting_of({k: v for k, v in best.items() if k != TRAIN_SIZE.column}, settings)
    trial = Trial(setting, config.seed, 0)
    if setting.candidates:
        splits = dataset.inner_splits(rows, setting.inner_folds, trial.random_state, setting.raw)
        try:
            # The grid's far corners would warn, and say nothing about the setting that is chosen.
            with warnings.catch_warnings(action="ignore"):
                setting = tuning.choose(trial, splits).setting
        except ValueError as error:
            raise InputError(f"Cannot tune {setting.solver}: {error}") from error
    cells = {column: cell for column, cell in setting.params.items() if cell is not None}
    estimator = setting.model(
        trial.random_state, dataset.prepare(rows, rows.take([0]), setting.raw)
    )
    return FinalEstimator(estimator, {"solver": setting.solver} | cells)
