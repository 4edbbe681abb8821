"""Benchmarks: the solvers against their peers, and the harness's own cost.

A module of races has `races(inputs)`, which yields `Race` objects. It may have `GROUP_TARGETS`,
the least geometric mean of the ratios in each `Race.group`. Name it below, and it is run.
The rows of the group `DRAW` are too many to list, and are reported by their median and their worst.
"""

from importlib import import_module
from types import ModuleType

RACE_MODULES = (
    "proximal",
    "margin",
    "linear",
    "iterative",
    "many_classes",
    "tuning",
    "drop_in",
    "liblinear",
    "special_fits",
    "prediction",
    "ordinary",
    "scripts",
    "cluster",
    "reading",
)
DRAW = "Ordinary problems"


def race_module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
