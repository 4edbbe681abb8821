"""Data sets. Each turns a seed and a repeat number into a training set and a test set.

The functions here take the `dataset` section of a configuration, as a plain dict. Importing this
package loads no numerical library, and each kind of data set loads only those that it needs.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

from svmrepro.datasets.base import Dataset, Split
from svmrepro.datasets.settings import normalise_dataset, parse_dataset
from svmrepro.datasets.summary import DataSummary, describe

if TYPE_CHECKING:
    import numpy as np

__all__ = [
    "DataSummary",
    "Dataset",
    "Split",
    "bayes_accuracy",
    "bayes_margin",
    "describe",
    "load_dataset",
    "normalise_dataset",
]

_CLASSES = {
    "circles": "synthetic.circles:Circles",
    "gaussians": "synthetic.gaussians:Gaussians",
    "bundled": "sources:Bundled",
    "file": "sources:File",
}


def load_dataset(dataset: dict) -> Dataset:
    """Check the section, read any data, and refuse them if a split would not fit in memory."""
    loaded = _build(dataset)
    loaded.require_memory()
    return loaded


def bayes_accuracy(dataset: dict) -> float | None:
    """The best accuracy that any classifier can expect, in percent; None where it is unknown."""
    return _build(dataset).bayes_accuracy() if _is_generated(dataset) else None


def bayes_margin(dataset: dict, points: "np.ndarray") -> "np.ndarray | None":
    """Each point's log odds of class +1; None unless the Bayes boundary is known and unique."""
    generated = _build(dataset) if _is_generated(dataset) else None
    return generated.bayes_margin(points) if generated and generated.has_unique_boundary else None


def _is_generated(dataset: dict) -> bool:
    # Decided by the kind alone, so that a report never opens a data file.
    return _CLASSES.get(dataset["kind"], "").startswith("synthetic.")


def _build(dataset: dict) -> Any:
    settings = parse_dataset(dataset)
    return pkgutil.resolve_name(f"{__name__}.{_CLASSES[settings.kind]}")(settings)
