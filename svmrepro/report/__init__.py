"""Saved trials in; tables, verdicts, figures and pages out. Nothing here trains."""

from svmrepro.report.document import Page
from svmrepro.report.output import check_report_folder
from svmrepro.report.render.terminal import show
from svmrepro.report.reproduction import report_reproduction, reproduction_tables
from svmrepro.report.run import report_run, run_tables

__all__ = [
    "Page",
    "check_report_folder",
    "report_reproduction",
    "report_run",
    "reproduction_tables",
    "run_tables",
    "show",
]
