"""What the tests of all the UPSVM paper's claims share. docs/reproduction.md states them."""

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

# A solver's rule says which SMO it is, and not its name.
PLATT, MODERN = "Platt's SMO", "second-order SMO"
_RULES = {"platt": PLATT, "second_order": MODERN}
_BY_DEFAULT = {"smo": "second_order", "smo_platt": "platt"}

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


def smo_kinds(analysis: Analysis) -> dict[str, str]:
    """`PLATT` or `MODERN` for each of the run's solvers that is one of them."""
    recipes = analysis.run.config.solver
    rules = {
        name: str(recipes[name].get("selection", rule))
        for name, rule in _BY_DEFAULT.items()
        if name in recipes
    }
    return {name: _RULES[rule] for name, rule in rules.items() if rule in _RULES}


def smo_of_kind(analysis: Analysis, kind: str) -> str:
    """The name of the solver of this kind. Without one it is `kind`, for a sentence to name."""
    return next((name for name, its in smo_kinds(analysis).items() if its == kind), kind)


def renamed_smos(analysis: Analysis) -> list[str]:
    """A sentence for each SMO whose rule is not the one that its name suggests."""
    recipes, kinds = analysis.run.config.solver, smo_kinds(analysis)
    return [
        f"In this run, the solver {name} has selection={recipes[name]['selection']}, so the claims "
        f"count it as {kinds.get(name, f'neither {PLATT} nor {MODERN}')}."
        for name, rule in _BY_DEFAULT.items()
        if recipes.get(name, {}).get("selection", rule) != rule
    ]
