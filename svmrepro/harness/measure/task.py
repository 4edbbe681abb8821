"""What the harness and the reports ask of a kind of learning problem, such as classification."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from svmrepro.columns.metrics import Metric

if TYPE_CHECKING:
    from svmrepro.datasets import Dataset, Split
    from svmrepro.harness.measure.outcome import Outcome
    from svmrepro.harness.settings import SweepConfig


class Tested(NamedTuple):
    """How a fitted model did. The fields with the names of `Outcome`'s go into it."""

    scores: dict[str, float]
    score_denominators: dict[str, int]
    confusion: list[list]
    answers: Any  # the model's `Answers` for the test rows
    flaw: str | None  # the status of a fit that is sound but useless
    predictions: dict[str, Any]  # for real data, the columns of predictions.csv from `label` on


class Task(ABC):
    """A kind of learning problem. It holds no state.

    Attributes
    ----------
    solver_noun : str
        What its solvers are called.
    test_scores, training_scores : tuple of str
        The scores that every trial records, whatever the metrics.
    baseline_name : str
        The model that has learnt nothing, as the subject of a sentence.
    """

    solver_noun: str
    test_scores: tuple[str, ...]
    training_scores: tuple[str, ...]
    baseline_name: str

    @abstractmethod
    def accepts(self, estimator: Any) -> bool: ...

    @abstractmethod
    def default_metric(self, config: SweepConfig) -> str: ...

    @abstractmethod
    def check(self, config: SweepConfig, dataset: Dataset) -> None:
        """Refuse, before any training, a metric or inner folds that the data do not allow."""

    @abstractmethod
    def test(self, model: Any, dataset: Dataset, split: Split, metrics: Sequence[Metric]) -> Tested:
        """Compute all scores from one prediction of the test rows."""

    @abstractmethod
    def baseline(self, metric: Metric, tested: Mapping[str, int], largest: str) -> float | None:
        """The score of the model that has learnt nothing, or None for an uncommon metric."""

    @abstractmethod
    def tolerates(self, column: str, saved: float, outcome: Outcome) -> bool:
        """Whether other rounding errors may explain the step from a saved score to this one."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.test_scores + self.training_scores

    def metrics(self, config: SweepConfig, positive: Any = None) -> tuple[Metric, ...]:
        """The metrics that a sweep asks for. The first ranks and tunes."""
        named = config.metrics or [Metric(self.default_metric(config))]
        return tuple(metric.for_class(positive) for metric in named)


def task_of(config: SweepConfig) -> Task:
    """The task of a sweep, of which there is one kind."""
    from svmrepro.harness.measure.classification import Classification

    return Classification()
