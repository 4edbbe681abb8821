"""Parts that a run's page and the reproduction's page share."""

from itertools import chain

import pandas as pd

from svmrepro.report.analysis import Analysis
from svmrepro.report.comparison import LOST, NOT_APPLICABLE, PAPER_REPEATS, numeric_cells
from svmrepro.report.document import Bullets, Section
from svmrepro.report.summary import FLAGS
from svmrepro.report.wording import count, listing, solver_name, value

_TROUBLE = {
    "failed": ("failed", "They enter no figure; the error is in trials.csv."),
    "not_converged": ("hit the iteration cap", "Lower C, or raise the solver's max_iter."),
    "saturated": ("saturated", "Their multipliers are at the bound C. Use a larger C."),
    "one_class": ("predicted one class", "Use a larger C."),
}
_TIME_BASES = {
    "solve": "Times are medians of the solve alone: with the kernel matrix, and without input "
    "validation, compilation and prediction.",
    "fit": "Times are medians of the whole call to fit, for every solver, because an outside "
    "estimator does not report its solve time.",
}


def _tally(verdicts: pd.Series) -> str:
    """For example "90 match, 2 are close and none differs"."""
    match, close, differs = (int((verdicts == v).sum()) for v in ("match", "close", "differs"))
    parts = [
        count(match, "matches", "match") if match else "none matches",
        count(close, "is close", "are close") if close else "",
        count(differs, "differs", "differ") if differs else "none differs",
    ]
    return listing(filter(None, parts))


def agreement(comparison: pd.DataFrame) -> str:
    """The outcome of a comparison with the paper."""
    numbers = [str(number) for number in comparison["table"].unique()]
    subject = f"the paper's Table{'s' * (len(numbers) > 1)} {listing(numbers)}"
    judged = comparison[comparison["verdict"] != "not_run"]
    numeric, blank = numeric_cells(judged), judged[judged["paper"] == NOT_APPLICABLE]
    if numeric.empty and blank.empty:
        return (
            f"This run has no cell to compare with {subject}. That takes SMO, PSVM or UPSVM at one "
            "of the paper's values of C, with two finished fits or more."
        )
    unjudged = len(numeric_cells(comparison)) - len(numeric)
    scope = f"the trained part of {subject}" if unjudged else subject
    verb = "does not fully reproduce" if (judged["verdict"] == "differs").any() else "reproduces"
    kinds = "accuracy and variance" if (comparison["table"] == 3).any() else "accuracy"
    sentences = [f"This run {verb} {scope}, times aside."]
    if len(numeric):
        cells = count(len(numeric), f"numeric {kinds} cell")
        sentences.append(f"Of {cells}, {_tally(numeric['verdict'])}.")
    if len(blank):
        matching = (blank["verdict"] == "match").sum()
        sentences.append(f"Our fits saturate at {matching} of its {len(blank)} N/A entries.")
    if unjudged:
        sentences.append(f"{count(unjudged, 'numeric cell')} could not be judged.")
    if lost := len(comparison[comparison["paper"] == LOST].groupby(["solver", "C"])):
        sentences.append(f"Our copy of the paper lacks {count(lost, 'cell')}.")
    return " ".join(sentences)


def cautions(analyses: list[Analysis]) -> list[str]:
    """What a reader must know before trusting the conclusion."""
    # Nobody expects the paper's figures for their own data, so there it is no caution.
    notes = list(dict.fromkeys(a.left_out for a in analyses if a.left_out and not a.data))
    statuses = pd.concat([analysis.trials["status"] for analysis in analyses])
    if failed := int((statuses == "failed").sum()):
        notes.append(f"{failed:,} of {count(len(statuses), 'fit')} failed. No figure counts them.")
    mixed = [analysis.machines for analysis in analyses if len(analysis.machines) > 1]
    if machines := list(dict.fromkeys(chain(*mixed))):
        notes.append(
            f"Warning: the time ratios mix unlike machines ({'; '.join(machines)}). For times that "
            "can be compared, run again on one kind of machine with resume=false."
        )
    repeats = min(analysis.repeats for analysis in analyses)
    if repeats < PAPER_REPEATS and any(analysis.preset for analysis in analyses):
        notes.append(
            f"This run has {repeats} repeats to the paper's {PAPER_REPEATS}. With fewer, the "
            "verdicts are rough, and a cell may match or differ by chance."
        )
    return notes


def troubled_fits(analysis: Analysis, flags: list[str] = FLAGS) -> list[str]:
    """One sentence for each kind of trouble, with where it happened and the way out."""
    notes = []
    for flag in flags:
        cells = analysis.summary[analysis.summary[f"n_{flag}"] > 0]
        if len(cells):
            what, advice = _TROUBLE[flag]
            advice += _untried(analysis.run.config, flag)
            places = "; ".join(_place(str(s), c) for s, c in cells.groupby("solver", sort=False))
            notes.append(f"{count(cells[f'n_{flag}'].sum(), 'fit')} {what}: {places}. {advice}")
    return notes


def provenance(analysis: Analysis) -> Section:
    manifest = analysis.run.manifest
    versions = ", ".join(f"{name} {version}" for name, version in manifest["versions"].items())
    facts = [
        f"Seed {analysis.run.config['seed']}, {count(analysis.repeats, 'repeat')}. "
        "Within a repeat, every solver and every C has the same data.",
        _TIME_BASES[analysis.summary["time_basis"].iloc[0]],
        f"CPU: {'; '.join(analysis.machines)}. BLAS: {manifest['blas']}.",
        f"Versions: {versions}.",
    ]
    return Section("How it was measured", [Bullets(facts)], in_terminal=False)


def _untried(config: dict, flag: str) -> str:
    """A further remedy, unless the run has it already."""
    if flag == "not_converged" and config["dataset"].get("scale") == "none":
        return " Unscaled features slow a solver: try dataset.scale=standard."
    if flag == "one_class" and not config.get("class_weight"):
        return " For unequal classes, try class_weight=balanced."
    return ""


def _place(solver: str, cells: pd.DataFrame) -> str:
    Cs = sorted(cells["C"].dropna().unique())
    if not Cs:
        return solver_name(solver)
    return f"{solver_name(solver)} at C = {listing(map(value, Cs))}"
