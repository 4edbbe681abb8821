"""What each command does once its keys are checked. Each function returns the exit code."""

from pathlib import Path

from rich.console import Console

from svmrepro.common.text import count, printable
from svmrepro.config import PLACEMENT_KEYS
from svmrepro.config.folder_plan import FolderPlan, Kind
from svmrepro.harness.backends.workers import SharedWorkers
from svmrepro.harness.measure.outcome import FAILED
from svmrepro.harness.progress import introduce, say
from svmrepro.harness.settings import Job
from svmrepro.harness.storage.run_folder import TRIALS, config_text
from svmrepro.report.document import Page
from svmrepro.report.render.terminal import show
from svmrepro.workflow.folder import read_folder
from svmrepro.workflow.reporting import rebuild
from svmrepro.workflow.training import open_folder

DONE, TRIAL_FAILED, DISAGREED = 0, 1, 1


def train(plans: list[FolderPlan], shared: SharedWorkers) -> int:
    # With --multirun, check every plan before the first is trained.
    for plan in plans[1:]:
        with open_folder(plan):
            pass
    console, failed = Console(), 0
    for plan in plans:
        with open_folder(plan) as folder:
            saved, page = folder.train(shared, console)
        _show_report(page, plan.output, console)
        failed += sum(int((run.trials["status"] == FAILED).sum()) for run in saved.runs.values())
    if failed:
        say(
            Console(stderr=True),
            f"svmrepro: {count(failed, 'trial')} failed. {TRIALS} has the errors, and the same "
            "command tries again.",
        )
    return TRIAL_FAILED if failed else DONE


def print_configs(plans: list[FolderPlan]) -> int:
    jobs = (job for plan in plans for job in plan.jobs.values())
    print(printable("---\n".join(map(_describe, jobs)), keep="\n"), end="")
    return DONE


def report(folder: Path) -> int:
    (saved, page), console = rebuild(folder), Console()
    if saved.kind is Kind.SWEEP:
        (run,) = saved.runs.values()
        introduce(console, run.manifest.data)
    _show_report(page, folder, console)
    return DONE


def verify(folder: Path, overrides: list[str], config_dir: Path | None) -> int:
    from svmrepro.workflow.verification import verify_folder

    saved, console = read_folder(folder), Console()
    if found := verify_folder(saved, folder, overrides, config_dir, console):
        say(console, f"Not verified: {count(found, 'difference')} in {folder}.")
        return DISAGREED
    n_trials = sum(len(run.trials) for run in saved.runs.values())
    say(console, f"Verified: the {n_trials} trials in {folder} hold, and so do the tables.")
    return DONE


def _show_report(page: Page, folder: Path, console: Console) -> None:
    show(page, console)
    say(console, f"Report: {folder / 'report.html'}")


def _describe(job: Job) -> str:
    placement = {key: getattr(job.placement, key) for key in PLACEMENT_KEYS}
    return config_text(
        job.config.plain() | {"output": str(job.output), "resume": job.resume} | placement
    )
