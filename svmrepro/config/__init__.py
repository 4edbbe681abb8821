"""From a command line and YAML files to checked jobs.

Every key but a solver's own fields is checked before any numerical library is imported.
"""

import functools
from collections.abc import Callable
from pathlib import Path

from svmrepro.common.hashing import digest
from svmrepro.common.validation import choice
from svmrepro.config.composition import add_config_dir, compose
from svmrepro.config.overrides import Overrides, parse_overrides
from svmrepro.config.paper import why_left_out
from svmrepro.config.saved import FILE_KEYS, find_files, require_trusted_classes
from svmrepro.config.solvers import with_checked_solvers
from svmrepro.config.validate import PLACEMENT_KEYS, Request, read_request, read_sweep_config
from svmrepro.errors import InputError
from svmrepro.harness.settings import Job, PaperLink, Placement, SweepConfig
from svmrepro.papers.upsvm.presets import PRESETS, SOLVERS

__all__ = ["PLACEMENT_KEYS", "PRESETS", "sweep_jobs", "verification_job"]

_VERIFY_KEYS = (*PLACEMENT_KEYS, *(f"dataset.{key}" for key in FILE_KEYS))
# The keys that change neither a preset's conditions nor a built-in solver's fields.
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
    """The jobs of `svmrepro run`: one, unless `multirun` sweeps some keys.

    `on_placement` is called with the first job's placement before the solvers' classes are
    imported, so that workers can start in the meantime.
    """
    jobs = []
    for request in _requests(parse_overrides(words, multirun), config_dir, on_placement):
        config, output = with_checked_solvers(request.config), request.options.output
        if output is None or multirun:
            name = f"{config.dataset['name']}-{digest(config.plain())[:8]}"
            output = (output or _RESULTS / "runs") / name
        jobs.append(_job(request, config, output))
    if published := request.options.published:
        from svmrepro.config.published import with_published

        return with_published(jobs, published, independent=True)
    return jobs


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
        raise InputError(f"Cannot verify {folder / 'config.yaml'}: {error}") from error
    return Job(config, _paper(config), folder, False, request.placement)


def _requests(
    each_job: list[Overrides],
    config_dir: Path | None,
    on_placement: Callable[[Placement], object] | None = None,
) -> list[Request]:
    if config_dir:
        add_config_dir(config_dir)
    requests = [read_request(compose(job, config_dir), job.given(), config_dir) for job in each_job]
    if on_placement:
        on_placement(requests[0].placement)
    return requests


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
