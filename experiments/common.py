"""What studies and benchmarks share: the paper's samples, median times and saved figures."""

import random
import statistics
import time
from argparse import ArgumentParser
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import yaml
from matplotlib.figure import Figure
from threadpoolctl import ThreadpoolController

from svmrepro.common.files import atomic_path
from svmrepro.datasets import Split, load_dataset
from svmrepro.locations import CONF_DIR
from svmrepro.report.figures.style import picture, styled

ROOT = Path(__file__).resolve().parents[1]
# Example 2's kernel: σ² = 4.
EXAMPLE_2_KERNEL: dict[str, Any] = {"kernel": "rbf", "gamma": 1 / 8}

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")


def preset(name: str, **changes: Any) -> dict:
    """The settings of a shipped data set, as svmrepro.datasets takes them."""
    settings = yaml.safe_load((CONF_DIR / "dataset" / f"{name}.yaml").read_text(encoding="utf-8"))
    return {"name": name, **settings, **changes}


def example_1(n_train: int = 400, repeat: int = 0, **changes: Any) -> Split:
    """Two discs that a line separates. `changes` are `dataset.*` keys, such as `n_test`."""
    return load_dataset(preset("circles", n_train=n_train, **changes)).split(0, repeat)


def example_2(n_train: int = 400, repeat: int = 0, **changes: Any) -> Split:
    """Two Gaussians that overlap. `changes` are `dataset.*` keys, such as `n_test`."""
    return load_dataset(preset("gaussians", n_train=n_train, **changes)).split(0, repeat)


@dataclass(frozen=True)
class Timed(Generic[Result]):
    """A call's median time, and what it last returned."""

    seconds: float
    result: Result


def median_times(
    calls: Mapping[Key, Callable[[], Result]],
    rounds: int = 5,
    *,
    warm_up: bool = True,
    threads: int | None = 1,
    own_clock: bool = False,
) -> dict[Key, Timed[Result]]:
    """Time the calls in turns, so that a slow spell of the machine falls on all of them.

    `threads` limits BLAS and OpenMP; None leaves them alone. With `own_clock`, a result's
    `solve_seconds_`, where it has one, counts instead of the whole call.
    """
    keys = list(calls)
    seconds: dict[Key, list[float]] = {key: [] for key in keys}
    results = {}
    with _thread_pools().limit(limits=threads):
        for key in keys if warm_up else ():
            calls[key]()
        for _ in range(rounds):
            # In a fixed order, a short call would always find the caches that its neighbour left.
            for key in random.sample(keys, len(keys)):
                started = time.perf_counter()
                results[key] = result = calls[key]()
                elapsed = time.perf_counter() - started
                seconds[key].append(
                    getattr(result, "solve_seconds_", elapsed) if own_clock else elapsed
                )
    return {key: Timed(statistics.median(seconds[key]), results[key]) for key in keys}


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def make_folder(folder: Path, parser: ArgumentParser) -> None:
    """Make the output folder, or end as for any other bad argument."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {folder}: {error.strerror}.")


def save_figure(path: Path, draw: Callable[[], Figure]) -> None:
    """Draw a figure in the report's style, and write it as a PNG."""
    png = styled(lambda: picture(draw(), path.stem, ""))().png
    with atomic_path(path) as temporary:
        temporary.write_bytes(png)
