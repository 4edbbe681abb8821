"""From a paper's YAML file and a command line to the jobs of `svmrepro reproduce`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from svmrepro.config import PRESETS, sweep_jobs
from svmrepro.config.overrides import parse_overrides
from svmrepro.errors import InputError
from svmrepro.harness.settings import Job, Placement


def reproduction_jobs(
    words: list[str],
    config_dir: Path | None = None,
    on_placement: Callable[[Placement], object] | None = None,
) -> dict[str, Job]:
    """The jobs of `svmrepro reproduce` by preset. Their folders share one parent."""
    (overrides,) = parse_overrides(words)
    if "experiment" in overrides.given():
        raise InputError("reproduce runs every preset. For one, use `svmrepro run experiment=...`.")
    jobs: dict[str, Job] = {}
    for name in PRESETS:
        start = None if jobs else on_placement
        (jobs[name],) = sweep_jobs([f"experiment={name}", *words], config_dir, on_placement=start)
    chosen = overrides.texts.get("output", "null") != "null"
    parent = jobs[PRESETS[0]].output if chosen else Path("results")
    return {name: replace(job, output=parent / name) for name, job in jobs.items()}
