"""Compares a sweep with the UPSVM paper's tables, and says what came of it."""

from dataclasses import replace

import pandas as pd

from svmrepro.analysis.summary import finished, median_interval, unit_time
from svmrepro.analysis.sweep import Analysis, analyse
from svmrepro.analysis.verdicts import LOST, NOT_APPLICABLE, Figure, Judged, judge
from svmrepro.common.text import count, listing
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.locations import CONF_DIR
from svmrepro.papers.agreement import tally
from svmrepro.papers.upsvm.judging import PLATT, smo_of_kind
from svmrepro.papers.upsvm.presets import EXAMPLES
from svmrepro.report.sweep_page import Additions

_REPEATS = 100
_TIME = "time_normalized"
MEANING = (
    "A cell matches if the paper's figure is within its rounding plus 2.6 standard errors of ours, "
    "counting the sampling error of both. Otherwise it is close if it is within half a point, or "
    "a factor of 2 for a variance, and else it differs."
)


def published() -> pd.DataFrame:
    """Read Tables 2 to 4, with each value as the text that the paper prints."""
    path = CONF_DIR / "paper" / "upsvm.csv"
    return pd.read_csv(path, dtype={"C": float, "paper": str}, keep_default_na=False)


def analyse_with_paper(run: SavedRun, smo: str | None = None) -> Analysis:
    """Analyse any sweep, and compare it with the paper if it is one of the paper's experiments.

    The solver `smo` stands for the paper's SMO. By default that is smo, or else smo_platt.
    """
    analysis, link = analyse(run), run.manifest.paper
    # The user's own published figures take the place of this paper's.
    if link.left_out or link.preset not in EXAMPLES or link.figures is not None:
        return analysis
    smo = smo or next((name for name in ("smo", "smo_platt") if name in run.config.solver), "smo")
    title, comparison = EXAMPLES[link.preset].title, _compare(analysis, smo)
    return replace(analysis, title=title, comparison=comparison, hides_saturated=True)


def beside_platt(analysis: Analysis) -> Analysis:
    """For a table of both SMOs: the paper's accuracies under each, its times under Platt's."""
    comparison, platt = analysis.comparison, smo_of_kind(analysis, PLATT)
    if comparison is None or platt not in analysis.solvers or platt in set(comparison["solver"]):
        return analysis
    modern_times = (comparison["solver"] == "smo") & (comparison["quantity"] == _TIME)
    added = _compare(analysis, platt)
    rows = [comparison[~modern_times], added[added["solver"] == platt]]
    return replace(analysis, comparison=pd.concat(rows, ignore_index=True))


def _compare(analysis: Analysis, smo: str) -> pd.DataFrame:
    paper, preset = published(), EXAMPLES[str(analysis.run.manifest.paper.preset)]
    paper = paper[paper["table"].isin(preset.tables)].replace({"solver": {"smo": smo}})
    summary, trials = analysis.summary, analysis.trials
    unit, seconds = unit_time(summary), trials[f"{summary['time_basis'].iloc[0]}_seconds"]
    trials = trials.assign(**{_TIME: seconds / unit})
    rows = []
    for (solver, C), cells in paper.groupby(["solver", "C"], sort=False):
        own = trials[(trials["solver"] == solver) & (trials["C"] == C)]
        own = own if len(finished(own)) > 1 else own.iloc[:0]
        for line, quantity, text in cells[["quantity", "paper"]].itertuples():
            decimals = 0 if quantity.startswith("var_") else 2
            judged = judge(Figure(text, quantity, _REPEATS, decimals, True), own, None)
            if quantity == _TIME and pd.notna(judged.ours):
                low, high = median_interval(finished(own)[_TIME])
                judged = judged._replace(low=low, high=high)
            rows.append((line, *judged))
    judged_cells = pd.DataFrame(rows, columns=["line", *Judged._fields]).set_index("line")
    return paper.join(judged_cells.drop(columns="draws")).reset_index(drop=True)


def numeric_cells(comparison: pd.DataFrame) -> pd.DataFrame:
    """Keep the scores and variances for which the paper prints a number."""
    has_number = ~comparison["paper"].isin([NOT_APPLICABLE, LOST])
    return comparison[has_number & (comparison["quantity"] != _TIME)]


def additions(analysis: Analysis) -> Additions:
    if analysis.run.manifest.paper.figures is not None:
        return Additions()
    if analysis.comparison is None:
        return Additions(cautions=cautions([analysis]))
    return Additions([agreement(analysis.comparison)], cautions([analysis]), [MEANING])


def agreement(comparison: pd.DataFrame) -> str:
    """Say how far a run agrees with the paper's tables."""
    numbers = [str(number) for number in comparison["table"].unique()]
    subject = f"the paper's Table{'s' * (len(numbers) > 1)} {listing(numbers)}"
    judged = comparison[comparison["verdict"] != "not_run"]
    numeric, blank = numeric_cells(judged), judged[judged["paper"] == NOT_APPLICABLE]
    if numeric.empty and blank.empty:
        return (
            f"This run has no setting to compare with {subject}. That takes SMO, PSVM or UPSVM at "
            "one of the paper's values of C, with two finished fits or more."
        )
    unjudged = len(numeric_cells(comparison)) - len(numeric)
    scope = f"the trained part of {subject}" if unjudged else subject
    verb = "does not fully reproduce" if (judged["verdict"] == "differs").any() else "reproduces"
    kinds = "accuracy and variance" if (comparison["table"] == 3).any() else "accuracy"
    sentences = [f"This run {verb} {scope}, times aside."]
    if len(numeric):
        cells = count(len(numeric), f"numeric {kinds} cell")
        sentences.append(f"Of {cells}, {tally(numeric['verdict'])}.")
    if len(blank):
        matching = (blank["verdict"] == "match").sum()
        sentences.append(f"Our fits saturate at {matching} of its {len(blank)} N/A entries.")
    if unjudged:
        sentences.append(f"{count(unjudged, 'numeric cell')} could not be judged.")
    if lost := len(comparison[comparison["paper"] == LOST].groupby(["solver", "C"])):
        sentences.append(f"Our copy of the paper lacks {count(lost, 'cell')}.")
    return " ".join(sentences)


def cautions(analyses: list[Analysis]) -> list[str]:
    """Say why a comparison is left out, or why it is rough."""
    # Every run starts from a preset, but nobody expects the paper's figures on other data.
    links = [(one.run.manifest.paper, one.run.config.dataset["name"]) for one in analyses]
    reasons = (link.left_out for link, dataset in links if link.preset == dataset)
    notes = list(dict.fromkeys(filter(None, reasons)))
    repeats = min(analysis.repeats for analysis in analyses)
    if repeats < _REPEATS and any(a.comparison is not None for a in analyses):
        notes.append(
            f"This run has {repeats} repeats to the paper's {_REPEATS}. With fewer, the "
            "verdicts are rough, and a cell may match or differ by chance."
        )
    return notes
