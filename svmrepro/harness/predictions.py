"""A trial's predictions: packed as bytes for the store, and unpacked as a table."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

KEY_COLUMNS = ("solver", "repeat", "row")
LABEL_COLUMNS = ("label", "prediction")


def pack(columns: Mapping[str, np.ndarray]) -> bytes:
    """A line of JSON with each column's name, type and any words, and then the columns' bytes."""
    header, content = [], []
    for name, cells in columns.items():
        words = None
        if cells.dtype.kind == "U":
            found, codes = np.unique(cells, return_inverse=True)
            words, cells = found.tolist(), codes
        if cells.dtype.kind in "iu" and cells.min() >= 0:
            cells = cells.astype(np.min_scalar_type(cells.max()))
        header.append([name, cells.dtype.str, len(cells), words])
        content.append(cells.tobytes())
    return b"".join([json.dumps(header).encode(), b"\n", *content])


def unpack(packed: bytes) -> dict[str, np.ndarray]:
    offset, columns = packed.index(b"\n") + 1, {}
    for name, kind, length, words in json.loads(packed[:offset]):
        cells = np.frombuffer(packed, kind, length, offset)
        offset += cells.nbytes
        if words is not None:
            columns[name] = np.array(words, object)[cells]
        else:
            columns[name] = cells.astype(float if cells.dtype.kind == "f" else np.int64)
    return columns


def predictions_table(trials: Iterable[tuple[str, int, bytes]]) -> pd.DataFrame | None:
    """The table of predictions.csv, from each trial's solver, repeat and packed predictions."""
    import pandas as pd

    parts = []
    for solver, repeat, packed in trials:
        n_rows = len((columns := unpack(packed))["row"])
        parts.append({"solver": np.full(n_rows, solver, object), "repeat": np.full(n_rows, repeat)})
        parts[-1] |= columns
    if not parts:
        return None
    # A solver may give no scores, or none for a class that its training set lacked.
    names = dict.fromkeys(name for part in sorted(parts, key=len, reverse=True) for name in part)
    return pd.DataFrame(
        {
            name: np.concatenate([p.get(name, np.full(len(p["row"]), np.nan)) for p in parts])
            for name in names
        }
    )
