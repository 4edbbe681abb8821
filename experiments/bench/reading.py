"""Reading a file

Loading a file, with all its checks, meets the bare library call that parses it. That is a limit
and no rival, so the ratios lie below 1.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from experiments.bench.inputs import Inputs, within
from experiments.bench.race import Group, Match, MissingInputError, Race, Task, require
from experiments.common import preset
from svmrepro.datasets import load_dataset

_N_FEATURES = 20
_MOST_TIME, _MOST_MEMORY = 2, 3
# Writing is far slower than reading, so a large text file repeats this many rows.
_DISTINCT_ROWS = 20_000


def tasks(inputs: Inputs) -> Iterator[Task]:
    for name, write, n_rows in (
        ("CSV", _csv, inputs.rows(1_000_000)),
        ("LIBSVM format", _libsvm, inputs.rows(100_000)),
        ("workbook", _workbook, inputs.rows(10_000)),
    ):
        work = f"{name}, {n_rows:,} × {_N_FEATURES}"
        yield Task(work, partial(_race, write, n_rows), Group("Reading a file"))


@contextmanager
def _race(write: Callable[[Path, pd.DataFrame, int], partial], n_rows: int) -> Iterator[Race]:
    """`write` saves copies of a frame, and returns the call that parses the file."""
    X = np.random.default_rng(0).normal(size=(min(n_rows, _DISTINCT_ROWS), _N_FEATURES)).round(6)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=(X[:, 0] > 0).astype(int))
    memory = _MOST_MEMORY * 8 * n_rows * _N_FEATURES / 2**20 if write is _csv else np.nan
    with tempfile.TemporaryDirectory() as folder:
        parse = write(path := Path(folder, "rows"), frame, n_rows // len(frame))
        peer = parse.func.__name__
        calls: dict = {"load_dataset": partial(load_dataset, preset("file", path=str(path)))}
        match = Match("load_dataset", peer, _same_table, 1 / _MOST_TIME, memory)
        yield Race(calls | {peer: parse}, [match], repeats_slow_calls=True)


def _csv(path: Path, frame: pd.DataFrame, copies: int) -> partial:
    header, _, body = frame.to_csv(index=False).partition("\n")
    path.write_text(f"{header}\n{body * copies}")
    return partial(read_csv, path)


def _libsvm(path: Path, frame: pd.DataFrame, copies: int) -> partial:
    dump_svmlight_file(frame.iloc[:, :-1], frame["y"], str(path), zero_based=False)
    path.write_text(path.read_text() * copies)
    return partial(load_svmlight_file, path)


def _workbook(path: Path, frame: pd.DataFrame, copies: int) -> partial:
    require(find_spec("openpyxl") is not None, "install the extra dev", MissingInputError)
    with path.open("wb") as file:
        pd.concat([frame] * copies).to_excel(file, index=False, engine="openpyxl")
    return partial(pd.read_excel, path, engine="calamine")


def read_csv(path: Path) -> pd.DataFrame:
    """pandas parses an open file on one thread, as we do, and a path on every core."""
    with path.open("rb") as file:
        return pd.read_csv(file)


def _same_table(dataset: Any, parsed: Any) -> str:
    X, y = dataset.table()
    if isinstance(parsed, pd.DataFrame):
        return within(np.c_[X, y], parsed.to_numpy(), 1e-15)
    return within(np.c_[X.toarray(), y], np.c_[parsed[0].toarray(), parsed[1]], 0)
