"""One sweep from start to finish: plan, reuse, train, store, and write the folder."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from svmrepro.datasets import Dataset, load_dataset
from svmrepro.errors import InputError
from svmrepro.harness.backends.scheduler import Finished, Workers
from svmrepro.harness.backends.workers import Placement, open_workers
from svmrepro.harness.measure.trial import FAILED
from svmrepro.harness.plan import Setting, interleave, plan_settings, unweighted_solvers
from svmrepro.harness.progress import introduce, monitor, say
from svmrepro.harness.storage import run_folder as folder
from svmrepro.harness.storage import tables
from svmrepro.harness.storage.manifest import make_manifest, setting_key
from svmrepro.harness.storage.trial_cache import STORE, Store, open_store


@dataclass(frozen=True)
class Job:
    """A checked sweep.

    Attributes
    ----------
    config : dict
        Everything that decides the results. It is saved as config.yaml.
    paper : dict
        `preset` and `left_out`: which of the paper's tables this answers to, and why it may not.
    output, resume, placement
        Where and how to run.
    """

    config: dict
    paper: dict
    output: Path
    resume: bool
    placement: Placement


class Sweep:
    """A job whose data are loaded and whose folder is held, so that only training is left."""

    def __init__(self, job: Job, dataset: Dataset, store: Store) -> None:
        self._job = job
        self._dataset = dataset
        self._store = store
        self._keys: dict[Setting, str] = {
            setting: setting_key(setting, dataset, job.config["seed"])
            for setting in plan_on(dataset, job.config)
        }

    def run(self, console: Console, workers: Workers | None = None) -> folder.SavedRun:
        """Train what the store lacks, write the folder, and return it as a reader would find it.

        Sweeps that share `workers` pay once for starting them.
        """
        job = self._job
        introduce(console, self._dataset.summary())
        for name in unweighted_solvers(job.config):
            say(console, f"Warning: {name} has no class_weight, so the sweep cannot weight it.")
        outcomes = {setting: self._reusable(key) for setting, key in self._keys.items()}
        with nullcontext(workers) if workers else open_workers(job.placement) as available:
            train_missing(job.config, self._dataset, outcomes, available, console, self._save)
        folder.write_run(job.output, assemble(job.config, job.paper, self._dataset, outcomes))
        return folder.read_run(job.output)

    def _reusable(self, key: str) -> dict[int, dict]:
        stored = self._store.load(key, self._job.config["repeats"]) if self._job.resume else {}
        return {repeat: found for repeat, found in stored.items() if found.get("status") != FAILED}

    def _save(self, finished: Finished) -> None:
        self._store.save(
            (self._keys[trial.setting], trial.repeat, outcome) for trial, outcome in finished
        )


@contextmanager
def open_sweep(job: Job) -> Iterator[Sweep]:
    """Do everything that can refuse the job, and hold its folder until the block ends."""
    has_store = (job.output / STORE).is_file()
    folder.check_ours(job.output, has_store)
    with ExitStack() as held:
        # A folder in use is refused before a large file is read, and bad data leave no folder.
        store = held.enter_context(open_store(job.output)) if has_store else None
        dataset = load_dataset(job.config["dataset"])
        _class_weight(job.config, dataset)
        check_writable(job.output)
        yield Sweep(job, dataset, store or held.enter_context(open_store(job.output)))


def plan_on(dataset: Dataset, config: dict) -> list[Setting]:
    return plan_settings(config | {"class_weight": _class_weight(config, dataset)})


def train_missing(
    config: dict,
    dataset: Dataset,
    outcomes: tables.Outcomes,
    workers: Workers,
    console: Console,
    save: Callable[[Finished], None] | None = None,
) -> None:
    """Fill in the repeats that `outcomes` lacks, and hand them to `save` as they finish."""
    name = config["dataset"]["name"]
    planned = interleave(list(outcomes), config["seed"], config["repeats"])
    missing = [trial for trial in planned if trial.repeat not in outcomes[trial.setting]]
    if reused := len(planned) - len(missing):
        say(console, f"{name}: Reused {reused} of {len(planned)} trials")
    if not missing:
        return
    batches = workers.train(dataset, missing, functools.partial(say, console))
    with monitor(console, name, len(missing)) as watcher, closing(batches):
        for finished in batches:
            if save:
                save(finished)
            for trial, outcome in finished:
                outcomes[trial.setting][trial.repeat] = outcome
                watcher.finished(trial, outcome.get("error"))


def assemble(
    config: dict, paper: dict, dataset: Dataset, outcomes: tables.Outcomes
) -> folder.SavedRun:
    every = [outcome for by_repeat in outcomes.values() for outcome in by_repeat.values()]
    manifest = make_manifest(config, dataset, paper, every)
    return folder.SavedRun(
        config,
        manifest,
        tables.trials_table(outcomes, manifest["machines"]),
        tables.points_table(dataset.split(config["seed"], 0)),
        tables.boundaries_table(outcomes),
    )


def check_writable(output: Path) -> None:
    try:
        output.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {output}: {error.strerror}. Choose another output."
        ) from error


def _class_weight(config: dict, dataset: Dataset) -> dict | str | None:
    """The class weights under the labels that the estimators will see."""
    if not isinstance(typed := config["class_weight"], dict):
        return typed
    try:
        weights = {dataset.label_of(label): weight for label, weight in typed.items()}
    except InputError as error:
        raise InputError(f"class_weight: {error}") from error
    if len(weights) < len(typed):
        raise InputError(f"class_weight names a class twice among {', '.join(map(str, typed))}.")
    return weights
