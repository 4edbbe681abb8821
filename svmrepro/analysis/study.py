"""All that is computed from the runs of one sweep on many data sets."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from svmrepro.analysis import across_datasets
from svmrepro.analysis.sweep import Analysis
from svmrepro.columns.metrics import Metric


@dataclass(frozen=True)
class StudyAnalysis:
    sweeps: dict[str, Analysis]  # by data set

    @property
    def first(self) -> Analysis:
        return next(iter(self.sweeps.values()))

    @property
    def metric(self) -> Metric:
        return self.metrics[0]

    @cached_property
    def metrics(self) -> list[Metric]:
        """The scores that were asked for. The positive class is each data set's own."""
        return [metric._replace(positive=None) for metric in self.first.run.metrics]

    @cached_property
    def positives(self) -> dict[str, str]:
        """The positive class by data set, if any metric depends on it."""
        return {name: one.positive for name, one in self.sweeps.items() if one.positive is not None}

    @property
    def solvers(self) -> list[str]:
        return list(self.first.run.config.solver)

    @property
    def control(self) -> str | None:
        return self.first.run.config.control

    @cached_property
    def best(self) -> pd.DataFrame:
        """Each solver's best setting, by `dataset` and `solver`. It is NaN if all fits failed."""
        solvers = pd.Index(self.solvers, name="solver")
        each = {
            name: one.best.set_index("solver").reindex(solvers) for name, one in self.sweeps.items()
        }
        return pd.concat(each, names=["dataset"])

    def by_dataset(self, column: str) -> pd.DataFrame:
        """A column of `best`, with a row for each data set and a column for each solver."""
        values = self.best[column].to_numpy(float).reshape(len(self.sweeps), -1)
        return pd.DataFrame(values, list(self.sweeps), self.solvers)

    @cached_property
    def failed(self) -> pd.DataFrame:
        return self.by_dataset("n_failed") != 0

    def ranks(self, metric: Metric) -> pd.DataFrame:
        return across_datasets.ranks(self.by_dataset(metric.column), self.failed)

    @cached_property
    def mean_ranks(self) -> pd.DataFrame:
        return across_datasets.mean_ranks(self.ranks(self.metric))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        scores = self.by_dataset(self.metric.column)
        return across_datasets.pairs(scores, self.failed, self.control)

    def csv_tables(self) -> dict[str, pd.DataFrame]:
        names = {self.metric.column: "score", f"{self.metric.column}_sd": "sd"}
        further = [metric.column + end for metric in self.metrics[1:] for end in ("", "_sd")]
        datasets = self.best[[*names, *further]].astype(float).rename(columns=names).reset_index()
        if self.positives:
            datasets["positive"] = datasets["dataset"].map(self.positives)
        return {
            "datasets.csv": datasets,
            "ranks.csv": self.mean_ranks,
            "pairs.csv": self.pairs.drop(columns="ahead"),
        }
