"""From outcomes to the tables that a run's folder holds."""

import pandas as pd

from svmrepro.datasets import Split
from svmrepro.harness.measure.contours import planar_points
from svmrepro.harness.measure.trial import MAX_SAVED_WEIGHTS
from svmrepro.harness.plan import Setting
from svmrepro.harness.storage.run_folder import BOUNDARY_COLUMNS, POINT_COLUMNS, TRIAL_COLUMNS

# Each setting's outcomes by repeat.
Outcomes = dict[Setting, dict[int, dict]]

_OPTIONAL_COLUMNS = (*(f"w{index + 1}" for index in range(MAX_SAVED_WEIGHTS)), "b", "error")


def trials_table(outcomes: Outcomes, machines: list[str]) -> pd.DataFrame:
    """One row a trial, whose `machine` is a position in `machines`."""
    frame = pd.DataFrame(
        {"solver": setting.solver, "C": setting.C, "sigma2": setting.sigma2, "repeat": repeat}
        | by_repeat[repeat]
        for setting, by_repeat in outcomes.items()
        for repeat in sorted(by_repeat)
    )
    extra = [column for column in _OPTIONAL_COLUMNS if column in frame]
    frame = frame.reindex(columns=[*TRIAL_COLUMNS, "machine", *extra])
    frame["machine"] = frame["machine"].map({name: place for place, name in enumerate(machines)})
    return frame.astype(dict.fromkeys(("n_iter", "n_support", "machine"), "Int64"))


def points_table(split: Split) -> pd.DataFrame | None:
    points = planar_points(split.X_train)
    if points is None:
        return None
    return pd.DataFrame(dict(zip(POINT_COLUMNS, (*points.T, split.y_train), strict=True)))


def boundaries_table(outcomes: Outcomes) -> pd.DataFrame | None:
    lines = [
        (setting, line)
        for setting, by_repeat in outcomes.items()
        for line in by_repeat[0].get("boundaries", [])
    ]
    rows = [
        (setting.solver, setting.C, setting.sigma2, line["level"], number, *point)
        for number, (setting, line) in enumerate(lines)
        for point in line["points"]
    ]
    return pd.DataFrame(rows, columns=BOUNDARY_COLUMNS) if rows else None
