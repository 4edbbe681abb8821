"""Work that exceeds its memory

The kernel matrix of the search exceeds its `cache_size` of 200. It tries C = ½, 2, 8 and 32, and
γ = 1/32, ⅛, ½ and 2. The kernel matrix of the fit of full rank would take 27 GiB, and the Dask
array is larger than the workers' memory. No peer can do those two fits, so each is timed against
its own check.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

import numpy as np
from sklearn.model_selection import GridSearchCV

from experiments.bench.inputs import Inputs, fitting, gaussians, within
from experiments.bench.race import (
    Group,
    Match,
    MissingInputError,
    Race,
    Task,
    high_water_mib,
    require,
)
from experiments.bench.tuning import FOLDS, same_scores
from svmrepro import SVM, SVMCV, UPSVM

_WORKERS, _WORKER_MIB, _DASK_FEATURES = 2, 600, 100
_ANY_LOCAL_PORT = "127.0.0.1:0"


def tasks(inputs: Inputs) -> Iterator[Task]:
    n = inputs.rows(10_000)
    race = partial(_without_the_matrix, n, inputs.quick)
    yield Task(f"Gaussians, {n:,} rows", race, Group("SVMCV without the matrix"))
    n = inputs.rows(60_000)
    yield Task(f"full rank, {n:,} × 10", partial(_beyond_memory, n), Group("Kernel UPSVM"))
    height, n_blocks = (1000, 4) if inputs.quick else (25_000, 200)
    size = height * n_blocks * _DASK_FEATURES * 8 / 2**30
    work = f"linear, {size:.1f} GiB on {_WORKERS} workers of {_WORKER_MIB} MiB"
    yield Task(work, partial(_on_a_cluster, height, n_blocks, inputs.quick), Group("Dask"))


def _without_the_matrix(n_rows: int, quick: bool) -> Race:
    steps, megabytes = 4.0 ** np.arange(2 if quick else 4), 0.2 if quick else 200
    Cs, gammas = steps / 2, steps / 32
    models = {
        "SVMCV": SVMCV(Cs, gammas, FOLDS, cache_size=megabytes),
        "GridSearchCV(SVM)": GridSearchCV(
            SVM(cache_size=megabytes), {"C": Cs, "gamma": gammas}, cv=FOLDS
        ),
    }
    match = Match("SVMCV", "GridSearchCV(SVM)", same_scores(2 / n_rows), 2, 200)
    return Race(fitting(models, *gaussians(n_rows)), [match])


def _beyond_memory(n_rows: int) -> Race:
    rng, model, check = np.random.default_rng(0), UPSVM(), "predicting the samples"
    X = rng.standard_normal((n_rows, 10))
    y = np.where(X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(0, 0.5, n_rows) > 0, 1, -1)

    def agree(ours: UPSVM, values: np.ndarray) -> str:
        beta = np.zeros(n_rows)
        beta[ours.support_] = ours.dual_coef_[0]
        # The root of twice the duality gap bounds the error in w, and every K(x, x) is 1.
        bound = 2 * np.linalg.norm(y - values - beta / ours.C) * ours.C**0.5 + abs(beta.sum())
        return require(bound <= 1e-4, f"error below {bound:.0e} anywhere")

    calls = fitting({"UPSVM": model}, X, y) | {check: lambda: model.decision_function(X)}
    return Race(calls, [Match("UPSVM", check, agree, memory_mib=4096)], threads=2)


def _block(number: int, height: int) -> np.ndarray:
    """Features with the label in a last column. They are generated where they are used."""
    table = np.random.default_rng(number).random((height, _DASK_FEATURES + 1))
    table[:, -1] = table[:, 0] + table[:, -1] > 1
    return table


@contextmanager
def _on_a_cluster(height: int, n_blocks: int, quick: bool) -> Iterator[Race]:
    require(find_spec("distributed") is not None, "install the extra dask", MissingInputError)
    import dask.array as da
    from distributed import Client, LocalCluster

    chunks, peer = ((height,) * n_blocks, (_DASK_FEATURES + 1,)), "partial_fit in one process"
    table = da.map_blocks(
        lambda block_id: _block(block_id[0], height), chunks=chunks, meta=np.empty((0, 0))
    )

    def in_chunks() -> UPSVM:
        model = UPSVM(kernel="linear")
        for block in (_block(number, height) for number in range(n_blocks)):
            model.partial_fit(block[:, :-1], block[:, -1], classes=[0, 1])
        return model

    def agree(ours: UPSVM, peer: UPSVM) -> str:
        new = _block(n_blocks, 1000)[:, :-1]
        values = within(ours.decision_function(new), peer.decision_function(new), 1e-8)
        peak = max(client.run(high_water_mib).values())
        return f"{values}; the largest worker peaked at {peak:.0f} MiB"

    cluster = LocalCluster(
        n_workers=_WORKERS,
        threads_per_worker=1,
        processes=not quick,  # threads spare the workers' imports
        memory_limit=None if quick else _WORKER_MIB * 2**20,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=_ANY_LOCAL_PORT,
        worker_dashboard_address=_ANY_LOCAL_PORT,
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster) as client:
        client.run(_block, 0, 1)  # so that the workers' imports are not timed
        calls = fitting({"UPSVM": UPSVM(kernel="linear")}, table[:, :-1], table[:, -1])
        yield Race(calls | {peer: in_chunks}, [Match("UPSVM", peer, agree)])
