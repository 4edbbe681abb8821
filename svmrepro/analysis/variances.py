"""How much the plane w·x + b = 0 of a linear classifier on two features varies between repeats."""

import numpy as np
import pandas as pd

from svmrepro.analysis.summary import by_setting, finished, margin
from svmrepro.columns.axes import setting_columns
from svmrepro.columns.cells import frame_of

COEFFICIENTS = ["w1", "w2", "b"]
_SCALE = 1e4


def coefficient_variances(trials: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each setting and coefficient, or none if the trials hold no such planes.

    `variance` is multiplied by 10⁴. `log_se` is the standard error of its logarithm,
    √((kurtosis − 1) / repeats).
    """
    planar = set(COEFFICIENTS) <= set(trials) and "w3" not in trials and trials["w2"].notna().any()
    rows = [
        (*key.values(), f"var_{name}", *variance_of(finished(group)[name].dropna().to_numpy(float)))
        for key, group in (by_setting(trials) if planar else ())
        for name in COEFFICIENTS
    ]
    columns = [*setting_columns(trials), "quantity", "variance", "log_se"]
    return frame_of(dict(zip(columns, row, strict=True)) for row in rows).reindex(columns=columns)


def interval_factor(log_se: pd.Series, repeats: int) -> pd.Series:
    """The factor f for which a variance's 95% interval runs from variance / f to variance × f.

    Few values understate their kurtosis, so it is taken to be at least that of a normal sample.
    """
    spread = np.maximum(repeats * log_se**2, 2) / max(repeats - 2, 1)
    return np.exp(margin(np.sqrt(spread), repeats))


def variance_of(values: np.ndarray) -> tuple[float, float]:
    if len(values) < 2:
        return np.nan, np.nan
    squares = (values - values.mean()) ** 2
    kurtosis = np.mean((squares / squares.mean()) ** 2) if squares.any() else 1.0
    return _SCALE * values.var(ddof=1), np.sqrt(max(kurtosis - 1, 0) / len(values))
