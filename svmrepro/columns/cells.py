"""How a parameter's value, which may be of any type, is written in a table.

A cell is a whole number, a float or text. An empty cell means that the solver has no such axis, so
the value None is the text "None".
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from svmrepro.columns.axes import CHOSEN_PREFIX, PARAMETER_PREFIX

if TYPE_CHECKING:
    import pandas as pd

Cell = int | float | str

_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_FLOAT = re.compile(r"-?([0-9]+\.[0-9]+(e[+-][0-9]+)?|[0-9]+e[+-][0-9]+|inf)")


def parse_cell(text: str) -> Cell:
    return int(text) if _WHOLE.fullmatch(text) else float(text) if _FLOAT.fullmatch(text) else text


def holds_cells(column: str) -> bool:
    return column.startswith((PARAMETER_PREFIX, CHOSEN_PREFIX))


def cell_column(cells: Iterable[Cell | None], index: pd.Index) -> pd.Series:
    """A column in which whole numbers stay whole beside floats and empty cells, which are NaN."""
    import pandas as pd

    values = [float("nan") if pd.isna(cell) else cell for cell in cells]
    all_floats = all(isinstance(value, float) for value in values)
    return pd.Series(values, index, dtype=float if all_floats else object)


def frame_of(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Like DataFrame(rows), which would turn a parameter's whole numbers into floats."""
    import pandas as pd

    rows = list(rows)
    frame = pd.DataFrame(rows)
    for column in filter(holds_cells, frame):
        frame[column] = cell_column((row.get(column) for row in rows), frame.index)
    return frame


def in_order(cells: Iterable[Any]) -> list[Any]:
    """The distinct non-empty cells: numbers in ascending order, then text in its given order."""
    distinct = dict.fromkeys(cell for cell in cells if cell is not None and cell == cell)
    return sorted(distinct, key=lambda cell: (1, 0) if isinstance(cell, str) else (0, cell))
