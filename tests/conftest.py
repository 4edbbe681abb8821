import io
import sys

import pytest
from rich.console import Console

from svmrepro.config import sweep_jobs
from svmrepro.harness.sweep import open_sweep

SMALL = ["dataset.n_train=60", "dataset.n_test=100", "C=[0.1,1]", "repeats=3", "n_jobs=1"]

PROBE_MODULE = '''
from pathlib import Path

from sklearn.linear_model import RidgeClassifier


class Probe(RidgeClassifier):
    """Fails at C = 1 while the file `fault` exists."""

    def __init__(self, C=1.0, fault=None):
        super().__init__()
        self.C = C
        self.fault = fault

    def fit(self, X, y):
        if self.C == 1 and self.fault and Path(self.fault).exists():
            raise RuntimeError("[bold]boom")
        return super().fit(X, y)
'''


@pytest.fixture
def small():
    """Overrides that make a sweep quick."""
    return list(SMALL)


@pytest.fixture
def sweep(tmp_path):
    """Train a small sweep without a report. Returns the saved run and what was printed."""

    def train(*words, output="run", config_dir=None):
        (job,) = sweep_jobs([*SMALL, *words, f"output={tmp_path / output}"], config_dir)
        printed = io.StringIO()
        with open_sweep(job) as opened:
            return opened.run(Console(file=printed, force_terminal=False)), printed.getvalue()

    return train


@pytest.fixture
def user_dir(tmp_path, monkeypatch):
    """A user's --config-dir with the solver `probe`, which fails while user_dir/fault exists."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    folder = tmp_path / "my conf, [é]"
    (folder / "solver").mkdir(parents=True)
    # A module is imported once a process, so each test has its own.
    module = f"probe_{tmp_path.name}"
    (folder / f"{module}.py").write_text(PROBE_MODULE)
    recipe = f"probe:\n  _target_: {module}.Probe\n  fault: '{folder / 'fault'}'\n"
    (folder / "solver" / "probe.yaml").write_text(recipe, encoding="utf-8")
    return folder
