"""Tables whose cells have types."""

import numpy as np
import pandas as pd

from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.files.workbook import _as_text
from svmrepro.datasets.settings import FileSettings


def frame_grid(
    source: str, frame: pd.DataFrame, settings: FileSettings, labels: pd.DataFrame | None = None
) -> Grid:
    has_header = list(frame.columns) != list(range(frame.shape[1]))
    named = [*frame.items(), *(() if labels is None else labels.items())]
    columns = [
        Column.of(
            position,
            str(name) if has_header else "",
            ("" if pd.isna(cell) else _as_text(cell, ".") for cell in cells.tolist()),
        )
        for position, (name, cells) in enumerate(named)
    ]
    return Grid(source, columns, np.arange(len(frame)) + 1, has_header)
