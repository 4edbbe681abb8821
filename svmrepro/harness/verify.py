"""Whether a saved run agrees with the same run trained again. Each finding is one line."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from svmrepro.common.files import read_csv
from svmrepro.harness.measure.trial import FAILED
from svmrepro.harness.storage.run_folder import (
    BOUNDARIES,
    MANIFEST,
    POINTS,
    SETTING_COLUMNS,
    TRIALS,
    SavedRun,
)
from svmrepro.harness.storage.tables import Outcomes

# Where the last bits differ, an iterative solver takes another path and stops at another point
# within its own tolerance. docs/runs.md says how far that was seen to move each quantity.
_FLIPPED_POINTS, _FLIPPED_SHARE = 2, 0.001
_PLANE_SHARE = 0.02
_SUPPORT_POINTS, _SUPPORT_SHARE = 3, 0.02
_STEPS, _STEPS_FACTOR = 50, 3
_BOUNDARY_SHARE = 0.05
_ROUNDING = 1e-9
TOLERANCE = (
    f"accuracy, {_FLIPPED_POINTS} points + {_FLIPPED_SHARE:.1%} of all points; "
    f"a plane, {_PLANE_SHARE:.0%} of its largest coefficient; "
    f"n_support, {_SUPPORT_POINTS} + {_SUPPORT_SHARE:.0%}; "
    f"n_iter, {_STEPS} + a factor of {_STEPS_FACTOR}"
)

_TRIAL = [*SETTING_COLUMNS, "repeat"]
_SCORES = ("accuracy", "balanced_accuracy", "train_accuracy")
_NOT_COMPARED = ("fit_seconds", "solve_seconds", "machine", "error")
_DATA_FACTS = ("rows", "test_rows", "features", "classes", "folds")


def changes(saved: dict, fresh: dict) -> list[str]:
    """What differs between two manifests' versions and machines. Without any, bits must agree."""

    def facts(manifest: dict) -> dict:
        return manifest["versions"] | {
            "source code": manifest.get("code"),
            "CPU": " and ".join(map(str, manifest["machines"])),
            "BLAS": manifest["blas"],
        }

    before, now = facts(saved), facts(fresh)
    found = [
        f"{name} {before.get(name) or 'unknown'} -> {now.get(name) or 'unknown'}"
        for name in before | now
        if before.get(name) != now.get(name)
    ]
    if not found and (saved["numerics"] != fresh["numerics"] or len(fresh["numerics"]) > 1):
        return ["the instruction set or the C library that a trial ran on"]
    return found


def run_differences(
    saved: SavedRun, fresh: SavedRun, outcomes: Outcomes, exact: bool
) -> Iterator[str]:
    """`fresh` is assembled from `outcomes`."""
    yield from _manifest_differences(saved.manifest, fresh.manifest)
    yield from _trial_differences(saved.trials, fresh.trials, outcomes, exact)
    drawings = (
        (POINTS, saved.points, fresh.points),
        (BOUNDARIES, saved.boundaries, fresh.boundaries),
    )
    for name, old, new in drawings:
        if old is None and new is None:
            continue
        if old is None or new is None:
            yield f"{name} is missing" if old is None else f"{name} does not belong to this run"
        elif exact or name == POINTS:
            yield from _cell_differences(name, old, new, "retraining gives")
        else:
            yield from _boundary_differences(old, new)


def table_differences(folder: Path, expected: dict[str, pd.DataFrame]) -> Iterator[str]:
    """Compare the saved tables with those that the saved trials give."""
    for name, frame in expected.items():
        try:
            saved = read_csv(folder / name, list(frame))
        except (OSError, ValueError) as error:
            yield f"{name} cannot be read: {getattr(error, 'strerror', error)}"
            continue
        # A later svmrepro may add columns.
        if shared := [column for column in frame if column in saved]:
            yield from _cell_differences(name, saved, frame[shared], "the trials give")
        else:
            yield f"{name} has none of its columns"


def _manifest_differences(saved: dict, fresh: dict) -> Iterator[str]:
    def facts(manifest: dict) -> dict:
        data, paper = manifest.get("data") or {}, manifest["paper"]
        compared = {"preset": paper["preset"], "comparison with the paper": not paper["left_out"]}
        return compared | {f"data's {fact}": data.get(fact) for fact in _DATA_FACTS}

    now = facts(fresh)
    for name, value in facts(saved).items():
        if value != now[name]:
            yield f"{MANIFEST}: the {name} is saved as {value}, but is {now[name]}"


