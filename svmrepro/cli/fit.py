"""`svmrepro fit`: from a data file or a finished run to a model file."""

import os
import re
from pathlib import Path
from typing import Any

from rich.console import Console
from sklearn.pipeline import Pipeline

from svmrepro.analysis.sweep import analyse
from svmrepro.cli.actions import DONE
from svmrepro.cli.models import About, dump_model, is_model, typed_keys, users_code
from svmrepro.columns.metrics import ACCURACY, Metric
from svmrepro.common.files import write_output
from svmrepro.common.text import count
from svmrepro.common.validation import choice
from svmrepro.config import verification_job
from svmrepro.config.folder_plan import Kind
from svmrepro.datasets import load_dataset
from svmrepro.datasets.real import Real
from svmrepro.errors import InputError
from svmrepro.harness.progress import say
from svmrepro.harness.refit import FinalEstimator, final_estimator
from svmrepro.harness.settings import SweepConfig
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.report import wording
from svmrepro.workflow.folder import read_folder

_FIT_KEYS = ("solver", "dataset.path", "dataset.test_path")


def fit(source: Path, model: Path, overrides: list[str], config_dir: Path | None) -> int:
    console = Console()
    _require_replaceable(model)
    if not source.exists():
        raise InputError(f"There is no data file or run folder {source}.")
    if source.is_dir():
        dataset, final, metric = _from_run(source, overrides, config_dir, console)
    else:
        from svmrepro.cli.fit_file import FileSearch

        search = FileSearch(source, overrides, console)
        dataset, final, metric = search.dataset, search.run(), search.metrics[0]
    step, setting = "classifier" if dataset.labels else "regressor", wording.setting(final.setting)
    pipeline = Pipeline([("features", dataset.transformer(final.raw)), (step, final.estimator)])
    about = About(
        reading=dataset.schema,
        metric=metric.kind or (ACCURACY if dataset.labels else "r2"),
        positive=dataset.spelt_positive,
    )
    X, y = dataset.table()
    with users_code(f"Cannot fit {setting}"):
        pipeline.fit(X, y)
    with users_code(f"Cannot save {setting}"):
        content = dump_model(pipeline, about)
    write_output(model, content)
    say(console, f"Trained {setting} on {count(len(y), 'row')}.")
    say(console, f"Model: {model}")
    return DONE


def _require_replaceable(model: Path) -> None:
    if re.match(r"[\w.]+=", str(model)):
        raise InputError(f"Name the model file before {model}, as in `fit rows.csv model.joblib`.")
    if model.is_dir() or (model.is_file() and model.stat().st_size and not is_model(model)):
        raise InputError(
            f"{model} is not a model of svmrepro fit, and would be overwritten. "
            "Choose another name."
        )
    if model.is_file() or not model.exists():
        folder = next(filter(Path.exists, model.resolve().parents))
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"Cannot write {model}: {folder} is not a writable folder.")


def _from_run(
    folder: Path, overrides: list[str], config_dir: Path | None, console: Console
) -> tuple[Real, FinalEstimator, Metric]:
    keys = typed_keys("fit", overrides, _FIT_KEYS)
    found = read_folder(folder)
    name, saved = next(iter(found.runs.items()))
    if found.kind is not Kind.SWEEP:
        raise InputError(
            f"{folder} holds {found.kind.value}. Name the folder of one sweep, as {folder / name}."
        )
    best = _best_row(saved, keys.pop("solver", None))
    files = [f"{key}={value}" for key, value in keys.items()]
    config = verification_job(_only(best["solver"], saved.config), folder, files, config_dir).config
    dataset = load_dataset(config.dataset, saved.manifest.data)
    if not isinstance(dataset, Real):
        raise InputError(f"The run in {folder} used generated data, so it has no rows to fit.")
    if dataset.fingerprint not in saved.manifest.data_hashes.values():
        say(console, "Warning: the data have changed since the run that chose this setting.")
    for leak in dataset.summary().leaks:
        say(console, f"Warning: {leak}")

    with users_code("Cannot tune the solver"):
        return dataset, final_estimator(config, best, dataset), saved.metric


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
    raw = [solver] if solver in (config.raw or ()) else None
    return config.model_copy(
        update={
            "solver": {solver: config.solver[solver]},
            "grid": grid,
            "control": None,
            "raw": raw,
        }
    )
