"""What the harness and the reports ask of a kind of learning problem, such as classification."""

from __future__ import annotations

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from svmrepro.columns.metrics import Metric
from svmrepro.datasets.protocols import LeaveOneOut

if TYPE_CHECKING:
    from svmrepro.datasets import Dataset, Split
    from svmrepro.harness.measure.outcome import Outcome
    from svmrepro.harness.settings import SweepConfig
    from svmrepro.harness.storage.run_folder import SavedRun

# The tasks by the value of `dataset.target`, which tells the readers what a label is.
_TASKS = {"classes": "classification:Classification", "numbers": "regression:Regression"}


class Tested(NamedTuple):
    """A fitted model's test results. Fields that `Outcome` also has are copied into it."""

    scores: dict[str, float]
    score_denominators: dict[str, int]
    confusion: list[list]
    answers: Any  # the model's `Answers` for the test rows
    flaw: str | None  # the status of a fit that is sound but useless
    predictions: dict[str, Any]  # for real data, the columns of predictions.csv from `label` on


@dataclass
class Task(ABC):
    """A kind of learning problem.

    Attributes
    ----------
    scale : str
        The value of `dataset.scale`.
    test_scores, training_scores : tuple of str
        The scores that every trial records, whatever the metrics.
    baseline_name : str
        The model that has learnt nothing, as the subject of a sentence.
    """

    scale: str
    test_scores: ClassVar[tuple[str, ...]]
    training_scores: ClassVar[tuple[str, ...]]
    baseline_name: ClassVar[str]

    @abstractmethod
    def default_metric(self, config: SweepConfig) -> str: ...

    @abstractmethod
    def check(self, config: SweepConfig, dataset: Dataset) -> None:
        """Refuse, before any training, a metric or inner folds that the data do not allow."""

    @abstractmethod
    def test(self, model: Any, dataset: Dataset, split: Split, metrics: Sequence[Metric]) -> Tested:
        """Compute all scores from one prediction of the test rows."""

    @abstractmethod
    def baseline(self, metric: Metric, run: SavedRun) -> float | None:
        """The score of the model that has learnt nothing, or None for an uncommon metric."""

    @abstractmethod
    def tolerates(self, column: str, saved: float, outcome: Outcome) -> bool:
        """Whether rounding errors can explain how far the new score is from the saved one."""

    def wrap(self, estimator: Any) -> Any:
        """The model that is trained for a solver's estimator."""
        return estimator

    def remedies(self, metric: Metric, run: SavedRun) -> str:
        """What to try when no solver beats the baseline."""
        return (
            "Try another kernel or a wider grid. If that does not help, the features may say "
            "little about the labels."
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return self.test_scores + self.training_scores

    def metrics(self, config: SweepConfig, positive: Any = None) -> tuple[Metric, ...]:
        """The metrics that a sweep asks for. The first ranks and tunes."""
        named = config.metrics or [Metric(self.default_metric(config))]
        return tuple(metric.for_class(positive) for metric in named)


def task_of(config: SweepConfig) -> Task:
    name = _TASKS.get(str(config.dataset.get("target")), _TASKS["classes"])
    return pkgutil.resolve_name(f"{__package__}.{name}")(config.dataset.get("scale", "none"))


def tests_one_row(dataset: Dataset) -> bool:
    return isinstance(dataset.protocol, LeaveOneOut)
