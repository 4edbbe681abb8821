"""`reproduce`, and `report` and `verify` on a paper's folder. Each returns the exit code."""

import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from svmrepro.cli.actions import DONE, exit_code, verify_runs
from svmrepro.cli.verification import show_differences
from svmrepro.common.validation import validated
from svmrepro.config import PRESETS
from svmrepro.config.reproduction import Reproduction, verification_jobs
from svmrepro.errors import InputError
from svmrepro.harness.backends.workers import SharedWorkers
from svmrepro.harness.progress import say
from svmrepro.harness.storage.names import CONFIG
from svmrepro.harness.storage.own_files import write_files
from svmrepro.harness.storage.run_folder import SavedRun, config_text, is_run, read_run
from svmrepro.harness.sweep import check_writable, open_sweep
from svmrepro.harness.verify import table_differences
from svmrepro.papers import reports
from svmrepro.papers.paper import SAVED_PAPER, SavedPaper
from svmrepro.report.render.terminal import show


def holds_paper(folder: Path) -> bool:
    """Whether `folder` is the output of `reproduce`."""
    return not is_run(folder) and (_holds_presets(folder) or (folder / SAVED_PAPER).is_file())


def reproduce(plan: Reproduction, shared: SharedWorkers) -> int:
    jobs, console = plan.jobs, Console()
    _check_output(plan)
    with ExitStack() as held:
        sweeps = {name: held.enter_context(open_sweep(job)) for name, job in jobs.items()}
        workers = shared.get(next(iter(jobs.values())).placement)
        runs: dict[str, SavedRun] = {}
        for name, sweep in sweeps.items():
            if plan.paper:
                say(console, f"Sweep {len(runs) + 1} of {len(jobs)}: {name}")
            runs[name] = sweep.run(console, workers)
            if name in plan.to_save:
                config = runs[name].config.model_copy(
                    update={"dataset": plan.to_save[name].dataset}
                )
                write_files(jobs[name].output, {CONFIG: config_text(config.plain())})
                runs[name] = replace(runs[name], config=config)
        shared.close()
        _report(plan.paper, runs, plan.output, console)
    return exit_code(runs.values())


def report(folder: Path) -> int:
    _report(*_read(folder), folder, Console())
    return DONE


def verify(folder: Path, overrides: list[str], config_dir: Path | None) -> int:
    (paper, runs), console = _read(folder), Console()
    configs = {name: run.config for name, run in runs.items()}
    jobs = verification_jobs(paper, configs, folder, overrides, config_dir)
    tables, remarks = reports.expected_tables(runs, folder, paper)
    for remark in remarks:
        say(console, remark)
    found = show_differences(console, folder, table_differences(folder, tables))
    return verify_runs(folder, [(runs[name], jobs[name]) for name in runs], console, found)


def _holds_presets(folder: Path) -> bool:
    return any(is_run(folder / preset) for preset in PRESETS)


def _check_output(plan: Reproduction) -> None:
    output = plan.output
    # The reports of the two kinds have different files, so one would not replace the other whole.
    is_default = holds_paper(output) and not (output / SAVED_PAPER).exists()
    if (is_default or is_run(output)) if plan.paper else (output / SAVED_PAPER).exists():
        raise InputError(f"{output} holds another run's results. Choose another output.")
    reports.check_report_folder(output, reproduction=True, paper=plan.paper)
    for job in plan.jobs.values():
        reports.check_report_folder(job.output)
    check_writable(output)


def _read(folder: Path) -> tuple[SavedPaper | None, dict[str, SavedRun]]:
    path, paper = folder / SAVED_PAPER, None
    if path.is_file():
        try:
            paper = validated(SavedPaper, json.loads(path.read_bytes()))
        except ValueError as error:
            raise InputError(f"Cannot read {path}: {error}") from error
    return paper, {name: read_run(folder / name) for name in (paper.sweeps if paper else PRESETS)}


def _report(
    paper: SavedPaper | None, runs: dict[str, SavedRun], folder: Path, console: Console
) -> None:
    with console.status("Drawing the figures"):
        page = reports.report_reproduction(runs, folder, paper)
    show(page, console)
    say(console, f"Report: {folder / 'report.html'}")
