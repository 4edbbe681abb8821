"""Fits on a local Dask cluster, to data several times as large as the workers' memory limit."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np

from experiments.bench.inputs import Inputs, within
from experiments.bench.race import Match, Race, _high_water_mib
from svmrepro import UPSVM

_WORKERS, _LIMIT_MIB = 2, 600
_FEATURES, _BLOCKS = 100, 200
_PORT = "127.0.0.1:0"


def races(inputs: Inputs) -> Iterator[Race]:
    height, n_blocks = (1000, 4) if inputs.quick else (25_000, _BLOCKS)
    size = height * n_blocks * _FEATURES * 8 / 2**30
    work = f"Dask, linear, {size:.1f} GiB on {_WORKERS} workers of {_LIMIT_MIB} MiB"
    if not inputs.wants(work):
        return
    if find_spec("distributed") is None:
        inputs.left_out["dask"] = "install the extra of that name"
        return
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=_WORKERS,
        threads_per_worker=1,
        memory_limit=_LIMIT_MIB * 2**20,
        host="127.0.0.1",
        dashboard_address=_PORT,
        worker_dashboard_address=_PORT,
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        client.run(_block, 0, 1)  # so that the workers' imports are not timed
        yield _against_chunks_in_one_process(work, client, height, n_blocks)


def _block(number: int, height: int) -> np.ndarray:
    """Features with the label in a last column. They are generated where they are used."""
    rng = np.random.default_rng(number)
    table = rng.random((height, _FEATURES + 1))
    table[:, -1] = table[:, 0] + table[:, -1] > 1
    return table


def _against_chunks_in_one_process(work: str, client: Any, height: int, n_blocks: int) -> Race:
    import dask
    import dask.array as da

    chunks = ((height,) * n_blocks, (_FEATURES + 1,))
    table = da.map_blocks(
        lambda block_id: _block(block_id[0], height), chunks=chunks, meta=np.empty((0, 0))
    )

    def on_cluster() -> Any:
        with dask.config.set(scheduler=client):
            return UPSVM(kernel="linear").fit(table[:, :-1], table[:, -1])

    def in_chunks() -> Any:
        model = UPSVM(kernel="linear")
        for block in (_block(number, height) for number in range(n_blocks)):
            model.partial_fit(block[:, :-1], block[:, -1], classes=[0, 1])
        return model

    def agree(ours: Any, peer: Any) -> str:
        new = _block(n_blocks, 1000)[:, :-1]
        values = within(ours.decision_function(new), peer.decision_function(new), 1e-8)
        peak = max(client.run(_high_water_mib).values())
        return f"{values}; the largest worker peaked at {peak:.0f} MiB"

    calls = {"UPSVM": on_cluster, "partial_fit in one process": in_chunks}
    match = Match("UPSVM", ("partial_fit in one process",), agree, np.nan)
    return Race(work, calls, [match], once=tuple(calls))
