"""Trains the sweeps of a plan, into its folder or in memory."""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from svmrepro.analysis.sweep import analyse
from svmrepro.config.folder_plan import FolderPlan, Kind
from svmrepro.datasets import Dataset
from svmrepro.errors import InputError
from svmrepro.harness.backends.batches import Workers
from svmrepro.harness.backends.workers import SharedWorkers
from svmrepro.harness.code_versions import report_code
from svmrepro.harness.progress import say
from svmrepro.harness.settings import Job
from svmrepro.harness.storage.lock import lock_folder
from svmrepro.harness.storage.names import (
    BOUNDARIES,
    CONFIG,
    CONFUSIONS,
    PARTS,
    POINTS,
    PREDICTIONS,
    STORE,
    TRIALS,
)
from svmrepro.harness.storage.own_files import (
    check_replaceable,
    is_reported,
    mark_reported,
    refuse_own_inputs,
    reported_fact,
    write_files,
)
from svmrepro.harness.storage.run_folder import SavedRun, read_run, write_run
from svmrepro.harness.storage.trial_cache import open_store
from svmrepro.harness.sweep import LoadedSweep
from svmrepro.report.document import Page
from svmrepro.report.render.terminal import page_from_json, shown_as_json
from svmrepro.workflow.folder import SavedFolder, index_files, refuse_other_runs
from svmrepro.workflow.reporting import REPORT_FILES, Report

# Data sets that were given in memory, by their sweeps' names.
Loaded = Mapping[str, Dataset] | None
# For these kinds, an unchanged report is kept, since writing it would take most of a repeated run.
_KEPT_REPORTS = (Kind.STUDY, Kind.PAPER)
# Past this many values in all, a study's data sets are not kept in memory, but read again when
# their turn comes.
_MAX_KEPT_VALUES = 10**6


class OpenFolder:
    """A plan whose folder is locked and whose data are loaded, so that only training is left."""

    def __init__(
        self, plan: FolderPlan, sweeps: dict[str, Callable[[], LoadedSweep]], has_locks: bool
    ) -> None:
        self.plan, self.sweeps, self.has_locks = plan, sweeps, has_locks
        self._saved = SavedFolder(plan.kind, {}, plan.paper)
        self._report = Report(self._saved)

    def train(self, shared: SharedWorkers, console: Console) -> tuple[SavedFolder, Page]:
        """Train and report sweep after sweep, and then report the whole."""
        plan, report, workers = self.plan, self._report, shared.get(self.plan.placement)
        if not self.has_locks:
            say(
                console,
                f"Warning: the file system of {plan.output} has no locks, so nothing keeps a "
                "second run out of that folder. Start only one at a time.",
            )
        if index := index_files(plan):
            write_files(plan.output, index)
        for number, (name, job) in enumerate(plan.jobs.items(), start=1):
            if plan.paper:
                say(console, f"Sweep {number} of {len(plan.jobs)}: {name}")
            self.train_sweep(name, workers, console)
            if not self._is_reported(job.output):
                report.write_sweep(name, plan.output)
                self._mark_reported(job.output)
        states = [reported_fact(job.output, "reported") for job in plan.jobs.values()]
        if self._is_reported(plan.output, *states):
            return self._saved, page_from_json(reported_fact(plan.output, "terminal"))
        page = report.write_top(plan.output)
        self._mark_reported(plan.output, *states, page=page)
        return self._saved, page

    def train_sweep(self, name: str, workers: Workers, console: Console) -> SavedRun:
        """Train what the store lacks, write the run, and return it as a reader would find it."""
        job, sweep = self.plan.jobs[name], self.sweeps[name]()
        sweep.introduce(console)
        with open_store(job.output, self.has_locks) as store:
            run = sweep.assemble(sweep.train(workers, console, store, job.resume), job.paper)
            section = job.dataset_to_save or run.config.dataset
            write_run(
                job.output, replace(run, config=run.config.model_copy(update={"dataset": section}))
            )
            self._saved.runs[name] = read_run(job.output)
            if not self._is_reported(job.output):
                table = sweep.predictions(store, self._report.analysis(name).best)
                files = {} if table is None else {PREDICTIONS: table}
                write_files(job.output, files, [PREDICTIONS])
        return self._saved.runs[name]

    def _is_reported(self, folder: Path, *sources: str) -> bool:
        """Whether the folder's predictions and report would come out as they are."""
        return self.plan.kind in _KEPT_REPORTS and is_reported(folder, self._code(sources))

    def _mark_reported(self, folder: Path, *sources: str, page: Page | None = None) -> None:
        if self.plan.kind in _KEPT_REPORTS:
            facts = {"terminal": shown_as_json(page)} if page else {}
            mark_reported(folder, self._code(sources), **facts)

    def _code(self, sources: tuple[str, ...]) -> str:
        return " ".join([report_code(), self.plan.kind.name, *sources])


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
        yield OpenFolder(plan, _load(plan, loaded, writes=True), has_locks)


def train_in_memory(
    plan: FolderPlan, shared: SharedWorkers, console: Console, loaded: Loaded = None
) -> SavedFolder:
    def train(job: Job, sweep: LoadedSweep) -> SavedRun:
        sweep.introduce(console)
        with open_store() as store:
            run = sweep.assemble(sweep.train(shared.get(job.placement), console, store), job.paper)
            predictions = sweep.predictions(store, analyse(run).best)
        return replace(run, predictions=lambda: predictions)

    sweeps = _load(plan, loaded, writes=False)
    return SavedFolder(plan.kind, {name: train(plan.jobs[name], sweeps[name]()) for name in sweeps})


def _load(plan: FolderPlan, loaded: Loaded, writes: bool) -> dict[str, Callable[[], LoadedSweep]]:
    """Read and check every data set. Return for each a function that gives its `LoadedSweep`."""
    sweeps, n_values = dict[str, Callable[[], LoadedSweep]](), 0
    for name, job in plan.jobs.items():
        sweeps[name] = load = functools.partial(LoadedSweep, job.config, (loaded or {}).get(name))
        try:
            sweep = load()
        except InputError as error:
            if plan.kind is not Kind.STUDY:
                raise
            raise InputError(f"Data set {name}: {error}") from error
        data = sweep.dataset.summary()
        if writes:
            drawings = [POINTS, BOUNDARIES] if sweep.has_two_features else []
            check_replaceable(job.output, drawings + ([PREDICTIONS] if data else []))
        n_values += data.rows * data.features if data else 0
        if n_values <= _MAX_KEPT_VALUES or len(plan.jobs) == 1:
            sweeps[name] = lambda kept=sweep: kept  # type: ignore[misc]
    return sweeps
