"""The task of predicting a number. Every score is in the target's own units."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from svmrepro.columns.metrics import ACCURACIES, ERRORS, Metric
from svmrepro.errors import InputError
from svmrepro.harness.measure.task import Task, Tested, tests_one_row

if TYPE_CHECKING:
    from svmrepro.datasets import Dataset, Split
    from svmrepro.harness.measure.outcome import Outcome
    from svmrepro.harness.settings import SweepConfig
    from svmrepro.harness.storage.run_folder import SavedRun

_R2, _BASELINE = "r2", "baseline_"
# Only these errors are defined on a test set of one row.
_OF_ONE_ROW = ERRORS["mae"], ERRORS["mse"]
# How far `verify` lets a score move, as a share of itself, or of 1 for R².
_TOLERANCE = 0.005


class Regression(Task):
    test_scores, training_scores = (_R2, ERRORS["rmse"], ERRORS["mae"]), ()
    baseline_name = "always predicting the training mean"

    def default_metric(self, config: SweepConfig) -> str:
        return _OF_ONE_ROW[0] if config.dataset.get("folds") == "loo" else _R2

    def check(self, config: SweepConfig, dataset: Dataset) -> None:
        from svmrepro.harness.measure.scoring import Scorer

        if config.class_weight:
            raise InputError("class_weight needs classes, but the task is regression.")
        split = dataset.split(config.seed, 0)
        for metric in self.metrics(config):
            if (tests_one_row(dataset) or len(split.y_test) < 2) and metric.kind not in _OF_ONE_ROW:
                raise InputError(
                    f"A test set of one row has no {metric.column}. Use metric=mae, or fewer "
                    "dataset.folds."
                )
            if (scorer := Scorer.of(metric)).responses and not _scores_numbers(scorer):
                raise InputError(
                    f"metric={metric.column} scores classes, but the task is regression. "
                    "Choose r2, rmse or mae."
                )
        if config.tune and len(split.y_train) < 2 * config.tune:
            raise InputError(
                f"tune={config.tune} needs two rows for each inner fold, but a training set has "
                f"only {len(split.y_train)}. Use fewer inner folds."
            )

    def wrap(self, estimator: Any) -> Any:
        from svmrepro.estimators.scaled_target import ScaledTarget

        return estimator if self.scale == "none" else ScaledTarget(estimator, self.scale)

    def test(self, model: Any, dataset: Dataset, split: Split, metrics: Sequence[Metric]) -> Tested:
        from svmrepro.harness.measure.scoring import Scorer, answers_of, scores

        X, y = split.X_test, split.y_test
        predicted = np.asarray(model.predict(X.copy()), float)
        if predicted.size != len(y) or not np.isfinite(predicted).all():
            raise ValueError("predict must return one finite number for each sample.")
        is_one_row = tests_one_row(dataset) or len(y) < 2
        own = _OF_ONE_ROW[:1] if is_one_row else self.test_scores
        metrics = list(dict.fromkeys([*map(Metric, own), *metrics]))
        answers = answers_of(model, X, y, predicted := predicted.ravel())
        found = scores(model, X, y, metrics, answers)
        known = [metric for metric in metrics if Scorer.of(metric).responses]
        constant = answers_of(model, X, y, np.full(len(y), split.y_train.mean()))
        baselines = scores(model, X, y, known, constant).items()
        found |= {_BASELINE + column: score for column, score in baselines if np.isfinite(score)}
        return Tested(found, {}, [], answers, None, {"label": y, "prediction": predicted})

    def baseline(self, metric: Metric, run: SavedRun) -> float | None:
        if (column := _BASELINE + metric.column) not in run.trials:
            return None
        return float(run.trials.groupby("repeat")[column].mean().mean())

    def tolerates(self, column: str, saved: float, outcome: Outcome) -> bool:
        new = outcome.scores[column]
        return abs(saved - new) <= _TOLERANCE * max(abs(new), "neg_" not in column)


def _scores_numbers(scorer: Any) -> bool:
    from svmrepro.estimators.answers import Answers

    y = np.linspace(0.1, 1, 10)
    try:
        # The scores of clusterings only warn of a continuous target.
        with warnings.catch_warnings(action="error", category=UserWarning):
            scorer(Answers(None, y, {"predict": lambda: y + 0.01}), y, y)
    except (ValueError, TypeError, AttributeError, UserWarning):
        return False
    return scorer.metric not in ACCURACIES
