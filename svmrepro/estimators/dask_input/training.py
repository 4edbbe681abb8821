"""The passes over the blocks that fit a linear or reduced-kernel proximal model."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.estimators.dask_input.blocks import Block, Blocks
from svmrepro.estimators.multiclass import Problem, Solved
from svmrepro.estimators.proximal_model import ProximalModel, draw_centers
from svmrepro.kernels import prepare, require_finite
from svmrepro.kernels.preparation import rows_for_offset
from svmrepro.runtime.compiled import clock
from svmrepro.solvers.proximal import routes
from svmrepro.solvers.proximal.distributed import stacked
from svmrepro.solvers.proximal.task import ProximalTask


class Encoded(NamedTuple):
    """A block as problems to solve."""

    kept: ndarray  # the positions of its samples whose weight is not zero
    problems: list[Problem]  # on those samples


Encoder = Callable[[Block], Encoded]


class Centers(NamedTuple):
    """The only samples that leave their blocks. The linear kernel has none."""

    X: Any
    y: ndarray
    positions: ndarray  # in the user's X
    anchors: Any  # a few more rows, which decide the kernel's origin


def train(model: ProximalModel, blocks: Blocks, encode: Encoder) -> tuple[Centers, Solved]:
    """Set the model's kernel and solve its problems, whose rows then count among the centres."""
    started, progress = clock(), model._start_progress()
    progress.say(f"fitting {blocks.shape[0]:,} samples in {len(blocks):,} blocks")
    centers, problems = _draw(model, blocks, encode)
    if not model._kernel.is_linear:
        progress.say(f"fetched {len(centers.positions):,} centres")
        model._check_definite(prepare(model._kernel, centers.X))
    tasks = [model._task(problem, progress) for problem in problems]
    maps = [
        routes.feature_map(model._kernel, problem.select(centers.X), centers.anchors, task)
        for problem, task in zip(problems, tasks, strict=True)
    ]
    passes = _Passes(blocks, encode, float(model.C), model._biased)
    sums = passes.reduce({index: each.sums for index, each in enumerate(maps)}, operator.add)
    progress.say("summed all blocks")
    solved = [
        (problem, routes.solve_distributed(maps[at], sums[at], partial(passes.one, at), tasks[at]))
        for at, problem in enumerate(problems)
    ]
    if model._kernel.is_linear and model._may_keep_sums(len(solved)):
        model._sums_ = [sums[index].moments for index in range(len(solved))]
    model._note_convergence(solved)
    model.solve_seconds_ = clock() - started
    progress.say("solved")
    return centers, solved


class _Passes(NamedTuple):
    """Calls functions of a problem's samples and task on every block."""

    blocks: Blocks
    encode: Encoder
    C: float
    biased: bool

    def reduce(self, functions: dict[int, Callable], combine: Callable) -> dict[int, Any]:
        """One pass for several problems, by their numbers. A block may have no sample of some."""
        encode, C, biased = self.encode, self.C, self.biased

        def on_block(block: Block) -> dict[int, Any]:
            kept, problems = encode(block)
            X = _take(block.X, kept)
            return {
                index: functions[index](
                    each.select(X), ProximalTask(each.targets, each.weights, C, biased)
                )
                for index, each in enumerate(problems)
                if index in functions and len(each.targets)
            }

        def merge(left: dict[int, Any], right: dict[int, Any]) -> dict[int, Any]:
            return left | right | {i: combine(left[i], right[i]) for i in left.keys() & right}

        return self.blocks.reduce(on_block, merge)

    def one(self, index: int, function: Callable, combine: Callable) -> Any:
        return self.reduce({index: function}, combine)[index]


def _take(X: Any, rows: ndarray) -> Any:
    return X if len(rows) == X.shape[0] else X[rows]


