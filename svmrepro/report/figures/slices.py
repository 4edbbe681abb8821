"""Chooses the points on a sweep's axes that get a panel each."""

import math
from typing import Any

import numpy as np
import pandas as pd

from svmrepro.analysis.summary import sort_by

Point = dict[str, Any]  # a value for each of some axes


def spread_points(frame: pd.DataFrame, axes: list[str], most: int) -> list[Point]:
    """Pick up to `most` of the frame's points on these axes, evenly from first to last."""
    points = sort_by(frame[axes].dropna(how="all").drop_duplicates(), axes).to_dict("records")
    # A solver that lacks an axis appears in the panel of each of its values, so it gets no panel of
    # its own.
    taken = [{item for item in point.items() if pd.notna(item[1])} for point in points]
    covered = [one for one in taken if len(one) < len(axes) and any(one < more for more in taken)]
    points = [point for point, one in zip(points, taken, strict=True) if one not in covered]
    points = points or [dict.fromkeys(axes, math.nan)]
    return [points[round(i)] for i in np.linspace(0, len(points) - 1, min(len(points), most))]


def rows_at(frame: pd.DataFrame, point: Point) -> pd.DataFrame:
    """Keep the rows at this point. A solver that does not take an axis is at all of its values."""
    for column, value in point.items():
        frame = frame[frame[column].isna() | (frame[column] == value)]
    return frame
