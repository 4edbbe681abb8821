"""Keeps the benchmarks' CSV files, so that a partial or interrupted run loses no row."""

from collections.abc import Callable, Iterable
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from svmrepro.common.files import write_file
from svmrepro.harness.measure.machine import cpu_name


def record(
    measurements: Iterable[pd.DataFrame],
    path: Path,
    key: list[str],
    publish: Callable[[pd.DataFrame], None],
    complete: Callable[[], bool],
) -> pd.DataFrame:
    """Merge each measurement into the file at once, publish the table, and return the new rows.

    A new row replaces the earlier rows with its `key`. If the run was `complete`, the other
    earlier rows belong to benchmarks that do not exist, and are dropped.
    """
    earlier = pd.read_csv(path) if path.exists() else None
    new = table = pd.DataFrame()
    machine = {"cpu": cpu_name(), "versions": _versions()}
    try:
        for rows in (rows for rows in measurements if len(rows)):
            new = pd.concat([new, rows.assign(**machine)], ignore_index=True)
            table = new if earlier is None else _merge(earlier, new, key)
            write_file(path, table)
        if len(new) and complete():
            write_file(path, table := new)
    finally:
        if len(table):
            publish(table)
    return new


def _merge(earlier: pd.DataFrame, new: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    both = pd.concat([earlier, new], ignore_index=True)
    place = both.groupby(key, sort=False).ngroup()
    is_new = both.index >= len(earlier)
    kept = place[is_new | ~place.isin(place[is_new])]
    return both.loc[kept.sort_values(kind="stable").index].reset_index(drop=True)


def _versions() -> str:
    packages = ["numpy", "scipy", "numba", "scikit-learn"]
    packages += ["scikit-learn-intelex"] if find_spec("sklearnex") else []
    return ", ".join(f"{name} {metadata.version(name)}" for name in packages)
