"""Reads and writes a run's folder. Everything in it is plain data, and is read as such."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from svmrepro.columns.axes import PENALTY, SIGMA2
from svmrepro.columns.cells import cell_column, holds_cells, parse_cell
from svmrepro.columns.metrics import Metric
from svmrepro.common.files import read_csv
from svmrepro.common.validation import Unchecked, validated
from svmrepro.errors import InputError
from svmrepro.harness.measure.outcome import MEASURED_COLUMNS
from svmrepro.harness.measure.task import task_of
from svmrepro.harness.predictions import KEY_COLUMNS, LABEL_COLUMNS
from svmrepro.harness.recipes import LiveObject
from svmrepro.harness.settings import SweepConfig
from svmrepro.harness.storage.manifest import Manifest
from svmrepro.harness.storage.migrations import unrecorded_positive, with_recorded_searches
from svmrepro.harness.storage.names import (
    BOUNDARIES,
    CONFIG,
    CONFUSIONS,
    MANIFEST,
    PARTS,
    POINTS,
    PREDICTIONS,
    TRIALS,
    refuse_newer_format,
)
from svmrepro.harness.storage.own_files import own_files, write_files

if TYPE_CHECKING:
    import pandas as pd

_SETTING_COLUMNS = ("solver", PENALTY.column, SIGMA2.column)
_REQUIRED_COLUMNS = {
    TRIALS: (*_SETTING_COLUMNS, "repeat", *MEASURED_COLUMNS),
    POINTS: ("x1", "x2", "label"),
    BOUNDARIES: (*_SETTING_COLUMNS, "level", "line", "x1", "x2"),
    PARTS: (*_SETTING_COLUMNS, "part"),
    CONFUSIONS: (*_SETTING_COLUMNS, "label", "predicted", "count"),
    PREDICTIONS: (*KEY_COLUMNS, *LABEL_COLUMNS),
}
_TEXT_COLUMNS = ("solver", "status", "error", "predicted", *LABEL_COLUMNS)


@dataclass(frozen=True)
class SavedRun:
    """All that a report needs.

    Attributes
    ----------
    config : SweepConfig
    manifest : Manifest
    trials : DataFrame
        One row a trial: its setting, `repeat`, the columns of its `Outcome`, and `machine`, a
        position in the manifest's `machines`. An axis that a solver ignores is NaN.
    points : DataFrame or None
        The first repeat's training samples, if there are two features.
    boundaries : DataFrame or None
        The first repeat's contours at the levels -1, 0 and 1. `line` numbers the polylines.
    confusions : DataFrame or None
        For each setting, the `count` of test samples with each `label` and `predicted` label.
    parts : DataFrame or None
        With a holdout or a test file, each setting's mean scores on each `part` of the test rows.
    predictions : callable
        Returns the table of predictions.csv, or None. It is large, so it is read only on demand.
    """

    config: SweepConfig
    manifest: Manifest
    trials: pd.DataFrame
    points: pd.DataFrame | None = None
    boundaries: pd.DataFrame | None = None
    confusions: pd.DataFrame | None = None
    parts: pd.DataFrame | None = None
    predictions: Callable[[], pd.DataFrame | None] = lambda: None

    @property
    def metrics(self) -> list[Metric]:
        """The scores that the run asked for, with their positive class as text."""
        named = self.config.metrics or [Metric(self.manifest.metric)]
        return [metric.for_class(self.positive) for metric in named]

    @property
    def positive(self) -> str | None:
        data = self.manifest.data
        return data.positive or unrecorded_positive(data) if data else "1"

    @property
    def metric(self) -> Metric:
        """The score by which this run's settings are ranked."""
        return self.metrics[0]


