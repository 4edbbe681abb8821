"""What a fresh process imports to train a trial."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from svmrepro.config import sweep_jobs
from svmrepro.datasets import load_dataset
from svmrepro.harness.code_versions import NUMERICAL_MODULES
from svmrepro.harness.plan import interleave, plan_settings
from svmrepro.locations import PACKAGE_DIR, group_options

WORKER = """
import json, pickle, sys
from svmrepro.harness.measure.trial import run_trial
before_training = list(sys.modules)
dataset, trials = pickle.load(sys.stdin.buffer)
assert {run_trial(dataset, trial).error for trial in trials} == {None}
files = {name: getattr(module, "__file__", None) for name, module in list(sys.modules.items())}
print(json.dumps([before_training, files]))
"""
# These check input, word messages or hash code. None of them can change a number.
NOT_NUMERICAL = {
    *("errors.py", "locations.py", "common/__init__.py", "common/text.py", "common/validation.py"),
    *("common/files.py", "harness/__init__.py", "harness/code_versions.py", "harness/settings.py"),
}


@pytest.fixture(scope="module")
def imported():
    solvers = ",".join(name for name in group_options("solver") if "svr" not in name)
    (job,) = sweep_jobs([f"solver=[{solvers}]", "kernel=rbf", "C=1", "dataset.n_train=30"])
    work = load_dataset(job.config.dataset), interleave(plan_settings(job.config), 0, 1)
    command = [sys.executable, "-c", WORKER]
    return json.loads(subprocess.check_output(command, input=pickle.dumps(work)))


def test_the_source_hash_covers_every_module_that_a_trial_imports(imported):
    ours = {Path(file) for name, file in imported[1].items() if name.split(".")[0] == "svmrepro"}
    hashed = {path for pattern in NUMERICAL_MODULES for path in PACKAGE_DIR.glob(pattern)}
    assert {path.relative_to(PACKAGE_DIR).as_posix() for path in ours - hashed} <= NOT_NUMERICAL
    assert all(any(PACKAGE_DIR.glob(pattern)) for pattern in NUMERICAL_MODULES)


def test_nothing_is_imported_before_it_is_needed(imported):
    before_training, after_training = map(set, imported)
    assert not {"pandas", "sklearn", "scipy", "llvmlite"} & before_training
    assert not {"hydra", "matplotlib", "svmrepro.harness.storage"} & after_training
