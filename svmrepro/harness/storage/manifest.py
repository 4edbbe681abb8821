"""manifest.json: what a run's results depend on besides its settings, and which files it wrote."""

import platform
from collections.abc import Sequence

from pydantic import ConfigDict

from svmrepro.columns.metrics import ACCURACY
from svmrepro.common.hashing import digest
from svmrepro.common.validation import Count, Record
from svmrepro.datasets import Dataset, DataSummary
from svmrepro.harness.code_versions import code_versions, package_versions
from svmrepro.harness.description import KernelUse, describe_solver
from svmrepro.harness.grids import Grid, describe_grid
from svmrepro.harness.measure.outcome import Outcome
from svmrepro.harness.measure.task import task_of
from svmrepro.harness.recipes import targets_of
from svmrepro.harness.settings import PaperLink, SweepConfig
from svmrepro.harness.storage.names import FORMAT_VERSION


class FileList(Record):
    """The part of a manifest that lists our files. A folder of several sweeps has only this part.

    Attributes
    ----------
    files : dict or None
        The checksum of each file that we wrote, by its path in the folder. None where the manifest
        has no such list. See unlisted_files.py.
    table_rules : int
        The version of the rules by which the tables were derived. See migrations.py.
    reported : str or None
        A hash of the folder and of the code when the report was written. See `is_reported`.
    pending_files : dict
        Like `files`, for those being written, so that an interrupted run's files count as ours.
    """

    # A later release may add fields without raising the format version.
    model_config = ConfigDict(extra="ignore")

    format_version: Count = FORMAT_VERSION
    versions: dict[str, str]
    table_rules: int = 1
    reported: str | None = None
    files: dict[str, str] | None = None
    pending_files: dict[str, str] = {}  # noqa: RUF012 (pydantic copies a default)


class Manifest(FileList):
    """The manifest of a run. docs/output.md describes its fields."""

    code: str | None = None
    cpu: str
    blas: str
    machines: list[str]
    numerics: list[str]
    data_hashes: dict[str, str]
    data: DataSummary | None = None
    paper: PaperLink
    solvers: dict[str, list[KernelUse]] | None = None
    grids: dict[str, Grid] | None = None
    # A run that does not record its metric was ranked by accuracy, whatever its class weights.
    metric: str = ACCURACY


def make_manifest(
    config: SweepConfig, dataset: Dataset, paper: PaperLink, outcomes: Sequence[Outcome]
) -> Manifest:
    targets = targets_of([config.solver, config.grid])
    machines = sorted({outcome.machine for outcome in outcomes if outcome.machine})
    libraries = sorted({outcome.blas for outcome in outcomes if outcome.blas})
    return Manifest(
        versions={"python": platform.python_version(), **package_versions(targets)},
        code=digest(code_versions(targets))[:16],
        cpu=machines[0] if machines else "unknown",
        blas="; ".join(libraries) or "unknown",
        machines=machines,
        numerics=sorted({outcome.numerics for outcome in outcomes if outcome.numerics}),
        data_hashes={config.dataset["name"]: dataset.fingerprint},
        data=dataset.summary(),
        paper=paper,
        solvers={name: describe_solver(name, config) for name in config.solver},
        grids={name: describe_grid(name, config) for name in config.solver},
        metric=task_of(config).metrics(config)[0].column,
    )
