"""Data sets. Each turns a seed and a repeat number into a training set and a test set.

The functions here take the `dataset` section of a configuration, as a plain dict. Importing this
package loads no numerical library, and each kind of data set loads only those that it needs.
"""

import os
import pkgutil
import warnings
from typing import TYPE_CHECKING, Any

from svmrepro.common.validation import check_keys, validated
from svmrepro.datasets.base import Dataset, Split
from svmrepro.datasets.protocols import Protocol
from svmrepro.datasets.settings import (
    LAYOUT_KEYS,
    Section,
    TableSettings,
    file_settings,
    normalise_dataset,
    parse_dataset,
)
from svmrepro.datasets.summary import EARLIER_RULES, LATEST_RULES, DataSummary, describe
from svmrepro.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from svmrepro.datasets.real import Real

__all__ = [
    "DataSummary",
    "Dataset",
    "Protocol",
    "Split",
    "bayes_accuracy",
    "bayes_margin",
    "dataset_in_memory",
    "describe",
    "load_dataset",
    "normalise_dataset",
    "read",
]

_GENERATORS = {
    "circles": "synthetic.circles:Circles",
    "gaussians": "synthetic.gaussians:Gaussians",
}
_SOURCES = {"bundled": "sources:bundled", "file": "sources:file"}
_READING_KEYS = (
    *LAYOUT_KEYS,
    "label",
    "drop",
    "keep",
    "categorical",
    "missing",
    "exact_labels",
    "target",
)
# The integration takes longer than the rest of an analysis, so each data set has it done once.
_bayes_accuracies: dict[str, float] = {}


def load_dataset(dataset: Section, saved: DataSummary | None = None) -> Dataset:
    """Check the section, read any data, and refuse them if a split would not fit in memory.

    With the summary of a `saved` run, the data are read by the rules that it was saved with.
    """
    settings = parse_dataset(dataset)
    if settings.kind == "memory":
        raise InputError(
            "dataset=memory stands for data that a Python program passes to svmrepro.run, and "
            "a run does not save them. To read a file, give dataset=file dataset.path=FILE."
        )
    rules = EARLIER_RULES.get(saved.rules, LATEST_RULES) if saved else LATEST_RULES
    loaded = _generated(dataset) or _resolve(_SOURCES[settings.kind])(settings, rules)
    loaded.require_memory()
    return loaded


def dataset_in_memory(dataset: Section, X: Any, y: Any = None, name: str = "data") -> "Real":
    """Treat a DataFrame, an array or a sparse matrix like a file. `dataset` is dataset=memory."""
    from svmrepro.datasets.sources import in_memory

    loaded = in_memory(validated(TableSettings, dataset, "dataset"), X, y, name)
    loaded.require_memory()
    return loaded


def read(path: str | os.PathLike, **keys: Any) -> tuple[Any, "np.ndarray"]:
    """Read a data file as `svmrepro run` does, before any imputing, scaling or coding.

    Parameters
    ----------
    path : str or path
    **keys
        The `dataset.*` keys that say how a file is read, such as `label="kind"` or `drop=["id"]`.

    Returns
    -------
    X : DataFrame, or a CSR matrix for a LIBSVM file
        The features, with NaN for a gap. The index counts the file's data rows from 0.
    y : ndarray
        The labels.
    """
    from svmrepro.datasets.files import read_files
    from svmrepro.datasets.samples import Reading

    check_keys(keys, _READING_KEYS)
    keys = {key: list(one) if isinstance(one, tuple) else one for key, one in keys.items()}
    samples = read_files(
        reading := Reading(file_settings(path=os.fspath(path), groups=False, **keys))
    )
    messages = [
        f"Left out column {name}, an identifier. keep brings it back."
        for name in samples.identifiers
    ]
    for message in (*reading.warnings, *messages):
        warnings.warn(message, stacklevel=2)
    return samples.table()


def bayes_accuracy(dataset: Section) -> float | None:
    """The best accuracy that any classifier can expect, in percent; None where it is unknown."""
    if not (generated := _generated(dataset)):
        return None
    if generated.fingerprint not in _bayes_accuracies:
        _bayes_accuracies[generated.fingerprint] = generated.bayes_accuracy()
    return _bayes_accuracies[generated.fingerprint]


def bayes_margin(dataset: Section, points: "np.ndarray") -> "np.ndarray | None":
    """Each point's log odds of class +1; None unless the Bayes boundary is known and unique."""
    generated = _generated(dataset)
    return generated.bayes_margin(points) if generated and generated.has_unique_boundary else None


def _generated(dataset: Section) -> Any:
    """The generator, or None for real data. A report calls this, so it opens no file."""
    name = _GENERATORS.get(dataset["kind"])
    return _resolve(name)(parse_dataset(dataset)) if name else None


def _resolve(name: str) -> Any:
    return pkgutil.resolve_name(f"{__name__}.{name}")
