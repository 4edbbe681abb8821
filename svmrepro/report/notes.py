"""Notes on how far a run can be trusted: its fits that had problems, and how it was measured."""

import pandas as pd

from svmrepro.analysis.summary import PROBLEMS
from svmrepro.analysis.sweep import Analysis
from svmrepro.columns.axes import PARAMETER_PREFIX
from svmrepro.columns.axes import axis as axis_named
from svmrepro.columns.cells import in_order
from svmrepro.common.text import count
from svmrepro.report.document import Bullets, Section
from svmrepro.report.wording import axis_values, solver_name

# What happened to a fit of each status, and what to do about it.
_PROBLEMS = {
    "failed": ("failed", "They enter no result. trials.csv has the errors."),
    "not_converged": ("did not converge", "Lower C, or raise the solver's max_iter."),
    "inexact": (
        "may be inexact",
        "Rounding errors were too large, or the kernel is not positive semi-definite. Lower C, "
        "scale the features, or choose another kernel.",
    ),
    "saturated": ("saturated", "Their multipliers are at the bound C. Use a larger C."),
    "one_class": ("predicted one class", "Use a larger C."),
}
_TIME_BASES = {
    "solve": "Times are medians of the solve alone: with the kernel matrix, and without input "
    "validation, compilation and prediction.",
    "fit": "Times are medians of the whole call to fit, for every solver, because an outside "
    "estimator does not report its solve time.",
    "tuned": "Times are medians of the tuning and the final fit together, without imputing and "
    "scaling.",
}


def run_cautions(analyses: list[Analysis]) -> list[str]:
    """Warn of failed fits, and of times that come from different kinds of CPU."""
    notes = []
    statuses = pd.concat([analysis.trials["status"] for analysis in analyses])
    if failed := int((statuses == "failed").sum()):
        notes.append(f"{failed:,} of {count(len(statuses), 'fit')} failed, and enter no result.")
    mixed = [cpu for each in map(_machines, analyses) if len(each) > 1 for cpu in each]
    if mixed:
        notes.append(
            f"Warning: the times come from different machines ({'; '.join(dict.fromkeys(mixed))}). "
            "For times that can be compared, run again on one kind of machine with resume=false."
        )
    return notes


def problem_fits(analysis: Analysis, problems: list[str] = PROBLEMS) -> list[str]:
    """Write one note for each kind of problem, with where it happened and the remedy."""
    notes = []
    for problem in problems:
        counts = analysis.summary[f"n_{problem}"]
        if counts.any():
            what, advice = _PROBLEMS[problem]
            solvers = analysis.summary[counts > 0].groupby("solver", sort=False)
            places = "; ".join(_place(analysis, str(solver), rows) for solver, rows in solvers)
            advice += _further_remedy(analysis, problem)
            notes.append(f"{count(counts.sum(), 'fit')} {what}: {places}. {advice}")
    return notes


def unsure_fits(analyses: dict[str, Analysis]) -> list[str]:
    """The notes for a paper's sweeps, in which saturated and one-class fits are expected."""
    problems = ["failed", "not_converged", "inexact"]
    return [f"{name}: {n}" for name, one in analyses.items() for n in problem_fits(one, problems)]


def provenance(analysis: Analysis) -> Section:
    manifest = analysis.run.manifest
    versions = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
    facts = [
        f"Seed {analysis.run.config.seed}, {count(analysis.repeats, 'repeat')}. "
        "Within a repeat, every setting has the same data.",
        _TIME_BASES["tuned" if analysis.is_tuned else analysis.summary["time_basis"].iloc[0]],
        f"CPU: {'; '.join(_machines(analysis))}. BLAS: {manifest.blas}.",
        f"Versions: {versions}.",
    ]
    return Section("How it was measured", [Bullets(facts)], in_terminal=False)


def _machines(analysis: Analysis) -> list[str]:
    """List the kinds of CPU that the trials were timed on."""
    return analysis.run.manifest.machines or [analysis.run.manifest.cpu]


def _further_remedy(analysis: Analysis, problem: str) -> str:
    config = analysis.run.config
    if problem == "not_converged" and config.dataset.get("scale") == "none":
        return " Unscaled features slow a solver: try dataset.scale=standard."
    if problem == "one_class" and not config.class_weight:
        return " For unequal classes, try class_weight=balanced."
    return ""


def _place(analysis: Analysis, solver: str, affected: pd.DataFrame) -> str:
    """Name the values on the main axis, and on any axis of the grid that narrows them down."""
    family, own = analysis.family_of(solver), analysis.summary[analysis.summary["solver"] == solver]
    narrowing = [
        column
        for column in family.others
        if column.startswith(PARAMETER_PREFIX)
        and affected[column].nunique() < own[column].nunique()
    ]
    where = ", ".join(
        axis_values(axis_named(column), values)
        for column in (family.across, *narrowing)
        if (values := in_order(affected[column]))
    )
    return " at ".join(filter(None, [solver_name(solver), where]))
