"""What each command does once its keys are checked. Each function returns the exit code."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console

from svmrepro.common.text import count, printable
from svmrepro.config import PLACEMENT_KEYS, verification_job
from svmrepro.errors import InputError
from svmrepro.harness.backends.workers import SharedWorkers, open_workers
from svmrepro.harness.measure.outcome import FAILED
from svmrepro.harness.progress import introduce, say
from svmrepro.harness.settings import Job
from svmrepro.harness.storage.run_folder import TRIALS, SavedRun, config_text, is_run, read_run
from svmrepro.harness.sweep import open_sweep
from svmrepro.papers.reports import check_report_folder, report_run
from svmrepro.report.render.terminal import show

DONE, TRIAL_FAILED, DISAGREED = 0, 1, 1


def run(jobs: list[Job], shared: SharedWorkers) -> int:
    for job in jobs:
        check_report_folder(job.output)
    # A bad later job must not come to light after the first has trained.
    for job in jobs[1:]:
        with open_sweep(job):
            pass
    console, worst = Console(), DONE
    for job in jobs:
        workers = shared.get(job.placement)
        with open_sweep(job) as sweep:
            saved = sweep.run(console, workers)
            if job is jobs[-1]:
                shared.close()
            _report_run(saved, job.output, console)
        worst = max(worst, exit_code([saved]))
    return worst


def print_configs(jobs: list[Job]) -> int:
    print(printable("---\n".join(map(_describe, jobs)), keep="\n"), end="")
    return DONE


def report(folder: Path) -> int:
    saved, console = _read_run(folder), Console()
    introduce(console, saved.manifest.data)
    _report_run(saved, folder, console)
    return DONE


def verify(folder: Path, overrides: list[str], config_dir: Path | None) -> int:
    saved = _read_run(folder)
    job = verification_job(saved.config, folder, overrides, config_dir)
    return verify_runs(folder, [(saved, job)], Console())


def verify_runs(
    folder: Path, runs: list[tuple[SavedRun, Job]], console: Console, found: int = 0
) -> int:
    """Train the runs in or below `folder` again. `found` counts the differences shown so far."""
    from svmrepro.cli.verification import verify_run

    with open_workers(runs[0][1].placement) as workers:
        found += sum(verify_run(saved, job, workers, console) for saved, job in runs)
    if found:
        say(console, f"Not verified: {count(found, 'difference')} in {folder}.")
        return DISAGREED
    n_trials = sum(len(saved.trials) for saved, _ in runs)
    say(console, f"Verified: the {n_trials} trials in {folder} hold, and the tables follow them.")
    return DONE


def _read_run(folder: Path) -> SavedRun:
    if not is_run(folder):
        raise InputError(
            f"{folder} holds no finished run. Name the output of `svmrepro run` or "
            "`svmrepro reproduce`, with its config.yaml, manifest.json and trials.csv."
        )
    return read_run(folder)


def _report_run(saved: SavedRun, folder: Path, console: Console) -> None:
    show(report_run(saved, folder), console)
    say(console, f"Report: {folder / 'report.html'}")


def _describe(job: Job) -> str:
    placement = {key: getattr(job.placement, key) for key in PLACEMENT_KEYS}
    return config_text(
        job.config.plain() | {"output": str(job.output), "resume": job.resume} | placement
    )


def exit_code(runs: Iterable[SavedRun]) -> int:
    failed = sum(int((saved.trials["status"] == FAILED).sum()) for saved in runs)
    if not failed:
        return DONE
    say(
        Console(stderr=True),
        f"svmrepro: {failed} trials failed. {TRIALS} has their errors, and the same command "
        "tries them again.",
    )
    return TRIAL_FAILED
