"""Recognises our files by their content, in folders whose manifest does not list them.

Only an earlier release wrote such folders, so never add a new kind of file here.
"""

import re
from pathlib import Path
from typing import Any

from svmrepro.common.validation import Unchecked
from svmrepro.harness.storage.names import BOUNDARIES, CONFIG, MARK, POINTS, STORE, TRIALS

_FIGURES = (
    *("accuracy", "time", "variance", "planes", "boundaries", "heat_map"),
    *("bounding_planes", "proximal_planes", "plain_readings"),
)
_MARKED = (
    *("report.md", "report.html", "table2.tex", "table3.tex", "table4.tex"),
    *(f"figures/{name}.{suffix}" for name in _FIGURES for suffix in ("png", "pdf")),
)
# The other files have no room for the mark, and are known by how they begin.
_BEGINNINGS = {
    CONFIG: r"experiment: .*\ndataset:[\s\S]*\nclass_weight:",
    TRIALS: "solver,C,sigma2,repeat,accuracy,balanced_accuracy,train_accuracy,",
    POINTS: r"x1,x2,label\r?\n",
    BOUNDARIES: "solver,C,sigma2,level,line,x1,x2",
    **dict.fromkeys(
        ("summary.csv", "table2.csv", "table4.csv"), "solver,C,sigma2,accuracy,accuracy_se,"
    ),
    "table3.csv": "solver,C,var_w1,var_w2,var_b,",
    "best.csv": "solver,C,sigma2,gamma,accuracy,",
    "differences.csv": "solver,rival,quantity,difference,",
    "comparison.csv": "table,solver,C,quantity,paper,ours,",
    "claims.csv": "id,claim,measured,verdict",
}


def is_recognised(name: str, content: bytes) -> bool:
    if name in _BEGINNINGS:
        return bool(re.match(_BEGINNINGS[name].encode(), content))
    return MARK.encode() in content


def recognised_files(folder: Path, manifest: Unchecked | None) -> dict[str, bytes]:
    """The content of each file in `folder` that a run or a report wrote, by name."""
    present = [name for name in (*_MARKED, *_BEGINNINGS) if (folder / name).is_file()]
    found = {name: (folder / name).read_bytes() for name in present}
    found = {name: content for name, content in found.items() if is_recognised(name, content)}
    others: tuple[str, ...] = ()
    if not manifest and not (TRIALS in found and (folder / STORE).exists()):
        others = CONFIG, TRIALS, POINTS, BOUNDARIES
    elif POINTS in found and not _could_be_training_set(found, (manifest or {}).get("data")):
        others = (POINTS,)
    return {name: content for name, content in found.items() if name not in others}


def _could_be_training_set(found: dict[str, bytes], data: Any) -> bool:
    """Whether points.csv has the run's training size. A user's file may have the same header."""
    n_points = found[POINTS].count(b"\n") - 1
    if generated := re.search(rb"\bn_train: (\d+)", found.get(CONFIG, b"")):
        return n_points == int(generated[1])
    try:
        held_out = data["rows"] / data["folds"] if data["folds"] else 0
        return data["features"] <= 2 and abs(data["rows"] - held_out - n_points) <= 1
    except (TypeError, KeyError):
        return False
