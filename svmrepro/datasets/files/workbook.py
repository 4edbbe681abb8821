"""Reads a sheet of an .xlsx, .xls or .ods workbook."""

import dataclasses
import re
import zipfile
from collections.abc import Iterator

import pandas as pd

from svmrepro.common.text import listing, suggest
from svmrepro.datasets.files.cells import cell_text, name_key
from svmrepro.datasets.files.content import Content, blocks
from svmrepro.datasets.files.frames import with_plain_types
from svmrepro.datasets.files.layout import Layout, Row
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.samples import Reading
from svmrepro.errors import InputError

_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*>')
_ERROR = re.compile(rb' r="(\w+)"[^>/]* t="e"[^>/]*>.*?<v>([^<]*)')
_FILLED_ROW = re.compile(rb'.* r="[A-Z]+(\d+)"[^>/]*>', re.S)


def workbook_table(content: Content, reading: Reading) -> Table:
    source = content.source
    try:
        if zipfile.is_zipfile(content.rewound()):
            _inspect(content, reading)
        with pd.ExcelFile(content.rewound(), engine="calamine") as book:
            titles = list(map(str, book.sheet_names))
            candidates = _candidates(source, book, reading.settings.sheet)
            sheets = pd.read_excel(book, candidates, header=None, dtype=object, na_filter=False)
    except InputError:
        raise
    except Exception as error:
        # A damaged workbook raises whatever its zip and XML parsers do.
        raise InputError(
            f"Cannot read {source} as an .xlsx, .xls or .ods workbook: {error}. "
            "Save it again as .xlsx or CSV, and give that as dataset.path."
        ) from error
    title = candidates[0]
    if len(sheets) > 1:
        title = max(sheets, key=lambda title: _merit(title, sheets[title], reading))
    others = listing(other for other in titles if other != title)
    rest = f" dataset.sheet chooses another: {others}." if others else ""
    reading.notes.append(f"{source} is read from its sheet {title}.{rest}")
    sheet = sheets[title].set_axis(sheets[title].index + 1)
    layout = Layout.find(source, _rows(sheet), None, reading)
    body, size = sheet.loc[layout.start :], len(layout.head)
    layout.check(_rows(body[(body.iloc[:, size:] != "").any(axis=1)]))
    table = with_plain_types(layout.table(body.iloc[:, :size], reading), reading)
    return dataclasses.replace(table, sheet=title)


def _inspect(content: Content, reading: Reading) -> None:
    """Check a workbook for two things that its reader, calamine, handles badly.

    calamine allocates the whole rectangle around a sheet's values, so one distant cell can exhaust
    the memory. It also reads an error such as #DIV/0! as an empty cell.
    """
    errors = []
    with zipfile.ZipFile(content.rewound()) as archive:
        content.check_size(sum(part.file_size for part in archive.infolist()))
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            height, width = 0, 26
            for block in blocks(archive.open(name)):
                far = {letters[::-1] for letters in set(_FAR_COLUMN.findall(block))}
                columns = (sum((c - 64) * 26**at for at, c in enumerate(one)) for one in far)
                width = max([width, *columns])
                height = int(last[1]) if (last := _FILLED_ROW.match(block)) else height
                errors += _ERROR.findall(block) if b't="e"' in block else []
            content.check_size(6 * height * width)
    if cells := [f"{at.decode()} ({text.decode()})" for at, text in errors if text != b"#N/A"]:
        reading.warnings.append(
            f"A sheet of {content.source} has errors, which count as empty cells: {listing(cells)}."
        )


def _candidates(source: str, book: pd.ExcelFile, typed: str | None) -> list[str]:
    """The sheet that `dataset.sheet` names, or else the visible ones."""
    titles = list(map(str, book.sheet_names))
    if typed is None:
        hidden = {s.name for s in book.book.sheets_metadata if s.visible != type(s.visible).Visible}
        return [title for title in titles if title not in hidden] or [titles[0]]
    known = {str(position): title for position, title in enumerate(titles)}
    known |= {name_key(title): title for title in titles}
    if name_key(typed) not in known:
        raise InputError(
            f"dataset.sheet: {source} has no sheet {typed!r}. {suggest(typed, titles)}"
        )
    return [known[name_key(typed)]]


def _merit(title: str, sheet: pd.DataFrame, reading: Reading) -> tuple:
    """Prefer the sheet whose header has the wanted columns, and then the largest table."""
    is_filled = (sheet != "").to_numpy()
    is_table = (is_filled.sum(axis=1) > 1).sum() > 1
    if not reading.rules.chooses_best_sheet:
        return (is_table,)
    try:
        layout = Layout.find(title, _rows(sheet), None, reading.silent())
    except InputError:
        return ()
    wanted = reading.precedent.names or [reading.settings.label or ""]
    n_found = len({*map(name_key, filter(None, wanted))} & {*map(name_key, layout.head)})
    # A sheet that only describes the columns has their names too, but not in its first row.
    is_on_top = n_found > 0 and not layout.preamble
    return n_found, title == reading.precedent.sheet, is_on_top, is_table, is_filled.sum()


def _rows(sheet: pd.DataFrame) -> Iterator[Row]:
    for number, *values in sheet.itertuples(name=None):
        yield number, [cell_text(value, ".").strip() for value in values]
