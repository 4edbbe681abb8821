"""From a command line and YAML files to checked jobs."""

import dataclasses
import functools
from pathlib import Path

from svmrepro import checks
from svmrepro.common.hashing import digest
from svmrepro.config.composition import add_config_dir, compose
from svmrepro.config.overrides import Overrides, parse_overrides
from svmrepro.config.paper import PRESETS, why_left_out
from svmrepro.config.placement import PLACEMENT_KEYS, make_placement
from svmrepro.config.saved import FILE_KEYS, find_files, vet
from svmrepro.config.validate import RESULT_KEYS, normalise
from svmrepro.errors import InputError
from svmrepro.harness.storage.run_folder import CONFIG
from svmrepro.harness.sweep import Job

__all__ = ["PLACEMENT_KEYS", "PRESETS", "reproduction_jobs", "sweep_jobs", "verification_job"]

_RUNNING_KEYS = ("output", "resume", *PLACEMENT_KEYS)
_VERIFY_KEYS = (*PLACEMENT_KEYS, *(f"dataset.{key}" for key in FILE_KEYS))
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


def verification_job(
    saved: dict, folder: Path, words: list[str], config_dir: Path | None = None
) -> Job:
    """The job that trains the configuration saved in `folder` again."""
    if config_dir:
        add_config_dir(config_dir)
    typed = {key: value for key, _, value in (word.partition("=") for word in words)}
    for key in typed:
        checks.choice("key of verify", key, _VERIFY_KEYS)
    (overrides,) = parse_overrides([w for w in words if w.partition("=")[0] in PLACEMENT_KEYS])
    placement = make_placement(compose(overrides), overrides.given(), config_dir)
    try:
        dataset = find_files(saved["dataset"], folder, typed)
        config = vet(saved | {"dataset": dataset}, config_dir)
    except InputError as error:
        raise InputError(f"Cannot verify {folder / CONFIG}: {error}") from error
    return Job(config, _paper(config), folder, False, placement)


def _make_job(overrides: Overrides, config_dir: Path | None) -> tuple[Job, Path | None]:
    """The job, still without its folder, and the `output` that the user gave."""
    if config_dir:
        add_config_dir(config_dir)
    raw = checks.mapping("", compose(overrides, config_dir), (*RESULT_KEYS, *_RUNNING_KEYS))
    config = normalise(raw)
    if not isinstance(raw["resume"], bool):
        raise InputError(f"resume must be true or false, but is {raw['resume']!r}.")
    placement = make_placement(raw, overrides.given(), config_dir)
    return Job(config, _paper(config), Path(), raw["resume"], placement), _output(raw["output"])


def _paper(config: dict) -> dict:
    if (preset := config["experiment"]) not in PRESETS:
        return {"preset": None, "left_out": None}
    return {"preset": preset, "left_out": why_left_out(config, _pristine(preset))}


@functools.cache
def _pristine(preset: str) -> dict:
    (overrides,) = parse_overrides([f"experiment={preset}"])
    return normalise(compose(overrides))


def _output(value: object) -> Path | None:
    if value == "":
        raise InputError("output is empty. Name a folder, or leave the key out.")
    return None if value in (None, "null") else Path(str(value)).expanduser()
