"""Data sets. Each turns a seed and a repeat number into a training set and a test set.

The functions here take the `dataset` section of a configuration, as a plain dict. Importing this
package loads no numerical library, and each kind of data set loads only those that it needs.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

from svmrepro.common.validation import validated
from svmrepro.datasets.base import Dataset, Split
from svmrepro.datasets.protocols import Protocol
from svmrepro.datasets.settings import (
    PLAIN_FILE,
    READING_RULES,
    DatasetSettings,
    FileSettings,
    FirstReleaseSettings,
    NewRowsSettings,
    TableSettings,
    normalise_dataset,
    parse_dataset,
)
from svmrepro.datasets.summary import DataSummary, describe
from svmrepro.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from svmrepro.datasets.folds import Real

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
    "read_new_rows",
]

_CLASSES = {
    "circles": "synthetic.circles:Circles",
    "gaussians": "synthetic.gaussians:Gaussians",
    "bundled": "sources:Bundled",
    "file": "sources:File",
}


def load_dataset(dataset: dict, saved: DataSummary | None = None) -> Dataset:
    """Check the section, read any data, and refuse them if a split would not fit in memory.

    With the summary of a `saved` run, a file is read by the rules of the release that saved it.
    """
    settings = parse_dataset(dataset)
    rules = saved.rules if saved else READING_RULES
    if isinstance(settings, FileSettings) and rules == 1:
        settings = FirstReleaseSettings.model_construct(**dict(settings))
    loaded = _build(settings) if _is_generated(dataset) else _build(settings, rules)
    loaded.require_memory()
    return loaded


def dataset_in_memory(dataset: dict, X: Any, y: Any = None, name: str = "data") -> "Real":
    """Treat a DataFrame, an array or a sparse matrix like a file. `dataset` is dataset=memory."""
    from svmrepro.datasets.sources import InMemory

    loaded = InMemory(validated(TableSettings, dataset, "dataset"), X, y, name)
    loaded.require_memory()
    return loaded


def read_new_rows(
    path: object, schema: dict, notes: list[str] | None = None, **keys: Any
) -> tuple[Any, Any]:
    """Read every row of a file with the columns of `Real.schema`, and its labels if it has any.

    `keys` are those of dataset=file. `notes` receives what was guessed or skipped.
    """
    from svmrepro.datasets.files.new_rows import new_rows
    from svmrepro.datasets.samples import Remarks, Schema

    known = Schema.model_validate(schema)
    trained = known.model_dump(include={"exact_labels", "na_values"})
    settings = validated(
        NewRowsSettings, PLAIN_FILE | trained | keys | {"path": str(path)}, "dataset"
    )
    sentences = [] if notes is None else notes
    return new_rows(settings, known, Remarks(sentences, sentences))


def bayes_accuracy(dataset: dict) -> float | None:
    """The best accuracy that any classifier can expect, in percent; None where it is unknown."""
    return _build(parse_dataset(dataset)).bayes_accuracy() if _is_generated(dataset) else None


def bayes_margin(dataset: dict, points: "np.ndarray") -> "np.ndarray | None":
    """Each point's log odds of class +1; None unless the Bayes boundary is known and unique."""
    generated = _build(parse_dataset(dataset)) if _is_generated(dataset) else None
    return generated.bayes_margin(points) if generated and generated.has_unique_boundary else None


def _is_generated(dataset: dict) -> bool:
    # Decided by the kind alone, so that a report never opens a data file.
    return _CLASSES.get(dataset["kind"], "").startswith("synthetic.")


def _build(settings: DatasetSettings, *rules: int) -> Any:
    if settings.kind == "memory":
        raise InputError(
            "dataset=memory stands for data that a Python program passes to svmrepro.run, and "
            "a run does not save them. To read a file, give dataset=file dataset.path=FILE."
        )
    return pkgutil.resolve_name(f"{__name__}.{_CLASSES[settings.kind]}")(settings, *rules)
