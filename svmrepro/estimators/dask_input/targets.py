"""Real targets that lie in blocks: finding their range, and each block's problem."""

import operator
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from sklearn.utils import check_array

from svmrepro.errors import InputError
from svmrepro.estimators.dask_input.blocks import Block, Blocks
from svmrepro.estimators.dask_input.training import Encoded
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.target_range import TargetRange


@dataclass(frozen=True)
class Targets:
    """Turns a block's targets into its part of the regression problem."""

    range: TargetRange

    def __call__(self, block: Block) -> Encoded:
        kept, targets = _weighted_targets(block)
        weights = None if block.weights is None else block.weights[kept]
        return Encoded(kept, [Problem(None, self.range.scaled(targets), weights)])


def find_targets(blocks: Blocks) -> Targets:
    """Read y and the weights once."""
    found = blocks.reduce(_range_of, operator.or_, with_X=False)
    if found.is_empty():
        raise InputError("Every sample_weight is zero, so there is nothing to learn from.")
    return Targets(found)


def _range_of(block: Block) -> TargetRange:
    return TargetRange.of(_weighted_targets(block)[1])


def _weighted_targets(block: Block) -> tuple[ndarray, ndarray]:
    """The samples whose weight is not zero, and their targets."""
    y = check_array(block.y, ensure_2d=False, dtype=float, input_name="y")
    kept = np.arange(len(y)) if block.weights is None else np.flatnonzero(block.weights)
    return kept, y.reshape(len(y), -1)[kept]
