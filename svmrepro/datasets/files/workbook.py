"""Reads rows of cells from an .xlsx workbook."""

import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from svmrepro.common.text import listing, suggest
from svmrepro.datasets.files.cells import TWO_WAY, name_key
from svmrepro.datasets.files.content import check_size
from svmrepro.datasets.files.grid import Grid
from svmrepro.datasets.files.layout import Row, make_grid
from svmrepro.datasets.samples import Remarks
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError

_TWO_WAY = re.compile(TWO_WAY)


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def workbook_grid(
    source: str, data: bytes, settings: FileSettings, names: list[str], remarks: Remarks
) -> Grid:
    import openpyxl  # Slow to import, and no worker needs it.

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(source, sum(part.file_size for part in archive.infolist()), len(data))
        with (
            warnings.catch_warnings(action="ignore"),
            closing(
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            ) as book,
        ):
            sheet = _choose_sheet(source, book.worksheets, settings.sheet, remarks)
            rows = _rows(sheet, settings.decimal or ".")
            return make_grid(source, rows, None, settings.header, names, remarks)
    except InputError:
        raise
    except Exception as error:
        # A damaged workbook raises whatever its zip and XML parsers do.
        raise InputError(
            f"Cannot read {source} as an .xlsx workbook: {error}. "
            "Save it again as .xlsx or CSV, and give that as dataset.path."
        ) from error


def _choose_sheet(source: str, sheets: list, typed: str | None, remarks: Remarks) -> Any:
    for sheet in sheets:
        # Some programs record a wrong extent, which would cut the table short.
        sheet.reset_dimensions()
    if typed is None:
        chosen = next(filter(_shows_table, sheets), sheets[0])
    else:
        known = {str(position): sheet for position, sheet in enumerate(sheets)}
        known |= {name_key(sheet.title): sheet for sheet in sheets}
        if (chosen := known.get(name_key(typed))) is None:
            choices = suggest(typed, [sheet.title for sheet in sheets])
            raise InputError(f"dataset.sheet: {source} has no sheet {typed!r}. {choices}")
    others = [sheet.title for sheet in sheets if sheet is not chosen]
    rest = f" dataset.sheet chooses another: {listing(others)}." if others else ""
    remarks.notes.append(f"{source} is read from its sheet {chosen.title}.{rest}")
    return chosen


def _shows_table(sheet: Any) -> bool:
    """Whether the sheet holds a table, and is not a cover sheet, empty or hidden."""
    wide = (row for _, row in _rows(sheet, ".") if sum(map(bool, row)) > 1)
    return sheet.sheet_state == "visible" and len(list(itertools.islice(wide, 2))) == 2


def _rows(sheet: Any, decimal: str) -> Iterator[Row]:
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        yield number, [_as_text(value, decimal) for value in values]


def _as_text(value: object, decimal: str) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    text = repr(value).removesuffix(".0").replace(".", decimal)
    # A fourth decimal keeps a numeric cell such as 1.234 from being taken for 1234.
    return f"{text}0" if _TWO_WAY.fullmatch(text) else text
