"""What each command does once its keys are checked. Each function returns the exit code."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from rich.console import Console

from svmrepro.common.text import count, printable
from svmrepro.config import PLACEMENT_KEYS, PRESETS, verification_job
from svmrepro.errors import InputError
from svmrepro.harness.backends.workers import SharedWorkers, open_workers
from svmrepro.harness.measure.outcome import FAILED
from svmrepro.harness.progress import introduce, say
from svmrepro.harness.settings import Job
from svmrepro.harness.storage.run_folder import TRIALS, SavedRun, config_text, is_run, read_run
from svmrepro.harness.sweep import check_writable, open_sweep
from svmrepro.papers.reports import check_report_folder, report_reproduction, report_run
from svmrepro.report.render.terminal import show

DONE, TRIAL_FAILED, DISAGREED = 0, 1, 1


def reproduce(jobs: dict[str, Job], shared: SharedWorkers) -> int:
    first, console = jobs[PRESETS[0]], Console()
    output = first.output.parent
    check_report_folder(output, reproduction=True)
    for job in jobs.values():
        check_report_folder(job.output)
    check_writable(output)
    with ExitStack() as held:
        sweeps = {name: held.enter_context(open_sweep(job)) for name, job in jobs.items()}
        workers = shared.get(first.placement)
        runs = {name: sweep.run(console, workers) for name, sweep in sweeps.items()}
        shared.close()
        _report_reproduction(runs, output, console)
    return _exit_code(runs.values())


def run(jobs: list[Job], shared: SharedWorkers) -> int:
    for job in jobs:
        check_report_folder(job.output)
    # A bad later job must not come to light after the first has trained.
    for job in jobs[1:]:
        with open_sweep(job):
            pass
    console, exit_code = Console(), DONE
    for job in jobs:
        workers = shared.get(job.placement)
        with open_sweep(job) as sweep:
            saved = sweep.run(console, workers)
            if job is jobs[-1]:
                shared.close()
            _report_run(saved, job.output, console)
        exit_code = max(exit_code, _exit_code([saved]))
    return exit_code


def print_configs(jobs: list[Job]) -> int:
    print(printable("---\n".join(map(_describe, jobs)), keep="\n"), end="")
    return DONE


def report(folder: Path) -> int:
    runs, console = _read_runs(folder), Console()
    if folder in runs:
        introduce(console, runs[folder].manifest.data)
        _report_run(runs[folder], folder, console)
    else:
        _report_reproduction({path.name: saved for path, saved in runs.items()}, folder, console)
    return DONE


def verify(folder: Path, overrides: list[str], config_dir: Path | None) -> int:
    from svmrepro.cli.verification import verify_reproduction, verify_run

    runs, console = _read_runs(folder), Console()
    jobs = [
        verification_job(saved.config, path, overrides, config_dir) for path, saved in runs.items()
    ]
    found = 0
    if folder not in runs:
        by_preset = {path.name: saved for path, saved in runs.items()}
        found += verify_reproduction(by_preset, folder, console)
    with open_workers(jobs[0].placement) as workers:
        found += sum(verify_run(runs[job.output], job, workers, console) for job in jobs)
    if found:
        say(console, f"Not verified: {count(found, 'difference')} in {folder}.")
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


def _report_run(saved: SavedRun, folder: Path, console: Console) -> None:
    show(report_run(saved, folder), console)
    say(console, f"Report: {folder / 'report.html'}")


def _report_reproduction(runs: dict[str, SavedRun], folder: Path, console: Console) -> None:
    with console.status("Drawing the figures"):
        page = report_reproduction(runs, folder)
    show(page, console)
    say(console, f"Report: {folder / 'report.html'}")


def _describe(job: Job) -> str:
    placement = {key: getattr(job.placement, key) for key in PLACEMENT_KEYS}
    return config_text(
        job.config.plain() | {"output": str(job.output), "resume": job.resume} | placement
    )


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
