"""Trains the sweeps of a plan, into its folder or in memory."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rich.console import Console

from svmrepro.config.folder_plan import FolderPlan, Kind
from svmrepro.datasets import Dataset
from svmrepro.errors import InputError
from svmrepro.harness.backends.batches import Workers
from svmrepro.harness.backends.workers import SharedWorkers
from svmrepro.harness.progress import say
from svmrepro.harness.storage.lock import lock_folder
from svmrepro.harness.storage.names import (
    BOUNDARIES,
    CONFIG,
    CONFUSIONS,
    PARTS,
    POINTS,
    STORE,
    TRIALS,
)
from svmrepro.harness.storage.own_files import check_replaceable, refuse_own_inputs, write_files
from svmrepro.harness.storage.run_folder import SavedRun, read_run, write_run
from svmrepro.harness.storage.trial_cache import open_store
from svmrepro.harness.sweep import LoadedSweep
from svmrepro.report.document import Page
from svmrepro.workflow.folder import SavedFolder, index_files, refuse_other_runs
from svmrepro.workflow.reporting import REPORT_FILES, Report

# Data sets that were given in memory, by their sweeps' names.
Loaded = Mapping[str, Dataset] | None


@dataclass(frozen=True)
class OpenFolder:
    """A plan whose folder is locked and whose data are loaded, so that only training is left."""

    plan: FolderPlan
    sweeps: dict[str, LoadedSweep]
    has_locks: bool

    def train(self, shared: SharedWorkers, console: Console) -> tuple[SavedFolder, Page]:
        """Train and report sweep after sweep, and then report the whole."""
        plan, runs = self.plan, dict[str, SavedRun]()
        workers, report = shared.get(plan.placement), Report(plan.kind, plan.paper)
        if not self.has_locks:
            say(
                console,
                f"Warning: the file system of {plan.output} has no locks, so nothing keeps a "
                "second run out of that folder. Start only one at a time.",
            )
        if index := index_files(plan):
            write_files(plan.output, index)
        for name in self.sweeps:
            if plan.paper:
                say(console, f"Sweep {len(runs) + 1} of {len(self.sweeps)}: {name}")
            runs[name] = self.train_sweep(name, workers, console)
            report.add(name, runs[name])
            report.update_sweep(name, plan.output)
        return SavedFolder(plan.kind, runs, plan.paper), report.write_top(plan.output)

    def train_sweep(self, name: str, workers: Workers, console: Console) -> SavedRun:
        """Train what the store lacks, write the run, and return it as a reader would find it."""
        job, sweep = self.plan.jobs[name], self.sweeps[name]
        sweep.introduce(console)
        with open_store(job.output, self.has_locks) as store:
            run = sweep.assemble(sweep.train(workers, console, store, job.resume), job.paper)
        if job.dataset_to_save:
            run = replace(
                run, config=run.config.model_copy(update={"dataset": job.dataset_to_save})
            )
        write_run(job.output, run)
        return read_run(job.output)


@contextmanager
def open_folder(plan: FolderPlan, loaded: Loaded = None) -> Iterator[OpenFolder]:
    """Make every check that can refuse the plan, and lock its folder until the block ends."""
    # A folder that cannot be used is refused before a large file is read.
    with lock_folder(plan.output) as has_locks:
        refuse_other_runs(plan)
        for job in plan.jobs.values():
            refuse_own_inputs(job.output, job.config.data_files)
            check_replaceable(
                job.output, [CONFIG, TRIALS, CONFUSIONS, PARTS, *REPORT_FILES[Kind.SWEEP]]
            )
            if (job.output / STORE).exists():
                with open_store(job.output, has_locks):
                    pass
        check_replaceable(plan.output, [*REPORT_FILES[plan.kind], *index_files(plan)])
        sweeps = _load(plan, loaded)
        for name, sweep in sweeps.items():
            if sweep.has_two_features:
                check_replaceable(plan.jobs[name].output, [POINTS, BOUNDARIES])
        yield OpenFolder(plan, sweeps, has_locks)


def train_in_memory(
    plan: FolderPlan, shared: SharedWorkers, console: Console, loaded: Loaded = None
) -> SavedFolder:
    runs = {}
    for name, sweep in _load(plan, loaded).items():
        sweep.introduce(console)
        outcomes = sweep.train(shared.get(plan.placement), console)
        runs[name] = sweep.assemble(outcomes, plan.jobs[name].paper)
    return SavedFolder(plan.kind, runs, plan.paper)


def _load(plan: FolderPlan, loaded: Loaded) -> dict[str, LoadedSweep]:
    """Read every data set, and check that its sweep suits it."""
    sweeps = {}
    for name, job in plan.jobs.items():
        try:
            sweeps[name] = LoadedSweep(job.config, (loaded or {}).get(name))
        except InputError as error:
            if plan.kind is not Kind.STUDY:
                raise
            raise InputError(f"Data set {name}: {error}") from error
    return sweeps
