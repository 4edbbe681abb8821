"""Turns the analysis of a sweep into sentences, tables and figures. It knows no paper."""

from importlib import import_module  # TEMPORARY


def __getattr__(name: str) -> object:  # TEMPORARY
    if name not in ("check_report_folder", "report_reproduction", "report_run", "show"):
        raise AttributeError(name)
    home = "report.render.terminal" if name == "show" else "papers.reports"
    return getattr(import_module(f"svmrepro.{home}"), name)
