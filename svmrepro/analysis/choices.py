"""What each solver could choose from, and what the searches inside a sweep's trials chose."""

from collections import Counter

import pandas as pd

from svmrepro.analysis.summary import finished
from svmrepro.columns.axes import (
    AXES,
    CHOSEN_PREFIX,
    GAMMA,
    PARAMETER_PREFIX,
    PENALTY,
    SIGMA2,
    TRAIN_SIZE,
    axis,
    axis_columns,
)
from svmrepro.columns.cells import frame_of, in_order
from svmrepro.harness.grids import Grid
from svmrepro.harness.recipes import C_PARAMETER, to_cell
from svmrepro.harness.settings import SweepConfig


def inferred_grid(config: SweepConfig, solver: str, trials: pd.DataFrame) -> Grid:
    """Infer a solver's grid from its trials, for a run whose manifest does not record it."""
    own = trials[trials["solver"] == solver]
    if not config.tune:
        columns = [column for column in axis_columns(own) if column != TRAIN_SIZE.column]
        return Grid.of({column: in_order(own[column].tolist()) for column in columns})
    offered = {
        PENALTY.column: config.C if config.solver[solver].get(C_PARAMETER) else [],
        (GAMMA if config.kernel.gamma else SIGMA2).column: config.kernel.widths or [],
        **{PARAMETER_PREFIX + key: values for key, values in config.grid.get(solver, {}).items()},
    }
    taken = own.dropna(axis=1, how="all")
    return Grid.of(
        {c: in_order(map(to_cell, v)) for c, v in offered.items() if chosen_column(c) in taken}
    )


def chosen_column(column: str) -> str:
    """The column of trials.csv that holds what was chosen on an axis."""
    return CHOSEN_PREFIX + axis(column).name


def chosen_settings(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each trial that chose a setting: its `solver`, and a column for each axis."""
    known = {axis.column for axis in AXES}
    names = {c: c.removeprefix(CHOSEN_PREFIX) for c in trials if c.startswith(CHOSEN_PREFIX)}
    columns = {c: name if name in known else PARAMETER_PREFIX + name for c, name in names.items()}
    chosen = finished(trials)[["solver", *columns]].rename(columns=columns)
    if SIGMA2.column in chosen:
        # In a sweep over σ², show γ as a plain parameter of the solvers that were not given a σ².
        gamma = chosen.pop(GAMMA.column).where(chosen[SIGMA2.column].isna())
        chosen[PARAMETER_PREFIX + GAMMA.symbol] = gamma
    return chosen[chosen.drop(columns="solver").notna().any(axis=1)]


def choice_counts(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the `count` of each choice, with each solver's most frequent first."""
    rows = []
    for _, chosen in chosen_settings(trials).groupby("solver", sort=False):
        cells = chosen.astype(object).where(chosen.notna(), None)
        counts = Counter(cells.itertuples(index=False, name=None)).most_common()
        rows += [dict(zip(chosen, choice, strict=True)) | {"count": n} for choice, n in counts]
    return frame_of(rows)
