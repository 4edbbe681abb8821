"""All that is computed from one saved sweep, for its tables, sentences and figures to share."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from svmrepro.analysis.across_datasets import compared
from svmrepro.analysis.best import best_settings, in_order_of_rank, paired_differences
from svmrepro.analysis.choices import inferred_grid
from svmrepro.analysis.correction import corrected_trials
from svmrepro.analysis.summary import (
    at_largest_size,
    axes_of,
    finished,
    is_saturated,
    score_statistics,
    scored,
    sort_by,
    summarize,
)
from svmrepro.analysis.variances import coefficient_variances
from svmrepro.columns.axes import GAMMA, SIGMA2, axis_columns, other_width, setting_columns
from svmrepro.columns.metrics import Metric
from svmrepro.columns.ranking import TIE
from svmrepro.datasets import DataSummary, bayes_accuracy
from svmrepro.datasets.protocols import Protocol
from svmrepro.harness.grids import Grid
from svmrepro.harness.measure.task import Task, task_of
from svmrepro.harness.storage.run_folder import SavedRun


class Family(NamedTuple):
    """Solvers that can share a table or a panel, because they have the same first swept axis.

    Solvers that take no swept axis at all belong to the first family.
    """

    across: str
    others: list[str]  # the further swept axes that any of them takes
    solvers: list[str]

    def rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame["solver"].isin(self.solvers)]


@dataclass(frozen=True)
class Analysis:
    """In these frames, a run with kernel.gamma has `gamma` as its axis, and no `sigma2`."""

    run: SavedRun
    title: str
    trials: pd.DataFrame  # in the user's order of solvers, with the first axis changing fastest
    summary: pd.DataFrame
    best: pd.DataFrame  # in the order of rank, with corrected scores. Its index is the summary's
    uncorrected: list[str]  # the solvers whose best score could not be corrected for its bias
    differences: pd.DataFrame
    variances: pd.DataFrame
    grids: dict[str, Grid]  # by solver
    comparison: pd.DataFrame | None = None  # a paper's figures, shown below ours
    hides_saturated: bool = False  # as the UPSVM paper does, which prints N/A for them

    @property
    def data(self) -> DataSummary | None:
        """What was read from a real data set. Generated data have no such summary."""
        return self.run.manifest.data

    @property
    def protocol(self) -> Protocol:
        return _protocol(self.run)

    @property
    def metric(self) -> Metric:
        """The score by which the settings are ranked."""
        return self.run.metric

    @property
    def score(self) -> str:
        return self.metric.column

    @property
    def task(self) -> Task:
        return task_of(self.run.config)

    @property
    def is_tuned(self) -> bool:
        return bool(self.run.config.tune)

    @property
    def overlaps(self) -> bool:
        """Whether the repeats share samples, so that the intervals are corrected."""
        return self.protocol.overlap > 0

    @property
    def has_intervals(self) -> bool:
        return self.repeats > 1 and not math.isnan(self.protocol.overlap)

    @property
    def corrected(self) -> list[str]:
        """The solvers whose best score differs from their best setting's plain mean."""
        plain = self.summary.loc[self.best.index, self.score]
        return list(self.best["solver"][abs(plain - self.best[self.score]) > TIE])

    @cached_property
    def shown(self) -> pd.DataFrame:
        """The settings whose numbers the tables and figures show."""
        settings = scored(self.summary)
        return settings[~is_saturated(settings)] if self.hides_saturated else settings

    @cached_property
    def metrics(self) -> list[Metric]:
        """The scores to show: those asked for, and then the task's own, if any trial has them."""
        asked = {metric.column: metric for metric in self.run.metrics}
        own = [c for c in self.task.test_scores if c in asked or self.summary[c].notna().any()]
        if asked.keys() <= set(own):
            return list(map(Metric, own))
        return [*asked.values(), *(Metric(c) for c in own if c not in asked)]

    @cached_property
    def positive(self) -> str | None:
        """The positive class, if any metric depends on it."""
        return next((m.positive for m in self.run.metrics if m.positive is not None), None)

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

    @cached_property
    def families(self) -> list[Family]:
        taken = self.summary.groupby("solver", sort=False)[self.swept_axes].count() > 0
        first_axis = {
            solver: next((axis for axis in self.swept_axes if taken[axis][solver]), self.main_axis)
            for solver in self.solvers
        }
        families = []
        for across in self.swept_axes or [self.main_axis]:
            if solvers := [solver for solver in self.solvers if first_axis[solver] == across]:
                others = [a for a in self.swept_axes if a != across and taken[a][solvers].any()]
                families.append(Family(across, others, solvers))
        return families

    def family_of(self, solver: str) -> Family:
        return next(family for family in self.families if solver in family.solvers)

    @cached_property
    def best_confusions(self) -> pd.DataFrame | None:
        """The `count` of each `label` and `predicted` label at each solver's best setting."""
        if self.run.confusions is None or self.best.empty:
            return None
        settings = self.best[setting_columns(self.best)]
        return settings.merge(with_setting_types(self.run.confusions))

    def only_shown(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Keep the frame's rows that belong to a setting that is shown."""
        return frame.merge(self.shown[setting_columns(frame)]) if len(frame) else frame

    def at_best(self, frame: pd.DataFrame, free_axes: Iterable[str]) -> pd.DataFrame:
        """Keep the rows that agree with their solver's best setting on all axes but these."""
        fixed = [axis for axis in self.swept_axes if axis not in free_axes]
        return frame.merge(self.best[["solver", *fixed]]) if fixed else frame

    def csv_tables(self) -> dict[str, pd.DataFrame]:
        """Return the report's CSV tables by file name, without those that have no rows."""
        summary, axes = self.summary, axes_of(self.summary)
        best = [*setting_columns(summary), *(a.converted[0] for a in axes if a.converted)]
        own, scores = self.task.test_scores, _scores(self.run)
        best += [f"{score}{suffix}" for score in own for suffix in ("", "_se")]
        best += ["seconds", "status", "edge"]
        best += [f"{score}{suffix}" for score in scores[len(own) :] for suffix in ("", "_se")]
        best += [f"{score}_sd" for score in scores]
        plain = summary.loc[self.best.index].assign(
            edge=self.best["edge"], corrected=self.best[self.score]
        )
        best.append("corrected")
        positive = {} if self.positive is None else {"positive": self.positive}
        frames = {
            "summary.csv": _with_sigma2(summary).assign(**positive),
            "best.csv": _with_sigma2(plain[best].reset_index(drop=True)).assign(**positive),
            "differences.csv": self.differences,
            "comparison.csv": self.comparison,
        }
        return {name: frame for name, frame in frames.items() if frame is not None and len(frame)}


def analyse(run: SavedRun) -> Analysis:
    """Summarise a run, and rank its settings."""
    rank = {solver: place for place, solver in enumerate(run.config.solver)}
    trials = with_setting_types(run.trials).assign(rank=run.trials["solver"].map(rank))
    trials = sort_by(trials, ["rank", "solver", *reversed(axis_columns(trials)), "repeat"])
    trials = trials.drop(columns="rank").reset_index(drop=True)
    data = run.manifest.data
    overlap, scores = _protocol(run).overlap, _scores(run)
    summary = summarize(trials, overlap, scores)
    summary = summary.astype(trials.dtypes[axis_columns(trials)].to_dict())
    grids = run.manifest.grids or {}
    grids = {
        s: grids.get(s) or inferred_grid(run.config, s, trials) for s in summary["solver"].unique()
    }
    candidates = at_largest_size(summary)
    best = best_settings(candidates, run.metric.column, at_largest_size(trials), grids)
    best, best_trials, uncorrected = _corrected(run, trials, candidates, best)
    pairs = compared(best["solver"], run.config.control)
    differences = paired_differences(best_trials, pairs, overlap, scores)
    # Folds share most of their samples, so their planes would understate the variance.
    variances = coefficient_variances(trials.iloc[:0] if data else trials)
    title = data.source if data else run.config.dataset["name"]
    return Analysis(run, title, trials, summary, best, uncorrected, differences, variances, grids)


def _corrected(
    run: SavedRun, trials: pd.DataFrame, summary: pd.DataFrame, best: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The best settings and their trials with corrected scores, and the uncorrected solvers."""
    data, best, done, uncorrected = run.manifest.data, best.copy(), [trials.iloc[:0]], []
    scores = list(dict.fromkeys([run.metric.column, *_scores(run)]))
    parts = None if run.parts is None else with_setting_types(run.parts)
    # The repeats of a holdout or a test file share test rows, so they cannot serve as units.
    folds = (data.folds or 1) if data else None
    sound = summary[summary["n_failed"] == 0]
    for row, solver in best["solver"].items():
        others = sound.index[(sound["solver"] == solver) & (sound.index != row)]
        own = corrected_trials(trials, summary.loc[[row, *others]], scores, parts, folds)
        if own is None:
            own = trials.merge(summary.loc[[row], setting_columns(summary)])
            uncorrected.append(solver)
        statistics = score_statistics(finished(own), scores, _protocol(run).overlap)
        best.loc[row, list(statistics)] = list(statistics.values())
        done.append(own)
    return in_order_of_rank(best, run.metric.column), pd.concat(done), uncorrected


def _scores(run: SavedRun) -> list[str]:
    asked = (metric.column for metric in run.metrics)
    return list(dict.fromkeys([*task_of(run.config).test_scores, *asked]))


def _protocol(run: SavedRun) -> Protocol:
    return run.manifest.data.protocol if run.manifest.data else Protocol()


def _with_sigma2(frame: pd.DataFrame) -> pd.DataFrame:
    """Add σ² to a table that has only γ, so that every CSV table has both."""
    if SIGMA2.column not in frame:
        frame = frame.copy()
        place = list(frame).index(GAMMA.column)
        frame.insert(place, SIGMA2.column, other_width(frame[GAMMA.column]))
    return frame


def with_setting_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Give the setting columns one type, whether the frame was read from a file or just trained.

    A run's own tables have `gamma` only if it was given, and then it replaces `sigma2` as the axis.
    """
    if GAMMA.column in frame:
        frame = frame.drop(columns=SIGMA2.column, errors="ignore")
    numbers = {axis.column: float for axis in axes_of(frame) if axis.logarithmic}
    # A column of floats could not be merged with one that also holds words.
    cells = {axis.column: object for axis in axes_of(frame) if not axis.logarithmic}
    return frame.astype({"solver": str, **numbers, **cells})
