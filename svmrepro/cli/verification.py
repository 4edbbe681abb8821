"""`svmrepro verify`: train a saved run again, and say whether its numbers hold."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rich.console import Console

from svmrepro.datasets import Dataset, load_dataset
from svmrepro.harness import verify
from svmrepro.harness.backends.scheduler import Workers
from svmrepro.harness.progress import say
from svmrepro.harness.settings import Job
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.harness.storage.tables import Outcomes
from svmrepro.harness.sweep import assemble, plan_on, train_missing
from svmrepro.papers.reports import run_tables

# The limit is for each file, so that many differences in one do not hide those in another.
_MAX_SHOWN = 10


def verify_run(saved: SavedRun, job: Job, workers: Workers, console: Console) -> int:
    """Print what differs in the job's folder, and return how many things do."""
    folder, config = job.output, job.config
    dataset = load_dataset(config.dataset, saved.manifest.data)
    # The checks that need no training come first, so that the user need not wait for them.
    found = show_differences(console, folder, _data_differences(saved, config.dataset, dataset))
    tables = run_tables(saved)
    # Without a list of its files, nothing says that a folder ever had more than its summary.
    if saved.manifest.files is None:
        for name in [name for name in tables if name != "summary.csv"]:
            if not (folder / name).exists():
                say(console, f"{folder} has no {name} to check. `svmrepro report` writes it.")
                del tables[name]
    found += show_differences(console, folder, verify.table_differences(folder, tables))

    outcomes: Outcomes = {setting: {} for setting in plan_on(dataset, config)}
    train_missing(config, dataset, outcomes, workers, console)
    fresh = assemble(config, job.paper, dataset, outcomes)
    if changes := verify.environment_changes(saved.manifest, fresh.manifest):
        say(console, f"Changed since the run: {'; '.join(changes)}.")
        say(console, f"Tolerance for each trial: {verify.TOLERANCE}.")
    else:
        say(console, "Tolerance: none, since the machine, the versions and the code are the same.")
    differences = verify.run_differences(saved, fresh, outcomes, exact=not changes)
    return found + show_differences(console, folder, differences)


def _data_differences(saved: SavedRun, section: dict, dataset: Dataset) -> list[str]:
    before = saved.manifest.data_hashes.get(section["name"])
    if before == dataset.fingerprint:
        return []
    files = " and ".join(filter(None, map(section.get, ("path", "test_path"))))
    return [
        f"{files or section['name']}: these are not the run's data, or their settings were "
        f"edited. The hash is saved as {str(before)[:12]}, but is {dataset.fingerprint[:12]}"
    ]


def show_differences(console: Console, folder: Path, differences: Iterable[str]) -> int:
    """Print the first few differences in each file, and return how many there are in all."""
    counts: Counter[str] = Counter()
    for line in differences:
        file = line.split()[0].rstrip(",:")
        counts[file] += 1
        if counts[file] <= _MAX_SHOWN:
            say(console, f"Differs in {folder}: {line}.")
    for file, count in counts.items():
        if count > _MAX_SHOWN:
            say(console, f"Differs in {folder}: {count - _MAX_SHOWN} more in {file}.")
    return counts.total()
