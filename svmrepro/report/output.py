"""A page and its data, as files in a folder. A file that no report wrote is never touched."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from svmrepro.common.files import atomic_path, write_csv, write_text
from svmrepro.errors import InputError
from svmrepro.report.document import MARK, Page, Paragraph, Section, Table
from svmrepro.report.render.html import to_html
from svmrepro.report.render.latex import to_latex
from svmrepro.report.render.markdown import to_markdown


def _figures(*names: str) -> list[str]:
    return [f"figures/{name}.{suffix}" for name in names for suffix in ("png", "pdf")]


_EVERYWHERE = [
    *("report.md", "report.html", "comparison.csv"),
    *_figures("accuracy", "time", "variance", "planes", "boundaries"),
]
RUN_FILES = [*_EVERYWHERE, "summary.csv", "best.csv", "differences.csv", *_figures("heat_map")]
REPRODUCTION_FILES = [
    *_EVERYWHERE,
    "claims.csv",
    *(f"table{number}.{suffix}" for number in (2, 3, 4) for suffix in ("csv", "tex")),
    *_figures("bounding_planes", "proximal_planes", "plain_readings"),
]
# A CSV file has no room for the mark, so it is known by its first columns.
_HEADERS = {
    **dict.fromkeys(["summary", "table2", "table4"], "solver,C,sigma2,accuracy,accuracy_se,"),
    "table3": "solver,C,var_w1,var_w2,var_b,",
    "best": "solver,C,sigma2,gamma,accuracy,",
    "differences": "solver,rival,quantity,difference,",
    "comparison": "table,solver,C,quantity,paper,ours,",
    "claims": "id,claim,measured,verdict",
}


def check_report_folder(folder: Path, reproduction: bool = False) -> None:
    """Refuse, before any training, a folder in which a report could meet somebody else's file."""
    _refuse_others(folder, REPRODUCTION_FILES if reproduction else RUN_FILES)


def write_report(
    folder: Path,
    page: Page,
    frames: dict[str, pd.DataFrame],
    tables: dict[str, Table],
    possible: list[str],
) -> None:
    """Write `frames` as CSV and `tables` as LaTeX, then the figures, then the two reports.

    Of the other `possible` files, those of an earlier report go, since they would contradict it.
    """
    images = {
        picture.path(suffix): content
        for picture in page.pictures
        for suffix, content in (("png", picture.png), ("pdf", picture.pdf))
    }
    names = [*frames, *tables, *images, "report.html", "report.md"]
    _refuse_others(folder, names)
    for name, frame in frames.items():
        write_csv(folder / name, frame)
    for name, table in tables.items():
        write_text(folder / name, to_latex(table))
    for name, content in images.items():
        with atomic_path(folder / name) as temporary:
            temporary.write_bytes(content)
    for name in possible:
        if name not in names and _is_ours(folder / name):
            (folder / name).unlink()
    listed = f"Beside this report: {', '.join([*frames, *tables])}."
    listed += " Each figure is in figures/, as PNG and PDF." if images else ""
    page = replace(page, body=[*page.body, Section("Files", [Paragraph(listed)])])
    write_text(folder / "report.html", to_html(page))
    write_text(folder / "report.md", to_markdown(page))


def _refuse_others(folder: Path, names: list[str]) -> None:
    paths = [folder / name for name in names]
    in_the_way = [path for path in paths if _is_there(path) and not _is_ours(path)]
    in_the_way += [p.parent for p in paths if _is_there(p.parent) and not p.parent.is_dir()]
    if in_the_way:
        raise InputError(
            f"{in_the_way[0]} is not from a report of svmrepro, and would be overwritten. "
            "Move it away, or choose another output."
        )


def _is_there(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix != ".csv":
        return MARK.encode() in path.read_bytes()
    header = _HEADERS[path.stem].encode()
    with path.open("rb") as file:
        return file.read(len(header)) == header
