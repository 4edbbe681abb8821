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
    raw: bool = False  # whether it takes the rows as they were read


def with_spelt_weights(config: SweepConfig, dataset: Real) -> SweepConfig:
    """The configuration with its class weights under the labels as the file spells them."""
    if not isinstance(typed := config.class_weight, dict):
        return config
    spelt = {key(label): label for key in (label_key, str) for label in dataset.schema.labels}
    weights = {spelt.get(str(y), spelt.get(label_key(y), y)): w for y, w in typed.items()}
    return config.model_copy(update={"class_weight": weights})


def final_estimator(config: SweepConfig, best: Mapping[str, Any], dataset: Real) -> FinalEstimator:
    """Build the estimator of the setting `best`, a row of the summary. A tuned run tunes first.

    The solvers' classes are imported, so `config` must be trusted.
    """
    rows = dataset.all_rows()
    # The model trains on all rows, whichever shares of them the run had.
    config = with_spelt_weights(config, dataset).model_copy(update={"train_size": None})
    settings = plan_settings(config, dataset.spelt_positive)
    setting = setting_of({k: v for k, v in best.items() if k != TRAIN_SIZE.column}, settings)
    trial = Trial(setting, config.seed, 0)
    if setting.candidates:
        splits = dataset.inner_splits(rows, setting.inner_folds, trial.random_state, setting.raw)
        try:
            # Extreme settings would warn, and their warnings do not concern the chosen one.
            with warnings.catch_warnings(action="ignore"):
                setting = tuning.choose(trial, splits).setting
        except ValueError as error:
            raise InputError(f"Cannot tune {setting.solver}: {error}") from error
    cells = {column: cell for column, cell in setting.params.items() if cell is not None}
    estimator = setting.model(
        trial.random_state, dataset.prepare(rows, rows.take([0]), setting.raw)
    )
    return FinalEstimator(estimator, {"solver": setting.solver} | cells, setting.raw)
