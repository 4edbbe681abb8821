"""A study: the same sweep on each of several data sets, each in a sub-folder of its own."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from rich.console import Console

from svmrepro.common.validation import OneOrMore, Record, validated
from svmrepro.datasets import Dataset, load_dataset
from svmrepro.errors import InputError
from svmrepro.harness.backends.scheduler import Workers
from svmrepro.harness.protocol import with_fixed_repeats
from svmrepro.harness.settings import Job
from svmrepro.harness.storage.names import STORE
from svmrepro.harness.storage.own_files import check_replaceable, write_files
from svmrepro.harness.storage.run_folder import SavedRun, read_run
from svmrepro.harness.sweep import check_writable, open_sweep, plan_on

STUDY = "study.json"


class _SavedStudy(Record):
    datasets: OneOrMore[str]  # the sub-folders, in the user's order


def is_study(folder: Path) -> bool:
    return (folder / STUDY).is_file()


def load_datasets(jobs: Mapping[str, Job], loaded: Mapping[str, Dataset]) -> dict[str, Dataset]:
    """Read every data set that is not `loaded` yet, and check that its sweep suits it."""
    datasets = {}
    for name, job in jobs.items():
        try:
            datasets[name] = dataset = loaded.get(name) or load_dataset(job.config.dataset)
            plan_on(dataset, with_fixed_repeats(job.config, dataset))
        except InputError as error:
            raise InputError(f"Data set {name}: {error}") from error
    return datasets


def run_study(
    folder: Path,
    jobs: Mapping[str, Job],
    datasets: Mapping[str, Dataset],
    workers: Workers,
    console: Console,
) -> Iterator[tuple[str, SavedRun]]:
    """Train sweep after sweep. A folder that cannot be used is refused before the first."""
    if (folder / STORE).exists():
        raise InputError(f"{folder} holds the run of a single data set. Choose another output.")
    check_replaceable(folder, [STUDY])
    check_writable(folder)
    for name, job in jobs.items():
        with open_sweep(job, datasets[name]):
            pass
    write_files(folder, {STUDY: json.dumps({"datasets": list(jobs)}, indent=2) + "\n"})
    for name, job in jobs.items():
        with open_sweep(job, datasets[name]) as sweep:
            yield name, sweep.run(console, workers)


def read_study(folder: Path) -> dict[str, SavedRun]:
    """The runs of a study's folder, by data set."""
    try:
        names = validated(_SavedStudy, json.loads((folder / STUDY).read_bytes())).datasets
        if outside := [name for name in names if Path(name).name != name or name == ".."]:
            raise ValueError(f"{outside[0]} is not the name of a sub-folder")
    except ValueError as error:
        raise InputError(f"Cannot read {folder / STUDY}: {error}") from error
    runs = {name: read_run(folder / name) for name in names}
    # An interrupted command leaves the later data sets with the sweep of the one before it.
    sweeps = {
        name: run.config.model_dump(exclude={"dataset", "repeats"}) for name, run in runs.items()
    }
    if unlike := [name for name in names if sweeps[name] != sweeps[names[0]]]:
        raise InputError(
            f"{folder / unlike[0]} holds another sweep than {folder / names[0]}, so they cannot be "
            "compared. Give the command of this run again, which finishes it."
        )
    return runs
