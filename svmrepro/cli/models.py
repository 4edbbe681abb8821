"""`fit` and `predict`: from a finished run to a model file, and from that to predictions."""

import io
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from rich.console import Console
from sklearn.pipeline import Pipeline

from svmrepro.analysis.sweep import analyse
from svmrepro.cli.actions import DONE
from svmrepro.columns.metrics import ACCURACY, Metric
from svmrepro.common.files import as_bytes, write_file
from svmrepro.common.text import count
from svmrepro.common.validation import choice
from svmrepro.config import verification_job
from svmrepro.config.composition import add_config_dir
from svmrepro.config.folder_plan import Kind
from svmrepro.datasets import load_dataset, read_new_rows
from svmrepro.datasets.folds import Real
from svmrepro.errors import InputError
from svmrepro.harness.measure.scoring import Scorer
from svmrepro.harness.progress import say
from svmrepro.harness.refit import final_estimator
from svmrepro.harness.settings import SweepConfig
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.report import wording
from svmrepro.workflow.folder import read_folder

# The Pipeline's attribute that holds what `predict` needs: the columns and the metric.
_ABOUT = "svmrepro_model_"
_PREDICTION = "prediction"
_FIT_KEYS = ("solver", "dataset.path", "dataset.test_path")
_READING_KEYS = ("sep", "decimal", "encoding", "header", "sheet", "na_values")


def fit(folder: Path, model: Path, overrides: list[str], config_dir: Path | None) -> int:
    keys, console = _keys("fit", overrides, _FIT_KEYS), Console()
    found = read_folder(folder)
    name, saved = next(iter(found.runs.items()))
    if found.kind is not Kind.SWEEP:
        raise InputError(
            f"{folder} holds {found.kind.value}. Name the folder of one sweep, as {folder / name}."
        )
    if model.exists() and _ABOUT.encode() not in model.read_bytes():
        raise _would_overwrite(model, "a model of svmrepro fit")
    best = _best_row(saved, keys.pop("solver", None))
    files = [f"{key}={value}" for key, value in keys.items()]
    config = verification_job(_only(best["solver"], saved.config), folder, files, config_dir).config
    dataset = load_dataset(config.dataset, saved.manifest.data)
    if not isinstance(dataset, Real):
        raise InputError(f"The run in {folder} drew fresh samples, so it has no rows to fit.")
    if dataset.fingerprint not in saved.manifest.data_hashes.values():
        say(console, "Warning: the data have changed since the run that chose this setting.")

    (X, y), transformer = dataset.table(), dataset.transformer()
    estimator, setting = final_estimator(config, best, X, y, transformer)
    pipeline = Pipeline([("features", transformer), ("classifier", estimator)])
    with _users_code(f"Cannot fit {wording.setting(setting)}"):
        pipeline.fit(X, y)
        setattr(pipeline, _ABOUT, {"schema": dataset.schema(), "metric": saved.metric.column})
        joblib.dump(pipeline, content := io.BytesIO())
    write_file(model, content.getvalue())
    say(console, f"Trained {wording.setting(setting)} on {count(len(y), 'row')}.")
    say(console, f"Model: {model}")
    return DONE


def predict(model: Path, file: Path, overrides: list[str], config_dir: Path | None) -> int:
    known = ("output", *(f"dataset.{key}" for key in _READING_KEYS))
    keys, console = _keys("predict", overrides, known), Console(stderr=True)
    output = Path(keys.pop("output")).expanduser() if "output" in keys else None
    if (
        output
        and output.is_file()
        and output.read_bytes().splitlines()[:1] != [_PREDICTION.encode()]
    ):
        raise _would_overwrite(output, "an output of svmrepro predict")
    if config_dir:
        add_config_dir(config_dir)
    pipeline = _load(model)
    about, notes = getattr(pipeline, _ABOUT), list[str]()
    reading = {key.removeprefix("dataset."): _typed(key, value) for key, value in keys.items()}
    X, y = read_new_rows(file, about["schema"], notes, **reading)
    for note in notes:
        say(console, note)
    with _users_code(f"Cannot predict {file}"):
        table = pd.DataFrame({_PREDICTION: pipeline.predict(X)})
    if output:
        write_file(output, table)
    else:
        sys.stdout.write(as_bytes(table).decode())
    if y is not None and (labelled := pd.notna(y)).any():
        scores = [
            _score(Metric(column), pipeline, X[labelled], y[labelled].tolist())
            for column in dict.fromkeys([about["metric"], ACCURACY])
        ]
        say(console, f"On {count(labelled.sum(), 'labelled row')}: {', '.join(scores)}.")
    return DONE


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
            f"{solver or 'The run'} has no usable setting, because its fits failed or saturated. "
            "Its report says why."
        )
    return best.iloc[0].to_dict()


def _only(solver: str, config: SweepConfig) -> SweepConfig:
    """The sweep without the other solvers, whose classes need not be at hand."""
    grid = {name: axes for name, axes in config.grid.items() if name == solver}
    return config.model_copy(update={"solver": {solver: config.solver[solver]}, "grid": grid})


def _load(model: Path) -> Any:
    try:
        # Loading a pickle runs code, so a file that is plainly no model is not loaded at all.
        if _ABOUT.encode() not in model.read_bytes():
            raise ValueError("it is not a model of svmrepro fit")
        pipeline = joblib.load(model)
        getattr(pipeline, _ABOUT)
    except ImportError as error:
        advice = "Install it, or give --config-dir the folder that holds it."
        raise InputError(f"Cannot load {model}: {error}. {advice}") from error
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or "it is damaged"
        raise InputError(f"Cannot load {model}: {reason}.") from error
    return pipeline


def _score(metric: Metric, pipeline: Any, X: Any, y: list) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            score = Scorer(metric.column)(pipeline, X, pd.Series(y).to_numpy())
    except (ValueError, TypeError):  # as for an AUC of one class
        score = math.nan
    text = "undefined" if math.isnan(score) else metric.text(100 * metric.point * score)
    return f"{metric.name} {text}"


@contextmanager
def _users_code(failure: str) -> Iterator[None]:
    """Print a classifier's warnings as plain lines, and turn its errors into one."""
    with warnings.catch_warnings(record=True) as caught:
        try:
            yield
        except Exception as error:
            raise InputError(f"{failure}: {error}") from error
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        say(Console(stderr=True), f"Warning: {message}")


def _would_overwrite(path: Path, ours: str) -> InputError:
    return InputError(f"{path} is not {ours}, and would be overwritten. Choose another name.")
