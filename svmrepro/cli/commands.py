"""One function a command. Each returns the exit code."""

from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from rich.console import Console

from svmrepro.config import PRESETS, reproduction_jobs, sweep_jobs
from svmrepro.errors import InputError
from svmrepro.harness.folder import TRIALS, SavedRun, config_text, is_run, read_run
from svmrepro.harness.progress import introduce, say
from svmrepro.harness.sweep import Job, check_writable, open_sweep
from svmrepro.harness.trial import FAILED

DONE, TRIAL_FAILED = 0, 1


def reproduce(arguments: Namespace) -> int:
    jobs = reproduction_jobs(arguments.overrides, arguments.config_dir)
    output = jobs[PRESETS[0]].output.parent
    console = Console()
    check_writable(output)
    with ExitStack() as held:
        sweeps = {name: held.enter_context(open_sweep(job)) for name, job in jobs.items()}
        runs = {name: sweep.run(console) for name, sweep in sweeps.items()}
        _report_reproduction(runs, output, console)
    return _exit_code(runs.values())


def run(arguments: Namespace) -> int:
    jobs = sweep_jobs(arguments.overrides, arguments.config_dir, arguments.multirun)
    if arguments.cfg:
        print("---\n".join(map(_describe, jobs)), end="")
        return DONE
    # A bad later job must not come to light after the first has trained.
    for job in jobs[1:]:
        with open_sweep(job):
            pass
    console = Console()
    exit_code = DONE
    for job in jobs:
        with open_sweep(job) as sweep:
            saved = sweep.run(console)
            _report_run(saved, job.output, console)
        exit_code = max(exit_code, _exit_code([saved]))
    return exit_code


def report(arguments: Namespace) -> int:
    folder = arguments.folder.expanduser()
    if is_run(folder):
        saved, console = read_run(folder), Console()
        introduce(console, saved.manifest.get("data"))
        _report_run(saved, folder, console)
    elif any(is_run(folder / preset) for preset in PRESETS):
        runs = {preset: read_run(folder / preset) for preset in PRESETS}
        _report_reproduction(runs, folder, Console())
    else:
        raise InputError(
            f"{folder} holds no finished run. Name the output of `svmrepro run` or "
            "`svmrepro reproduce`, with its config.yaml, manifest.json and trials.csv."
        )
    return DONE


def _report_run(saved: SavedRun, folder: Path, console: Console) -> None:
    # Imported late, so that a mistyped key is refused without waiting for matplotlib.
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
    running = {"output": str(job.output), "resume": job.resume, "n_jobs": job.n_jobs}
    return config_text(job.config | running)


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