def _trial_differences(
    saved: pd.DataFrame, fresh: pd.DataFrame, outcomes: Outcomes, exact: bool
) -> Iterator[str]:
    columns = [column for column in fresh if column not in (*_TRIAL, *_NOT_COMPARED)]
    plane = [column for column in columns if column == "b" or column.startswith("w")]
    unmatched = {
        (setting.solver, setting.C, setting.sigma2, repeat): outcome
        for setting, by_repeat in outcomes.items()
        for repeat, outcome in by_repeat.items()
    }
    for values in saved.astype(object).where(saved.notna(), None).itertuples(index=False):
        row = dict(zip(saved, values, strict=True))
        trial = tuple(row[column] for column in _TRIAL)
        outcome = unmatched.pop(trial, None)
        if outcome is None:
            yield f"{TRIALS}, {_name(trial)}: saved twice, or not a trial of this configuration"
        elif outcome["status"] == FAILED:
            yield f"{TRIALS}, {_name(trial)}: retraining failed: {outcome['error']}"
        elif row["status"] == FAILED:
            yield f"{TRIALS}, {_name(trial)}: saved as failed, but trains now"
        else:
            for column in columns:
                old, new = row.get(column), outcome.get(column)
                if old != new and (exact or not _close(column, old, outcome, plane)):
                    yield (
                        f"{TRIALS}, {_name(trial)}: {column} is saved as {_shown(old)}, "
                        f"but retraining gives {_shown(new)}"
                    )
    for trial in unmatched:
        yield f"{TRIALS}, {_name(trial)}: missing"


def _close(column: str, old: float | None, outcome: dict, plane: list[str]) -> bool:
    new = outcome.get(column)
    if old is None or new is None or column == "status":
        return False
    if column in _SCORES:
        size = outcome["sizes"][column]
        flipped = abs(old - new) * size / 100
        # No machine gets a fraction of a point right, so this finds an edit below the tolerance.
        whole = column == "balanced_accuracy" or abs(math.remainder(min(flipped, size), 1)) < 1e-6
        return whole and flipped <= _FLIPPED_POINTS + _FLIPPED_SHARE * size + 1e-6
    if column == "n_support":
        return abs(old - new) <= _SUPPORT_POINTS + _SUPPORT_SHARE * new
    if column == "n_iter":
        return max(old, new) <= _STEPS + _STEPS_FACTOR * min(old, new)
    return abs(old - new) <= _PLANE_SHARE * max(abs(outcome.get(name, 0)) for name in plane)


def _cell_differences(
    name: str, saved: pd.DataFrame, expected: pd.DataFrame, source: str
) -> Iterator[str]:
    if len(saved) != len(expected):
        yield f"{name} has {len(saved)} rows, but {source} {len(expected)}"
        return
    for column in expected:
        for line, (old, new) in enumerate(zip(saved[column], expected[column], strict=True), 2):
            if not _same_cell(old, new):
                yield (
                    f"{name}, line {line}: {column} is saved as {_shown(old)}, "
                    f"but {source} {_shown(new)}"
                )


def _same_cell(old: object, new: object) -> bool:
    old, new = _shown(old), _shown(new)
    try:
        return old == new or math.isclose(float(old), float(new), rel_tol=_ROUNDING, abs_tol=1e-12)
    except ValueError:
        return False


def _boundary_differences(saved: pd.DataFrame, fresh: pd.DataFrame) -> Iterator[str]:
    """Vertices come and go with the last bits, so each decision boundary is judged as a whole."""
    limit = _BOUNDARY_SHARE * np.ptp(fresh[["x1", "x2"]].to_numpy(), axis=0).max()
    old, new = _decision_boundaries(saved), _decision_boundaries(fresh)
    for setting in old | new:
        pairs = (old.get(setting), new.get(setting)), (new.get(setting), old.get(setting))
        if not all(_median_distance(*pair) <= limit for pair in pairs):
            yield f"{BOUNDARIES}, {_name(setting)}: retraining gives another boundary"


def _decision_boundaries(lines: pd.DataFrame) -> dict[tuple, np.ndarray]:
    groups = lines[lines["level"] == 0].groupby(list(SETTING_COLUMNS), dropna=False)
    return {
        tuple(None if pd.isna(part) else part for part in setting): rows[["x1", "x2"]].to_numpy()
        for setting, rows in groups
    }


def _median_distance(start: np.ndarray | None, end: np.ndarray | None) -> float:
    if start is None or end is None or not np.isfinite([*start, *end]).all():
        return math.inf
    return float(np.median(KDTree(end).query(start)[0]))


def _name(trial: tuple) -> str:
    solver, *axes = trial
    named = zip(_TRIAL[1:], axes, strict=False)
    return " ".join([str(solver), *(f"{axis}={at:g}" for axis, at in named if at is not None)])


def _shown(cell: object) -> str:
    return "nothing" if pd.isna(cell) or cell == "" else str(cell)
