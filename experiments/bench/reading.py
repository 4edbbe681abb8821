"""Loading a file, with all its checks, against the bare library call that parses it."""

import tempfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from experiments.bench.inputs import Inputs, within
from experiments.bench.race import Match, Race
from experiments.common import preset
from svmrepro.datasets import load_dataset

_N_FEATURES = 20
_MOST_TIME, _MOST_MEMORY = 2, 3
# Writing is far slower than reading, so a large text file repeats this many rows.
_DISTINCT_ROWS = 20_000


def races(inputs: Inputs) -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        n_rows = 2000 if inputs.quick else 1_000_000
        if inputs.wants(work := f"CSV, {n_rows:,} × {_N_FEATURES}"):
            path = Path(folder, "rows.csv")
            header, _, body = _frame(n_rows).to_csv(index=False).partition("\n")
            path.write_text(f"{header}\n{body * _copies(n_rows)}")
            table_mib = np.inf if inputs.quick else 8 * n_rows * _N_FEATURES / 2**20
            yield _race(work, path, read_csv, _MOST_MEMORY * table_mib)
        n_rows = 2000 if inputs.quick else 200_000
        if inputs.wants(work := f"LIBSVM file, {n_rows:,} × {_N_FEATURES}"):
            path, frame = Path(folder, "rows.svm"), _frame(n_rows)
            dump_svmlight_file(frame.iloc[:, :-1], frame["y"], str(path), zero_based=False)
            path.write_text(path.read_text() * _copies(n_rows))
            yield _race(work, path, load_svmlight_file)
        n_rows = 200 if inputs.quick else 20_000
        if not find_spec("openpyxl"):
            inputs.left_out["workbook"] = "install the extra dev, whose openpyxl writes it"
        elif inputs.wants(work := f"workbook, {n_rows:,} × {_N_FEATURES}"):
            _frame(n_rows).to_excel(path := Path(folder, "rows.xlsx"), index=False)
            yield _race(work, path, pd.read_excel, engine="calamine")


def read_csv(path: Path) -> pd.DataFrame:
    """pandas parses an open file on one thread, as we do, and a path on every core."""
    with path.open("rb") as file:
        return pd.read_csv(file)


def _frame(n_rows: int) -> pd.DataFrame:
    X = np.random.default_rng(0).normal(size=(min(n_rows, _DISTINCT_ROWS), _N_FEATURES)).round(6)
    return pd.DataFrame(X).add_prefix("x").assign(y=(X[:, 0] > 0).astype(int))


def _copies(n_rows: int) -> int:
    return max(1, n_rows // _DISTINCT_ROWS)


def _race(work: str, path: Path, parse: Callable, memory_mib: float = np.inf, **keys: Any) -> Race:
    section, peer = preset("file", path=str(path)), parse.__name__
    return Race(
        work,
        {"load_dataset": lambda: load_dataset(section), peer: lambda: parse(path, **keys)},
        [Match("load_dataset", (peer,), _same_table, 1 / _MOST_TIME, memory_mib)],
    )


def _same_table(dataset: Any, parsed: Any) -> str:
    X, y = dataset.table()
    if isinstance(parsed, pd.DataFrame):
        return within(np.c_[X, y], parsed.to_numpy(), 1e-15)
    return within(np.c_[X.toarray(), y], np.c_[parsed[0].toarray(), parsed[1]], 0)
