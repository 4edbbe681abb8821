"""`svmrepro verify`: train a saved run again, and say whether its numbers hold."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from svmrepro.analysis.sweep import analyse
from svmrepro.config import verification_job
from svmrepro.config.folder_plan import Kind
from svmrepro.config.many_datasets import with_moved_files
from svmrepro.config.reproduction import with_data_files
from svmrepro.datasets import Dataset, load_dataset
from svmrepro.harness import verify
from svmrepro.harness.backends.batches import Workers
from svmrepro.harness.backends.workers import open_workers
from svmrepro.harness.progress import say
from svmrepro.harness.settings import Job, SweepConfig
from svmrepro.harness.storage.names import PREDICTIONS
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.harness.storage.trial_cache import open_store
from svmrepro.harness.sweep import LoadedSweep
from svmrepro.workflow.folder import SavedFolder
from svmrepro.workflow.reporting import run_tables, top_tables

# The limit is for each file, so that many differences in one do not hide those in another.
_MAX_SHOWN = 10


def verify_folder(
    saved: SavedFolder, folder: Path, words: list[str], config_dir: Path | None, console: Console
) -> int:
    """Print what differs in the folder and its sweeps, and return how many things do."""
    jobs = {
        name: verification_job(
            saved.runs[name].config, saved.kind.folder_of(name, folder), own, config_dir
        )
        for name, own in _words_by_sweep(saved, words).items()
    }
    tables, remarks = top_tables(saved, folder)
    for remark in remarks:
        say(console, remark)
    found = _show_differences(console, folder, verify.table_differences(folder, tables))
    with open_workers(next(iter(jobs.values())).placement) as workers:
        return found + sum(_verify_run(saved.runs[n], jobs[n], workers, console) for n in jobs)


def _words_by_sweep(saved: SavedFolder, words: list[str]) -> dict[str, list[str]]:
    configs = {name: run.config for name, run in saved.runs.items()}
    if saved.kind is Kind.SWEEP:
        return dict.fromkeys(configs, words)
    if saved.kind is Kind.STUDY:
        return {name: with_moved_files(words, config) for name, config in configs.items()}
    return with_data_files(words, configs, saved.paper)


def _verify_run(saved: SavedRun, job: Job, workers: Workers, console: Console) -> int:
    folder, config = job.output, job.config
    dataset = load_dataset(config.dataset, saved.manifest.data)
    # The checks that need no training come first, so that the user need not wait for them.
    found = _show_differences(console, folder, _data_differences(saved, config, dataset))
    tables = run_tables(saved)
    # If the manifest lists no files, the folder may never have had a table but summary.csv.
    if saved.manifest.files is None:
        for name in [name for name in tables if name != "summary.csv"]:
            if not (folder / name).exists():
                say(console, f"{folder} has no {name} to check. `svmrepro report` writes it.")
                del tables[name]
    found += _show_differences(console, folder, verify.table_differences(folder, tables))

    sweep, has_predictions = (
        LoadedSweep(config, dataset),
        PREDICTIONS in (saved.manifest.files or ()),
    )
    with open_store() as store:
        outcomes = sweep.train(workers, console, store)
        predictions = sweep.predictions(store, analyse(saved).best) if has_predictions else None
    fresh = replace(sweep.assemble(outcomes, job.paper), predictions=lambda: predictions)
    if changes := verify.environment_changes(saved.manifest, fresh.manifest):
        say(console, f"Changed since the run: {'; '.join(changes)}.")
        say(console, f"Tolerance for each trial: {verify.TOLERANCE}.")
    else:
        say(console, "Tolerance: none, since the machine, the versions and the code are the same.")
    differences = verify.run_differences(saved, fresh, outcomes, exact=not changes)
    return found + _show_differences(console, folder, differences)


def _data_differences(saved: SavedRun, config: SweepConfig, dataset: Dataset) -> list[str]:
    before = saved.manifest.data_hashes.get(name := config.dataset["name"])
    if before == dataset.fingerprint:
        return []
    files = " and ".join(map(str, config.data_files))
    return [
        f"{files or name}: these are not the run's data, or their settings were "
        f"edited. The hash is saved as {str(before)[:12]}, but is {dataset.fingerprint[:12]}"
    ]


def _show_differences(console: Console, folder: Path, differences: Iterable[str]) -> int:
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
