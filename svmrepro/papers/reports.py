"""The reports that the commands write: of one sweep, and of a whole paper.

A `paper` of None is the UPSVM paper, which has a report of its own.
"""

from pathlib import Path

import pandas as pd

from svmrepro.analysis.sweep import Analysis
from svmrepro.harness.storage.own_files import check_replaceable
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.papers import manual, paper_page, published
from svmrepro.papers.paper import SavedPaper
from svmrepro.papers.upsvm import first_release, reproduction
from svmrepro.papers.upsvm.comparison import additions, analyse_with_paper
from svmrepro.report.document import Page
from svmrepro.report.output import write_report
from svmrepro.report.sweep_page import SWEEP_FILES, sweep_page

_RUN_FILES = [*SWEEP_FILES, manual.PAGE]


def check_report_folder(
    folder: Path, reproduction: bool = False, paper: SavedPaper | None = None
) -> None:
    """Refuse, before any training, a folder where a report could overwrite somebody's file."""
    check_replaceable(folder, _paper_files(paper) if reproduction else _RUN_FILES)


def report_run(run: SavedRun, folder: Path) -> Page:
    """Write a sweep's tables, figures and pages into `folder`."""
    return _report_sweep(analyse_with_paper(run), folder)


def report_reproduction(
    runs: dict[str, SavedRun], folder: Path, paper: SavedPaper | None = None
) -> Page:
    """Report each sweep in `folder/<name>`, and the whole paper in `folder`."""
    analyses = {name: analyse_with_paper(run) for name, run in runs.items()}
    pages = {name: _report_sweep(one, folder / name, "../") for name, one in analyses.items()}
    if paper:
        return paper_page.write_page(paper, analyses, folder)
    return reproduction.write_page(analyses, pages, folder)


def page_of_run(run: SavedRun) -> Page:
    """Return a sweep's page, and write nothing."""
    analysis, runs = analyse_with_paper(run), {"": run}
    comparison = published.compare_runs(runs)
    added = additions(analysis) if comparison is None else published.additions(comparison, runs)
    return sweep_page(analysis, added)


def run_tables(run: SavedRun) -> dict[str, pd.DataFrame]:
    """Return the CSV tables that a sweep's folder should hold. Nothing is drawn or written."""
    return first_release.analyse_as_saved(run).csv_tables() | _published_table({"": run})


def reproduction_tables(runs: dict[str, SavedRun]) -> dict[str, pd.DataFrame]:
    """Return the CSV tables of the UPSVM paper's report by file name."""
    return reproduction.csv_tables({name: analyse_with_paper(run) for name, run in runs.items()})


def expected_tables(
    runs: dict[str, SavedRun], folder: Path, paper: SavedPaper | None
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Return the CSV tables that a paper's folder should hold, and a remark on any left out."""
    if paper:
        return _published_table(runs), []
    if first_release.wrote_claims(folder):
        return first_release.tables_as_saved(runs, folder)
    return reproduction_tables(runs), []


def _paper_files(paper: SavedPaper | None) -> list[str]:
    return paper_page.FILES if paper else reproduction.FILES


def _published_table(runs: dict[str, SavedRun]) -> dict[str, pd.DataFrame]:
    comparison = published.compare_runs(runs)
    return {} if comparison is None else {published.COMPARISON: comparison}


def _report_sweep(analysis: Analysis, folder: Path, manual_folder: str = "") -> Page:
    """`manual_folder` leads to a copy of the manual's page. Without it, `folder` gets its own."""
    runs = {"": analysis.run}
    files: dict[str, pd.DataFrame | str] = {**analysis.csv_tables()}
    if (comparison := published.compare_runs(runs)) is None:
        page = sweep_page(analysis, additions(analysis))
    else:
        page = sweep_page(analysis, published.additions(comparison, runs, manual_folder))
        files[published.COMPARISON] = comparison
        files |= {} if manual_folder else {manual.PAGE: manual.manual_text()}
    write_report(folder, page, files, _RUN_FILES)
    return page
