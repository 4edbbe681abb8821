"""Turns the composed keys into typed records. No solver's class is imported here."""

from pathlib import Path
from typing import NamedTuple

from svmrepro.common.text import suggest
from svmrepro.common.validation import Unchecked, check_keys, choice, validated
from svmrepro.datasets.settings import normalise_dataset
from svmrepro.errors import InputError
from svmrepro.harness.recipes import OBJECT, TARGET
from svmrepro.harness.settings import OutputOptions, Placement, SweepConfig

PLACEMENT_KEYS = tuple(key for key in Placement.model_fields if key != "config_dir")


class Request(NamedTuple):
    """One job as the user asked for it, with its solvers' fields still to be checked.

    `given` names the keys of the command line.
    """

    config: SweepConfig
    options: OutputOptions
    placement: Placement
    given: set[str]


def read_request(composed: Unchecked, given: set[str], config_dir: Path | None) -> Request:
    groups = (SweepConfig.model_fields, OutputOptions.model_fields, PLACEMENT_KEYS)
    check_keys(composed, [key for group in groups for key in group])
    sweep, options, placing = ({k: composed[k] for k in group if k in composed} for group in groups)
    config = read_sweep_config(sweep)
    placement = validated(Placement, placing | {"config_dir": config_dir and config_dir.resolve()})
    if placement.scheduler is not None:
        if placement.backend == "local" and "backend" in given:
            raise InputError("backend=local has no scheduler. Leave one of the two keys out.")
        placement = placement.model_copy(update={"backend": "dask"})
    return Request(config, validated(OutputOptions, options), placement, given)


def read_sweep_config(keys: Unchecked) -> SweepConfig:
    """Check the keys that decide a result, and normalise them as config.yaml saves them."""
    for group in ("dataset", "kernel", "solver"):
        if group not in keys:
            raise InputError(f"{group} is missing.")
        if not isinstance(keys[group], dict):
            raise InputError(f"{group} must be chosen by name, but is {keys[group]!r}.")
    _check_solver_layout(keys["solver"])
    config = validated(SweepConfig, keys | {"dataset": normalise_dataset(keys["dataset"])})
    for name in config.raw or ():
        choice("raw", name, config.solver)
    if config.control is not None:
        choice("control", config.control, config.solver)
    for name in config.grid:
        if name not in config.solver:
            raise InputError(
                f"grid.{name} is not a solver of this sweep. Write grid.SOLVER.PARAMETER=[...]. "
                f"{suggest(name, config.solver)}"
            )
    return config


def _check_solver_layout(solvers: Unchecked) -> None:
    if TARGET in solvers:
        raise InputError(
            f"A solver's YAML file must nest its fields under its name: `name: {{{TARGET}: ...}}`."
        )
    complete = [
        n for n, r in solvers.items() if isinstance(r, dict) and r.keys() & {TARGET, OBJECT}
    ]
    for name in solvers:
        if name not in complete:
            raise InputError(
                f"solver.{name} is not a solver of this sweep, or has no {TARGET}. "
                f"Write solver.NAME.FIELD=VALUE. {suggest(name, map(str, complete))}"
            )
    if not solvers:
        raise InputError("solver is empty. Give at least one.")
