"""A run's folder. Everything in it is plain data, and is read as such."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from svmrepro.common.files import read_csv, write_csv, write_text
from svmrepro.errors import InputError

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

# What a reader may rely on: a mapping's required fields, each with its type or its own fields.
_CONFIG_SHAPE = {
    "dataset": {"name": str, "kind": str},
    "kernel": {"name": str},
    "solver": dict,
    "C": list,
    "repeats": int,
    "seed": int,
}
_MANIFEST_SHAPE = {
    **dict.fromkeys(("versions", "data_hashes"), dict),
    **dict.fromkeys(("machines", "numerics"), list),
    **dict.fromkeys(("cpu", "blas"), str),
    "paper": dict.fromkeys(("preset", "left_out"), str | None),
}
_DATA_SHAPE = {
    **dict.fromkeys(("source", "label"), str),
    **dict.fromkeys(("rows", "features"), int),
    **dict.fromkeys(("test_rows", "folds"), int | None),
    **dict.fromkeys(("classes", "notes", "warnings"), list),
    "test_source": str | None,
    "axes": list | None,
}


@dataclass(frozen=True)
class SavedRun:
    """All that a report needs.

    Attributes
    ----------
    config, manifest : dict
    trials : DataFrame
        `TRIAL_COLUMNS`; `machine`, a position in the manifest's `machines`; then `w1`, ..., `b`
        for small linear two-class models, and `error` if a trial failed. A failed trial has no
        numbers. `C` is NaN for a solver that takes none, which has one trial a repeat and width.
        `sigma2` is NaN for the linear kernel, the scale rule and a solver without a width.
        `solve_seconds` is NaN for an outside estimator.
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


class _PlainDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def config_text(config: dict) -> str:
    return yaml.dump(
        config, Dumper=_PlainDumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )


def is_run(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (CONFIG, MANIFEST, TRIALS))


def check_ours(folder: Path, has_store: bool) -> None:
    """Refuse to write a run over a file of the user's, or over a run of a newer format."""
    try:
        version = _read_mapping(folder / MANIFEST, json.loads).get("format_version")
    except InputError:
        version = None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise newer_format(folder / MANIFEST, version)
    taken = [name for name in SAVED_FILES if (folder / name).exists()]
    if taken and not has_store and not (version == FORMAT_VERSION and is_run(folder)):
        raise InputError(
            f"{folder / taken[0]} is not from a run of svmrepro, and would be overwritten. "
            "Choose another output."
        )


def newer_format(path: Path, version: int) -> InputError:
    return InputError(
        f"{path} has format version {version}, but this svmrepro reads version {FORMAT_VERSION}. "
        "Upgrade svmrepro, or use another folder."
    )


def write_run(folder: Path, run: SavedRun) -> None:
    write_csv(folder / TRIALS, run.trials)
    drawings = (POINTS, POINT_COLUMNS, run.points), (BOUNDARIES, BOUNDARY_COLUMNS, run.boundaries)
    for name, columns, frame in drawings:
        if frame is not None:
            write_csv(folder / name, frame)
        elif _has_header(folder / name, columns):
            (folder / name).unlink()
    write_text(folder / CONFIG, config_text(run.config))
    write_text(folder / MANIFEST, json.dumps(run.manifest, indent=2, ensure_ascii=False) + "\n")


def read_run(folder: Path) -> SavedRun:
    manifest = _read_mapping(folder / MANIFEST, json.loads)
    _check_shape(folder / MANIFEST, manifest, {"format_version": int})
    if manifest["format_version"] != FORMAT_VERSION:
        raise newer_format(folder / MANIFEST, manifest["format_version"])
    _check_shape(folder / MANIFEST, manifest, _MANIFEST_SHAPE)
    if manifest.get("data") is not None:
        _check_shape(folder / MANIFEST, manifest, {"data": _DATA_SHAPE})
    config = _read_mapping(folder / CONFIG, _parse_yaml)
    _check_shape(folder / CONFIG, config, _CONFIG_SHAPE)
    trials = _read_table(folder / TRIALS, TRIAL_COLUMNS)
    points, boundaries = (
        _read_table(folder / name, columns) if _has_header(folder / name, columns) else None
        for name, columns in ((POINTS, POINT_COLUMNS), (BOUNDARIES, BOUNDARY_COLUMNS))
    )
    return SavedRun(config, manifest, trials, points, boundaries)


def _has_header(path: Path, columns: tuple[str, ...]) -> bool:
    """Tells our optional tables from a user's file of the same name."""
    try:
        return tuple(pd.read_csv(path, nrows=0)) == columns
    except (OSError, ValueError):
        return False


def _parse_yaml(text: bytes) -> Any:
    # A few lines of aliases can stand for gigabytes, or for a loop.
    if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.SafeLoader)):
        raise ValueError("it has a YAML alias")
    return yaml.safe_load(text)


def _check_shape(path: Path, content: dict, shape: dict) -> None:
    for key, kind in shape.items():
        nested = isinstance(kind, dict)
        if key not in content or not isinstance(content[key], dict if nested else kind):
            raise _unreadable(path, f"its {key} is missing or malformed")
        if nested:
            _check_shape(path, content[key], kind)


def _read_mapping(path: Path, parse: Callable[[bytes], Any]) -> dict:
    try:
        content = parse(path.read_bytes())
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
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
        if frame.empty:
            raise ValueError("it has no rows")
        if blank := [c for c in ("solver", "repeat", "status") if c in frame and frame[c].hasnans]:
            raise ValueError(f"a row lacks its {blank[0]}")
        numeric = frame.columns.difference(text_columns)
        frame[numeric] = frame[numeric].apply(pd.to_numeric)
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from error
    return frame


def _unreadable(path: Path, cause: object) -> InputError:
    reason = " ".join(str(getattr(cause, "strerror", cause)).split())
    return InputError(f"Cannot read {path}: {reason}. Restore the file, or run the sweep again.")
