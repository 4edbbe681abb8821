"""The races with more than two classes."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits, make_blobs, make_classification
from sklearn.preprocessing import StandardScaler

from experiments.bench.inputs import Inputs, fitting
from experiments.bench.margin import against_svc, intelex
from experiments.bench.race import Match, Race, require
from svmrepro import SVM

# Where Debian's package dataset-fashion-mnist puts its files.
_FASHION_FOLDER = Path("/usr/share/datasets/fashion-mnist")
_FASHION_TARGETS = {"float32": 1.5, "float64": 2}
_PIXELS = 784


def races(inputs: Inputs) -> Iterator[Race]:
    X, y = make_blobs(1000, 10, centers=50, random_state=0)
    yield against_svc("50 classes of 20 rows", X, y, target=2, group="")
    X, y = load_digits(return_X_y=True)
    yield against_svc("digits", X, y, target=4)
    n_rows = inputs.rows(15_000)
    if inputs.wants(work := f"26 classes, {n_rows:,} × 16"):
        yield against_svc(work, *_like_letters(n_rows), target=4, group="")
    n_rows = 600 if inputs.quick else 60_000
    for dtype, target in _FASHION_TARGETS.items():
        work = f"Fashion-MNIST, {n_rows:,} × {_PIXELS}, {dtype}"
        if inputs.wants(work) and inputs.has_intelex() and (folder := _fashion_folder(inputs)):
            yield _fashion(work, folder, n_rows, dtype, target)


def _like_letters(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping clusters with the shape of UCI's letter recognition data."""
    shape = {"n_informative": 12, "n_redundant": 0, "n_classes": 26, "n_clusters_per_class": 1}
    return make_classification(n_rows, 16, **shape, class_sep=1.5, random_state=0)


def _fashion_folder(inputs: Inputs) -> Path | None:
    for folder in (inputs.folder, _FASHION_FOLDER):
        if folder and (folder / "train-images-idx3-ubyte.gz").is_file():
            return folder
    inputs.left_out["Fashion-MNIST"] = (
        "install Debian's dataset-fashion-mnist, or pass --data with a folder that holds its files"
    )
    return None


def _read_images(folder: Path, part: str, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The first images of a part, with their labels. The files are bytes after a short header."""
    with gzip.open(folder / f"{part}-images-idx3-ubyte.gz") as file:
        pixels = np.frombuffer(file.read(16 + n_rows * _PIXELS), np.uint8, offset=16)
    with gzip.open(folder / f"{part}-labels-idx1-ubyte.gz") as file:
        labels = np.frombuffer(file.read(8 + n_rows), np.uint8, offset=8)
    return pixels.reshape(-1, _PIXELS), labels.astype(int)


def _fashion(work: str, folder: Path, n_rows: int, dtype: str, target: float) -> Race:
    (X, y), (X_test, y_test) = (_read_images(folder, part, n_rows) for part in ("train", "t10k"))
    scaler = StandardScaler().fit(X)
    X, X_test = (scaler.transform(part).astype(dtype, copy=False) for part in (X, X_test))
    options: dict[str, Any] = {"C": 10, "gamma": 1 / _PIXELS}

    def agree(ours: SVM, peer: SVM) -> str:
        # The peer's `predict` breaks ties between votes by the order of the classes.
        mine, theirs = (model.predict(X_test) for model in (ours, peer))
        share = 100 * np.mean(mine == theirs)
        finding = (
            f"{share:.2f}% of test labels agree; accuracy {100 * np.mean(mine == y_test):.2f} "
            f"against {100 * np.mean(theirs == y_test):.2f}; KKT gap {ours.kkt_gap_:.1e}"
        )
        return require(share >= 99 and ours.status_ == "ok", finding)

    calls = {"SVM": fitting(SVM(**options), X, y), "intelex": fitting(intelex(**options), X, y)}
    matches = [Match("SVM", ("intelex",), agree, target)]
    return Race(work, calls, matches, threads=2, once=tuple(calls))
