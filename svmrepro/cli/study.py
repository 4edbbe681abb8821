"""`report` and `verify` on the folder of many data sets. Each returns the exit code."""

from pathlib import Path

from rich.console import Console

from svmrepro.cli.actions import DONE, show_report, verify_runs
from svmrepro.cli.verification import show_differences
from svmrepro.config import verification_job
from svmrepro.errors import InputError
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.harness.study import read_study
from svmrepro.harness.verify import table_differences
from svmrepro.papers.reports import report_run
from svmrepro.papers.study_report import analyse_study, report_study, study_tables


def report(folder: Path) -> int:
    runs = read_study(folder)
    for name, saved in runs.items():
        report_run(saved, folder / name)
    show_report(report_study(analyse_study(runs), folder), folder, Console())
    return DONE


def verify(folder: Path, overrides: list[str], config_dir: Path | None) -> int:
    runs, console = read_study(folder), Console()
    pairs = [
        (saved, verification_job(saved.config, folder / name, _own(saved, overrides), config_dir))
        for name, saved in runs.items()
    ]
    differences = table_differences(folder, study_tables(analyse_study(runs)))
    return verify_runs(folder, pairs, console, show_differences(console, folder, differences))


def _own(saved: SavedRun, overrides: list[str]) -> list[str]:
    """The overrides for one data set. `dataset.path` names the folder that holds all files now."""
    words = []
    for word in overrides:
        key, _, value = word.partition("=")
        if not key.startswith("dataset."):
            words.append(word)
        elif key != "dataset.path" or not (moved := Path(value).expanduser()).is_dir():
            raise InputError("For many data sets, give dataset.path the folder of all their files.")
        else:
            paths = {key: saved.config.dataset.get(key) for key in ("path", "test_path")}
            words += [f"dataset.{k}={moved / Path(old).name}" for k, old in paths.items() if old]
    return words
