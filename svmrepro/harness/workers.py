"""Chooses where trials run."""

import importlib.util
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import joblib

from svmrepro.errors import InputError
from svmrepro.harness.batches import Workers
from svmrepro.harness.runner import InProcess, Processes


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
    n_workers = joblib.effective_n_jobs(placement.n_jobs)
    if placement.backend == "dask":
        if importlib.util.find_spec("distributed") is None:
            raise InputError(
                "backend=dask and scheduler need the dask extra: pip install 'svmrepro[dask]'."
            )
        from svmrepro.harness.cluster import open_cluster

        with open_cluster(placement.scheduler, n_workers, placement.config_dir) as cluster:
            yield cluster
    elif n_workers == 1:
        yield InProcess()
    else:
        with closing(Processes(n_workers)) as processes:
            yield processes
