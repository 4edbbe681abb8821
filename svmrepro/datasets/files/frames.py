"""Tables whose cells have types: DataFrames, and through them Parquet, ARFF and workbooks."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from svmrepro.datasets.files.cells import is_number, missing_texts, name_key, tidy
from svmrepro.datasets.files.content import Content
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.samples import Reading
from svmrepro.errors import InputError

_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal")


def as_frame(X: Any) -> pd.DataFrame:
    """A DataFrame of any library, an array or a list of rows, as a DataFrame of pandas."""
    if hasattr(X, "columns") and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: np.asarray(X[name]) for name in X.columns})
    if not isinstance(X, pd.DataFrame):
        X = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X must be a table with a row for each sample, but has shape {X.shape}.")
    return pd.DataFrame(X)


def frame_table(source: str, frame: pd.DataFrame, reading: Reading) -> Table:
    """Turn a DataFrame into a table. Columns named 0, 1, 2 and so on count as having no header."""
    has_header = list(frame.columns) != list(range(frame.shape[1]))
    names = [tidy(str(name)) if has_header else "" for name in frame.columns]
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1)).set_axis(range(len(names)), axis=1)
    table = Table.of(source, frame, names, reading)
    if reading.rules.spreads_lists:
        table = _with_lists_spread(table, reading)
    return with_plain_types(table, reading)


def with_plain_types(table: Table, reading: Reading) -> Table:
    """Convert each column to NumPy numbers or to objects, and record which are categorical."""
    frame, nominal = table.frame.copy(deep=False), set()
    na_values = reading.settings.na_values
    codes = [float(text) for text in na_values or [] if is_number(text) and "," not in text]
    for at, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            frame[at] = frame[at].astype(object)
            nominal.add(at)
        elif codes or not (isinstance(dtype, np.dtype) and dtype.kind in "iuf"):
            cells = frame[at].astype(object)
            if pd.api.types.infer_dtype(cells) not in (*_NUMERIC, "string"):
                # Empty text is a gap, as in a workbook.
                cells = cells.where([not isinstance(cell, str) or cell != "" for cell in cells])
            if pd.api.types.infer_dtype(cells) in _NUMERIC:
                values = cells.to_numpy(float, na_value=np.nan)
                cells = np.where(np.isin(values, codes), np.nan, values)
            frame[at] = cells
    # In a categorical column, a category such as NA is not a missing value.
    declared = missing_texts(na_values or [])
    missing = [declared if at in nominal else usual for at, usual in enumerate(table.missing)]
    return dataclasses.replace(table.with_cells(frame), missing=missing, nominal=frozenset(nominal))


def _with_lists_spread(table: Table, reading: Reading) -> Table:
    """Turn a column of lists, such as embeddings, into the columns name[0], name[1] and so on."""
    spread = {}
    for at in set(table.frame) - table.parsed:
        first = table.frame[at].dropna()[:1].tolist()
        if not first or not pd.api.types.is_list_like(first[0]):
            continue
        if reading.schema:
            is_wanted = name_key(table.names[at]) not in map(name_key, reading.schema.names)
        else:
            is_wanted = at not in table.find_all("drop", reading.settings.drop)
        if is_wanted and (entries := _entries(table, at, reading)) is not None:
            spread[at] = entries
    if not spread:
        return table
    parts = [spread.get(at, table.frame[at].rename(name)) for at, name in enumerate(table.names)]
    frame = pd.concat(parts, axis=1)
    names = list(frame.columns)
    return Table.of(table.source, frame.set_axis(range(len(names)), axis=1), names, reading)


def _entries(table: Table, at: int, reading: Reading) -> pd.DataFrame | None:
    cells, name = table.frame[at].dropna(), table.names[at]
    try:
        entries = np.array(cells.tolist(), float).reshape(len(cells), -1)
    except (TypeError, ValueError) as error:
        if reading.schema:
            return None  # If the model needs this column, `match_columns` reports it.
        raise InputError(
            f"Column {table.title(at)} of {table.source} holds lists or records, but not equally "
            "many numbers in each row. Leave it out with dataset.drop."
        ) from error
    names = [name and f"{name}[{entry}]" for entry in range(entries.shape[1])]
    return pd.DataFrame(entries, cells.index, names).reindex(table.frame.index)


def parquet_table(content: Content, reading: Reading) -> Table:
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
        groups = list(map(facts.row_group, range(facts.num_row_groups)))
        n_cells = sum(g.column(at).num_values for g in groups for at in range(g.num_columns))
        # Repeated values are stored once, so the number of cells counts too.
        content.check_size(max(sum(group.total_byte_size for group in groups), 2 * n_cells))
        frame = file.read().to_pandas()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot read {source} as Parquet: {error}. Save it again.") from error
    if frame.empty:
        raise InputError(f"{source} has no rows of data. Check dataset.path.")
    # A named index becomes a column, as it would in a CSV file.
    frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
    return frame_table(source, frame, reading)
