import subprocess
import sys

PROGRAM = """
import sys
from svmrepro.config import sweep_jobs
from svmrepro.errors import InputError

def print_heavy_modules(*_):
    print([m for m in ("numpy", "pandas", "scipy", "sklearn", "matplotlib") if m in sys.modules])

for word in ("repets=3", "kernel.sigma=1", "dataset.ntrain=9", "solver=none", "solver.svm.C=1"):
    try:
        sweep_jobs([word])
    except InputError:
        print_heavy_modules()
sweep_jobs([], on_placement=lambda placement: (print_heavy_modules(), sys.exit()))
"""


def test_keys_are_checked_and_workers_may_start_before_numerical_libraries_load():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stdout.split() == ["[]"] * 6, done.stderr
