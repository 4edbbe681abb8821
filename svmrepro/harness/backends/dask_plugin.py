"""What a Dask worker receives once for each sweep, and how it runs a batch."""

import functools
import os
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from distributed import Worker, WorkerPlugin, get_worker

from svmrepro.common.hashing import digest
from svmrepro.datasets import Dataset
from svmrepro.errors import InputError
from svmrepro.harness import code_versions
from svmrepro.harness.backends.batches import Batch, Results, run_batch, seconds_since
from svmrepro.harness.backends.processes import Child, PickledData
from svmrepro.harness.measure.outcome import Outcome
from svmrepro.harness.plan import Trial
from svmrepro.harness.recipes import targets_of
from svmrepro.harness.settings import Placement
from svmrepro.runtime.process import TRIM_VARIABLE

# A trial sets the warning filters and thread limits of its whole process, and is being timed.
_one_at_a_time = threading.Lock()


class SweepPlugin(WorkerPlugin):
    """A sweep's data and the user's modules.

    As a plugin, it reaches the workers that join later too. Dask's `scatter` would not.
    """

    def __init__(self, dataset: Dataset, trials: Sequence[Trial], placement: Placement) -> None:
        # Unpickled only after the worker's code is known to be the same.
        self._data = PickledData(dataset.cache_key, pickle.dumps(dataset))
        self._n_trials, self.timeout = len(trials), placement.timeout
        self._targets = targets_of([one.recipes() for one in {trial.setting for trial in trials}])
        self._code = code_versions.code_versions(self._targets)
        folder = placement.config_dir
        self._modules = _users_modules(self._targets, folder) if folder else {}

    def setup(self, worker: Worker) -> None:
        self.started, self._child = np.zeros(self._n_trials), Child()

    def teardown(self, worker: Worker) -> None:
        self._child.stop()

    @functools.cached_property
    def train(self) -> Callable[[Trial], Outcome | None]:
        """The function that runs a trial in a worker, once the code is installed and checked."""
        worker = get_worker()
        if self._modules:
            self._install(Path(worker.local_directory) / digest(self._code))
        try:
            found = code_versions.code_versions(self._targets)
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"The Dask worker {worker.address} cannot import a solver: {error}. "
                "Install it there."
            ) from error
        for name, version in self._code.items():
            if found.get(name) != version:
                raise version_mismatch(worker.address, name, found.get(name), version)
        if self.timeout:
            return functools.partial(self._child.train, self._data, self.timeout)
        from svmrepro.harness.measure.trial import run_trial

        return functools.partial(run_trial, pickle.loads(self._data.content))

    def _install(self, folder: Path) -> None:
        for file, source in self._modules.values():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(source)
        sys.path.insert(0, str(folder))
        # The worker may hold the versions of an earlier sweep.
        code_versions.forget_modules(self._modules)


def run_on_worker(plugin_name: str, batch: Batch) -> Results:
    plugin = cast(SweepPlugin, get_worker().plugins[plugin_name])
    with _one_at_a_time:
        results = run_batch(plugin.train, batch, plugin.started)
    if (threshold := os.environ.get(TRIM_VARIABLE)) and not plugin.timeout:
        # It changes the times as another processor would, so it is recorded as part of the machine.
        for position, outcome in results.items():
            if outcome and outcome.machine:
                machine = f"{outcome.machine} with {TRIM_VARIABLE}={threshold}"
                results[position] = replace(outcome, machine=machine)
    return results


def running_on_worker(plugin_name: str, dask_worker: Worker) -> dict[int, float]:
    return seconds_since(cast(SweepPlugin, dask_worker.plugins[plugin_name]).started)


def version_mismatch(address: str, name: str, theirs: str | None, ours: str) -> InputError:
    found = f"{name} {theirs}" if theirs else f"no {name}"
    return InputError(
        f"The Dask worker {address} has {found}, but this machine has {name} {ours}. "
        "Install the same on both, and restart the worker."
    )


def _users_modules(targets: list[str], config_dir: Path) -> dict[str, tuple[str, bytes]]:
    """The file and source of each module in the user's folder that a solver may need, by name."""
    needed = (module for target in targets for module in code_versions.modules_of(target))
    imported = {
        name: getattr(module, "__file__", None) for name, module in sys.modules.copy().items()
    }
    modules = {}
    for name, found in (imported | code_versions.source_files(needed)).items():
        stem = name.replace(".", "/")
        for file in (f"{stem}.py", f"{stem}/__init__.py"):
            if str(found) == str(config_dir / file) and stem.split("/")[0] != "svmrepro":
                modules[name] = file, (config_dir / file).read_bytes()
    return modules
