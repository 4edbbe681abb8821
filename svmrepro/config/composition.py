"""From the YAML files and one job's overrides to plain data, through Hydra."""

import sys
import warnings
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from svmrepro import checks
from svmrepro.config.overrides import Overrides
from svmrepro.errors import InputError
from svmrepro.locations import CONF_DIR, GROUPS, group_options


def add_config_dir(config_dir: Path) -> None:
    """Check the user's folder, and let its YAML files name the Python modules beside them."""
    if not config_dir.is_dir():
        raise InputError(f"--config-dir {config_dir} is not a folder.")
    for group in GROUPS:
        # Hydra would silently prefer the built-in file.
        for name in group_options(group):
            if (path := config_dir / group / f"{name}.yaml").exists():
                raise InputError(f"{path} has the name of a built-in {group}. Rename it.")
        for path in (config_dir / group).glob("*.yml"):
            raise InputError(f"Hydra reads only files that end in .yaml. Rename {path}.")
    for path in (config_dir / "solver").glob("*.yaml"):
        _check_solver_name(path)
    if (location := str(config_dir.resolve())) not in sys.path:
        sys.path.append(location)


def _check_solver_name(path: Path) -> None:
    """The tables show a solver under its top key, which Hydra would merge with a built-in one."""
    try:
        content = yaml.safe_load(path.read_bytes())
    except (yaml.YAMLError, OSError):
        return  # Hydra reports it if the file is used.
    for name in group_options("solver"):
        if isinstance(content, dict) and name in content:
            raise InputError(
                f"The top key of {path} is the name of the built-in solver {name}. "
                f"Change it to {path.stem}."
            )


def compose(overrides: Overrides, config_dir: Path | None = None) -> dict:
    """The resolved configuration, not yet checked."""
    _check_choices(overrides, config_dir)
    config, chosen = _run_hydra(overrides.for_hydra(), config_dir)
    for dotted_key, text in overrides.texts.items():
        group, _, key = dotted_key.rpartition(".")
        if isinstance(section := config.get(group) if group else config, dict):
            section[key] = text
    if "experiment" in config:
        raise InputError(
            f"The first line of the preset {chosen.get('experiment')} must be "
            "`# @package _global_`, or its settings have no effect."
        )
    config["experiment"] = chosen.get("experiment")
    if isinstance(config.get("dataset"), dict):
        config["dataset"]["name"] = chosen.get("dataset")
    # A preset's width does not outlive its kernel.
    keys = overrides.given()
    if "kernel" in keys and "kernel.sigma2" not in keys and chosen.get("kernel") == "linear":
        config["kernel"].pop("sigma2", None)
    return config


def _check_choices(overrides: Overrides, config_dir: Path | None) -> None:
    for override in overrides.parsed:
        group, value = override.key_or_group, override.value()
        if group == "dataset.name" or group.startswith("experiment."):
            raise InputError(f"Unknown key {group}. Presets and data sets take their file's name.")
        if group not in GROUPS or override.is_delete():
            continue
        names = checks.items(group, value) if group == "solver" else [value]
        for name in names:
            checks.choice(group, name, group_options(group, config_dir))
            if names.count(name) > 1:
                raise InputError(f"solver names {name} twice.")


def _run_hydra(words: list[str], config_dir: Path | None) -> tuple[Any, dict]:
    """The configuration, and the option chosen in each group."""
    if config_dir:
        location = QuotedString(f"file://{config_dir.resolve()}", Quote.single).with_quotes()
        words = [*words, f"hydra.searchpath=[{location}]"]
    try:
        # `hydra.main` would own the exit code and the working folder, and fails on Python 3.14.
        with hydra.initialize_config_dir(str(CONF_DIR), version_base="1.3"):
            with warnings.catch_warnings(action="ignore"):
                composed = hydra.compose("config", words, return_hydra_config=True)
            ours = OmegaConf.masked_copy(composed, [str(k) for k in composed if k != "hydra"])
            config = OmegaConf.to_container(ours, resolve=True, throw_on_missing=True)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, OSError, UnicodeError) as error:
        reason = str(error).partition("\n\n")[0].partition("full_key")[0].replace("++", "").strip()
        raise InputError(f"Cannot compose the configuration: {reason}") from error
    except (ValueError, TypeError) as error:
        # OmegaConf raises these bare when a word stands where a list wants a position.
        raise InputError(
            f"Cannot apply {' '.join(word.lstrip('+') for word in words)}: {error}. "
            "A list's entries go by number, as in dataset.positive.0.mean."
        ) from error
    return config, dict(composed.hydra.runtime.choices)
