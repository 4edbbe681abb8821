"""A run's folder. Everything in it is plain data, and is read as such."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from svmrepro.errors import InputError
from svmrepro.files import read_csv, write_csv, write_text

FORMAT_VERSION = 1
CONFIG, MANIFEST = "config.yaml", "manifest.json"
TRIALS, POINTS, BOUNDARIES = "trials.csv", "points.csv", "boundaries.csv"
SAVED_FILES = (CONFIG, MANIFEST, TRIALS, POINTS, BOUNDARIES)

SETTING_COLUMNS = ("solver", "C", "sigma2")
TRIAL_COLUMNS = (
    *SETTING_COLUMNS,
    "repeat",
    "accuracy",
    "balanced_accuracy",
    "train_accuracy",
    "fit_seconds",
    "solve_seconds",
    "status",
    "n_iter",
    "n_support",
)
POINT_COLUMNS = ("x1", "x2", "label")
BOUNDARY_COLUMNS = (*SETTING_COLUMNS, "level", "line", "x1", "x2")


@dataclass(frozen=True)
class SavedRun:
    """All that a report needs.

    Attributes
    ----------
    config, manifest : dict
    trials : DataFrame
        `TRIAL_COLUMNS`; then `w1`, ..., `b` for small linear two-class models, and `error` if a
        trial failed. A failed trial has no numbers. `C` is NaN for a solver that takes none, which
        has one trial a repeat and width. `sigma2` is NaN for the linear kernel, the scale rule and
        a solver without a width. `solve_seconds` is NaN for an outside estimator.
    points : DataFrame or None
        The first repeat's training points, where there are two features.
    boundaries : DataFrame or None
        The first repeat's contours at the levels -1, 0 and 1. `line` numbers the polylines.
    """

    config: dict
    manifest: dict
    trials: pd.DataFrame
    points: pd.DataFrame | None = None
    boundaries: pd.DataFrame | None = None


def config_text(config: dict) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)


def is_run(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (CONFIG, MANIFEST, TRIALS))


def write_run(folder: Path, run: SavedRun) -> None:
    for name, frame in ((TRIALS, run.trials), (POINTS, run.points), (BOUNDARIES, run.boundaries)):
        if frame is None:
            (folder / name).unlink(missing_ok=True)
        else:
            write_csv(folder / name, frame)
    write_text(folder / CONFIG, config_text(run.config))
    write_text(folder / MANIFEST, json.dumps(run.manifest, indent=2, ensure_ascii=False) + "\n")


def read_run(folder: Path) -> SavedRun:
    manifest = _read_mapping(folder / MANIFEST, json.loads)
    if manifest.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{folder / MANIFEST} has format version {manifest.get('format_version')}, but this "
            f"svmrepro reads version {FORMAT_VERSION}. Upgrade svmrepro."
        )
    points, boundaries = (
        _read_table(folder / name, columns) if (folder / name).exists() else None
        for name, columns in ((POINTS, POINT_COLUMNS), (BOUNDARIES, BOUNDARY_COLUMNS))
    )
    config = _read_mapping(folder / CONFIG, yaml.safe_load)
    trials = _read_table(folder / TRIALS, TRIAL_COLUMNS)
    return SavedRun(config, manifest, trials, points, boundaries)


def _read_mapping(path: Path, parse: Callable[[bytes], Any]) -> dict:
    try:
        content = parse(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise _unreadable(path, error) from error
    if not isinstance(content, dict):
        raise _unreadable(path, "it holds no keys")
    return content


def _read_table(path: Path, columns: tuple[str, ...]) -> pd.DataFrame:
    text_columns = ("solver", "status", "error", "label")
    try:
        frame = read_csv(path, text_columns)
        if missing := [column for column in columns if column not in frame]:
            raise ValueError(f"it lacks the column {missing[0]}")
        numeric = frame.columns.difference(text_columns)
        frame[numeric] = frame[numeric].apply(pd.to_numeric)
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from error
    return frame


def _unreadable(path: Path, cause: object) -> InputError:
    reason = getattr(cause, "strerror", cause)
    return InputError(f"Cannot read {path}: {reason}. Restore the file, or run the sweep again.")
