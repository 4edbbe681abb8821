import io
import sys
from contextlib import ExitStack

import pytest
from rich.console import Console

from svmrepro.config import plan_runs
from svmrepro.harness.backends.workers import open_workers
from svmrepro.workflow.training import open_folder
from tests.processes import Process

SMALL = ["dataset.n_train=60", "dataset.n_test=100", "C=[0.1,1]", "repeats=3", "n_jobs=1"]

PROBE_MODULE = '''
import ctypes
import os
import signal
import time
from pathlib import Path

from sklearn.linear_model import RidgeClassifier


class Probe(RidgeClassifier):
    """Misbehaves as the files beside `fault` tell it to.

    fault    it raises at C = 1
    crash    it kills its process at C = 1
    hang     it waits for ever at C = 1, and keeps the GIL
    fits     it adds a byte to this file for each fit
    hold     it waits, leaving held-PID, if `fits` has more bytes than this file says
    freeze   it waits for ever instead, and keeps the GIL
    """

    def __init__(self, C=1.0, fault=None):
        super().__init__()
        self.C = C
        self.fault = fault

    def fit(self, X, y):
        folder = Path(self.fault).parent
        if (folder / "fits").exists():
            self._count_and_wait(folder)
        if self.C == 1 and (folder / "crash").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        if self.C == 1 and (folder / "hang").exists():
            ctypes.PyDLL(None).sleep(3600)
        if self.C == 1 and Path(self.fault).exists():
            raise RuntimeError("[bold]boom")
        self.alpha = 1 / self.C
        return super().fit(X, y)

    def _count_and_wait(self, folder):
        with (folder / "fits").open("ab", buffering=0) as fits:
            fits.write(b".")
            number = fits.tell()
        # Long enough to be timed in one go.
        time.sleep(0.002)
        while number > int((folder / "hold").read_text() or 0):
            (folder / f"held-{os.getpid()}").touch()
            if (folder / "freeze").exists():
                ctypes.PyDLL(None).sleep(3600)
            time.sleep(0.01)
'''


@pytest.fixture
def small():
    """Overrides that make a sweep quick."""
    return list(SMALL)


@pytest.fixture
def sweep(tmp_path):
    """Train a small sweep without a report. Returns the saved run and what was printed."""

    def train(*words, output="run", config_dir=None, generated=True):
        sizes = [word for word in SMALL if generated or not word.startswith("dataset.")]
        (plan,) = plan_runs([*sizes, *words, f"output={tmp_path / output}"], config_dir)
        printed = io.StringIO()
        console = Console(file=printed, force_terminal=False)
        with open_folder(plan) as folder, open_workers(plan.placement) as workers:
            return folder.train_sweep(*plan.jobs, workers, console), printed.getvalue()

    return train


@pytest.fixture
def launch(tmp_path):
    """Start `svmrepro run` on a small sweep into the same folder as `sweep`, as a real process."""
    with ExitStack() as started:

        def start(*words, **options):
            command = ["svmrepro", "run", *SMALL, "output=run", *words]
            return started.enter_context(Process(command, tmp_path, **options))

        yield start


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
