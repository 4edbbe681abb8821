"""`fit` and `predict`: from a finished run to a model file, and from that to predictions."""

import ctypes
import functools
import math
import os
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from sklearn.pipeline import Pipeline

from svmrepro.analysis.sweep import analyse
from svmrepro.cli.actions import DONE
from svmrepro.cli.model_file import About, dump_model, is_model, load_model, version_advice
from svmrepro.columns.metrics import ACCURACY, Metric
from svmrepro.common.files import as_bytes, write_output
from svmrepro.common.text import count
from svmrepro.common.validation import choice
from svmrepro.config import verification_job
from svmrepro.config.composition import add_config_dir
from svmrepro.config.folder_plan import Kind
from svmrepro.datasets import load_dataset
from svmrepro.datasets.files.features import NEW_WORDS
from svmrepro.datasets.new_rows import NewRows, read_new_rows
from svmrepro.datasets.real import Real
from svmrepro.datasets.settings import LAYOUT_KEYS
from svmrepro.errors import InputError
from svmrepro.harness.measure.scoring import answers_of, scores
from svmrepro.harness.progress import say
from svmrepro.harness.refit import final_estimator
from svmrepro.harness.settings import SweepConfig
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.report import wording
from svmrepro.workflow.folder import read_folder

_PREDICTION = "prediction"
_FIT_KEYS = ("solver", "dataset.path", "dataset.test_path")


def fit(folder: Path, model: Path, overrides: list[str], config_dir: Path | None) -> int:
    keys, console = _keys("fit", overrides, _FIT_KEYS), Console()
    found = read_folder(folder)
    name, saved = next(iter(found.runs.items()))
    if found.kind is not Kind.SWEEP:
        raise InputError(
            f"{folder} holds {found.kind.value}. Name the folder of one sweep, as {folder / name}."
        )
    if model.is_dir() or (model.is_file() and model.stat().st_size and not is_model(model)):
        raise _would_overwrite(model, "a model of svmrepro fit")
    best = _best_row(saved, keys.pop("solver", None))
    files = [f"{key}={value}" for key, value in keys.items()]
    config = verification_job(_only(best["solver"], saved.config), folder, files, config_dir).config
    dataset = load_dataset(config.dataset, saved.manifest.data)
    if not isinstance(dataset, Real):
        raise InputError(f"The run in {folder} drew fresh samples, so it has no rows to fit.")
    if dataset.fingerprint not in saved.manifest.data_hashes.values():
        say(console, "Warning: the data have changed since the run that chose this setting.")
    for leak in dataset.summary().leaks:
        say(console, f"Warning: {leak}")

    with _users_code("Cannot tune the solver"):
        estimator, setting = final_estimator(config, best, dataset)
    pipeline = Pipeline([("features", dataset.transformer()), ("classifier", estimator)])
    X, y = dataset.table()
    about = About(
        reading=dataset.schema,
        metric=saved.metric.kind or ACCURACY,
        positive=dataset.spelt_positive,
    )
    with _users_code(f"Cannot fit {wording.setting(setting)}"):
        pipeline.fit(X, y)
    with _users_code(f"Cannot save {wording.setting(setting)}"):
        content = dump_model(pipeline, about)
    write_output(model, content)
    say(console, f"Trained {wording.setting(setting)} on {count(len(y), 'row')}.")
    say(console, f"Model: {model}")
    return DONE


def predict(model: Path, file: Path, overrides: list[str], config_dir: Path | None) -> int:
    known = ("output", *(f"dataset.{key}" for key in LAYOUT_KEYS))
    keys, console = _keys("predict", overrides, known), Console(stderr=True)
    output = Path(keys.pop("output")).expanduser() if "output" in keys else None
    if output:
        _require_replaceable(output)
    if config_dir:
        add_config_dir(config_dir)
    with _users_code(f"Cannot load {model}"):
        pipeline, about = load_model(model)
    layout = {key.removeprefix("dataset."): _typed(key, value) for key, value in keys.items()}
    rows = read_new_rows(file, about.reading, **layout)
    for sentence in (*rows.notes, *(f"Warning: {warning}" for warning in rows.warnings)):
        say(console, sentence)
    with _users_code(f"Cannot predict {file}", functools.partial(version_advice, model)):
        warnings.filterwarnings("ignore", f".*{NEW_WORDS}")  # Reading the file has said so.
        features = pipeline[:-1].transform(rows.X)
        predicted = np.ravel(pipeline[-1].predict(features))
        content = _as_csv(predicted, rows)
        scored = _scores(about, pipeline[-1], features, predicted, rows.y)
    if output:
        _write_predictions(output, content)
    else:
        sys.stdout.write(content.decode())
    if scored:
        say(console, scored)
    return DONE


