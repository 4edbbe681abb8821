"""The keys that say where trials run."""

import re
from pathlib import Path

from svmrepro import checks
from svmrepro.errors import InputError
from svmrepro.harness.backends.workers import Placement

PLACEMENT_KEYS = ("n_jobs", "backend", "scheduler")
_ADDRESS = re.compile(r"(\w+://)?[^/\s]+:\d+")


def make_placement(raw: dict, given: set[str], config_dir: Path | None) -> Placement:
    """`given` names the keys of the command line."""
    n_jobs = checks.integer("n_jobs", raw["n_jobs"])
    if n_jobs == 0:
        raise InputError("n_jobs must not be 0. Give a number of workers, or -1 for one a core.")
    backend = checks.choice("backend", raw["backend"], ("local", "dask"))
    if (scheduler := raw["scheduler"]) is not None:
        if not _ADDRESS.fullmatch(str(scheduler)):
            raise InputError(f"scheduler must be like tcp://host:8786, but is {scheduler!r}.")
        if backend == "local" and "backend" in given:
            raise InputError("backend=local has no scheduler. Leave one of the two keys out.")
        backend = "dask"
    return Placement(n_jobs, backend, scheduler, config_dir and config_dir.resolve())
