"""One function a command. Each returns the exit code."""

import itertools
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from rich.console import Console

from svmrepro.config import PLACEMENT_KEYS, PRESETS, reproduction_jobs, sweep_jobs, verification_job
from svmrepro.errors import InputError
from svmrepro.harness.backends.workers import open_workers
from svmrepro.harness.measure.trial import FAILED
from svmrepro.harness.progress import introduce, say
from svmrepro.harness.storage.run_folder import TRIALS, SavedRun, config_text, is_run, read_run
from svmrepro.harness.sweep import Job, check_writable, open_sweep

DONE, TRIAL_FAILED, DISAGREED = 0, 1, 1


def reproduce(arguments: Namespace) -> int:
    jobs = reproduction_jobs(arguments.overrides, arguments.config_dir)
    first = jobs[PRESETS[0]]
    output = first.output.parent
    console = Console()
    _check_report_folders([output], reproduction=True)
    _check_report_folders(job.output for job in jobs.values())
    check_writable(output)
    with ExitStack() as held:
        sweeps = {name: held.enter_context(open_sweep(job)) for name, job in jobs.items()}
        with open_workers(first.placement) as workers:
            runs = {name: sweep.run(console, workers) for name, sweep in sweeps.items()}
        _report_reproduction(runs, output, console)
    return _exit_code(runs.values())


def run(arguments: Namespace) -> int:
    jobs = sweep_jobs(arguments.overrides, arguments.config_dir, arguments.multirun)
    if arguments.cfg:
        print("---\n".join(map(_describe, jobs)), end="")
        return DONE
    _check_report_folders(job.output for job in jobs)
    # A bad later job must not come to light after the first has trained.
    for job in jobs[1:]:
        with open_sweep(job):
            pass
    console = Console()
    exit_code = DONE
    for placement, alike in itertools.groupby(jobs, lambda job: job.placement):
        with open_workers(placement) as workers:
            for job in alike:
                with open_sweep(job) as sweep:
                    saved = sweep.run(console, workers)
                    _report_run(saved, job.output, console)
                exit_code = max(exit_code, _exit_code([saved]))
    return exit_code


def report(arguments: Namespace) -> int:
    folder, console = arguments.folder, Console()
    runs = _read_runs(folder)
    if folder in runs:
        introduce(console, runs[folder].manifest.get("data"))
        _report_run(runs[folder], folder, console)
    else:
        _report_reproduction({path.name: saved for path, saved in runs.items()}, folder, console)
    return DONE


def verify(arguments: Namespace) -> int:
    from svmrepro.cli.verification import verify_reproduction, verify_run

    folder, console = arguments.folder, Console()
    runs = _read_runs(folder)
    jobs = [
        verification_job(saved.config, path, arguments.overrides, arguments.config_dir)
        for path, saved in runs.items()
    ]
    found = 0
    if folder not in runs:
        by_preset = {path.name: saved for path, saved in runs.items()}
        found += verify_reproduction(by_preset, folder, console)
    with open_workers(jobs[0].placement) as workers:
        found += sum(verify_run(runs[job.output], job, workers, console) for job in jobs)
    if found:
        say(console, f"Not verified: {found} difference{'s' * (found > 1)} in {folder}.")
        return DISAGREED
    n_trials = sum(len(saved.trials) for saved in runs.values())
    say(console, f"Verified: the {n_trials} trials in {folder} hold, and the tables follow them.")
    return DONE


def _read_runs(folder: Path) -> dict[Path, SavedRun]:
    """The folder's own run, or those of the presets below it."""
    if is_run(folder):
        return {folder: read_run(folder)}
    if any(is_run(folder / preset) for preset in PRESETS):
        return {folder / preset: read_run(folder / preset) for preset in PRESETS}
    raise InputError(
        f"{folder} holds no finished run. Name the output of `svmrepro run` or "
        "`svmrepro reproduce`, with its config.yaml, manifest.json and trials.csv."
    )


def _check_report_folders(folders: Iterable[Path], reproduction: bool = False) -> None:
    # The report is imported late, so that a mistyped key is refused without waiting for matplotlib.
    from svmrepro.report import check_report_folder

    for folder in folders:
        check_report_folder(folder, reproduction)


def _report_run(saved: SavedRun, folder: Path, console: Console) -> None:
    from svmrepro.report import report_run, show

    show(report_run(saved, folder), console)
    say(console, f"Report: {folder / 'report.html'}")


def _report_reproduction(runs: dict[str, SavedRun], folder: Path, console: Console) -> None:
    from svmrepro.report import report_reproduction, show

    with console.status("Drawing the figures"):
        page = report_reproduction(runs, folder)
    show(page, console)
    say(console, f"Report: {folder / 'report.html'}")


def _describe(job: Job) -> str:
    placement = {key: getattr(job.placement, key) for key in PLACEMENT_KEYS}
    return config_text(job.config | {"output": str(job.output), "resume": job.resume} | placement)


def _exit_code(runs: Iterable[SavedRun]) -> int:
    failed = sum(int((saved.trials["status"] == FAILED).sum()) for saved in runs)
    if not failed:
        return DONE
    say(
        Console(stderr=True),
        f"svmrepro: {failed} trials failed. {TRIALS} has their errors, and the same command "
        "tries them again.",
    )
    return TRIAL_FAILED
