"""Everything that is computed once from a saved run, for tables, figures and claims to share."""

from dataclasses import dataclass

import pandas as pd

from svmrepro.datasets import bayes_accuracy
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.report.best import best_cells, paired_differences
from svmrepro.report.comparison import compare
from svmrepro.report.summary import CELL, plane_variances, summarize, usable


@dataclass(frozen=True)
class Preset:
    title: str
    accuracy_table: int
    variance_table: int | None = None

    @property
    def tables(self) -> list[int]:
        return [number for number in (self.accuracy_table, self.variance_table) if number]


PRESETS = {
    "circles": Preset("Example 1: circles", 2, 3),
    "gaussians": Preset("Example 2: Gaussians", 4),
    "circles_by_area": Preset("Example 1, uniform over the area", 2, 3),
    "gaussians_as_printed": Preset("Example 2, covariance as printed", 4),
}


@dataclass(frozen=True)
class Analysis:
    run: SavedRun
    trials: pd.DataFrame  # in the user's order of solvers, then by σ², C and repeat
    summary: pd.DataFrame
    best: pd.DataFrame  # a row of the summary for each solver, the most accurate first
    differences: pd.DataFrame
    variances: pd.DataFrame  # no rows unless the classifiers are linear, on two generated features
    bayes: float | None
    preset: Preset | None  # None where the paper's comparison does not apply
    comparison: pd.DataFrame | None

    @property
    def data(self) -> dict:
        """What was read, for real data; empty for generated data."""
        return self.run.manifest.get("data") or {}

    @property
    def title(self) -> str:
        if self.preset:
            return self.preset.title
        return str(self.data.get("source", self.run.config["dataset"]["name"]))

    @property
    def left_out(self) -> str | None:
        """Why a preset of the paper is not compared with it."""
        return self.run.manifest["paper"]["left_out"]

    @property
    def machines(self) -> list[str]:
        """The kinds of CPU that the trials were timed on."""
        return self.run.manifest.get("machines") or [self.run.manifest["cpu"]]

    @property
    def repeats(self) -> int:
        return self.trials["repeat"].nunique()

    @property
    def solvers(self) -> list[str]:
        return list(self.summary["solver"].unique())

    @property
    def widths(self) -> list[float]:
        return sorted(self.summary["sigma2"].dropna().unique())

    @property
    def usable_variances(self) -> pd.DataFrame:
        if self.variances.empty:
            return self.variances
        return self.variances.dropna(subset="variance").merge(usable(self.summary)[CELL])


def analyse(run: SavedRun) -> Analysis:
    trials = _in_order(run.trials, [str(solver) for solver in run.config["solver"]])
    data = run.manifest.get("data")
    overlap = 1 / (data["folds"] - 1) if data and data["folds"] else 0
    summary = summarize(trials, overlap)
    best = best_cells(summary)
    differences = paired_differences(trials, best, overlap)
    # Folds share most of their rows, so the spread of their planes is not the paper's variance.
    variances = plane_variances(trials.iloc[:0] if data else trials)
    paper = run.manifest["paper"]
    preset = None if paper["left_out"] else PRESETS.get(paper["preset"])
    comparison = compare(summary, variances, preset.tables) if preset else None
    bayes = bayes_accuracy(run.config["dataset"])
    return Analysis(run, trials, summary, best, differences, variances, bayes, preset, comparison)


def _in_order(trials: pd.DataFrame, solvers: list[str]) -> pd.DataFrame:
    trials = trials.astype({"solver": str, "C": float, "sigma2": float})
    rank = trials["solver"].map({solver: place for place, solver in enumerate(solvers)})
    ordered = trials.assign(rank=rank).sort_values(["rank", "solver", "sigma2", "C", "repeat"])
    return ordered.drop(columns="rank").reset_index(drop=True)
