"""Data sets: a seed and a repeat number in, a training and a test set out.

Every function here takes the `dataset` section of a configuration.
"""

import numpy as np

from svmrepro import checks
from svmrepro.datasets.base import Dataset, Split
from svmrepro.datasets.sources import Bundled, File
from svmrepro.datasets.summary import describe
from svmrepro.datasets.synthetic.circles import Circles
from svmrepro.datasets.synthetic.gaussians import Gaussians
from svmrepro.datasets.synthetic.generated import Generated
from svmrepro.errors import InputError

__all__ = [
    "Dataset",
    "Split",
    "bayes_accuracy",
    "bayes_margin",
    "describe",
    "load_dataset",
    "normalise_dataset",
]

_KINDS: dict[str, type[Dataset]] = {
    "circles": Circles,
    "gaussians": Gaussians,
    "bundled": Bundled,
    "file": File,
}


def normalise_dataset(dataset: dict) -> dict:
    """Check the section and return it in the one form that is saved and compared."""
    if "kind" not in dataset:
        raise InputError(
            f"The YAML file of dataset={dataset['name']} must start from a built-in data set, "
            "as in `defaults: [file, _self_]`."
        )
    kind = checks.choice("dataset.kind", dataset.get("kind"), _KINDS)
    if "path" in dataset and kind != "file":
        raise InputError(f"dataset={dataset['name']} has no dataset.path. Add dataset=file.")
    return {"name": dataset["name"], "kind": kind, **_KINDS[kind].normalise(_settings(dataset))}


def load_dataset(dataset: dict) -> Dataset:
    dataset = normalise_dataset(dataset)
    return _KINDS[dataset["kind"]](_settings(dataset))


def bayes_accuracy(dataset: dict) -> float | None:
    """The best accuracy that any classifier can expect, in percent; None where it is unknown."""
    generated = _generated(dataset)
    return generated.bayes_accuracy() if generated else None


def bayes_margin(dataset: dict, points: np.ndarray) -> np.ndarray | None:
    """Positive where the Bayes rule says +1. None where its boundary is unknown or not unique."""
    generated = _generated(dataset)
    return generated.bayes_margin(points) if generated and generated.has_unique_boundary else None


def _generated(dataset: dict) -> Generated | None:
    # The kind is tested first, so that a report never opens a data file.
    kind = _KINDS.get(dataset["kind"], Dataset)
    if not issubclass(kind, Generated):
        return None
    return kind(kind.normalise(_settings(dataset)))


def _settings(dataset: dict) -> dict:
    return {key: value for key, value in dataset.items() if key not in ("name", "kind")}
