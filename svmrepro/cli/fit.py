"""`svmrepro fit`: from a finished run to a model file."""

from pathlib import Path
from typing import Any

from rich.console import Console
from sklearn.pipeline import Pipeline

from svmrepro.analysis.sweep import analyse
from svmrepro.cli.actions import DONE
from svmrepro.cli.models import About, dump_model, is_model, typed_keys, users_code
from svmrepro.columns.metrics import ACCURACY
from svmrepro.common.files import write_output
from svmrepro.common.text import count
from svmrepro.common.validation import choice
from svmrepro.config import verification_job
from svmrepro.config.folder_plan import Kind
from svmrepro.datasets import load_dataset
from svmrepro.datasets.real import Real
from svmrepro.errors import InputError
from svmrepro.harness.progress import say
from svmrepro.harness.refit import final_estimator
from svmrepro.harness.settings import SweepConfig
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.report import wording
from svmrepro.workflow.folder import read_folder

_FIT_KEYS = ("solver", "dataset.path", "dataset.test_path")


def fit(folder: Path, model: Path, overrides: list[str], config_dir: Path | None) -> int:
    keys, console = typed_keys("fit", overrides, _FIT_KEYS), Console()
    found = read_folder(folder)
    name, saved = next(iter(found.runs.items()))
    if found.kind is not Kind.SWEEP:
        raise InputError(
            f"{folder} holds {found.kind.value}. Name the folder of one sweep, as {folder / name}."
        )
    if model.is_dir() or (model.is_file() and model.stat().st_size and not is_model(model)):
        raise InputError(
            f"{model} is not a model of svmrepro fit, and would be overwritten. "
            "Choose another name."
        )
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

    with users_code("Cannot tune the solver"):
        estimator, setting = final_estimator(config, best, dataset)
    features = dataset.transformer(raw=setting["solver"] in (config.raw or ()))
    pipeline = Pipeline(
        [("features", features), ("classifier" if dataset.labels else "regressor", estimator)]
    )
    X, y = dataset.table()
    about = About(
        reading=dataset.schema,
        metric=saved.metric.kind or (ACCURACY if dataset.labels else "r2"),
        positive=dataset.spelt_positive,
    )
    with users_code(f"Cannot fit {wording.setting(setting)}"):
        pipeline.fit(X, y)
    with users_code(f"Cannot save {wording.setting(setting)}"):
        content = dump_model(pipeline, about)
    write_output(model, content)
    say(console, f"Trained {wording.setting(setting)} on {count(len(y), 'row')}.")
    say(console, f"Model: {model}")
    return DONE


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