def _draw(model: ProximalModel, blocks: Blocks, encode: Encoder) -> tuple[Centers, list[Problem]]:
    """Fetch the centres that a fit in memory would draw, and make the kernel."""

    def count(block: Block) -> tuple[int, int, list[tuple[int, int]]]:
        kept, problems = encode(block)
        return block.start, len(kept), [problem.targets.shape for problem in problems]

    starts, lengths, shapes = zip(*blocks.map(count, with_X=False), strict=True)
    counts, n_targets = np.array(shapes)[:, :, 0], shapes[0][0][1]
    if model.kernel == "linear":
        none = np.empty(0, dtype=int)
        centers = Centers(np.empty((0, blocks.shape[1])), none, none, None)
        model._kernel = model._make_kernel(centers.X)
        return centers, [Problem(none, np.empty((0, n_targets)), None)] * counts.shape[1]

    # For each problem, the centres by their rank among its samples.
    drawn = [_ranks(model, total) for total in counts.sum(axis=0).tolist()]
    before = dict(zip(starts, counts.cumsum(axis=0) - counts, strict=True))
    firsts = np.cumsum(lengths) - lengths
    anchors = dict(zip(starts, rows_for_offset(sum(lengths)) - firsts[:, None], strict=True))
    parts = blocks.map(
        lambda block: _fetch(block, encode(block), drawn, before[block.start], anchors[block.start])
    )
    X, y, positions, rows = zip(*(part.centers for part in parts), strict=True)
    centers = Centers(
        stacked(list(X)), np.concatenate(y), np.concatenate(positions), stacked(list(rows))
    )
    model._kernel = model._make_kernel(centers.X)
    if model.gamma == "scale" and model._kernel.uses_gamma:
        variance = _pooled_variance(*np.transpose([part.spread for part in parts]))
        gamma = 1 / (blocks.shape[1] * variance) if variance > 0 else 1.0
        model._kernel = replace(model._kernel, gamma=gamma)
    problems = []
    for pieces in zip(*(part.chosen for part in parts), strict=True):
        chosen, weights = map(np.concatenate, zip(*pieces, strict=True))
        own = np.searchsorted(centers.positions, chosen)
        problems.append(Problem(own, np.empty((0, n_targets)), weights))
    return centers, problems


def _ranks(model: ProximalModel, n_samples: int) -> ndarray:
    ranks = draw_centers(n_samples, model.n_centers, model.random_state)
    return np.arange(n_samples) if ranks is None else ranks


class _Fetched(NamedTuple):
    centers: Centers
    chosen: list[tuple[ndarray, ndarray]]  # the positions and weights of each problem's centres
    spread: tuple[float, float, float]  # the entries' number, mean and squared deviations


def _fetch(
    block: Block, encoded: Encoded, drawn: list[ndarray], before: ndarray, anchors: ndarray
) -> _Fetched:
    chosen = []
    for problem, ranks, first in zip(encoded.problems, drawn, before, strict=True):
        own = ranks[(ranks >= first) & (ranks < first + len(problem.targets))] - first
        weights = np.ones(len(own)) if problem.weights is None else problem.weights[own]
        chosen.append((block.start + encoded.kept[problem.in_data(own)], weights))
    positions = np.unique(np.concatenate([positions for positions, _ in chosen]))
    rows = positions - block.start
    anchors = encoded.kept[anchors[(anchors >= 0) & (anchors < len(encoded.kept))]]
    centers = Centers(block.X[rows], block.y[rows], positions, block.X[anchors])
    return _Fetched(centers, chosen, _spread(_take(block.X, encoded.kept)))


def _spread(X: Any) -> tuple[float, float, float]:
    values, size = X.data if sparse.issparse(X) else X, X.shape[0] * X.shape[1]
    mean = values.sum(dtype=float) / max(size, 1)
    deviations = np.subtract(values, mean, dtype=float).ravel()
    return size, mean, deviations @ deviations + (size - values.size) * mean**2


def _pooled_variance(sizes: ndarray, means: ndarray, squares: ndarray) -> float:
    between = sizes @ (means - np.average(means, weights=sizes)) ** 2
    require_finite(variance := (squares.sum() + between) / sizes.sum())
    return float(variance)
