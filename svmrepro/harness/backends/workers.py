"""Chooses where trials run."""

import importlib.util
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import joblib

from svmrepro.errors import InputError
from svmrepro.harness.backends.local import InProcess, Processes
from svmrepro.harness.backends.scheduler import Workers


@dataclass(frozen=True)
class Placement:
    """The keys of the same names, and the user's folder, whose modules a cluster must be sent."""

    n_jobs: int
    backend: str
    scheduler: str | None
    config_dir: Path | None


@contextmanager
def open_workers(placement: Placement) -> Iterator[Workers]:
    """Workers that last until the block ends. A cluster that cannot be used is refused here."""
    # A new Python process would import from the working folder first, and that may be a stranger's.
    before = os.environ.get("PYTHONSAFEPATH", "")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        with _start(placement) as workers:
            yield workers
    finally:
        os.environ["PYTHONSAFEPATH"] = before


def _start(placement: Placement) -> AbstractContextManager[Workers]:
    n_workers = joblib.effective_n_jobs(placement.n_jobs)
    if placement.backend == "local":
        return nullcontext(InProcess()) if n_workers == 1 else closing(Processes(n_workers))
    if importlib.util.find_spec("distributed") is None:
        raise InputError(
            "backend=dask and scheduler need the dask extra. "
            "In a clone of svmrepro, run: pip install '.[dask]'"
        )
    from svmrepro.harness.backends.dask import open_cluster

    return open_cluster(placement.scheduler, n_workers, placement.config_dir)
