"""Runs each job in a process of its own, so that neither a crash nor a hang ends the run."""

import faulthandler
import gc
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial

from experiments.bench import job_module
from experiments.bench.inputs import Inputs
from experiments.bench.race import run_task

_MOST_SECONDS = 600  # for one task, which then counts as failed


def measure(jobs: list[str], inputs: Inputs, match: str, done: set[str]) -> Iterator[list[dict]]:
    """The rows of each task that is not done, from a worker that is replaced if it dies."""
    new_worker = partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"))
    for job in jobs:
        worker = new_worker()
        for number, task in enumerate(job_module(job).tasks(inputs)):
            names = {"task": f"{job} {number}", "job": job, "group": task.group.name}
            if (
                names["task"] in done
                or match.lower() not in f"{task.group.name}, {task.work}".lower()
            ):
                continue
            try:
                rows = worker.submit(_run_in_worker, job, number, inputs).result()
            except BrokenExecutor:
                finding = f"its process crashed, or ran for over {_MOST_SECONDS} s"
                rows, worker = [{"verdict": "failed", "finding": finding}], new_worker()
            yield [names | {"work": task.work, "group_target": task.group.target} | r for r in rows]
        worker.shutdown()


def _run_in_worker(job: str, number: int, inputs: Inputs) -> list[dict]:
    task = list(job_module(job).tasks(inputs))[number]
    if not gc.get_freeze_count():
        gc.freeze()  # so that the collection before each call skips the libraries' objects
    faulthandler.dump_traceback_later(_MOST_SECONDS, exit=True)
    rows = run_task(task, inputs.quick)
    faulthandler.cancel_dump_traceback_later()
    return rows
