"""Whether a saved run agrees with the same run trained again. Each finding is one line."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from svmrepro.columns.axes import CHOSEN_PREFIX, setting_columns
from svmrepro.common.files import read_csv
from svmrepro.common.text import count
from svmrepro.harness.measure.classification import CHANGED_PREDICTIONS, CHANGED_SHARE
from svmrepro.harness.measure.outcome import FAILED, Outcome
from svmrepro.harness.measure.task import Task
from svmrepro.harness.plan import Setting
from svmrepro.harness.predictions import KEY_COLUMNS
from svmrepro.harness.storage.manifest import Manifest
from svmrepro.harness.storage.migrations import comparable_tables
from svmrepro.harness.storage.names import (
    BOUNDARIES,
    CONFUSIONS,
    MANIFEST,
    PARTS,
    POINTS,
    PREDICTIONS,
    TRIALS,
)
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.harness.storage.tables import Outcomes, boundaries_table, drawn_settings

# A different rounding error sends an iterative solver along another path, and it stops at another
# point within its tolerance. Between AVX-512 and SSE, 9,212 trials differed by at most one test
# sample, 0.19% in w and b, one support vector, and 50 steps plus a factor of 1.4.
_COEFFICIENT_SHARE = 0.02
_SUPPORT_VECTORS, _SUPPORT_SHARE = 3, 0.02
_ITERATIONS, _ITERATIONS_FACTOR = 50, 3
_BOUNDARY_SHARE = 0.05
_ROUNDING = 1e-9
TOLERANCE = (
    f"accuracy, {CHANGED_PREDICTIONS} samples + {CHANGED_SHARE:.1%} of all samples; "
    f"w and b, {_COEFFICIENT_SHARE:.0%} of the largest coefficient; "
    f"n_support, {_SUPPORT_VECTORS} + {_SUPPORT_SHARE:.0%}; "
    f"n_iter, {_ITERATIONS} + a factor of {_ITERATIONS_FACTOR}"
)

_NOT_COMPARED = ("fit_seconds", "solve_seconds", "machine", "error")
_DATA_FACTS = ("rows", "test_rows", "features", "classes", "folds")


def environment_changes(saved: Manifest, fresh: Manifest) -> list[str]:
    """The versions and machines that differ. If none does, numbers must agree to the last bit."""

    def facts(manifest: Manifest) -> dict[str, object]:
        machines = " and ".join(manifest.machines)
        others = {"source code": manifest.code, "CPU": machines, "BLAS": manifest.blas}
        return {**manifest.versions, **others}

    before, now = facts(saved), facts(fresh)
    found = [
        f"{name} {before.get(name) or 'unknown'} -> {now.get(name) or 'unknown'}"
        for name in before | now
        if before.get(name) != now.get(name)
    ]
    if not found and (saved.numerics != fresh.numerics or len(fresh.numerics) > 1):
        return ["the instruction set or the C library that a trial ran on"]
    return found


def run_differences(
    saved: SavedRun, fresh: SavedRun, outcomes: Outcomes, exact: bool
) -> Iterator[str]:
    """Compare a saved run with `fresh`, the run that the retrained `outcomes` give."""
    yield from _manifest_differences(saved.manifest, fresh.manifest)
    yield from _trial_differences(saved.trials, fresh.trials, outcomes, exact)
    drawings = (
        (POINTS, saved.points, fresh.points),
        (BOUNDARIES, saved.boundaries, _expected_boundaries(saved.boundaries, outcomes)),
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
    if PARTS in (saved.manifest.files or ()):
        if saved.parts is None or fresh.parts is None:
            yield f"{PARTS} is missing"
        elif exact:
            yield from _cell_differences(PARTS, saved.parts, fresh.parts, "retraining gives")
    if CONFUSIONS in (saved.manifest.files or ()):
        yield from _confusion_differences(
            saved.confusions, fresh.confusions, saved.config.repeats, exact
        )
    if (predictions := fresh.predictions()) is not None:
        yield from _prediction_differences(saved.predictions(), predictions, exact)


def _prediction_differences(
    saved: pd.DataFrame | None, fresh: pd.DataFrame, exact: bool
) -> Iterator[str]:
    facts = [*KEY_COLUMNS, "label"]
    if saved is None or list(saved) != list(fresh) or len(saved) != len(fresh):
        yield f"{PREDICTIONS} is missing, or has other rows or columns than retraining gives"
        return
    trials = [fresh["solver"], fresh["repeat"]]
    sizes = fresh.groupby(trials, sort=False).size()
    for column in fresh:
        old, new = saved[column], fresh[column]
        differs, allowed = (old != new) & (old.notna() | new.notna()), 0
        if not exact and column not in facts:
            allowed = CHANGED_PREDICTIONS + CHANGED_SHARE * sizes
            if new.dtype.kind == "f":
                largest = new.abs().groupby(trials).transform("max")
                differs &= ~((old - new).abs() <= _COEFFICIENT_SHARE * largest)
        counts = differs.groupby(trials, sort=False).sum()
        for (solver, repeat), n_rows in counts[counts > allowed].items():
            where = f"{PREDICTIONS}, {solver} repeat={repeat}"
            yield f"{where}: retraining gives another {column} in {count(n_rows, 'row')}"


def _expected_boundaries(saved: pd.DataFrame | None, outcomes: Outcomes) -> pd.DataFrame | None:
    """The contours that are drawn, and any others that are saved."""
    columns = setting_columns(next(iter(outcomes)).columns())
    in_file = set() if saved is None else set(_rows(saved, columns))
    also_saved = [one for one in outcomes if _cells(one, columns) in in_file]
    return boundaries_table(outcomes, [*drawn_settings(outcomes), *also_saved])


def table_differences(folder: Path, expected: dict[str, pd.DataFrame]) -> Iterator[str]:
    """Compare the saved tables with those that the saved trials give."""
    for name, frame in comparable_tables(folder, expected).items():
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


def _manifest_differences(saved: Manifest, fresh: Manifest) -> Iterator[str]:
    def facts(manifest: Manifest) -> dict[str, object]:
        paper = manifest.paper
        compared = {"preset": paper.preset, "comparison with the paper": not paper.left_out}
        data = {f"data's {fact}": getattr(manifest.data, fact, None) for fact in _DATA_FACTS}
        return {**compared, **data}

    now = facts(fresh)
    for name, value in facts(saved).items():
        if value != now[name]:
            yield f"{MANIFEST}: the {name} is saved as {value}, but is {now[name]}"


def _trial_differences(
    saved: pd.DataFrame, fresh: pd.DataFrame, outcomes: Outcomes, exact: bool
) -> Iterator[str]:
    key_columns = [*setting_columns(fresh), "repeat"]
    columns = [column for column in fresh if column not in (*key_columns, *_NOT_COMPARED)]
    # An older folder lacks the columns that were added since.
    columns = [column for column in columns if column in saved or not _added_later(column)]
    unmatched = {
        (*_cells(setting, key_columns[:-1]), repeat): (setting, outcome)
        for setting, by_repeat in outcomes.items()
        for repeat, outcome in by_repeat.items()
    }
    for trial, cells in zip(_rows(saved, key_columns), _rows(saved, columns), strict=True):
        row = dict(zip(columns, cells, strict=True))
        setting, outcome = unmatched.pop(trial, (None, None))
        where = f"{TRIALS}, {_name(key_columns, trial)}"
        if setting is None or outcome is None:
            yield f"{where}: saved twice, or not a trial of this configuration"
        elif outcome.status == FAILED:
            yield f"{where}: retraining failed: {outcome.error}"
        elif row["status"] == FAILED:
            yield f"{where}: saved as failed, but trains now"
        else:
            retrained = setting.columns() | outcome.columns()
            for column, old in row.items():
                new = retrained.get(column)
                if old != new and (
                    exact or not _within_tolerance(column, old, new, outcome, setting.task)
                ):
                    yield (
                        f"{where}: {column} is saved as {_shown(old)}, "
                        f"but retraining gives {_shown(new)}"
                    )
    for trial in unmatched:
        yield f"{TRIALS}, {_name(key_columns, trial)}: missing"


def _added_later(column: str) -> bool:
    return column.startswith(CHOSEN_PREFIX)


def _cells(setting: Setting, columns: list[str]) -> tuple:
    return tuple(map(setting.columns().get, columns))


def _confusion_differences(
    saved: pd.DataFrame | None, fresh: pd.DataFrame | None, repeats: int, exact: bool
) -> Iterator[str]:
    if saved is None or fresh is None:
        yield from [f"{CONFUSIONS} is missing"] * (saved is None)
        return
    columns = [*setting_columns(fresh), "label", "predicted"]
    old, new = (dict(zip(_rows(t, columns), t["count"], strict=True)) for t in (saved, fresh))
    tested = sum(new.values()) / len({cell[:-2] for cell in new})
    limit = 0 if exact else CHANGED_PREDICTIONS * repeats + CHANGED_SHARE * tested
    for cell in old | new:
        if not abs(old.get(cell, 0) - new.get(cell, 0)) <= limit:
            yield (
                f"{CONFUSIONS}, {_name(columns, cell)}: count is saved as {old.get(cell, 0)}, "
                f"but retraining gives {new.get(cell, 0)}"
            )


def _rows(frame: pd.DataFrame, columns: list[str]) -> Iterable[tuple]:
    """Each row's cells in `columns`. A missing one is None, since NaN never equals NaN."""
    cells = frame.reindex(columns=columns)
    return cells.astype(object).where(cells.notna(), None).itertuples(index=False, name=None)


