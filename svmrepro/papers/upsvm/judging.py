"""What the tests of all the UPSVM paper's claims share. docs/methods.md states the tests."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from svmrepro.analysis.summary import is_saturated, n_finished
from svmrepro.analysis.sweep import Analysis
from svmrepro.common.text import listing
from svmrepro.report.wording import setting, solver_name, value

HOLDS = "holds"
DIRECTION_ONLY = "holds in direction only"
UNCLEAR = "unclear"
FAILS = "does not hold"
NOT_JUDGED = "not judged"

CS = [1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0]
PROXIMAL = ["psvm", "upsvm"]
# Where the paper has figures for SMO.
LINEAR_SMO_CS, KERNEL_SMO_CS = CS[2:], CS[3:]

Finding = tuple[str, str]  # what we measured, and the verdict


class UnmeasuredError(Exception):
    """The run lacks something that a claim speaks of."""


@dataclass(frozen=True)
class Claim:
    """`test` takes the analysis of `preset`, and the name of the solver that stands for SMO."""

    name: str
    preset: str
    statement: str
    test: Callable[[Analysis, str], Finding]

    def judge(self, analyses: dict[str, Analysis], smo: str) -> Finding:
        analysis = analyses[self.preset]
        if analysis.comparison is None:
            return "This run is not compared with the paper.", NOT_JUDGED
        try:
            return self.test(analysis, smo)
        except UnmeasuredError as lacking:
            return f"Needs {lacking}.", NOT_JUDGED


def trained(analysis: Analysis, solver: str, Cs: list[float]) -> pd.DataFrame:
    """The solver's rows of the summary at these values of C."""
    summary = analysis.summary
    settings = summary[(summary["solver"] == solver) & (n_finished(summary) >= 2)].set_index("C")
    if absent := [C for C in Cs if C not in settings.index]:
        raise UnmeasuredError(f"{solver_name(solver)} at C = {listing(map(value, absent))}")
    return settings.loc[Cs]


def unsaturated(analysis: Analysis, solver: str, Cs: list[float]) -> pd.DataFrame:
    settings = trained(analysis, solver, Cs)
    if saturated := list(settings.index[is_saturated(settings)]):
        first = setting({"solver": solver, "C": saturated[0]})
        raise UnmeasuredError(f"fits of {first} that do not saturate")
    return settings


def accuracies(analysis: Analysis, solver: str, Cs: list[float]) -> np.ndarray:
    return unsaturated(analysis, solver, Cs)["accuracy"].to_numpy()
