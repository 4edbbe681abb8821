"""The contours of a classifier of two features, saved so that a report needs no training."""

from typing import Any

import numpy as np

from svmrepro.harness.measure.outcome import Contour

_GRID_SIZE = 81
_PADDING = 0.1
# Coordinates are kept to this many digits of the grid's extent.
_DIGITS = 4


def planar_points(X: Any) -> np.ndarray | None:
    """X as a dense array if it has two features."""
    if X.shape[1] != 2:
        return None
    return X.toarray() if hasattr(X, "toarray") else np.asarray(X)


def trace_boundaries(model: Any, points: np.ndarray, y: np.ndarray) -> list[Contour]:
    """Trace the contours of a fitted model over the region that `points` cover.

    With two classes and a decision function, they are its levels -1, 0 and 1. Otherwise they are
    the outlines of the predicted classes, at level 0.
    """
    import contourpy

    labels = np.unique(y)
    has_margin = len(labels) == 2 and hasattr(model, "decision_function")
    # A linear model's contours are straight, so the grid's four corners are enough.
    size = 2 if has_margin and hasattr(model, "coef_") else _GRID_SIZE
    extent = np.ptp(points, axis=0)
    extent = np.where(extent > 0, extent, 1)
    axes = np.linspace(points.min(0) - _PADDING * extent, points.max(0) + _PADDING * extent, size)
    x1, x2 = np.meshgrid(*axes.T)
    grid = np.column_stack([x1.ravel(), x2.ravel()])

    if has_margin:
        margin = np.asarray(model.decision_function(grid))
        surfaces = [(level, margin - level) for level in (-1, 0, 1)]
    else:
        predicted = np.asarray(model.predict(grid))
        # The first class's outline consists of pieces of the others'.
        surfaces = [(0, (predicted == label) - 0.5) for label in labels[1:]]

    decimals = _DIGITS - int(np.floor(np.log10(extent.min())))
    return [
        {"level": level, "points": np.round(np.asarray(line), decimals).tolist()}
        for level, surface in surfaces
        for line in contourpy.contour_generator(x1, x2, surface.reshape(x1.shape)).lines(0)
    ]
