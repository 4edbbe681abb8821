"""Chooses where trials run."""

import importlib.util
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from svmrepro.errors import InputError
from svmrepro.harness.backends.batches import Workers
from svmrepro.harness.settings import Placement


class SharedWorkers(ExitStack):
    """Keeps the workers of one placement for job after job, until another is asked for."""

    _placement: Placement | None = None

    def start_early(self, placement: Placement) -> None:
        from svmrepro.harness.backends.local import LocalWorkers

        if placement.backend == "local" and isinstance(one := self.get(placement), LocalWorkers):
            one.start_early()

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
    # Keep the workers from importing from the working folder, which may be untrusted.
    os.environ["PYTHONSAFEPATH"] = "1"
    # Silence the warning with which joblib frees shared memory after the command is killed.
    os.environ["PYTHONWARNINGS"] = f"{before.get('PYTHONWARNINGS', '')},ignore:resource_tracker"
    try:
        with _open(placement) as workers:
            yield workers
    finally:
        # Dask sets its workers' variables in this process too.
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _open(placement: Placement) -> AbstractContextManager[Workers]:
    # joblib loads NumPy, which a command with a mistyped key should not wait for.
    from svmrepro.harness.backends.local import LocalWorkers

    if placement.backend == "local":
        return LocalWorkers(placement.n_jobs, placement.timeout)
    if importlib.util.find_spec("distributed") is None:
        raise InputError(
            "backend=dask and scheduler need the dask extra. "
            "In a clone of svmrepro, run: pip install '.[dask]'"
        )
    from svmrepro.harness.backends.dask import open_cluster

    return open_cluster(placement)
