"""From the YAML files and one job's overrides to plain data, through Hydra."""

import functools
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from svmrepro.common.validation import Unchecked, choice
from svmrepro.config.overrides import Overrides
from svmrepro.errors import InputError
from svmrepro.locations import CONF_DIR, GROUPS, group_options

# OmegaConf interprets ${...} and ??? in any text. A value that must stay as it was typed is
# therefore passed as character codes, which this resolver turns back into text.
_AS_TYPED = "svmrepro.as_typed"
OmegaConf.register_new_resolver(_AS_TYPED, lambda *codes: "".join(map(chr, codes)), replace=True)
_hydra_lock = threading.Lock()  # its state is global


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
    """Refuse a solver file whose top key is a built-in name, since Hydra would merge the two."""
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


def compose(overrides: Overrides, config_dir: Path | None = None) -> Unchecked:
    """The resolved configuration, not yet checked."""
    _check_choices(overrides, config_dir)
    words = overrides.for_hydra()
    try:
        composed = _run_hydra(words, config_dir)
        chosen = dict(composed.hydra.runtime.choices)
        has_hydra_block = config_dir and _hydra_block(composed) != _default_hydra_block()
        config = {k: v for k, v in _plain(composed).items() if k != "hydra"}
        misplaced_preset = "experiment" in config
        # Every value is in place before any is resolved, since ${dataset.path} may refer to it.
        _complete(config, overrides, chosen)
        config = _plain(OmegaConf.create(config), resolve=True, throw_on_missing=True)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, OSError, UnicodeError) as error:
        reason = str(error).partition("\n\n")[0].partition("full_key")[0].replace("++", "").strip()
        raise InputError(f"Cannot compose the configuration: {reason}") from error
    except (ValueError, TypeError) as error:
        # OmegaConf raises these plain errors when a list is indexed by a word.
        raise InputError(
            f"Cannot apply {' '.join(word.lstrip('+') for word in words)}: {error}. "
            "A list's entries go by number, as in dataset.positive.0.mean."
        ) from error
    if misplaced_preset:
        raise InputError(
            f"The first line of the preset {chosen.get('experiment')} must be "
            "`# @package _global_`, or its settings have no effect."
        )
    if has_hydra_block:
        raise InputError(
            f"A YAML file in {config_dir} has settings under `hydra`, which have no effect here. "
            "Remove them. output chooses the folder, and n_jobs and backend choose the workers."
        )
    return config


def _complete(config: Unchecked, overrides: Overrides, chosen: Unchecked) -> None:
    """Add the values that do not pass through Hydra. `chosen` is each group's option."""
    for dotted_key, text in overrides.texts.items():
        group, _, key = dotted_key.rpartition(".")
        if isinstance(section := config.get(group) if group else config, dict):
            section[key] = f"${{{_AS_TYPED}:{','.join(str(ord(letter)) for letter in text)}}}"
    config["experiment"] = chosen.get("experiment")
    if isinstance(config.get("dataset"), dict):
        config["dataset"]["name"] = chosen.get("dataset")
    keys, kernel = overrides.given(), config.get("kernel")
    if not isinstance(kernel, dict):
        return
    # Drop a preset's σ² or γ if the user chose the linear kernel, or typed the other of the two.
    for width, other in (("sigma2", "gamma"), ("gamma", "sigma2")):
        if f"kernel.{width}" in keys or width not in kernel:
            continue
        if "kernel" in keys and chosen.get("kernel") == "linear":
            del kernel[width]
        elif f"kernel.{other}" in keys:
            kernel[width] = None


def _check_choices(overrides: Overrides, config_dir: Path | None) -> None:
    for override in overrides.parsed:
        group, value = override.key_or_group, override.value()
        if group == "dataset.name" or group.startswith("experiment."):
            raise InputError(f"Unknown key {group}. Presets and data sets take their file's name.")
        if group not in GROUPS or override.is_delete():
            continue
        names = value if group == "solver" and isinstance(value, list) else [value]
        if not names:
            raise InputError("solver is an empty list. Give at least one value.")
        for name in names:
            choice(group, name, group_options(group, config_dir))
            if names.count(name) > 1:
                raise InputError(f"solver names {name} twice.")


def _run_hydra(words: list[str], config_dir: Path | None) -> DictConfig:
    if config_dir:
        location = QuotedString(f"file://{config_dir.resolve()}", Quote.single).with_quotes()
        words = [*words, f"hydra.searchpath=[{location}]"]
    # `hydra.main` would own the exit code and the working folder, and fails on Python 3.14.
    with (
        _hydra_lock,
        _apart_from_the_callers_hydra(),
        hydra.initialize_config_dir(str(CONF_DIR), version_base="1.3"),
        warnings.catch_warnings(action="ignore"),
    ):
        return hydra.compose("config", words, return_hydra_config=True)


@contextmanager
def _apart_from_the_callers_hydra() -> Iterator[None]:
    """Hydra's state is global, and the program that calls us may be a Hydra application itself."""
    store, instances = ConfigStore.instance(), Singleton._instances
    schemas = store.repo
    kinds: tuple[type, ...] = (GlobalHydra, JobRuntime, VersionBase)
    callers = {kind: instances.pop(kind) for kind in kinds if kind in instances}
    # Hydra would check our config.yaml against any schema that the caller stored under that name.
    store.repo = {name: schemas[name] for name in schemas if name.startswith(("hydra", "_dummy"))}
    try:
        yield
    finally:
        store.repo = schemas
        instances.update(callers)


def _hydra_block(composed: DictConfig) -> Unchecked:
    """Hydra's own settings, without those that record the command line."""
    block = _plain(composed.hydra)
    del block["overrides"], block["runtime"], block["searchpath"], block["job"]["override_dirname"]
    return block


@functools.cache
def _default_hydra_block() -> Unchecked:
    return _hydra_block(_run_hydra([], None))


def _plain(config: DictConfig, **options: bool) -> Any:
    return OmegaConf.to_container(config, **options)  # type: ignore[arg-type]
