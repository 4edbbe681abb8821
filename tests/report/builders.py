"""Saved runs with invented trials, so that every expected figure is known beforehand."""

from dataclasses import replace

import numpy as np
import pandas as pd
from PIL import Image

from svmrepro.columns.axes import setting_columns
from svmrepro.config.folder_plan import Kind
from svmrepro.datasets import DataSummary
from svmrepro.harness.settings import PaperLink, SweepConfig
from svmrepro.harness.storage.manifest import Manifest
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.papers.upsvm.comparison import published
from svmrepro.workflow.folder import SavedFolder
from svmrepro.workflow.reporting import Report, write_reports

CS = [1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0]
CIRCLES = {
    "name": "circles",
    "kind": "circles",
    "n_train": 400,
    "n_test": 1000,
    "balance": 0.5,
    "uniform_in": "radius",
    "positive": {"center": [0, 0], "radius": 1},
    "negative": {"center": [2, 0], "radius": 0.5},
}
GAUSSIANS = {
    "name": "gaussians",
    "kind": "gaussians",
    "n_train": 400,
    "n_test": 1000,
    "balance": 0.5,
    "positive": [{"weight": 1, "mean": [0, 0], "covariance": 1}],
    "negative": [{"weight": 1, "mean": [2, 0], "covariance": 4}],
}
# Stand-ins for the two cells that our copy lacks. The times follow from the claim "4 and 38 times".
_LOST = {
    ("smo", 10.0): {"accuracy": "81", "time_normalized": "5.44"},
    ("upsvm", 100.0): {"accuracy": "81", "time_normalized": "1.3"},
}


def cell(solver="psvm", C=1.0, accuracy=(90.0, 92.0), seconds=1e-3, **columns):
    """One setting's trials. Any column is a single value, or one for each repeat."""
    defaults = {"sigma2": np.nan, "status": "ok", "solve_seconds": seconds}
    trials = pd.DataFrame(
        {"solver": solver, "C": C, "accuracy": list(accuracy), **defaults, **columns}
    )
    trials = trials.assign(
        repeat=trials.index, balanced_accuracy=trials["accuracy"], fit_seconds=np.add(seconds, 1)
    )
    return trials


def saved(cells, preset=None, dataset=CIRCLES, left_out=None, drawn=False):
    trials = pd.concat(cells, ignore_index=True)
    config = SweepConfig(
        experiment=preset,
        dataset=dict(dataset),
        kernel={"name": "linear"},
        solver={solver: {"_target_": "svmrepro.PSVM"} for solver in trials["solver"]},
        C=[1.0],
        repeats=2,
        seed=0,
        class_weight=None,
    )
    manifest = Manifest(
        versions={"numpy": "2"},
        cpu="a CPU",
        blas="a BLAS",
        machines=[],
        numerics=[],
        data_hashes={},
        paper=PaperLink(preset=preset, left_out=left_out),
    )
    return SavedRun(config, manifest, trials, *(_drawing(trials) if drawn else ()))


def real(cells, drawn=False, **read):
    """A run on a user's file. `read` overrides what the data set says that it read."""
    run = saved(cells, dataset={"name": "file", "kind": "file"}, drawn=drawn)
    data = {
        **{"source": "tumours.csv", "rows": 100, "features": 2, "label": "diagnosis"},
        **{"classes": [["B", 60], ["M", 40]], "folds": 10, "test_source": None, "test_rows": None},
        **{"notes": [], "warnings": [], "axes": None, **read},
    }
    return changed(run, "manifest", data=DataSummary(**data))


def changed(run, part, **fields):
    """The run with other values in its config or its manifest."""
    return replace(run, **{part: getattr(run, part).model_copy(update=fields)})


def rows(table):
    return [list(row.cells) for group in table.groups for row in group]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in files
        if path.name != "manifest.json"
    }


def as_published(preset, repeats=10, drawn=False):
    """A run whose means, variances and times are exactly the paper's."""
    linear = preset.startswith("circles")
    paper = published().query("table < 4" if linear else "table == 4")
    signs = np.resize([1.0, -1.0], repeats)
    unit_spread = signs / signs.std(ddof=1)
    cells = []
    for (solver, C), rows in paper.groupby(["solver", "C"], sort=False):
        printed = dict(zip(rows["quantity"], rows["paper"], strict=True))
        printed |= {} if linear else _LOST.get((solver, C), {})
        status = "saturated" if printed["accuracy"] == "N/A" else "ok"
        figures = {
            name: {"N/A": 50, "<1": 0.1 + 30 * C}.get(text) or float(text)
            for name, text in printed.items()
        }
        columns = {
            name[4:]: 1 + unit_spread * np.sqrt(variance / 1e4)
            for name, variance in figures.items()
            if name.startswith("var_")
        }
        columns["sigma2"] = np.nan if linear else 4.0
        accuracy, seconds = [figures["accuracy"]] * repeats, figures["time_normalized"] / 1e3
        cells.append(cell(solver, C, accuracy, seconds, status=status, **columns))
    return saved(cells, preset, CIRCLES if linear else GAUSSIANS, drawn=drawn)


def _drawing(trials):
    x1, x2 = np.random.default_rng(0).normal(size=(2, 20)) * 2
    points = pd.DataFrame({"x1": x1, "x2": x2, "label": np.resize(["1", "-1"], 20)})
    levels = [-1, -1, 0, 0, 1, 1]
    lines = pd.DataFrame({"level": levels, "line": levels, "x1": levels, "x2": [-3, 3] * 3})
    return points, trials[setting_columns(trials)].drop_duplicates().merge(lines, how="cross")


def report_run(run, folder):
    return write_reports(SavedFolder(Kind.SWEEP, {"": run}), folder)


def report_reproduction(runs, folder):
    return write_reports(SavedFolder(Kind.UPSVM, runs), folder)


def reproduction_tables(runs):
    return Report(SavedFolder(Kind.UPSVM, runs)).tables()


def shows_data(path):
    """Whether a PNG has coloured marks above its legend. Axes, grids and text are all grey."""
    with Image.open(path) as image:
        pixels = np.asarray(image.convert("RGB"))[: image.height * 3 // 4]
    return np.count_nonzero(np.ptp(pixels, axis=2) > 40) > 50