class _DumperWithoutAliases(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


_DumperWithoutAliases.add_multi_representer(
    LiveObject, lambda dumper, fingerprint: dumper.represent_str(str(fingerprint))
)


class _LoaderWithoutAliases(yaml.SafeLoader):
    """Refuses YAML aliases, a few lines of which can expand to gigabytes or form a loop."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise ValueError("it has a YAML alias")
        return super().compose_node(parent, index)


def config_text(config: Unchecked) -> str:
    style: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "default_flow_style": None}
    return yaml.dump(config, Dumper=_DumperWithoutAliases, **style)


def is_run(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (CONFIG, MANIFEST, TRIALS))


def write_run(folder: Path, run: SavedRun) -> None:
    tables = {TRIALS: run.trials, POINTS: run.points, BOUNDARIES: run.boundaries}
    tables |= {CONFUSIONS: run.confusions, PARTS: run.parts}
    contents = {name: frame for name, frame in tables.items() if frame is not None}
    write_files(folder, contents | {CONFIG: config_text(run.config.plain())}, tables, run.manifest)


def read_run(folder: Path) -> SavedRun:
    with reading(folder / MANIFEST) as path:
        fields = json.loads(path.read_bytes())
    if isinstance(fields, dict):
        refuse_newer_format(path, fields.get("format_version"))
    with reading(path):
        manifest = validated(Manifest, fields)
    with reading(folder / CONFIG) as path:
        config = validated(SweepConfig, yaml.load(path.read_bytes(), _LoaderWithoutAliases))
    config = with_recorded_searches(config, manifest)
    # A file that no run wrote is the user's, whatever its name.
    written = (POINTS, BOUNDARIES) if manifest.files is None else manifest.files
    points, boundaries, confusions, parts = (
        _read_table(folder / name) if name in written and _has_our_columns(folder / name) else None
        for name in (POINTS, BOUNDARIES, CONFUSIONS, PARTS)
    )
    trials = _read_table(folder / TRIALS)
    run = SavedRun(config, manifest, trials, points, boundaries, confusions, parts)
    with reading(folder / TRIALS):
        for column in (*task_of(config).columns, *(metric.column for metric in run.metrics)):
            if column not in run.trials:
                raise ValueError(f"it lacks the column {column}")
    return replace(run, predictions=lambda: _read_predictions(folder, run))


def _read_predictions(folder: Path, run: SavedRun) -> pd.DataFrame | None:
    if PREDICTIONS not in own_files(folder):
        return None
    table = _read_table(folder / PREDICTIONS)
    if run.manifest.data and run.manifest.data.classes:
        return table
    with reading(folder / PREDICTIONS):
        return table.astype(dict.fromkeys(LABEL_COLUMNS, float))


def _has_our_columns(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return set(_REQUIRED_COLUMNS[path.name]) <= set(file.readline().strip().split(","))
    except (OSError, ValueError):
        return False


def _read_table(path: Path) -> pd.DataFrame:
    import pandas as pd

    with reading(path):
        with_cells = list(filter(holds_cells, pd.read_csv(path, nrows=0)))
        frame = read_csv(path, [*_TEXT_COLUMNS, *with_cells])
        if missing := [column for column in _REQUIRED_COLUMNS[path.name] if column not in frame]:
            raise ValueError(f"it lacks the column {missing[0]}")
        if frame.empty:
            raise ValueError("it has no rows")
        for column in frame.columns.intersection(["solver", "repeat", "status"]):
            if frame[column].hasnans:
                raise ValueError(f"a row lacks its {column}")
        for column in frame.select_dtypes(exclude="number"):
            if column not in (*_TEXT_COLUMNS, *with_cells):
                frame[column] = pd.to_numeric(frame[column])
        for column in with_cells:
            cells = (parse_cell(text) if pd.notna(text) else None for text in frame[column])
            frame[column] = cell_column(cells, frame.index)
    return frame


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Turn any fault in reading `path` into an error that names the file."""
    try:
        yield path
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        reason = " ".join(str(getattr(error, "strerror", error)).split()).rstrip(".")
        raise InputError(
            f"Cannot read {path}: {reason}. Restore the file, or move it away and run the sweep "
            "again."
        ) from error
