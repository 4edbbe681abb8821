"""The report of many data sets, with the verdicts on any published figures."""

from pathlib import Path

import pandas as pd
from rich.console import Console

from svmrepro.analysis.study import StudyAnalysis
from svmrepro.analysis.sweep import analyse
from svmrepro.datasets import Dataset
from svmrepro.harness.backends.scheduler import Workers
from svmrepro.harness.settings import Job
from svmrepro.harness.storage.own_files import check_replaceable
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.harness.study import run_study
from svmrepro.papers import manual, published
from svmrepro.papers.reports import check_report_folder, report_run
from svmrepro.report.document import Page
from svmrepro.report.output import write_report
from svmrepro.report.render.latex import to_latex
from svmrepro.report.study_page import STUDY_FILES, score_table, study_page
from svmrepro.report.sweep_page import Additions

_FILES = [*STUDY_FILES, published.COMPARISON, manual.PAGE]


def train_and_report(
    folder: Path,
    jobs: dict[str, Job],
    datasets: dict[str, Dataset],
    workers: Workers,
    console: Console,
) -> tuple[dict[str, SavedRun], Page]:
    """Train and report each data set's sweep, and then report them together."""
    check_replaceable(folder, _FILES)
    for job in jobs.values():
        check_report_folder(job.output)
    runs = {}
    for name, saved in run_study(folder, jobs, datasets, workers, console):
        report_run(saved, folder / name)
        runs[name] = saved
    return runs, report_study(analyse_study(runs), folder)


def analyse_study(runs: dict[str, SavedRun]) -> StudyAnalysis:
    return StudyAnalysis({name: analyse(run) for name, run in runs.items()})


def study_tables(study: StudyAnalysis) -> dict[str, pd.DataFrame]:
    """The CSV tables above the data sets' folders, by file name."""
    comparison = published.compare_runs(_runs(study))
    return study.csv_tables() | ({} if comparison is None else {published.COMPARISON: comparison})


def page_of_study(study: StudyAnalysis, links: bool = True) -> Page:
    comparison = published.compare_runs(runs := _runs(study))
    additions = Additions() if comparison is None else published.additions(comparison, runs)
    return study_page(study, additions, links)


def report_study(study: StudyAnalysis, folder: Path) -> Page:
    """Write the tables, the figure and the pages that stand above the data sets' folders."""
    files: dict[str, pd.DataFrame | str] = {**study_tables(study)}
    files["table.tex"] = to_latex(score_table(study))
    if published.COMPARISON in files:
        files[manual.PAGE] = manual.manual_text()
    write_report(folder, page := page_of_study(study), files, _FILES)
    return page


def _runs(study: StudyAnalysis) -> dict[str, SavedRun]:
    return {name: sweep.run for name, sweep in study.sweeps.items()}
