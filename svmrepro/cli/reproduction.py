"""`reproduce`, and `report` and `verify` on a paper's folder. Each returns the exit code."""

from contextlib import ExitStack
from pathlib import Path

from rich.console import Console

from svmrepro.cli.actions import DONE, exit_code, verify_runs
from svmrepro.cli.verification import show_differences
from svmrepro.config import PRESETS, verification_job
from svmrepro.harness.backends.workers import SharedWorkers
from svmrepro.harness.progress import say
from svmrepro.harness.settings import Job
from svmrepro.harness.storage.run_folder import SavedRun, is_run, read_run
from svmrepro.harness.sweep import check_writable, open_sweep
from svmrepro.harness.verify import table_differences
from svmrepro.papers.reports import check_report_folder, report_reproduction, reproduction_tables
from svmrepro.report.render.terminal import show


def holds_paper(folder: Path) -> bool:
    """Whether `folder` is the output of `reproduce`."""
    return not is_run(folder) and any(is_run(folder / preset) for preset in PRESETS)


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
        _report(runs, output, console)
    return exit_code(runs.values())


def report(folder: Path) -> int:
    _report({name: read_run(folder / name) for name in PRESETS}, folder, Console())
    return DONE


def verify(folder: Path, overrides: list[str], config_dir: Path | None) -> int:
    runs, console = {name: read_run(folder / name) for name in PRESETS}, Console()
    pairs = [
        (saved, verification_job(saved.config, folder / name, overrides, config_dir))
        for name, saved in runs.items()
    ]
    found = show_differences(console, folder, table_differences(folder, reproduction_tables(runs)))
    return verify_runs(folder, pairs, console, found)


def _report(runs: dict[str, SavedRun], folder: Path, console: Console) -> None:
    with console.status("Drawing the figures"):
        page = report_reproduction(runs, folder)
    show(page, console)
    say(console, f"Report: {folder / 'report.html'}")
