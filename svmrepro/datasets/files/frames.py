"""Tables whose cells have types: DataFrames, and through them Parquet, ARFF and workbooks."""

import dataclasses
import re

import numpy as np
import pandas as pd

from svmrepro.datasets.files.cells import TWO_WAY, is_number, missing_texts, tidy
from svmrepro.datasets.files.content import Content
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.files.numbers import is_in_range
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError, TooLargeError

_TWO_WAY = re.compile(TWO_WAY)
_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal")


def frame_grid(
    source: str, frame: pd.DataFrame, settings: FileSettings, labels: pd.DataFrame | None = None
) -> Grid:
    """The frame's columns, and then any `labels`. Names that count from 0 are no header."""
    has_header = list(frame.columns) != list(range(frame.shape[1]))
    named = [*frame.items(), *(() if labels is None else labels.items())]
    names = [tidy(str(name)) if has_header else "" for name, _ in named]
    missing, decimal = missing_texts(settings.na_values), settings.decimal or "."

    def as_text(at: int) -> Column:
        cells = named[at][1]
        texts = [cell_text(cell, decimal) for cell in cells.astype(object).where(cells.notna(), "")]
        if not isinstance(cells.dtype, pd.CategoricalDtype):
            return Column.of_text(at, names[at], texts, missing)
        # A declared word such as NA is a word.
        column = Column.of_text(at, names[at], texts, missing_texts(settings.na_values or []))
        return dataclasses.replace(column, is_nominal=True)

    def read(at: int) -> Column:
        cells = named[at][1]
        if cells.dtype == object and pd.api.types.infer_dtype(cells) not in _NUMERIC:
            # Empty text is a gap, as in a workbook.
            cells = cells.where([not isinstance(cell, str) or cell != "" for cell in cells])
        if pd.api.types.infer_dtype(cells) not in _NUMERIC:
            return as_text(at)
        values = cells.to_numpy(float, na_value=np.nan)
        if codes := [float(text) for text in missing if is_number(text) and "," not in text]:
            values = np.where(np.isin(values, codes), np.nan, values)
        if not is_in_range(values):
            return as_text(at)
        mark = decimal if (np.abs(values - np.round(values)) > 0).any() else None
        return Column(at, names[at], values, needs_mark=mark is not None, mark=mark)

    columns, rows = list(map(read, range(len(named)))), np.arange(len(frame)) + 1
    return Grid(source, columns, rows, has_header, lambda positions: list(map(as_text, positions)))


def cell_text(value: object, decimal: str) -> str:
    if not isinstance(value, float):
        return str(value)
    text = str(value).removesuffix(".0").replace(".", decimal)
    # A fourth decimal keeps a numeric cell such as 1.234 from being taken for 1234.
    return f"{text}0" if _TWO_WAY.fullmatch(text) else text


def parquet_grid(content: Content, settings: FileSettings) -> Grid:
    source = content.source
    try:
        from pyarrow import parquet
    except ImportError as error:
        raise InputError(
            f"{source} is a Parquet file, which needs pyarrow. In svmrepro's clone, run: "
            "pip install '.[parquet]'"
        ) from error
    try:
        file = parquet.ParquetFile(content.rewound())
        facts = file.metadata
        stored = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        # Repeated values are stored once, so the number of cells counts too.
        content.check_size(max(stored, 2 * facts.num_rows * facts.num_columns))
        frame = file.read().to_pandas()
    except (InputError, TooLargeError):
        raise
    except Exception as error:
        raise InputError(f"Cannot read {source} as Parquet: {error}. Save it again.") from error
    if frame.empty:
        raise InputError(f"{source} has no rows of data. Check dataset.path.")
    # An index with a name is data, as it would be in a CSV file.
    frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
    return frame_grid(source, frame, settings)
