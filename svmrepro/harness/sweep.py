"""One sweep from start to finish: plan, reuse, train, store, and write the folder."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from svmrepro.datasets import Dataset, load_dataset
from svmrepro.errors import InputError
from svmrepro.harness import folder, tables
from svmrepro.harness.plan import Setting, interleave, plan_settings
from svmrepro.harness.progress import introduce, monitor, say
from svmrepro.harness.provenance import make_manifest, setting_key
from svmrepro.harness.runner import run_locally
from svmrepro.harness.store import STORE, Store, open_store
from svmrepro.harness.trial import FAILED


@dataclass(frozen=True)
class Job:
    """A checked sweep.

    Attributes
    ----------
    config : dict
        Everything that decides the results. It is saved as config.yaml.
    paper : dict
        `preset` and `left_out`: which of the paper's tables this answers to, and why it may not.
    output, resume, n_jobs
        Where and how to run.
    """

    config: dict
    paper: dict
    output: Path
    resume: bool
    n_jobs: int


class Sweep:
    """A job whose data are loaded and whose folder is held, so that only training is left."""

    def __init__(self, job: Job, dataset: Dataset, store: Store) -> None:
        self._job = job
        self._dataset = dataset
        self._store = store
        self._keys: dict[Setting, str] = {
            setting: setting_key(setting, dataset, job.config["seed"])
            for setting in plan_settings(_with_labels(job.config, dataset))
        }

    def run(self, console: Console) -> folder.SavedRun:
        """Train what the store lacks, write the folder, and return it as a reader would find it."""
        job, config = self._job, self._job.config
        introduce(console, self._dataset.summary())
        outcomes = {
            setting: self._store.load(key, config["repeats"]) if job.resume else {}
            for setting, key in self._keys.items()
        }
        self._train_missing(outcomes, console)
        run = folder.SavedRun(
            config,
            make_manifest(config, self._dataset, job.paper),
            tables.trials_table(outcomes),
            tables.points_table(self._dataset.split(config["seed"], 0)),
            tables.boundaries_table(outcomes),
        )
        folder.write_run(job.output, run)
        return folder.read_run(job.output)

    def _train_missing(self, outcomes: tables.Outcomes, console: Console) -> None:
        config = self._job.config
        name = config["dataset"]["name"]
        planned = interleave(list(outcomes), config["seed"], config["repeats"])
        missing = [trial for trial in planned if trial.repeat not in outcomes[trial.setting]]
        if reused := len(planned) - len(missing):
            say(console, f"{name}: Reused {reused} of {len(planned)} trials")
        if not missing:
            return
        results = run_locally(self._dataset, missing, self._job.n_jobs)
        with monitor(console, name, len(missing)) as watcher, closing(results):
            for index, outcome in results:
                trial = missing[index]
                outcomes[trial.setting][trial.repeat] = outcome
                # A failure is not stored, so that the next run tries it again.
                if outcome["status"] != FAILED:
                    self._store.save(self._keys[trial.setting], trial.repeat, outcome)
                watcher.finished(trial, outcome.get("error"))


@contextmanager
def open_sweep(job: Job) -> Iterator[Sweep]:
    """Do everything that can refuse the job, and hold its folder until the block ends."""
    dataset = load_dataset(job.config["dataset"])
    _with_labels(job.config, dataset)
    check_writable(job.output)
    _check_ours(job.output)
    with open_store(job.output) as store:
        yield Sweep(job, dataset, store)


def check_writable(output: Path) -> None:
    try:
        output.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {output}: {error.strerror}. Choose another output."
        ) from error


def _with_labels(config: dict, dataset: Dataset) -> dict:
    """The configuration with its class weights under the labels that the estimators will see."""
    if not isinstance(typed := config["class_weight"], dict):
        return config
    try:
        weights = {dataset.label_of(label): weight for label, weight in typed.items()}
    except InputError as error:
        raise InputError(f"class_weight: {error}") from error
    if len(weights) < len(typed):
        raise InputError(f"class_weight names a class twice among {', '.join(map(str, typed))}.")
    return config | {"class_weight": weights}


def _check_ours(output: Path) -> None:
    """Refuse a folder in which a file of the user's has the name of one of ours."""
    names = (*folder.SAVED_FILES, "summary.csv", "comparison.csv", "report.md", "report.html")
    taken = [name for name in names if (output / name).exists()]
    if taken and not (output / STORE).exists() and not folder.is_run(output):
        raise InputError(
            f"{output / taken[0]} is not from a run of svmrepro, and would be overwritten. "
            "Choose another output."
        )
