"""One sweep from start to finish: plan, reuse, train, store, and write the folder."""

import functools
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from svmrepro.datasets import Dataset, load_dataset
from svmrepro.errors import InputError
from svmrepro.harness.backends.local import InProcess
from svmrepro.harness.backends.scheduler import Finished, Workers
from svmrepro.harness.backends.workers import open_workers
from svmrepro.harness.measure.outcome import FAILED, Outcome
from svmrepro.harness.plan import Setting, interleave, plan_settings, unweighted_solvers
from svmrepro.harness.progress import introduce, monitor, say
from svmrepro.harness.protocol import check_protocol, with_fixed_repeats
from svmrepro.harness.settings import Job, PaperLink, SweepConfig
from svmrepro.harness.storage import tables
from svmrepro.harness.storage.manifest import make_manifest
from svmrepro.harness.storage.names import BOUNDARIES, CONFIG, CONFUSIONS, POINTS, STORE, TRIALS
from svmrepro.harness.storage.own_files import check_replaceable, refuse_own_inputs
from svmrepro.harness.storage.run_folder import SavedRun, read_run, write_run
from svmrepro.harness.storage.trial_cache import Store, open_store, setting_key


class Sweep:
    """A job whose data are loaded and whose folder is locked, so that only training is left."""

    def __init__(self, job: Job, dataset: Dataset, settings: list[Setting], store: Store) -> None:
        self._job = job
        self._dataset = dataset
        self._store = store
        self._keys = {one: setting_key(one, dataset, job.config.seed) for one in settings}

    def run(self, console: Console, workers: Workers | None = None) -> SavedRun:
        """Train what the store lacks, write the folder, and return it as a reader would find it.

        Several sweeps can share `workers`, which then start only once.
        """
        job = self._job
        introduce(console, self._dataset.summary())
        for name in unweighted_solvers(job.config):
            say(console, f"Warning: {name} has no class_weight, so the sweep cannot weight it.")
        if not self._store.is_locked:
            say(
                console,
                f"Warning: the file system of {job.output} has no locks, so nothing keeps a second "
                "run out of that folder. Start only one at a time.",
            )
        outcomes = {setting: self._reusable(setting, key) for setting, key in self._keys.items()}
        with nullcontext(workers) if workers else open_workers(job.placement) as available:
            train_missing(job.config, self._dataset, outcomes, available, console, self._save)
        write_run(job.output, assemble(job.config, job.paper, self._dataset, outcomes))
        return read_run(job.output)

    def _reusable(self, setting: Setting, key: str) -> dict[int, Outcome]:
        repeats = 1 if setting.trains_once else self._job.config.repeats
        stored = self._store.load(key, repeats) if self._job.resume else {}
        return {repeat: outcome for repeat, outcome in stored.items() if outcome.status != FAILED}

    def _save(self, finished: Finished) -> None:
        self._store.save(
            (self._keys[trial.setting], trial.repeat, outcome) for trial, outcome in finished
        )


@contextmanager
def open_sweep(job: Job, dataset: Dataset | None = None) -> Iterator[Sweep]:
    """Make every check that can refuse the job, and lock its folder until the block ends.

    By default this loads the data set that the job names.
    """
    config, folder = job.config, job.output
    paths = filter(None, map(config.dataset.get, ("path", "test_path")))
    # Unlike Path.expanduser, this does not raise for the home folder of an unknown user.
    refuse_own_inputs(folder, [Path(os.path.expanduser(path)) for path in paths])  # noqa: PTH111
    check_replaceable(folder, [CONFIG, TRIALS, CONFUSIONS])
    with ExitStack() as held:
        # A folder in use is refused before a large file is read, and bad data leave no folder.
        store = None
        if (folder / STORE).is_file():
            check_writable(folder)
            store = held.enter_context(open_store(folder))
        dataset = dataset or load_dataset(config.dataset)
        job = replace(job, config=with_fixed_repeats(config, dataset))
        settings = plan_on(dataset, job.config)
        if dataset.split(config.seed, 0).X_train.shape[1] == 2:
            check_replaceable(folder, [POINTS, BOUNDARIES])
        check_writable(folder)
        yield Sweep(job, dataset, settings, store or held.enter_context(open_store(folder)))


def run_in_memory(
    config: SweepConfig,
    workers: Workers | None = None,
    dataset: Dataset | None = None,
    console: Console | None = None,
    paper: PaperLink | None = None,
) -> SavedRun:
    """Train a sweep, and write nothing. Progress is printed only if there is a `console`.

    By default this process trains, on the data set that `config` names.
    """
    dataset = dataset or load_dataset(config.dataset)
    config = with_fixed_repeats(config, dataset)
    outcomes: tables.Outcomes = {setting: {} for setting in plan_on(dataset, config)}
    introduce(console := console or Console(quiet=True), dataset.summary())
    train_missing(config, dataset, outcomes, workers or InProcess(), console)
    return assemble(config, paper or PaperLink(preset=None, left_out=None), dataset, outcomes)


def plan_on(dataset: Dataset, config: SweepConfig) -> list[Setting]:
    """The sweep's settings, with its class weights under the labels that `dataset` uses.

    A metric or inner folds that the data do not allow are refused.
    """
    check_protocol(config, dataset)
    if not isinstance(typed := config.class_weight, dict):
        return plan_settings(config)
    try:
        weights = {dataset.label_of(label): weight for label, weight in typed.items()}
    except InputError as error:
        raise InputError(f"class_weight: {error}") from error
    if len(weights) < len(typed):
        raise InputError(f"class_weight names a class twice among {', '.join(map(str, typed))}.")
    return plan_settings(config.model_copy(update={"class_weight": weights}))


def train_missing(
    config: SweepConfig,
    dataset: Dataset,
    outcomes: tables.Outcomes,
    workers: Workers,
    console: Console,
    save: Callable[[Finished], None] | None = None,
) -> None:
    """Fill in the repeats that `outcomes` lacks, and pass them to `save` as they finish."""
    name = config.dataset["name"]
    planned = interleave(list(outcomes), config.seed, config.repeats)
    missing = [trial for trial in planned if trial.repeat not in outcomes[trial.setting]]
    if reused := len(planned) - len(missing):
        say(console, f"{name}: Reused {reused} of {len(planned)} trials")
    if not missing:
        return
    batches = workers.train(dataset, missing, functools.partial(say, console))
    with monitor(console, name, len(missing)) as progress, closing(batches):
        for finished in batches:
            if save:
                save(finished)
            for trial, outcome in finished:
                outcomes[trial.setting][trial.repeat] = outcome
                progress.finished(trial, outcome.error)


def assemble(
    config: SweepConfig, paper: PaperLink, dataset: Dataset, outcomes: tables.Outcomes
) -> SavedRun:
    every = [outcome for by_repeat in outcomes.values() for outcome in by_repeat.values()]
    manifest = make_manifest(config, dataset, paper, every)
    return SavedRun(
        config,
        manifest,
        tables.trials_table(outcomes, manifest.machines),
        tables.points_table(dataset.split(config.seed, 0)),
        tables.boundaries_table(outcomes, tables.drawn_settings(outcomes)),
        tables.confusions_table(outcomes),
    )


def check_writable(output: Path) -> None:
    try:
        output.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {output}: {error.strerror}. Choose another output."
        ) from error
