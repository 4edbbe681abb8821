"""`svmrepro.run`: a sweep from Python."""

import os
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from svmrepro.common.text import count
from svmrepro.config.from_python import plan_from_python
from svmrepro.config.study import Study, jobs_of
from svmrepro.datasets import Dataset, dataset_in_memory
from svmrepro.harness.backends.scheduler import Workers
from svmrepro.harness.backends.workers import SharedWorkers
from svmrepro.harness.measure.outcome import FAILED
from svmrepro.harness.plan import unweighted_solvers
from svmrepro.harness.settings import Job, SweepConfig
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.harness.study import load_datasets
from svmrepro.harness.sweep import open_sweep, run_in_memory
from svmrepro.papers import reports, study_report
from svmrepro.report.document import Page, Paragraph
from svmrepro.report.render.html import to_html_fragment


class Result:
    """What `run` found. A notebook displays it as the report.

    Attributes
    ----------
    trials, summary, best : DataFrame
        The tables of trials.csv, summary.csv and best.csv. With many data sets, their first
        column is `dataset`.
    tables : dict of DataFrame
        Every table of the report, by its file's name without `.csv`. With many data sets, these
        include `datasets`, `ranks` and `pairs`.
    output : Path or None
        The folder that was written.
    """

    def __init__(self, runs: SavedRun | dict[str, SavedRun], output: Path | None) -> None:
        self._runs, self.output = runs, output
        if isinstance(runs, SavedRun):
            tables = _tables(runs)
        else:
            each = {name: _tables(run) for name, run in runs.items()}
            tables = {
                file: pd.concat({name: own[file] for name, own in each.items()}, names=["dataset"])
                .reset_index("dataset")
                .reset_index(drop=True)
                for file in ("trials.csv", "summary.csv", "best.csv")
            }
            tables |= study_report.study_tables(study_report.analyse_study(runs))
        self.tables = {file.removesuffix(".csv"): table for file, table in tables.items()}
        self.trials, self.summary, self.best = map(self.tables.get, ("trials", "summary", "best"))

    @cached_property
    def _page(self) -> Page:
        if isinstance(self._runs, SavedRun):
            return reports.page_of_run(self._runs)
        return study_report.page_of_study(study_report.analyse_study(self._runs), links=False)

    def _repr_html_(self) -> str:
        return to_html_fragment(self._page)

    def __repr__(self) -> str:
        blocks = self._page.conclusion.blocks if self._page.conclusion else ()
        parts = ([b.text] if isinstance(b, Paragraph) else getattr(b, "items", ()) for b in blocks)
        return "\n".join([self._page.title, *(line for lines in parts for line in lines)])


def run(
    *, config_dir: str | os.PathLike | None = None, verbose: bool = False, **keys: Any
) -> Result:
    """Train a sweep, as `svmrepro run` does. Nothing is written unless `output` is given.

    Parameters
    ----------
    config_dir : path, optional
        A folder of your own YAML files, as for `--config-dir`.
    verbose : bool, default=False
        Whether to print what was read, and the progress, on standard error.
    **keys
        The keys of the configuration. Write `kernel.gamma` as `kernel__gamma`, or give a whole
        section as a dict: `kernel={"name": "rbf", "gamma": [0.1, 1]}`.

        `dataset` may also be a pair `(X, y)`, a DataFrame that holds its labels, or the path of a
        file or a folder. A list of these, or a dict of them by name, runs each.

        `solver` may also be an estimator, or a dict of estimators by name. An estimator keeps the
        parameters that you changed, and its kernel unless you give `kernel`.

    Returns
    -------
    Result

    Examples
    --------
    >>> import svmrepro
    >>> result = svmrepro.run(dataset="wine", solver="upsvm", C=[0.1, 1], repeats=3, n_jobs=1)
    >>> len(result.trials), len(result.summary), len(result.best)
    (6, 2, 1)
    """
    folder = None if config_dir is None else Path(config_dir).expanduser()
    plan, tables, writes = plan_from_python(keys, folder)
    jobs = jobs_of(plan)
    loaded: dict[str, Dataset] = {
        name: dataset_in_memory(jobs[name].config.dataset, X, y, name)
        for name, (X, y) in tables.items()
    }
    console = Console(stderr=True, quiet=not verbose, force_jupyter=False)
    with SharedWorkers() as shared:
        placement = next(iter(jobs.values())).placement
        shared.start_early(placement)
        datasets = load_datasets(jobs, loaded)
        workers = shared.get(placement)
        if not writes:
            runs = {
                n: run_in_memory(j.config, workers, datasets[n], console, j.paper)
                for n, j in jobs.items()
            }
        elif isinstance(plan, Study):
            runs = study_report.train_and_report(plan.output, jobs, datasets, workers, console)[0]
        else:
            runs = {name: _run_into_folder(plan, datasets[name], workers, console) for name in jobs}
    for name, saved in runs.items():
        _warn_about(name, jobs[name].config, saved)
    one_or_all = runs if isinstance(plan, Study) else next(iter(runs.values()))
    return Result(one_or_all, plan.output if writes else None)


def _run_into_folder(job: Job, dataset: Dataset, workers: Workers, console: Console) -> SavedRun:
    reports.check_report_folder(job.output)
    with open_sweep(job, dataset) as sweep:
        reports.report_run(saved := sweep.run(console, workers), job.output)
    return saved


def _tables(saved: SavedRun) -> dict[str, pd.DataFrame]:
    # The report has no best.csv if no setting is usable.
    return {"trials.csv": saved.trials, "best.csv": pd.DataFrame()} | reports.run_tables(saved)


def _warn_about(name: str, config: SweepConfig, saved: SavedRun) -> None:
    """What the command would print must not pass unseen in a program."""
    messages = [
        f"{solver} has no class_weight, so the sweep cannot weight it."
        for solver in unweighted_solvers(config)
    ]
    if data := saved.manifest.data:
        messages += data.warnings
        messages += [
            f"Left out column {column}, which only numbers the rows. dataset__keep brings it back."
            for column in data.row_numbers or ()
        ]
    failed = saved.trials[saved.trials["status"] == FAILED]
    for solver, own in failed.groupby("solver", sort=False):
        messages.append(f"{count(len(own), 'trial')} of {solver} failed: {own['error'].iloc[0]}")
    for message in messages:
        warnings.warn(f"{name}: {message}", stacklevel=3)
