"""Products with a symmetric kernel matrix, of which only as much is stored as memory allows."""

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.runtime.compiled import compiled_sum
from svmrepro.runtime.threads import parallel_map, spans

_TILE_SIDE = 512


class KernelProduct:
    """Multiplies by K, through the tiles on and below its diagonal.

    The first bands of tiles are kept, up to `room` entries. The rest are computed every time.
    """

    def __init__(self, points: Points, room: float) -> None:
        self._spans = spans(len(points), _TILE_SIDE)
        self._parts = [points[rows] for rows in self._spans]
        entries = np.cumsum([(rows.stop - rows.start) * rows.stop for rows in self._spans])
        self._n_kept = int(np.searchsorted(entries, room, side="right"))
        self._kept: dict[int, ndarray] = {}

    def __call__(self, x: ndarray) -> ndarray:
        total, x = np.zeros(x.shape), np.ascontiguousarray(x)
        longest_first = range(len(self._spans))[::-1]
        for part in parallel_map(lambda band: self._band_times(band, x), longest_first):
            total[: len(part)] += part
        return total

    def _band_times(self, band: int, x: ndarray) -> ndarray:
        """What one band of tiles and its mirror image add to K @ x."""
        rows, left = self._spans[band], self._parts[band]
        is_known, is_kept = band in self._kept, band < self._n_kept
        width = rows.stop if is_kept else _TILE_SIDE
        values = self._kept[band] if is_known else np.empty(len(left) * width)
        total = np.zeros((rows.stop, x.shape[1]))
        for columns, right in zip(self._spans[: band + 1], self._parts, strict=False):
            start = len(left) * columns.start * is_kept
            tile = values[start : start + len(left) * len(right)].reshape(len(left), len(right))
            if not is_known:
                left.block(right, tile)
            if columns is rows:
                total[rows] += tile @ x[rows]
            elif x.shape[1] == 1:
                _add_both_ways(tile, x[rows, 0], x[columns, 0], total[rows, 0], total[columns, 0])
            else:
                total[rows] += tile @ x[columns]
                total[columns] += tile.T @ x[rows]
        if is_kept:
            self._kept[band] = values
        return total


@compiled_sum
def _add_both_ways(
    tile: ndarray, x_rows: ndarray, x_columns: ndarray, to_rows: ndarray, to_columns: ndarray
) -> None:
    """Multiply by a tile and by its transpose, reading it from memory once."""
    in_pairs = len(tile) // 2 * 2
    for row in range(0, in_pairs, 2):
        upper, lower, first, second = tile[row], tile[row + 1], x_rows[row], x_rows[row + 1]
        upper_sum = lower_sum = 0.0
        for k in range(len(upper)):
            upper_sum += upper[k] * x_columns[k]
            lower_sum += lower[k] * x_columns[k]
            to_columns[k] += upper[k] * first + lower[k] * second
        to_rows[row] += upper_sum
        to_rows[row + 1] += lower_sum
    for row in range(in_pairs, len(tile)):
        for k in range(tile.shape[1]):
            to_rows[row] += tile[row, k] * x_columns[k]
            to_columns[k] += tile[row, k] * x_rows[row]