def _as_csv(predicted: np.ndarray, rows: NewRows) -> bytes:
    """A line for each row of the file, so that every prediction stays beside its row.

    An empty line stays one, since some programs skip it and others do not.
    """
    cells = np.full(len(rows.empty_rows), "", object)
    cells[~rows.empty_rows & ~rows.empty_lines] = predicted
    lines = np.array(as_bytes(pd.DataFrame({_PREDICTION: cells})).split(b"\n"), object)
    lines[1:-1][rows.empty_lines] = b""
    return b"\n".join(lines)


def _require_replaceable(path: Path, content: bytes | None = None) -> None:
    """Refuse a file unless it holds our predictions. Before these are known, its start decides."""
    if not path.is_file() or not (facts := path.stat()).st_size:
        return
    with path.open("rb") as file:
        start = file.read(len(_PREDICTION) if content is None else len(content) + 1)
    is_marked = facts.st_mtime_ns % 10**9 == _mark(facts)
    if not is_marked and start != (content or _PREDICTION.encode()):
        raise _would_overwrite(path, "an unchanged output of svmrepro predict")


def _write_predictions(path: Path, content: bytes) -> None:
    _require_replaceable(path, content)
    write_output(path, content)
    if path.is_file():
        facts = path.stat()
        with suppress(OSError):
            os.utime(path, ns=(facts.st_atime_ns, int(facts.st_mtime) * 10**9 + _mark(facts)))


def _mark(facts: os.stat_result) -> int:
    """The fraction of a second, in nanoseconds, at which our predictions were last modified.

    Another program's file can have the same header and the same labels, and CSV has no room for a
    signature. This mark also vanishes when a user edits the file.
    """
    return 1000 * (1 + zlib.crc32(str(facts.st_size).encode()) % 999_999)


def _keys(command: str, words: list[str], known: tuple[str, ...]) -> dict[str, str]:
    keys = {key: value for key, _, value in (word.partition("=") for word in words)}
    for key, value in keys.items():
        choice(f"key of {command}", key, known)
        if not value:
            raise InputError(f"{key} has no value. Write {key}=VALUE.")
    return keys


def _typed(key: str, text: str) -> Any:
    """Every key for reading a file is text, except that the header is a flag or a row number."""
    if key != "dataset.header":
        return text
    return int(text) if text.isdecimal() else {"true": True, "false": False}.get(text.lower(), text)


def _best_row(saved: SavedRun, solver: str | None) -> dict[str, Any]:
    best = analyse(saved).best
    if solver is not None:
        best = best[best["solver"] == choice("solver", solver, saved.config.solver)]
    if best.empty:
        raise InputError(
            f"{solver or 'The run'} has no usable setting, because its fits failed. "
            "Its report says why."
        )
    return best.iloc[0].to_dict()


def _only(solver: str, config: SweepConfig) -> SweepConfig:
    """The sweep without the other solvers, whose classes need not be at hand."""
    grid = {name: axes for name, axes in config.grid.items() if name == solver}
    return config.model_copy(
        update={"solver": {solver: config.solver[solver]}, "grid": grid, "control": None}
    )


def _scores(about: About, model: Any, X: Any, predicted: np.ndarray, y: np.ndarray | None) -> str:
    if y is None:
        return ""
    labelled, texts = pd.notna(y), []
    labels = pd.Series(y[labelled].tolist()).to_numpy()
    answers = answers_of(model, X := X[labelled], labels, predicted[labelled])
    for column in dict.fromkeys([about.metric, ACCURACY]):
        metric = Metric(column).for_class(about.positive)
        try:
            with warnings.catch_warnings(action="ignore"):
                score = scores(model, X, labels, [metric], answers)[column]
        except (ValueError, TypeError):  # as for an AUC of one class
            score = math.nan
        text = "undefined" if math.isnan(score) else metric.text(100 * metric.point * score)
        texts.append(f"{metric.name} {text}")
    return f"On {count(labelled.sum(), 'labelled row')}: {', '.join(texts)}."


@contextmanager
def _users_code(failure: str, advice: Callable[[], str] = str) -> Iterator[None]:
    """Send what a classifier prints or warns to standard error, and turn its errors into one."""
    sys.stdout.flush()
    # Compiled code, such as LIBSVM's, writes to the descriptor and not to sys.stdout.
    stdout, standard_output = sys.stdout, os.dup(1)
    os.dup2(2, 1)
    try:
        with warnings.catch_warnings(record=True) as caught, redirect_stdout(sys.stderr):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{failure}: {str(error).rstrip('.')}.{advice()}") from error
    finally:
        stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(standard_output, 1)
        os.close(standard_output)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        say(Console(stderr=True), f"Warning: {message}")


def _would_overwrite(path: Path, ours: str) -> InputError:
    return InputError(f"{path} is not {ours}, and would be overwritten. Choose another name.")
