"""The reports that the commands write: of one sweep, and of a whole paper."""

from pathlib import Path

import pandas as pd

from svmrepro.analysis.sweep import Analysis
from svmrepro.harness.storage.own_files import check_replaceable
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.papers.upsvm import reproduction
from svmrepro.papers.upsvm.comparison import additions, analyse_with_paper
from svmrepro.report.document import Page
from svmrepro.report.output import write_report
from svmrepro.report.sweep_page import SWEEP_FILES, sweep_page

_PAPER_FILES = reproduction.FILES


def check_report_folder(folder: Path, reproduction: bool = False) -> None:
    """Refuse, before any training, a folder where a report could overwrite somebody's file."""
    check_replaceable(folder, _PAPER_FILES if reproduction else SWEEP_FILES)


def report_run(run: SavedRun, folder: Path) -> Page:
    """Write a sweep's tables, figures and pages into `folder`."""
    return _report_sweep(analyse_with_paper(run), folder)


def report_reproduction(runs: dict[str, SavedRun], folder: Path) -> Page:
    """Report each preset's sweep in `folder/<preset>`, and the whole paper in `folder`."""
    analyses = {name: analyse_with_paper(run) for name, run in runs.items()}
    pages = {name: _report_sweep(analysis, folder / name) for name, analysis in analyses.items()}
    return reproduction.write_page(analyses, pages, folder)


def run_tables(run: SavedRun) -> dict[str, pd.DataFrame]:
    """Return the CSV tables of a sweep's report by file name. Nothing is drawn or written."""
    return analyse_with_paper(run).csv_tables()


def reproduction_tables(runs: dict[str, SavedRun]) -> dict[str, pd.DataFrame]:
    """Return the CSV tables of the whole paper's report by file name."""
    return reproduction.csv_tables({name: analyse_with_paper(run) for name, run in runs.items()})


def _report_sweep(analysis: Analysis, folder: Path) -> Page:
    page = sweep_page(analysis, additions(analysis))
    write_report(folder, page, analysis.csv_tables(), SWEEP_FILES)
    return page
