"""Class labels that lie in blocks: finding the classes, and each block's binary problems."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import type_of_target

from svmrepro.errors import InputError
from svmrepro.estimators import multiclass
from svmrepro.estimators.dask_input.blocks import Block, Blocks
from svmrepro.estimators.dask_input.training import Encoded
from svmrepro.estimators.validation import TrainingSet, check_training_set


@dataclass(frozen=True)
class Labels:
    """Turns a block's labels into the problems that `multiclass.problems` makes of all of them."""

    classes: ndarray
    class_weights: ndarray | None
    pairwise: bool

    def codes(self, y: ndarray) -> ndarray:
        return np.searchsorted(self.classes, y.ravel())

    def __call__(self, block: Block) -> Encoded:
        is_kept = np.isin(block.y.ravel(), self.classes)
        kept = np.flatnonzero(is_kept if block.weights is None else is_kept & (block.weights > 0))
        codes = self.codes(block.y[kept])
        weights = None if block.weights is None else block.weights[kept]
        if self.class_weights is not None:
            weights = self.class_weights[codes] * (1.0 if weights is None else weights)
        data = TrainingSet(None, self.classes, codes, weights, None)
        return Encoded(kept, list(multiclass.problems(data, pairwise=self.pairwise)))


def find_labels(model: Any, blocks: Blocks) -> Labels:
    """Read y and the weights once. Classes of weight zero are left out, as they are in memory."""
    found = blocks.reduce(_weight_of_each_label, _added, with_X=False)
    # Two stand-in samples for each class go through the checks and the class weights of `fit`.
    # With one, scikit-learn would warn that the labels look like quantities.
    y, totals = np.repeat(found[0], 2), np.repeat(found[1], 2)
    data = check_training_set(model, np.zeros((len(y), blocks.shape[1])), y, totals)
    class_weights = None
    if model.class_weight is not None and data.weights is not None:
        class_weights = (data.weights / (totals if data.kept is None else totals[data.kept]))[::2]
    return Labels(data.classes, class_weights, model.multi_class != "ovr" and len(data.classes) > 2)


def predicts_one_class(model: Any, blocks: Blocks, labels: Labels) -> bool:
    """Whether it does on all training samples. The first block nearly always shows two."""

    def predicted(block: Block) -> set[int]:
        if not len(kept := labels(block).kept):
            return set()
        return set(
            model._predictor_.values(block.X[kept], model.intercept_, model._winners).tolist()
        )

    return len(blocks.first(predicted)) < 2 and len(blocks.reduce(predicted, set.union)) < 2


def _weight_of_each_label(block: Block) -> tuple[ndarray, ndarray]:
    y = column_or_1d(block.y)
    labels, codes = np.unique(y, return_inverse=True)
    # Checked here, since the distinct values of a quantity would not fit in one process.
    if (kind := type_of_target(np.repeat(labels, 2), "y")) not in ("binary", "multiclass"):
        raise InputError(f"Unknown label type: {kind}. A classifier needs class labels in y.")
    return labels, np.bincount(codes, block.weights).astype(float)


def _added(*parts: tuple[ndarray, ndarray]) -> tuple[ndarray, ndarray]:
    labels, totals = map(np.concatenate, zip(*parts, strict=True))
    labels, codes = np.unique(labels, return_inverse=True)
    return labels, np.bincount(codes, totals)
