"""What each command does once its keys are checked. Each function returns the exit code."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console

from svmrepro.common.text import count, printable
from svmrepro.config import PLACEMENT_KEYS, verification_job
from svmrepro.config.study import Study, jobs_of
from svmrepro.errors import InputError
from svmrepro.harness.backends.workers import SharedWorkers, open_workers
from svmrepro.harness.measure.outcome import FAILED
from svmrepro.harness.progress import introduce, say
from svmrepro.harness.settings import Job
from svmrepro.harness.storage.run_folder import TRIALS, SavedRun, config_text, is_run, read_run
from svmrepro.harness.study import load_datasets
from svmrepro.harness.sweep import open_sweep
from svmrepro.papers.reports import check_report_folder, report_run
from svmrepro.report.document import Page
from svmrepro.report.render.terminal import show

DONE, TRIAL_FAILED, DISAGREED = 0, 1, 1


def run(plans: list[Job | Study], shared: SharedWorkers) -> int:
    # A bad later job of --multirun must not come to light after the first has trained.
    for job in (job for plan in plans[1:] for job in jobs_of(plan).values()):
        check_report_folder(job.output)
        with open_sweep(job):
            pass
    console, runs = Console(), list[SavedRun]()
    for plan in plans:
        if isinstance(plan, Study):
            runs += _run_study(plan, shared, console)
        else:
            runs.append(_run_job(plan, shared, console, is_last=plan is plans[-1]))
    return exit_code(runs)


def _run_job(job: Job, shared: SharedWorkers, console: Console, is_last: bool) -> SavedRun:
    check_report_folder(job.output)
    workers = shared.get(job.placement)
    with open_sweep(job) as sweep:
        saved = sweep.run(console, workers)
        if is_last:
            shared.close()
        show_report(report_run(saved, job.output), job.output, console)
    return saved


def _run_study(study: Study, shared: SharedWorkers, console: Console) -> Iterable[SavedRun]:
    # Imported late, since a single sweep does without scipy.stats.
    from svmrepro.papers.study_report import train_and_report

    datasets = load_datasets(study.jobs, {})
    workers = shared.get(next(iter(study.jobs.values())).placement)
    runs, page = train_and_report(study.output, study.jobs, datasets, workers, console)
    show_report(page, study.output, console)
    return runs.values()


def print_configs(plans: list[Job | Study]) -> int:
    jobs = (job for plan in plans for job in jobs_of(plan).values())
    print(printable("---\n".join(map(_describe, jobs)), keep="\n"), end="")
    return DONE


def report(folder: Path) -> int:
    saved, console = finished_run(folder), Console()
    introduce(console, saved.manifest.data)
    show_report(report_run(saved, folder), folder, console)
    return DONE


def verify(folder: Path, overrides: list[str], config_dir: Path | None) -> int:
    saved = finished_run(folder)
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


def finished_run(folder: Path) -> SavedRun:
    if not is_run(folder):
        raise InputError(
            f"{folder} holds no finished run. Name the output of `svmrepro run` or "
            "`svmrepro reproduce`, with its config.yaml, manifest.json and trials.csv."
        )
    return read_run(folder)


def show_report(page: Page, folder: Path, console: Console) -> None:
    show(page, console)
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
