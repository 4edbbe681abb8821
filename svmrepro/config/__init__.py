"""From a command line and YAML files to checked jobs."""

import dataclasses
import functools
from pathlib import Path

from svmrepro import checks
from svmrepro.config.composition import add_config_dir, compose
from svmrepro.config.overrides import Overrides, parse_overrides
from svmrepro.config.paper import PRESETS, why_left_out
from svmrepro.config.validate import RESULT_KEYS, normalise
from svmrepro.datasets.base import digest
from svmrepro.errors import InputError
from svmrepro.harness.sweep import Job

__all__ = ["PRESETS", "reproduction_jobs", "sweep_jobs"]

_RUNNING_KEYS = ("output", "resume", "n_jobs")
_RESULTS = Path("results")


def sweep_jobs(
    words: list[str], config_dir: Path | None = None, multirun: bool = False
) -> list[Job]:
    """The jobs of `svmrepro run`: one, unless `multirun` sweeps some keys."""
    jobs = []
    for overrides in parse_overrides(words, multirun):
        job, output = _make_job(overrides, config_dir)
        if output is None or multirun:
            name = f"{job.config['dataset']['name']}-{digest(job.config)[:8]}"
            output = (output or _RESULTS / "runs") / name
        jobs.append(dataclasses.replace(job, output=output))
    return jobs


def reproduction_jobs(words: list[str], config_dir: Path | None = None) -> dict[str, Job]:
    """The jobs of `svmrepro reproduce` by preset. Their folders share one parent."""
    if "experiment" in parse_overrides(words)[0].given():
        raise InputError("reproduce runs every preset. For one, use `svmrepro run experiment=...`.")
    jobs = {}
    for preset in PRESETS:
        (overrides,) = parse_overrides([f"experiment={preset}", *words])
        job, output = _make_job(overrides, config_dir)
        jobs[preset] = dataclasses.replace(job, output=(output or _RESULTS) / preset)
    return jobs


def _make_job(overrides: Overrides, config_dir: Path | None) -> tuple[Job, Path | None]:
    """The job, still without its folder, and the `output` that the user gave."""
    if config_dir:
        add_config_dir(config_dir)
    raw = checks.mapping("", compose(overrides, config_dir), (*RESULT_KEYS, *_RUNNING_KEYS))
    config = normalise(raw)
    n_jobs = checks.integer("n_jobs", raw["n_jobs"])
    if n_jobs == 0:
        raise InputError("n_jobs must not be 0. Give a number of workers, or -1 for one a core.")
    if not isinstance(raw["resume"], bool):
        raise InputError(f"resume must be true or false, but is {raw['resume']!r}.")
    paper: dict = {"preset": None, "left_out": None}
    if (preset := config["experiment"]) in PRESETS:
        paper = {"preset": preset, "left_out": why_left_out(config, _pristine(preset))}
    return Job(config, paper, Path(), raw["resume"], n_jobs), _output(raw["output"])


@functools.cache
def _pristine(preset: str) -> dict:
    (overrides,) = parse_overrides([f"experiment={preset}"])
    return normalise(compose(overrides))


def _output(value: object) -> Path | None:
    if value == "":
        raise InputError("output is empty. Name a folder, or leave the key out.")
    return None if value in (None, "null") else Path(str(value)).expanduser()
