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
        return self.first.metric

    @cached_property
    def datasets(self) -> pd.DataFrame:
        """The score of each solver's best setting on each data set; NaN if it has none."""
        solvers, score = pd.Index(self.first.run.config.solver, name="solver"), self.metric.column
        columns = {score: "score", f"{score}_sd": "sd"}
        by_dataset = {
            name: sweep.best.set_index("solver").reindex(solvers)[list(columns)].astype(float)
            for name, sweep in self.sweeps.items()
        }
        return pd.concat(by_dataset, names=["dataset"]).rename(columns=columns).reset_index()

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The scores that are compared: a row for each data set, and a column for each solver.

        A solver with no score at all is left out, and then each data set where another has none.
        """
        table = self.datasets.pivot(index="dataset", columns="solver", values="score")
        table = table.loc[list(self.sweeps), list(self.first.run.config.solver)]
        return table.dropna(axis=1, how="all").dropna()

    @property
    def is_comparable(self) -> bool:
        return len(self.scores) > 0 and self.scores.shape[1] > 1

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return across_datasets.mean_ranks(self.scores).dropna()

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return across_datasets.pairs(self.scores if self.is_comparable else self.scores.iloc[:, :0])

    def csv_tables(self) -> dict[str, pd.DataFrame]:
        return {"datasets.csv": self.datasets, "ranks.csv": self.ranks, "pairs.csv": self.pairs}
