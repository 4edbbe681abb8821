"""A page and its data, as files in a folder."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from svmrepro.files import atomic_path, write_csv, write_text
from svmrepro.report.page import Page, Paragraph, Section, Table
from svmrepro.report.render.html import to_html
from svmrepro.report.render.latex import to_latex
from svmrepro.report.render.markdown import to_markdown

_LISTED = "Written with this report: "
_OUR_NAME = re.compile(r"figures/\w+\.(png|pdf)|(comparison|claims|table\d)\.(csv|tex)")


def write_report(
    folder: Path, page: Page, frames: dict[str, pd.DataFrame], tables: dict[str, Table]
) -> None:
    """Write `frames` as CSV and `tables` as LaTeX, then the figures, then the two reports."""
    images = {
        picture.path(suffix): content
        for picture in page.pictures
        for suffix, content in (("png", picture.png), ("pdf", picture.pdf))
    }
    names = [*frames, *tables, *images]
    stale = _listed_before(folder) - set(names)
    for name, frame in frames.items():
        write_csv(folder / name, frame)
    for name, table in tables.items():
        write_text(folder / name, to_latex(table))
    for name, content in images.items():
        with atomic_path(folder / name) as temporary:
            temporary.write_bytes(content)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    listed = Section("Files", [Paragraph(f"{_LISTED}{', '.join(names)}.")])
    page = replace(page, body=[*page.body, listed])
    write_text(folder / "report.html", to_html(page))
    write_text(folder / "report.md", to_markdown(page))


def _listed_before(folder: Path) -> set[str]:
    """The files of the folder's last report, which would contradict this one if they stayed."""
    report = folder / "report.md"
    text = report.read_text(encoding="utf-8", errors="replace") if report.is_file() else ""
    names = text.partition(f"\n{_LISTED}")[2].strip().removesuffix(".").split(", ")
    return set(filter(_OUR_NAME.fullmatch, names))
