"""The tables and pages of a folder's sweeps, and of the folder as a whole."""

from functools import cache, cached_property
from pathlib import Path

import pandas as pd

from svmrepro.analysis.study import StudyAnalysis
from svmrepro.analysis.sweep import Analysis
from svmrepro.config.folder_plan import Kind
from svmrepro.harness.storage.lock import lock_folder
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.papers import agreement
from svmrepro.papers.upsvm import reproduction, tables_v1
from svmrepro.papers.upsvm.comparison import additions, analyse_with_paper
from svmrepro.report.document import Page
from svmrepro.report.output import write_report
from svmrepro.report.render.latex import to_latex
from svmrepro.report.study_page import STUDY_FILES, score_tables, study_page
from svmrepro.report.sweep_page import SWEEP_FILES, Additions, sweep_page
from svmrepro.workflow.folder import SavedFolder, finished_kind, read_folder, top_of

Tables = dict[str, pd.DataFrame]
Files = dict[str, pd.DataFrame | str]

# Every file that a report of each kind may have.
REPORT_FILES = {
    Kind.SWEEP: [*SWEEP_FILES, agreement.MANUAL],
    Kind.STUDY: [*STUDY_FILES, agreement.COMPARISON, agreement.MANUAL],
    Kind.PAPER: agreement.PAPER_FILES,
    Kind.UPSVM: reproduction.FILES,
}


class Report:
    """The report on a folder's sweeps, which may be added to it one by one as they finish."""

    def __init__(self, saved: SavedFolder) -> None:
        self._kind, self._runs, self._paper = saved.kind, saved.runs, saved.paper
        self._pages: dict[str, Page] = {}
        self.analysis = cache(lambda name: analyse_with_paper(saved.runs[name]))

    def sweep_tables(self, name: str) -> Tables:
        """The CSV tables in the folder of one sweep, by file name."""
        analysis = self.analysis(name)
        return analysis.csv_tables() | _comparison({"": analysis.run})

    def tables(self) -> Tables:
        """The CSV tables at the top of the folder."""
        if self._kind is Kind.SWEEP:
            return self.sweep_tables(*self._runs)
        if self._kind is Kind.UPSVM:
            return reproduction.csv_tables(self._analyses)
        ranks = self._study.csv_tables() if self._kind is Kind.STUDY else {}
        return ranks | _comparison(self._runs)

    def page(self) -> Page:
        """The page at the top of the folder, for a reader who has no files beside it."""
        return self._top(links=False)[0]

    def write_sweep(self, name: str, folder: Path) -> None:
        """Write a sweep's report into its sub-folder of `folder`, if it has one."""
        if self._kind is not Kind.SWEEP:
            page, files = self._sweep(name)
            write_report(folder / name, page, files, REPORT_FILES[Kind.SWEEP])
            if self._kind is Kind.UPSVM:
                self._pages[name] = page  # whose figures the top shows too

    def write_top(self, folder: Path) -> Page:
        page, files = self._top(links=True)
        write_report(folder, page, files, REPORT_FILES[self._kind])
        return page

    @property
    def _analyses(self) -> dict[str, Analysis]:
        return {name: self.analysis(name) for name in self._runs}

    @cached_property
    def _study(self) -> StudyAnalysis:
        return StudyAnalysis(self._analyses)

    def _sweep(self, name: str) -> tuple[Page, Files]:
        analysis, tables = self.analysis(name), self.sweep_tables(name)
        if (comparison := agreement.compare_runs(runs := {"": analysis.run})) is None:
            return sweep_page(analysis, additions(analysis)), {**tables}
        # The sweeps of a paper link to the one copy of the manual's page above them.
        if self._kind is Kind.PAPER:
            return sweep_page(analysis, agreement.additions(comparison, runs, "../")), {**tables}
        page = sweep_page(analysis, agreement.additions(comparison, runs))
        return page, {**tables, agreement.MANUAL: agreement.manual_text()}

    def _top(self, links: bool) -> tuple[Page, Files]:
        if self._kind is Kind.SWEEP:
            return self._sweep(*self._runs)
        if self._kind is Kind.UPSVM:
            return reproduction.page_and_files(self._analyses, self._pages)
        if self._paper:
            return agreement.paper_page(self._paper, self._analyses)
        tables, added = self.tables(), Additions()
        floats = (to_latex(table, name) for name, table in score_tables(self._study).items())
        files: Files = {**tables, "table.tex": "".join(floats)}
        if agreement.COMPARISON in tables:
            added = agreement.additions(tables[agreement.COMPARISON], self._runs)
            files[agreement.MANUAL] = agreement.manual_text()
        return study_page(self._study, added, links), files


def write_reports(saved: SavedFolder, folder: Path) -> Page:
    """Write the report of each sweep and of the whole. Returns the latter's page."""
    report = Report(saved)
    for name in saved.runs:
        report.write_sweep(name, folder)
    return report.write_top(folder)


def rebuild(folder: Path) -> tuple[SavedFolder, Page]:
    """Write a folder's reports again from its saved trials."""
    finished_kind(folder)
    with lock_folder(top_of(folder) or folder):
        saved = read_folder(folder)
        return saved, write_reports(saved, folder)


def run_tables(run: SavedRun) -> Tables:
    """The CSV tables that a saved sweep's folder should hold, by the rules that wrote them."""
    return tables_v1.analyse_as_saved(run).csv_tables() | _comparison({"": run})


def top_tables(saved: SavedFolder, folder: Path) -> tuple[Tables, list[str]]:
    """The CSV tables that the top of a saved folder should hold, and remarks on any left out."""
    if saved.kind is Kind.UPSVM and tables_v1.wrote_claims(folder):
        return tables_v1.tables_as_saved(saved.runs, folder)
    return {} if saved.kind is Kind.SWEEP else Report(saved).tables(), []


def _comparison(runs: dict[str, SavedRun]) -> Tables:
    comparison = agreement.compare_runs(runs)
    return {} if comparison is None else {agreement.COMPARISON: comparison}
