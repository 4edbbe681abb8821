"""From a command line and YAML files to checked jobs.

Every key but a solver's own fields is checked before any numerical library is imported.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from svmrepro.common.hashing import digest
from svmrepro.common.validation import choice
from svmrepro.config.composition import add_config_dir, compose
from svmrepro.config.folder_plan import FolderPlan, Kind
from svmrepro.config.many_datasets import check_names, for_each_file, for_each_listed_dataset
from svmrepro.config.overrides import Overrides, parse_overrides
from svmrepro.config.preset_changes import why_left_out
from svmrepro.config.saved import find_files, require_trusted_classes
from svmrepro.config.solvers import with_checked_solvers
from svmrepro.config.validate import PLACEMENT_KEYS, Request, read_request, read_sweep_config
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError
from svmrepro.harness.settings import FILE_KEYS, Job, PaperLink, Placement, SweepConfig
from svmrepro.papers.upsvm.presets import PRESETS, SOLVERS

__all__ = ["PLACEMENT_KEYS", "PRESETS", "plan_runs", "sweep_jobs", "verification_job"]

_FILE_MODEL_KEYS = (
    *("metric", "class_weight", "seed", "C", "kernel.gamma"),
    *(f"dataset.{key}" for key in FileSettings.model_fields if key not in ("name", "kind", "path")),
)
_VERIFY_KEYS = (*PLACEMENT_KEYS, *(f"dataset.{key}" for key in FILE_KEYS))
# A run that gives only these keys still has its preset's data, kernel and solver parameters.
_KEEP_A_PRESET = {
    "experiment",
    "solver",
    "C",
    "repeats",
    "seed",
    "output",
    "published",
    "resume",
    *PLACEMENT_KEYS,
}
_RESULTS = Path("results")


def sweep_jobs(
    words: list[str],
    config_dir: Path | None = None,
    multirun: bool = False,
    on_placement: Callable[[Placement], object] | None = None,
) -> list[Job]:
    """The jobs of `svmrepro run`: one for each data set and each value of a `multirun`."""
    plans = plan_runs(words, config_dir, multirun, on_placement)
    return [job for plan in plans for job in plan.jobs.values()]


def plan_runs(
    words: list[str],
    config_dir: Path | None = None,
    multirun: bool = False,
    on_placement: Callable[[Placement], object] | None = None,
) -> list[FolderPlan]:
    """What `svmrepro run` trains: one folder, unless `multirun` sweeps some keys.

    `on_placement` is called with the first job's placement before the solvers' classes are
    imported, so that workers can start in the meantime. A run that resumes may need none.
    """
    runs = []
    for overrides in parse_overrides(words, multirun):
        listed = for_each_listed_dataset(overrides)
        runs.append((_requests(listed or [overrides], config_dir), listed is not None))
    first = runs[0][0][0]
    if on_placement and not first.options.resumes:
        on_placement(first.placement)
    return plan_requests(runs, multirun)


def plan_requests(runs: list[tuple[list[Request], bool]], multirun: bool) -> list[FolderPlan]:
    """Plan a folder for each run.

    A run is a pair: a request for each of its data sets, and whether those were given as a list.
    """
    plans = [_plan(requests, is_list, multirun) for requests, is_list in runs]
    if not (published := runs[0][0][0].options.published):
        return plans
    from svmrepro.config.published import with_published

    jobs = [job for plan in plans for job in plan.jobs.values()]
    judged = iter(with_published(jobs, published, independent=multirun))
    return [replace(plan, jobs={name: next(judged) for name in plan.jobs}) for plan in plans]


def _plan(requests: list[Request], is_list: bool, multirun: bool) -> FolderPlan:
    by_file = [for_each_file(request) for request in requests]
    is_study = is_list or any(by_file)
    requests = [one for r, files in zip(requests, by_file, strict=True) for one in files or [r]]
    configs = [with_checked_solvers(request.config) for request in requests]
    names, output = [config.dataset["name"] for config in configs], requests[0].options.output
    if output is None or multirun:
        plain = [config.plain() for config in configs]
        name, content = ("datasets", plain) if is_study else (names[0], plain[0])
        output = (output or _RESULTS / "runs") / f"{name}-{digest(content)[:8]}"
    if is_study:
        check_names(names)
    kind = Kind.STUDY if is_study else Kind.SWEEP
    jobs = map(_job, requests, configs, [kind.folder_of(name, output) for name in names])
    return FolderPlan(kind, output, dict(zip(names, jobs, strict=True)))


def verification_job(
    saved: SweepConfig, folder: Path, words: list[str], config_dir: Path | None = None
) -> Job:
    """The job that trains the configuration saved in `folder` again."""
    typed = {key: value for key, _, value in (word.partition("=") for word in words)}
    for key in typed:
        choice("key of verify", key, _VERIFY_KEYS)
    placing = [word for word in words if word.partition("=")[0] in PLACEMENT_KEYS]
    (request,) = _requests(parse_overrides(placing), config_dir)
    try:
        dataset = find_files(saved.dataset, folder, typed)
        require_trusted_classes(saved, config_dir)
        config = with_checked_solvers(read_sweep_config(saved.plain() | {"dataset": dataset}))
    except InputError as error:
        raise InputError(f"Cannot train again from {folder / 'config.yaml'}: {error}") from error
    return Job(config, _paper(config), folder, False, request.placement)


def file_model_request(file: Path, words: list[str]) -> Request:
    """The keys of `svmrepro fit FILE`, which are written and checked as those of `run` are."""
    for word in words:
        key = word.partition("=")[0].lstrip("+")
        choice("key of fit", key, _FILE_MODEL_KEYS)
    fixed = ["dataset=file", f"dataset.path={file}", "kernel=rbf"]
    return _requests(parse_overrides([*fixed, *words]), None)[0]


def _requests(each_job: list[Overrides], config_dir: Path | None) -> list[Request]:
    if config_dir:
        add_config_dir(config_dir)
    return [read_request(compose(job, config_dir), job.given(), config_dir) for job in each_job]


def _job(request: Request, config: SweepConfig, output: Path) -> Job:
    return Job(config, _paper(config, request), output, request.options.resume, request.placement)


def _paper(config: SweepConfig, request: Request | None = None) -> PaperLink:
    if config.experiment not in PRESETS:
        return PaperLink(preset=None, left_out=None)
    # Composing the preset again takes as long as a small sweep, so it is skipped where possible.
    unchanged = request and not request.placement.config_dir and request.given <= _KEEP_A_PRESET
    preset = config if unchanged else _unchanged_preset(config.experiment)
    return PaperLink(preset=config.experiment, left_out=why_left_out(config, preset))


@functools.cache
def _unchanged_preset(preset: str) -> SweepConfig:
    words = [f"experiment={preset}", f"solver=[{','.join(SOLVERS)}]"]
    return _requests(parse_overrides(words), None)[0].config
