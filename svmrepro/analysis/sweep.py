"""All that is computed from one saved sweep, for its tables, sentences and figures to share."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from svmrepro.analysis.best import best_settings, paired_differences
from svmrepro.analysis.summary import SCORE, SCORES, axes_of, summarize, usable
from svmrepro.analysis.variances import coefficient_variances
from svmrepro.datasets import DataSummary, bayes_accuracy
from svmrepro.harness.axes import axis_columns, setting_columns
from svmrepro.harness.storage.run_folder import SavedRun


@dataclass(frozen=True)
class Analysis:
    run: SavedRun
    title: str
    score: str  # the column by which the settings are ranked
    trials: pd.DataFrame  # in the user's order of solvers, with the first axis changing fastest
    summary: pd.DataFrame
    best: pd.DataFrame
    differences: pd.DataFrame
    variances: pd.DataFrame
    comparison: pd.DataFrame | None = None  # a paper's figures, as `verdicts.compare` judged them

    @property
    def data(self) -> DataSummary | None:
        """What was read from a real data set. Generated data have no such summary."""
        return self.run.manifest.data

    @property
    def folds(self) -> int:
        return (self.data and self.data.folds) or 0

    @property
    def repeats(self) -> int:
        return self.trials["repeat"].nunique()

    @property
    def solvers(self) -> list[str]:
        return list(self.summary["solver"].unique())

    @cached_property
    def bayes(self) -> float | None:
        return bayes_accuracy(self.run.config.dataset)

    @cached_property
    def swept_axes(self) -> list[str]:
        """The axes that take more than one value."""
        return [axis for axis in axis_columns(self.summary) if self.summary[axis].nunique() > 1]

    @property
    def main_axis(self) -> str:
        """The axis that runs across the tables and the figures."""
        return [*self.swept_axes, *axis_columns(self.summary)][0]

    def only_usable(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Keep the frame's rows that belong to a usable setting."""
        return frame.merge(usable(self.summary)[setting_columns(frame)]) if len(frame) else frame

    def at_best(self, frame: pd.DataFrame, free_axes: Iterable[str]) -> pd.DataFrame:
        """Keep the rows that agree with their solver's best setting on all axes but these."""
        fixed = [axis for axis in self.swept_axes if axis not in free_axes]
        return frame.merge(self.best[["solver", *fixed]]) if fixed else frame

    def csv_tables(self) -> dict[str, pd.DataFrame]:
        """Return the report's CSV tables by file name, without those that have no rows."""
        summary, axes = self.summary, axes_of(self.summary)
        best = [*setting_columns(summary), *(a.converted[0] for a in axes if a.converted)]
        best += [f"{score}{suffix}" for score in SCORES for suffix in ("", "_se")]
        # The first release had no such column, and its folders must still verify.
        unused = [] if summary["n_inexact"].any() else ["n_inexact"]
        frames = {
            "summary.csv": summary.drop(columns=unused),
            "best.csv": self.best[[*best, "seconds", "status", "edge"]].reset_index(drop=True),
            "differences.csv": self.differences,
            "comparison.csv": self.comparison,
        }
        return {name: frame for name, frame in frames.items() if frame is not None and len(frame)}


def analyse(run: SavedRun, score: str = SCORE) -> Analysis:
    rank = {solver: place for place, solver in enumerate(run.config.solver)}
    trials = with_setting_types(run.trials).assign(rank=run.trials["solver"].map(rank))
    trials = trials.sort_values(["rank", "solver", *reversed(axis_columns(trials)), "repeat"])
    trials = trials.drop(columns="rank").reset_index(drop=True)
    data = run.manifest.data
    overlap = 1 / (data.folds - 1) if data and data.folds else 0
    summary = summarize(trials, overlap)
    best = best_settings(summary, score)
    differences = paired_differences(trials, best, overlap)
    # Folds share most of their samples, so their planes would understate the variance.
    variances = coefficient_variances(trials.iloc[:0] if data else trials)
    title = data.source if data else run.config.dataset["name"]
    return Analysis(run, title, score, trials, summary, best, differences, variances)


def with_setting_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Give the setting columns one type, whether the frame was read from a file or just trained."""
    numbers = {axis.column: float for axis in axes_of(frame) if axis.logarithmic}
    return frame.astype({"solver": str, **numbers})
