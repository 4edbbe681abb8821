"""An output folder of named sweeps: which kind it is, which sweeps it has, and who may write it."""

import json
from dataclasses import dataclass
from pathlib import Path

from svmrepro.common.validation import OneOrMore, Record, validated
from svmrepro.config.folder_plan import FolderPlan, Kind
from svmrepro.errors import InputError
from svmrepro.harness.storage.names import MANIFEST, STORE
from svmrepro.harness.storage.run_folder import SavedRun, is_run, read_run, reading
from svmrepro.papers.paper import SAVED_PAPER, SavedPaper
from svmrepro.papers.upsvm.presets import PRESETS
from svmrepro.papers.upsvm.reproduction import CLAIMS

_STUDY = "study.json"


class _SavedStudy(Record):
    datasets: OneOrMore[str]  # the sub-folders, in the user's order


@dataclass(frozen=True)
class SavedFolder:
    """The finished sweeps of a `FolderPlan`, by name. They may have been kept in memory alone."""

    kind: Kind
    runs: dict[str, SavedRun]
    paper: SavedPaper | None = None


def kind_of(folder: Path) -> Kind | None:
    """The kind of run, finished or not, that has this folder as its output."""
    if is_run(folder):
        return Kind.SWEEP
    for kind, index in ((Kind.STUDY, _STUDY), (Kind.PAPER, SAVED_PAPER)):
        # Without a manifest beside it, a file of that name is the user's.
        if (folder / index).is_file() and (folder / MANIFEST).is_file():
            return kind
    if (folder / CLAIMS).is_file() and _holds_presets(folder):
        return Kind.UPSVM
    return Kind.SWEEP if (folder / STORE).exists() else None


def finished_kind(folder: Path) -> Kind:
    """The kind of a folder that is to be read."""
    kind = kind_of(folder) or (Kind.UPSVM if _holds_presets(folder) else Kind.SWEEP)
    if kind is Kind.SWEEP and not is_run(folder):
        raise InputError(
            f"{folder} holds no finished run. Name the output of `svmrepro run` or "
            "`svmrepro reproduce`, with its config.yaml, manifest.json and trials.csv."
        )
    return kind


def read_folder(folder: Path) -> SavedFolder:
    if (kind := finished_kind(folder)) is Kind.SWEEP:
        run = read_run(folder)
        return SavedFolder(kind, {run.config.dataset["name"]: run})
    names, paper = _read_index(folder, kind)
    runs = {name: read_run(folder / name) for name in names}
    # After an interrupted command, the later data sets may still hold an earlier command's results.
    sweeps = [run.config.model_dump(exclude={"dataset", "repeats"}) for run in runs.values()]
    unlike = [name for name, sweep in zip(runs, sweeps, strict=True) if sweep != sweeps[0]]
    if kind is Kind.STUDY and unlike:
        raise InputError(
            f"{folder / unlike[0]} and {folder / names[0]} hold different sweeps, which cannot be "
            "compared. Give this run's command again to finish it."
        )
    return SavedFolder(kind, runs, paper)


def index_files(plan: FolderPlan) -> dict[str, str]:
    """The file that names the plan's sweeps, if its kind has one."""
    if plan.paper:
        return {SAVED_PAPER: plan.paper.model_dump_json(indent=2) + "\n"}
    if plan.kind is Kind.STUDY:
        return {_STUDY: json.dumps({"datasets": list(plan.jobs)}, indent=2) + "\n"}
    return {}


def top_of(folder: Path) -> Path | None:
    """The folder that has this one as one of its sweeps, if there is such a folder."""
    parent, name = folder.resolve().parent, folder.resolve().name
    kind = kind_of(parent)
    return (
        parent if kind and kind is not Kind.SWEEP and name in _read_index(parent, kind)[0] else None
    )


def refuse_other_runs(plan: FolderPlan) -> None:
    """Refuse an output where the plan would replace only a part of another run's results."""
    wanted = {plan.output: plan.kind} | {job.output: Kind.SWEEP for job in plan.jobs.values()}
    for folder, kind in wanted.items():
        if (found := kind_of(folder)) and found is not kind:
            raise InputError(
                f"{folder} holds another run's results: {found.value}. Choose another output."
            )
    if top := top_of(plan.output):
        raise InputError(
            f"{plan.output} is one of the sweeps of {top}, whose report would contradict it. "
            "Choose another output."
        )


def _holds_presets(folder: Path) -> bool:
    return any(is_run(folder / preset) for preset in PRESETS)


def _read_index(folder: Path, kind: Kind) -> tuple[list[str], SavedPaper | None]:
    """The names of the sub-folders, and the paper if the folder has one."""
    if kind is Kind.UPSVM:
        return list(PRESETS), None
    with reading(folder / (_STUDY if kind is Kind.STUDY else SAVED_PAPER)) as path:
        fields = json.loads(path.read_bytes())
        if kind is Kind.PAPER:
            paper = validated(SavedPaper, fields)
            return list(paper.sweeps), paper
        names = validated(_SavedStudy, fields).datasets
        if outside := [name for name in names if Path(name).name != name or name == ".."]:
            raise ValueError(f"{outside[0]} is not the name of a sub-folder")
    return names, None
