"""Ratios of median times, with intervals that are meant to cover another run of the same sweep.

Besides the spread over the repeats, two things change between runs and not within one. Memory
layout, clock speed and the other core's work shift a ratio a little. Other programs interrupt a
long fit every time, but a short one so seldom that its median does not move.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from svmrepro.analysis.summary import finished
from svmrepro.analysis.sweep import Analysis
from svmrepro.papers.upsvm.comparison import published
from svmrepro.papers.upsvm.judging import PLATT, smo_of_kind
from svmrepro.papers.upsvm.presets import EXAMPLES

BETWEEN_RUNS = 0.1
_INTERRUPTED = 1.5  # a fit of UPSVM that takes this many times its median
# Our copy lacks one of the two times in each of these ratios, but the paper's text gives them.
_IN_THE_TEXT = {("gaussians", 10.0): 4.0, ("gaussians", 100.0): 38.0}


class Ratios(NamedTuple):
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def ratios(analysis: Analysis, above: pd.DataFrame, below: pd.DataFrame) -> Ratios:
    """Divide the times of some rows of the summary by those of as many others."""
    (top, top_down, top_up), (bottom, bottom_down, bottom_up) = (
        _log_times(analysis, settings) for settings in (above, below)
    )
    between = np.log1p(BETWEEN_RUNS)
    down = np.sqrt(top_down**2 + bottom_up**2 + between**2)
    up = np.sqrt(top_up**2 + bottom_down**2 + between**2)
    return Ratios(*np.exp([top - bottom, top - bottom - down, top - bottom + up]))


def over_upsvm(analysis: Analysis) -> pd.DataFrame:
    """Each setting's time over UPSVM's at the same C, with the paper's ratio where it has one."""
    settings = replace(analysis, hides_saturated=True).shown
    upsvm = settings[settings["solver"] == "upsvm"].set_index("C")
    if not upsvm.index.is_unique:
        upsvm = upsvm.iloc[:0]
    others = settings[(settings["solver"] != "upsvm") & settings["C"].isin(upsvm.index)]
    found = ratios(analysis, others, upsvm.loc[others["C"]])
    frame = others[["solver", "C"]].assign(ratio=found.value, low=found.low, high=found.high)
    paper = paper_over_upsvm(analysis).replace({"solver": {"smo": smo_of_kind(analysis, PLATT)}})
    return frame.merge(paper, how="left")


def paper_over_upsvm(analysis: Analysis) -> pd.DataFrame:
    """The paper's ratios for `solver` and `C`, if the run is compared with the paper."""
    preset, paper = analysis.run.manifest.paper.preset, published()
    tables = EXAMPLES[preset].tables if preset and analysis.comparison is not None else ()
    paper = paper[paper["table"].isin(tables) & (paper["quantity"] == "time_normalized")]
    times = pd.to_numeric(paper["paper"], errors="coerce")
    upsvm = times[paper["solver"] == "upsvm"].set_axis(paper.loc[paper["solver"] == "upsvm", "C"])
    paper = paper[["solver", "C"]].assign(paper=times / paper["C"].map(upsvm))
    for (example, C), ratio in _IN_THE_TEXT.items():
        paper.loc[(paper["solver"] == "smo") & (paper["C"] == C) & (example == preset), "paper"] = (
            ratio
        )
    return paper[paper["solver"] != "upsvm"].dropna()


def _log_times(analysis: Analysis, settings: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """The logarithms of the medians, and how far below and above them the truth may lie."""
    median, low, high = np.log(
        settings[["seconds", "seconds_low", "seconds_high"]].to_numpy(float).T
    )
    # Fewer than six repeats set no limits to a median.
    low, high = np.nan_to_num(low, nan=-np.inf), np.nan_to_num(high, nan=np.inf)
    return median, median - low + _delay(analysis, np.exp(median)), high - median


def _delay(analysis: Analysis, seconds: np.ndarray) -> np.ndarray:
    """The logarithm of the factor by which interruptions may have stretched medians this long.

    UPSVM does the same work in every repeat, so its slow fits show how often interruptions came,
    and its mean over its median shows what they cost a fit that meets all of them.
    """
    trials = finished(analysis.trials[analysis.trials["solver"] == "upsvm"])
    times = trials[f"{analysis.summary['time_basis'].iloc[0]}_seconds"]
    if times.empty:
        return np.zeros_like(seconds)
    relative = times / times.groupby(trials["C"], dropna=False).transform("median")
    chance = np.minimum(1, (relative > _INTERRUPTED).mean() * seconds / times.median())
    return chance * np.log(max(relative.mean(), 1))
