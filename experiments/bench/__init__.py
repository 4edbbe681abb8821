"""Benchmarks: the solvers against their peers, and the harness's own cost.

Each job is a module whose `tasks(inputs)` yields `Task` objects. Its docstring gives the title and
the method of its section on the page of results.
"""

from importlib import import_module
from types import ModuleType

JOBS = (
    *("tuning", "large_tuning", "training", "linear", "proximal"),
    *("prediction", "ordinary", "scripts", "reading", "harness"),
)
PAST_MEMORY = "past_memory"  # a job that runs only on request, and has a page of its own


def job_module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
