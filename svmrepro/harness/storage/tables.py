"""From outcomes to the tables that a run's folder holds."""

from collections import Counter

import numpy as np
import pandas as pd

from svmrepro.columns.axes import axis_columns
from svmrepro.columns.cells import frame_of, in_order
from svmrepro.datasets import Split
from svmrepro.harness.measure.contours import planar_points
from svmrepro.harness.measure.outcome import MEASURED_COLUMNS, Outcome
from svmrepro.harness.plan import Setting

# Each setting's outcomes by repeat.
Outcomes = dict[Setting, dict[int, Outcome]]

# The figure of boundaries has a grid of panels, with at most this many a side.
_PANELS_A_SIDE = 4


def trials_table(outcomes: Outcomes, machines: list[str]) -> pd.DataFrame:
    """One row a trial, whose `machine` is a position in `machines`."""
    positions = {name: position for position, name in enumerate(machines)}
    every = (outcome for by_repeat in outcomes.values() for outcome in by_repeat.values())
    chosen = dict.fromkeys(column for outcome in every for column in outcome.chosen)
    frame = frame_of(
        setting.columns()
        | {"repeat": repeat}
        # These come first so that the columns that only some trials have follow `machine`.
        | dict.fromkeys([*setting.task.columns, *MEASURED_COLUMNS])
        | {"machine": positions.get(outcome.machine or "")}
        | dict.fromkeys(metric.column for metric in setting.metrics)
        | chosen
        | outcome.columns()
        for setting, by_repeat in outcomes.items()
        for repeat, outcome in sorted(by_repeat.items())
    )
    last = [column for column in ("b", "error") if column in frame]
    frame = frame[[*frame.columns.drop(last), *last]]
    blank = dict.fromkeys(frame.columns[frame.isna().all()], float)
    counts = frame.columns.intersection(["n_iter", "n_support", "machine", "n_skipped"])
    return frame.astype(blank | dict.fromkeys(counts, "Int64"))


def confusions_table(outcomes: Outcomes) -> pd.DataFrame | None:
    """Each setting's confusion matrix, summed over the repeats."""
    rows = []
    for setting, by_repeat in outcomes.items():
        counts: Counter[tuple[str, str]] = Counter()
        for outcome in by_repeat.values():
            counts.update({(label, predicted): n for label, predicted, n in outcome.confusion})
        rows += [
            setting.columns() | {"label": label, "predicted": predicted, "count": n}
            for (label, predicted), n in sorted(counts.items())
        ]
    return frame_of(rows) if rows else None


def parts_table(outcomes: Outcomes) -> pd.DataFrame | None:
    """Each setting's mean scores on each part of the test rows, if any solver has a grid."""
    rows = []
    if len(outcomes) > len({setting.solver for setting in outcomes}):
        for setting, by_repeat in outcomes.items():
            each = (by_repeat[repeat].parts for repeat in sorted(by_repeat))
            for part, found in enumerate(zip(*filter(None, each), strict=True)):
                means = pd.DataFrame(found).mean().to_dict()
                rows.append(setting.columns() | {"part": part} | means)
    return frame_of(rows) if rows else None


def points_table(split: Split) -> pd.DataFrame | None:
    points = planar_points(split.X_train)
    if points is None:
        return None
    return pd.DataFrame({"x1": points[:, 0], "x2": points[:, 1], "label": split.y_train})


def boundaries_table(outcomes: Outcomes, settings: list[Setting]) -> pd.DataFrame | None:
    """One row for each vertex of the contours of `settings`.

    The contours of all settings are numbered, so that a number does not depend on which are kept.
    """
    kept = set(settings)
    contours = [(setting, line) for setting in outcomes for line in outcomes[setting][0].boundaries]
    rows = [
        setting.columns() | {"level": contour["level"], "line": number, "x1": x1, "x2": x2}
        for number, (setting, contour) in enumerate(contours)
        if setting in kept
        for x1, x2 in contour["points"]
    ]
    return frame_of(rows) if rows else None


def drawn_settings(outcomes: Outcomes) -> list[Setting]:
    """The settings whose contours are saved: all of a small grid, or those that a report draws."""
    grid = frame_of(setting.columns() for setting in outcomes)
    if grid["solver"].value_counts().max() <= _PANELS_A_SIDE**2:
        return list(outcomes)
    has_boundary = np.array(
        [any(line["level"] == 0 for line in outcomes[one][0].boundaries) for one in outcomes]
    )
    drawn = has_boundary.copy()
    for column in axis_columns(grid):
        drawn &= grid[column].isna() | grid[column].isin(spread(grid[column][has_boundary]))
    return [setting for setting, is_drawn in zip(outcomes, drawn, strict=True) if is_drawn]


def spread(values: pd.Series) -> list:
    """A few evenly spaced values of an axis, which get a panel each. [NaN] if it has none."""
    distinct = in_order(values) or [np.nan]
    picks = np.linspace(0, len(distinct) - 1, min(len(distinct), _PANELS_A_SIDE))
    return [distinct[round(pick)] for pick in picks]
