"""Saved trials in; tables, verdicts, figures and pages out. Nothing here trains."""

from svmrepro.report.page import Page
from svmrepro.report.render.terminal import show
from svmrepro.report.reproduction import report_reproduction
from svmrepro.report.run import report_run

__all__ = ["Page", "report_reproduction", "report_run", "show"]
