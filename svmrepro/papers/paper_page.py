"""The report on a paper that is given as a YAML file and a table of figures."""

import pandas as pd

from svmrepro.analysis.sweep import Analysis
from svmrepro.common.text import count, listing
from svmrepro.errors import InputError
from svmrepro.papers import agreement, manual
from svmrepro.papers.paper import SavedPaper
from svmrepro.report import notes
from svmrepro.report.document import Block, Bullets, Page, Paragraph, Section
from svmrepro.report.output import report_files

FILES = report_files([agreement.COMPARISON, manual.PAGE], [])


def page_and_files(
    paper: SavedPaper, analyses: dict[str, Analysis]
) -> tuple[Page, dict[str, pd.DataFrame | str]]:
    runs = {name: analysis.run for name, analysis in analyses.items()}
    comparison = agreement.compare_runs(runs)
    if comparison is None:
        raise InputError(
            f"The sweeps of {paper.title} have no published figures. Reproduce it again."
        )
    added = agreement.additions(comparison, runs)
    cautions = [*added.cautions, *notes.run_cautions(list(analyses.values()))]
    if paper.overridden:
        cautions.insert(0, f"This run overrides {listing(paper.overridden)} of the paper's sweeps.")
    problems = [
        f"{name}: {note}"
        for name, analysis in analyses.items()
        for note in notes.problem_fits(analysis, ["failed", "not_converged", "inexact"])
    ]
    page = Page(
        f"Reproduction of “{paper.title}”" + (f" by {paper.authors}" if paper.authors else ""),
        Section("Conclusion", [*map(Paragraph, added.findings), *_bullets(cautions + problems)]),
        [
            *added.sections,
            Section("Notes on the paper", _bullets(paper.notes)),
            Section("Sweeps", _sweeps(paper, analyses), in_terminal=False),
        ],
    )
    return page, {agreement.COMPARISON: comparison, manual.PAGE: manual.manual_text()}


def _bullets(items: list[str]) -> list[Block]:
    return [Bullets(items)] if items else []


def _sweeps(paper: SavedPaper, analyses: dict[str, Analysis]) -> list[Block]:
    opening = "Each sweep's own report says what was read, and how it was measured."
    if paper.data_source:
        opening += f" The data are not in this folder. They are published at {paper.data_source}"
    sweeps = [
        Paragraph(
            f"{count(len(analysis.trials), 'fit')} on {analysis.title}.",
            lead=f"{name}:",
            links={"Report": f"{name}/report.html"},
        )
        for name, analysis in analyses.items()
    ]
    return [Paragraph(opening), *sweeps]
