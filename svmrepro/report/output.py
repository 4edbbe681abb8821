"""Writes a page, its figures and its tables into a folder."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from svmrepro.harness.storage.own_files import write_files
from svmrepro.report.document import Page, Paragraph, Section
from svmrepro.report.render.html import to_html
from svmrepro.report.render.markdown import to_markdown


def report_files(tables: list[str], figures: list[str]) -> list[str]:
    """List every file of a report that has these table files and these figures."""
    images = [f"figures/{name}.{suffix}" for name in figures for suffix in ("png", "pdf")]
    return ["report.md", "report.html", *tables, *images]


def write_report(
    folder: Path, page: Page, tables: Mapping[str, pd.DataFrame | str], possible: list[str]
) -> None:
    """Write the report, and delete any other `possible` files that an earlier report left."""
    images = {p.path("png"): p.png for p in page.pictures}
    images |= {p.path("pdf"): p.pdf for p in page.pictures}
    listed = f"Beside this report: {', '.join(tables)}."
    listed += " Each figure is in figures/, as PNG and PDF." if images else ""
    page = replace(page, body=[*page.body, Section("Files", [Paragraph(listed)])])
    pages = {"report.html": to_html(page), "report.md": to_markdown(page)}
    write_files(folder, {**tables, **images, **pages}, replaces=possible)
