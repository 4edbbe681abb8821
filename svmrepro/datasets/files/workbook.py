"""Reads a sheet of an .xlsx, .xls or .ods workbook."""

import dataclasses
import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator

import pandas as pd

from svmrepro.common.text import listing, suggest
from svmrepro.datasets.files.cells import name_key
from svmrepro.datasets.files.content import Content, blocks
from svmrepro.datasets.files.frames import cell_text, frame_grid
from svmrepro.datasets.files.grid import Grid
from svmrepro.datasets.files.layout import Layout, Row
from svmrepro.datasets.samples import Remarks
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError, TooLargeError

_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*>')
_ERROR = re.compile(rb' r="(\w+)"[^>/]* t="e"[^>/]*>.*?<v>([^<]*)')
_FILLED_ROW = re.compile(rb'.* r="[A-Z]+(\d+)"[^>/]*>', re.S)


def workbook_grid(
    content: Content, settings: FileSettings, names: list[str], remarks: Remarks
) -> Grid:
    source, decimal = content.source, settings.decimal or "."
    try:
        if zipfile.is_zipfile(content.rewound()):
            _inspect(content, remarks)
        with pd.ExcelFile(content.rewound(), engine="calamine") as book:
            sheet = _choose_sheet(source, book, settings.sheet, remarks)
    except (InputError, TooLargeError):
        raise
    except Exception as error:
        # A damaged workbook raises whatever its zip and XML parsers do.
        raise InputError(
            f"Cannot read {source} as an .xlsx, .xls or .ods workbook: {error}. "
            "Save it again as .xlsx or CSV, and give that as dataset.path."
        ) from error
    sheet = sheet.loc[list(map(_is_filled, sheet.to_numpy()))]
    layout = Layout.find(source, _rows(sheet, decimal), None, settings, names, remarks)
    body, size = sheet.loc[layout.start - 1 :], len(layout.head)
    for row in _rows(body[list(map(_is_filled, body.to_numpy()[:, size:]))], decimal):
        layout.fit(row)
    grid = frame_grid(source, body.iloc[:, :size].set_axis(layout.head, axis=1), settings)
    rows = body.index.to_numpy() + 1
    remarks.notes += layout.blank_notes(rows[-1] - rows[0] + 1 - len(rows))
    return dataclasses.replace(grid, rows=rows, has_header=layout.has_header)


def _inspect(content: Content, remarks: Remarks) -> None:
    """Guard against two habits of calamine.

    It fills the rectangle round a sheet's values, so one far cell can take all the memory. And it
    reads an error such as #DIV/0! as an empty cell.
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
        remarks.warnings.append(
            f"A sheet of {content.source} has errors, which count as empty cells: {listing(cells)}."
        )


def _choose_sheet(
    source: str, book: pd.ExcelFile, typed: str | None, remarks: Remarks
) -> pd.DataFrame:
    titles = list(map(str, book.sheet_names))
    if typed is None:
        sheets = book.book.sheets_metadata
        shown = [
            s.name for s in sheets if s.name in titles and s.visible == type(s.visible).Visible
        ]
    else:
        known = {str(position): title for position, title in enumerate(titles)}
        known |= {name_key(title): title for title in titles}
        if name_key(typed) not in known:
            raise InputError(
                f"dataset.sheet: {source} has no sheet {typed!r}. {suggest(typed, titles)}"
            )
        shown = [known[name_key(typed)]]
    # Take the first sheet that is not a cover sheet or empty, and failing that the first.
    for title in [*shown, *(shown or titles)[:1]]:
        sheet = pd.read_excel(book, title, header=None, dtype=object, na_filter=False)
        wide = (row for _, row in _rows(sheet, ".") if sum(map(bool, row)) > 1)
        if len(list(itertools.islice(wide, 2))) == 2:
            break
    others = listing(other for other in titles if other != title)
    rest = f" dataset.sheet chooses another: {others}." if others else ""
    remarks.notes.append(f"{source} is read from its sheet {title}.{rest}")
    return sheet


def _is_filled(cells: Iterable) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in cells)


def _rows(sheet: pd.DataFrame, decimal: str) -> Iterator[Row]:
    for index, *values in sheet.itertuples(name=None):
        if any(cells := [cell_text(value, decimal).strip() for value in values]):
            yield index + 1, cells
