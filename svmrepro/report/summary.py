"""From trials to cells. A cell is one solver at one C and one σ², over all repeats."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

CELL = ["solver", "C", "sigma2"]
PLANE = ["w1", "w2", "b"]
SCORES = ["accuracy", "balanced_accuracy"]
FLAGS = ["failed", "not_converged", "saturated", "one_class"]
Z95 = 1.96
VARIANCE_SCALE = 1e4  # as the paper prints Table 3


def finished(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[trials["status"] != "failed"]


def cells(trials: pd.DataFrame) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each cell's key and trials, in the trials' order. C and σ² may be NaN."""
    for key, group in trials.groupby(CELL, dropna=False, sort=False):
        yield dict(zip(CELL, key, strict=True)), group


def summarize(trials: pd.DataFrame, overlap: float) -> pd.DataFrame:
    """One row a cell. Failed trials are counted, and enter no mean or median."""
    # Solve times and fit times must never meet in one ratio.
    basis = "solve" if finished(trials)["solve_seconds"].notna().all() else "fit"
    summary = pd.DataFrame([key | _figures(group, basis, overlap) for key, group in cells(trials)])
    summary.insert(0, "gamma", gamma(summary["sigma2"]))
    summary["time_normalized"] = summary["seconds"] / unit_seconds(summary)
    first = [*CELL, "accuracy", "accuracy_se", "seconds", "time_basis", "time_normalized", "status"]
    return summary[first + [column for column in summary if column not in first]]


def gamma(sigma2: Any) -> Any:
    return 1 / (2 * sigma2)


def standard_error(scores: pd.Series, overlap: float) -> float:
    """Of the mean over the repeats, with Nadeau and Bengio's correction.

    `overlap` is test rows over training rows where the repeats share one set of rows, and 0 where
    each has fresh data.
    """
    return scores.std() * np.sqrt(1 / len(scores) + overlap) if len(scores) > 1 else np.nan


def margin(error: Any, repeats: Any) -> Any:
    """Half the width of a mean's 95% interval, from its standard error."""
    return error * stats.t.ppf(0.975, repeats - 1)


def is_saturated(cell: Any) -> Any:
    """Whether most finished fits saturated, for one row of a summary or for all of them."""
    return 2 * cell["n_saturated"] > n_finished(cell)


def n_finished(cell: Any) -> Any:
    return cell["n_trials"] - cell["n_failed"]


def usable(summary: pd.DataFrame) -> pd.DataFrame:
    """The cells that show numbers in a table."""
    return summary[~is_saturated(summary) & (n_finished(summary) > 0)]


def unit_seconds(summary: pd.DataFrame) -> float:
    """The time that a table shows as 1."""
    return usable(summary)["seconds"].min()


def accuracy_margin(cell: Any) -> Any:
    return margin(cell["accuracy_se"], n_finished(cell))


def has_planes(trials: pd.DataFrame) -> bool:
    """Whether the trials hold linear classifiers on exactly two features."""
    return set(PLANE) <= set(trials) and "w3" not in trials and trials["w2"].notna().any()


def plane_variances(trials: pd.DataFrame) -> pd.DataFrame:
    """One row for each cell and plane parameter.

    `log_se` is the standard error of the variance's logarithm, √((kurtosis − 1) / repeats).
    """
    rows = []
    for key, group in cells(trials) if has_planes(trials) else ():
        for parameter in PLANE:
            values = finished(group)[parameter].dropna().to_numpy(float)
            rows.append(key | {"quantity": f"var_{parameter}"} | _variance(values))
    return pd.DataFrame(rows, columns=[*CELL, "quantity", "variance", "log_se"])


def _variance(values: np.ndarray) -> dict[str, float]:
    if len(values) < 2:
        return {"variance": np.nan, "log_se": np.nan}
    squares = (values - values.mean()) ** 2
    kurtosis = np.mean((squares / squares.mean()) ** 2) if squares.any() else 1.0
    return {
        "variance": VARIANCE_SCALE * values.var(ddof=1),
        "log_se": np.sqrt(max(kurtosis - 1, 0) / len(values)),
    }


def _figures(trials: pd.DataFrame, basis: str, overlap: float) -> dict[str, Any]:
    done = finished(trials)
    counts = {f"n_{flag}": int((trials["status"] == flag).sum()) for flag in FLAGS}
    counts = {"n_trials": len(trials), **counts}
    # The ranks that hold the median with 95% confidence, whatever the times' distribution.
    reach = min(0.5, Z95 / 2 / np.sqrt(max(len(done), 1)))
    low, median, high = done[f"{basis}_seconds"].quantile([0.5 - reach, 0.5, 0.5 + reach])
    return {
        "accuracy": done["accuracy"].mean(),
        "accuracy_se": standard_error(done["accuracy"], overlap),
        "balanced_accuracy": done["balanced_accuracy"].mean(),
        "balanced_accuracy_se": standard_error(done["balanced_accuracy"], overlap),
        "seconds": median,
        "seconds_low": low,
        "seconds_high": high,
        "time_basis": basis,
        "status": _status(counts),
        **counts,
    }


def _status(counts: dict[str, int]) -> str:
    """One bad fit marks its cell. Saturation and one-class fits must be the majority."""
    applies = {
        "failed": counts["n_failed"] > 0,
        "not_converged": counts["n_not_converged"] > 0,
        "saturated": is_saturated(counts),
        "one_class": 2 * counts["n_one_class"] > n_finished(counts),
    }
    return next((flag for flag in FLAGS if applies[flag]), "ok")
