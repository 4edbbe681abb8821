"""`svmrepro predict`: from a model file and new rows to a table of predictions."""

import functools
import os
import sys
import warnings
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from sklearn.utils import _safe_indexing

from svmrepro.cli.actions import DONE
from svmrepro.cli.models import (
    About,
    load_model,
    score_text,
    typed_keys,
    users_code,
    version_advice,
)
from svmrepro.columns.metrics import ACCURACY, Metric
from svmrepro.common.files import as_bytes, write_output
from svmrepro.common.text import count
from svmrepro.common.validation import choice
from svmrepro.config.composition import add_config_dir
from svmrepro.datasets.files.features import NEW_WORDS
from svmrepro.datasets.new_rows import NewRows, read_new_rows
from svmrepro.datasets.settings import LAYOUT_KEYS
from svmrepro.errors import InputError
from svmrepro.harness.measure.scoring import answers_of, score_columns, score_or_nan
from svmrepro.harness.progress import say

_PREDICTION = "prediction"
_KEYS = ("output", "scores", *(f"dataset.{key}" for key in LAYOUT_KEYS))
_FLAGS = {"true": True, "false": False}


def predict(model: Path, file: Path, overrides: list[str], config_dir: Path | None) -> int:
    keys, console = typed_keys("predict", overrides, _KEYS), Console(stderr=True)
    wants_scores = _FLAGS[choice("scores", keys.pop("scores", "false").lower(), _FLAGS)]
    if output := Path(keys.pop("output")).expanduser() if "output" in keys else None:
        _require_replaceable(output)
    if config_dir:
        add_config_dir(config_dir)
    with users_code(f"Cannot load {model}"):
        pipeline, about = load_model(model)
    layout: dict[str, Any] = {key.removeprefix("dataset."): text for key, text in keys.items()}
    if header := layout.get("header"):
        layout["header"] = int(header) if header.isdecimal() else _FLAGS.get(header.lower(), header)
    rows = read_new_rows(file, about.reading, **layout)
    for sentence in (*rows.notes, *(f"Warning: {warning}" for warning in rows.warnings)):
        say(console, sentence)

    with users_code(f"Cannot predict {file}", functools.partial(version_advice, model)):
        warnings.filterwarnings("ignore", f".*{NEW_WORDS}")  # The reader has warned already.
        X, solver = pipeline[:-1].transform(rows.X), pipeline[-1]
        predicted = np.ravel(solver.predict(X))
        columns = {_PREDICTION: predicted}
        if wants_scores:
            columns |= score_columns(solver, X, [Metric(about.metric)], about.positive)
            if len(columns) == 1:
                warnings.warn("The solver gives no decision values or probabilities.", stacklevel=1)
        scored = "" if rows.y is None else _scores(about, solver, X, predicted, rows.y)
    content = _as_csv(pd.DataFrame(columns), rows)
    if output:
        _write(output, content)
    else:
        sys.stdout.write(content.decode())
    if scored:
        say(console, scored)
    return DONE


def _scores(about: About, solver: Any, X: Any, predicted: np.ndarray, y: np.ndarray) -> str:
    labelled, texts = np.flatnonzero(pd.notna(y)), []
    X, y = _safe_indexing(X, labelled), pd.Series(y[labelled].tolist()).to_numpy()
    answers = answers_of(solver, X, y, predicted[labelled])
    for column in dict.fromkeys([about.metric, ACCURACY if about.reading.labels else "r2"]):
        metric = Metric(column).for_class(about.positive)
        texts.append(score_text(metric, score_or_nan(answers, X, y, metric)))
    return f"On {count(len(y), 'labelled row')}: {', '.join(texts)}."


def _as_csv(table: pd.DataFrame, rows: NewRows) -> bytes:
    """A line for each row of the file, so that every prediction stays beside its row.

    An empty input line gives an empty output line, since only some programs skip such lines.
    """
    places = np.flatnonzero(~rows.empty_rows & ~rows.empty_lines)
    table = table.astype(object).set_axis(places).reindex(range(len(rows.empty_rows)))
    lines = np.array(as_bytes(table).split(b"\n"), object)
    lines[1:-1][rows.empty_lines] = b""
    return b"\n".join(lines)


def _write(path: Path, content: bytes) -> None:
    _require_replaceable(path, content)
    write_output(path, content)
    if path.is_file():
        facts = path.stat()
        with suppress(OSError):
            os.utime(path, ns=(facts.st_atime_ns, int(facts.st_mtime) * 10**9 + _mark(facts)))


def _require_replaceable(path: Path, content: bytes | None = None) -> None:
    """Refuse to overwrite a file unless it is an unchanged output of `predict`.

    Before the predictions are known, only the file's header is checked.
    """
    if not path.is_file() or not (facts := path.stat()).st_size:
        return
    with path.open("rb") as file:
        start = file.read(len(_PREDICTION) if content is None else len(content) + 1)
    is_marked = facts.st_mtime_ns % 10**9 == _mark(facts)
    if not is_marked and start != (content or _PREDICTION.encode()):
        raise InputError(
            f"{path} is not an unchanged output of svmrepro predict, and would be overwritten. "
            "Delete it, or choose another name."
        )


def _mark(facts: os.stat_result) -> int:
    """The nanoseconds that `predict` sets in its output's modification time, as a signature.

    CSV has no room for a signature, and another program's file can have the same header and labels.
    Editing the file removes the mark.
    """
    return 1000 * (1 + zlib.crc32(str(facts.st_size).encode()) % 999_999)
