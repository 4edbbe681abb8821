"""What studies and benchmarks share: the UPSVM paper's data sets, and saving figures."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from matplotlib.figure import Figure

from experiments.internals import Split, style
from svmrepro.datasets import load_dataset

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE_2_SIGMA2 = 4
EXAMPLE_2_KERNEL: dict[str, Any] = {"kernel": "rbf", "gamma": 1 / (2 * EXAMPLE_2_SIGMA2)}


def preset(name: str, **changes: Any) -> dict:
    """The settings of a shipped data set, as svmrepro.datasets takes them."""
    settings = yaml.safe_load(
        (ROOT / "conf" / "dataset" / f"{name}.yaml").read_text(encoding="utf-8")
    )
    return {"name": name, **settings, **changes}


def example_1(n_train: int = 400, repeat: int = 0, **changes: Any) -> Split:
    """Two discs that a line separates. `changes` are `dataset.*` keys, such as `n_test`."""
    return load_dataset(preset("circles", n_train=n_train, **changes)).split(0, repeat)


def example_2(n_train: int = 400, repeat: int = 0, **changes: Any) -> Split:
    """Two Gaussians that overlap. `changes` are `dataset.*` keys, such as `n_test`."""
    return load_dataset(preset("gaussians", n_train=n_train, **changes)).split(0, repeat)


def make_folder(folder: Path, parser: ArgumentParser) -> None:
    """Make the output folder, or exit with a usage error."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {folder}: {error.strerror}.")


def save_figure(path: Path, draw: Callable[[], Figure]) -> None:
    """Draw a figure in the report's style, and write it as a PNG."""
    style.styled(lambda: draw().savefig(path))()