def _within_tolerance(column: str, old: Any, new: Any, outcome: Outcome, task: Task) -> bool:
    if old is None or new is None:
        return False
    if column == "status":
        # Under version 1 of the table rules, a search's choice was never marked as saturated.
        return new == "saturated" and bool(outcome.chosen) and old in ("ok", "one_class")
    if column in outcome.scores:
        return task.tolerates(column, old, outcome)
    if column.startswith(CHOSEN_PREFIX):
        return _same_cell(old, new)
    if column == "n_support":
        return abs(old - new) <= _SUPPORT_VECTORS + _SUPPORT_SHARE * new
    if column == "n_iter":
        return max(old, new) <= _ITERATIONS + _ITERATIONS_FACTOR * min(old, new)
    if column in outcome.coefficients:
        return abs(old - new) <= _COEFFICIENT_SHARE * max(map(abs, outcome.coefficients.values()))
    return False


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
    """Compare each decision boundary as a whole, since rounding can add or remove a vertex."""
    limit = _BOUNDARY_SHARE * np.ptp(fresh[["x1", "x2"]].to_numpy(), axis=0).max()
    old, new = _decision_boundaries(saved), _decision_boundaries(fresh)
    for setting in old | new:
        pairs = (old.get(setting), new.get(setting)), (new.get(setting), old.get(setting))
        if not all(_median_distance(*pair) <= limit for pair in pairs):
            name = _name(setting_columns(fresh), setting)
            yield f"{BOUNDARIES}, {name}: retraining gives another boundary"


def _decision_boundaries(lines: pd.DataFrame) -> dict[tuple, np.ndarray]:
    groups = lines[lines["level"] == 0].groupby(setting_columns(lines), dropna=False, sort=False)
    return {
        tuple(None if pd.isna(part) else part for part in setting): rows[["x1", "x2"]].to_numpy()
        for setting, rows in groups
    }


def _median_distance(start: np.ndarray | None, end: np.ndarray | None) -> float:
    if start is None or end is None or not np.isfinite([*start, *end]).all():
        return math.inf
    return float(np.median(KDTree(end).query(start)[0]))


def _name(columns: list[str], cells: tuple) -> str:
    """A setting or a trial in words, such as "smo C=0.1 repeat=3"."""
    values = (f"{cell:g}" if isinstance(cell, float) else cell for cell in cells[1:])
    named = zip(columns[1:], values, strict=True)
    return " ".join([cells[0], *(f"{axis}={value}" for axis, value in named if value is not None)])


def _shown(cell: object) -> str:
    return "nothing" if pd.isna(cell) or cell == "" else str(cell)
