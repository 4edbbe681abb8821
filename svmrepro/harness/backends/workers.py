"""Chooses where trials run."""

import importlib.util
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext

import loky

from svmrepro.errors import InputError
from svmrepro.harness.backends.local import InProcess, Processes
from svmrepro.harness.backends.scheduler import Workers
from svmrepro.harness.settings import Placement


class SharedWorkers(ExitStack):
    """Keeps the workers of one placement for job after job, until another is asked for."""

    _placement: Placement | None = None

    def start_early(self, placement: Placement) -> None:
        if placement.backend == "local" and isinstance(workers := self.get(placement), Processes):
            workers.start_early()

    def get(self, placement: Placement) -> Workers:
        if placement != self._placement:
            self.close()
            self._workers, self._placement = self.enter_context(open_workers(placement)), placement
            self.callback(setattr, self, "_placement", None)
        return self._workers


@contextmanager
def open_workers(placement: Placement) -> Iterator[Workers]:
    """Workers that last until the block ends. A cluster that cannot be used is refused here."""
    before = dict(os.environ)
    # A new Python process would import from the working folder first, which may be a stranger's.
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        with _open(placement) as workers:
            yield workers
    finally:
        # Dask sets its workers' variables in this process too.
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _open(placement: Placement) -> AbstractContextManager[Workers]:
    n_jobs = placement.n_jobs
    n_workers = n_jobs if n_jobs > 0 else max(1, loky.cpu_count() + 1 + n_jobs)
    if placement.backend == "local":
        # Only on request, since a fit that crashes or exits then takes the command with it.
        return nullcontext(InProcess()) if n_jobs == 1 else closing(Processes(n_workers))
    if importlib.util.find_spec("distributed") is None:
        raise InputError(
            "backend=dask and scheduler need the dask extra. "
            "In a clone of svmrepro, run: pip install '.[dask]'"
        )
    from svmrepro.harness.backends.dask import open_cluster

    return open_cluster(placement.scheduler, n_workers, placement.config_dir)
