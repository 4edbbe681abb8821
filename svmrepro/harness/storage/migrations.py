"""Fills in what the manifests of earlier releases do not record."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

from svmrepro.common.hashing import checksum
from svmrepro.common.validation import validated
from svmrepro.datasets import DataSummary
from svmrepro.datasets.base import label_key
from svmrepro.harness.recipes import TARGET
from svmrepro.harness.settings import SweepConfig
from svmrepro.harness.storage.manifest import FileList, Manifest
from svmrepro.harness.storage.names import MANIFEST, TABLE_RULES

if TYPE_CHECKING:
    import pandas as pd

_OWN_GRID = {"Cs": [1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4], "gammas": None}
# Version 1 of the table rules ranked by status before score, took Wilcoxon's p from SciPy, and had
# a narrower interval for a median time.
_RANKED_TABLES = ("best.csv", "differences.csv", "datasets.csv", "ranks.csv", "pairs.csv")
_CHANGED_COLUMNS = {
    "summary.csv": ["seconds_low", "seconds_high", "time_normalized"],
    "comparison.csv": ["low", "high"],
    "time_ratios.csv": ["low", "high"],
    "claims.csv": ["measured", "verdict", "measured_modern", "verdict_modern"],
}


def with_recorded_searches(config: SweepConfig, manifest: Manifest) -> SweepConfig:
    """Make explicit how the searches behaved in a run whose manifest has no `grids`.

    SVMCV and `tune` took the first of equal scores. UPSVMCV chose by accuracy, and kept its own
    grid unless `kernel.gamma` was given.
    """
    if manifest.grids is not None:
        return config
    implied: dict[str, dict] = {"SVMCV": {"ties": "first"}, "UPSVMCV": {"scoring": None}}
    if not config.kernel.gamma:
        implied["UPSVMCV"] |= _OWN_GRID
    solvers = {
        name: implied.get(str(recipe.get(TARGET)).rpartition(".")[2], {}) | recipe
        for name, recipe in config.solver.items()
    }
    return config.model_copy(update={"solver": solvers, "tune_ties": config.tune and "first"})


def unrecorded_positive(data: DataSummary) -> str | None:
    """The positive class of a run that does not record it: the number 1, or else the last class."""
    if len(data.classes) != 2:
        return None
    (first, _), (last, _) = data.classes
    return first if label_key(first) == 1 and isinstance(label_key(last), float) else last


def comparable_tables(folder: Path, expected: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Drop from `expected` the tables and columns that the folder's release computed differently.

    The manifest's checksums show that those were not edited. An edited table is compared whole.
    """
    try:
        listed = validated(FileList, json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError):
        listed = FileList(versions={})
    if listed.table_rules >= TABLE_RULES:
        return expected
    kept = {}
    for name, frame in expected.items():
        if _was_changed(folder / name, (listed.files or {}).get(name)):
            kept[name] = frame
        elif name not in _RANKED_TABLES:
            kept[name] = frame.drop(columns=_CHANGED_COLUMNS.get(name, []), errors="ignore")
    return kept


def _was_changed(path: Path, written: str | None) -> bool:
    return written is not None and not (path.is_file() and checksum(path.read_bytes()) == written)
