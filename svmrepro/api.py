"""`svmrepro.run`: a sweep from Python."""

import os
import warnings
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from svmrepro.common.text import count
from svmrepro.config.folder_plan import Kind
from svmrepro.config.from_python import plan_from_python
from svmrepro.datasets import dataset_in_memory
from svmrepro.harness.backends.workers import SharedWorkers
from svmrepro.harness.measure.outcome import FAILED
from svmrepro.harness.plan import unweighted_solvers
from svmrepro.harness.predictions import LABEL_COLUMNS
from svmrepro.harness.settings import SweepConfig
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.harness.sweep import naming_classifiers
from svmrepro.report.document import Page, Paragraph
from svmrepro.report.render.html import to_html_fragment
from svmrepro.workflow.folder import SavedFolder
from svmrepro.workflow.reporting import Report
from svmrepro.workflow.training import open_folder, train_in_memory


class Result:
    """What `run` found. A notebook displays it as the report.

    Attributes
    ----------
    trials, summary, best : DataFrame
        The tables of trials.csv, summary.csv and best.csv. With many data sets, their first
        column is `dataset`.
    tables : dict of DataFrame
        Every table of the report, by its file's name without `.csv`, and on real data
        `predictions`. With many data sets, these include `datasets`, `ranks` and `pairs`.
    output : Path or None
        The folder that was written.
    """

    def __init__(self, saved: SavedFolder, output: Path | None) -> None:
        self._report, self.output = Report(saved), output
        # The report has no best.csv if no setting is usable.
        each = {
            name: {"trials.csv": run.trials, "best.csv": pd.DataFrame()}
            | self._report.sweep_tables(name)
            | _predictions(run)
            for name, run in saved.runs.items()
        }
        if saved.kind is Kind.SWEEP:
            (tables,) = each.values()
        else:
            tables = {}
            for file in ("trials.csv", "summary.csv", "best.csv", "predictions.csv"):
                if parts := {name: own[file] for name, own in each.items() if file in own}:
                    joined = pd.concat(parts, names=["dataset"])
                    tables[file] = joined.reset_index("dataset").reset_index(drop=True)
            tables |= self._report.tables()
        self.tables = {file.removesuffix(".csv"): table for file, table in tables.items()}
        self.trials, self.summary, self.best = map(self.tables.get, ("trials", "summary", "best"))

    @cached_property
    def _page(self) -> Page:
        return self._report.page()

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
    loaded = {}
    for name, (X, y) in tables.items():
        with naming_classifiers(config := plan.jobs[name].config):
            loaded[name] = dataset_in_memory(config.dataset, X, y, name)
    console = Console(stderr=True, quiet=not verbose, force_jupyter=False)
    with SharedWorkers() as shared:
        if not (writes and plan.output.is_dir()):
            shared.start_early(plan.placement)
        if writes:
            with open_folder(plan, loaded) as opened:
                saved, _ = opened.train(shared, console)
        else:
            saved = train_in_memory(plan, shared, console, loaded)
    for name, one in saved.runs.items():
        _warn_about(name, plan.jobs[name].config, one)
    return Result(saved, plan.output if writes else None)


def _predictions(run: SavedRun) -> dict[str, pd.DataFrame]:
    """The table of predictions, if there is one, with labels that are numbers as numbers."""
    if (table := run.predictions()) is None:
        return {}
    words = {word for column in LABEL_COLUMNS for word in table[column].unique()}
    for kind in (int, float, {"True": True, "False": False}.get):
        with suppress(ValueError):
            values = {word: kind(word) for word in words}
            if all(str(value) == word for word, value in values.items()):
                table = table.assign(**{name: table[name].map(values) for name in LABEL_COLUMNS})
                break
    return {"predictions.csv": table}


def _warn_about(name: str, config: SweepConfig, saved: SavedRun) -> None:
    """Issue as Python warnings what the command would print as warnings and notes."""
    messages = [
        f"{solver} has no class_weight, so it is trained unweighted."
        for solver in unweighted_solvers(config)
    ]
    if data := saved.manifest.data:
        messages += data.warnings
        messages += [
            f"Left out column {column}, which identifies the rows. dataset__keep brings it back."
            for column in data.identifiers
        ]
    failed = saved.trials[saved.trials["status"] == FAILED]
    for solver, own in failed.groupby("solver", sort=False):
        messages.append(f"{count(len(own), 'trial')} of {solver} failed: {own['error'].iloc[0]}")
    for message in messages:
        warnings.warn(f"{name}: {message}", stacklevel=3)
