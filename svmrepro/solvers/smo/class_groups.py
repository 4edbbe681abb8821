"""The blocks of K that the pairs of classes share."""

from itertools import combinations_with_replacement

import numpy as np
from numpy import ndarray

from svmrepro.kernels import ColumnSource, Points
from svmrepro.kernels.dense import DensePoints
from svmrepro.kernels.rows import rbf_block, rbf_square
from svmrepro.runtime.threads import parallel_map
from svmrepro.solvers.smo.class_pair import Blocks

GROUP_SIZE = 256
# From this size of class, it is quicker to compute only the rows of K that a pair needs.
_LEAST_CLASS_FOR_ROWS = 64
_NOTHING = np.empty((0, 0))
_NO_SOURCE = ColumnSource(_NOTHING, np.empty(0), 0.0, _NOTHING)


class ClassGroups:
    """Samples sorted by class, in groups of one class or of several small ones.

    Class c has the samples from `edges[c]` to `edges[c + 1]`. K within each group is kept, as far
    as `most_floats` allows.
    """

    def __init__(self, points: Points, edges: ndarray, most_floats: int) -> None:
        self.classes = _runs(edges)
        self._parts = [points[edges[first] : edges[stop]] for first, stop in self.classes]
        self._has_loops = _has_loops(points)
        self._by_rows = self._has_loops and np.diff(edges).mean() >= _LEAST_CLASS_FOR_ROWS
        self._sources = [p.column_source() if self._has_loops else _NO_SOURCE for p in self._parts]
        entries = np.cumsum([len(part) ** 2 for part in self._parts])
        n_kept = int(entries.searchsorted(most_floats, "right"))
        self._kept = list(parallel_map(self._square, range(n_kept)))
        self.n_kept_entries = sum(square.size for square in self._kept)

    def tasks(self) -> list[tuple[int, int]]:
        """The pairs of groups that hold a pair of classes."""
        pairs = combinations_with_replacement(range(len(self.classes)), 2)
        return [(g, h) for g, h in pairs if self.classes[h][1] - self.classes[g][0] > 1]

    def blocks(self, g: int, h: int) -> tuple[Blocks, int]:
        """K for two groups, and the number of entries that were computed for it."""
        n_kept = len(self._kept)
        squares = {k: self._kept[k] if k < n_kept else self._square(k) for k in {g, h}}
        cross = squares[g] if g == h else self._cross(g, h)
        computed = cross.size * (g != h) + sum(squares[k].size for k in squares if k >= n_kept)
        left, right = self._sources[g], self._sources[h]
        features, norms = (left.features, right.features), (left.norms, right.norms)
        return Blocks((squares[g], squares[h]), cross, features, norms, left.gamma), computed

    def _square(self, g: int) -> ndarray:
        if not self._has_loops:
            return self._parts[g].square()
        matrix = np.empty((len(self._parts[g]),) * 2)
        rbf_square(*self._sources[g][:3], matrix)
        return matrix

    def _cross(self, g: int, h: int) -> ndarray:
        if self._by_rows:
            return _NOTHING
        if not self._has_loops:
            return self._parts[g].block(self._parts[h])
        matrix = np.empty((len(self._parts[g]) + 1, len(self._parts[h])))
        rbf_block(self._sources[g][:2], self._sources[h][:2], self._sources[g].gamma, matrix)
        return matrix[:-1]


def _runs(edges: ndarray) -> list[tuple[int, int]]:
    """Runs of classes, as first and one past the last, that are small or hold a single class."""
    groups, first = [], 0
    while first < len(edges) - 1:
        stop = max(first + 1, int(edges.searchsorted(edges[first] + GROUP_SIZE, "right")) - 1)
        groups.append((first, stop))
        first = stop
    return groups


def _has_loops(points: Points) -> bool:
    """Whether the loops of `kernels/rows.py` can compute K."""
    is_rbf = isinstance(points, DensePoints) and points.kernel.is_rbf and points.original is None
    return is_rbf and points.has_column_source()
