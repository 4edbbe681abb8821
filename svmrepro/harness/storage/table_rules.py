"""Lets `verify` check a folder whose tables were derived by version 1 of the rules.

Version 1 ranked by status before score, took Wilcoxon's p from SciPy, and had a narrower interval
for a median time.
"""

import json
from pathlib import Path

import pandas as pd

from svmrepro.common.hashing import checksum
from svmrepro.common.validation import validated
from svmrepro.harness.storage.manifest import FileList
from svmrepro.harness.storage.names import MANIFEST, TABLE_RULES

_RANKED_TABLES = ("best.csv", "differences.csv", "datasets.csv", "ranks.csv", "pairs.csv")
_CHANGED_COLUMNS = {
    "summary.csv": ["seconds_low", "seconds_high", "time_normalized"],
    "comparison.csv": ["low", "high"],
    "time_ratios.csv": ["low", "high"],
    "claims.csv": ["measured", "verdict", "measured_modern", "verdict_modern"],
}


def comparable_tables(folder: Path, expected: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Leave out of `expected` what the folder's rules derived in another way.

    The manifest's checksum vouches for those parts. A table that was edited is compared whole.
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
