"""What a result depends on besides its settings: code, package versions and the machine."""

import functools
import hashlib
import platform
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import threadpoolctl

from svmrepro.datasets import Dataset
from svmrepro.datasets.base import digest
from svmrepro.harness.folder import FORMAT_VERSION
from svmrepro.harness.plan import Setting
from svmrepro.harness.recipes import TARGET, locate, nested_recipes
from svmrepro.locations import PACKAGE_DIR

_NUMERICAL_PACKAGES = ("numpy", "scipy", "scikit-learn", "numba")
# The parts of this package that an outcome does not pass through.
_NOT_NUMERICAL = ("report", "config", "cli", "__main__")


def setting_key(setting: Setting, dataset: Dataset, seed: int) -> str:
    """Equal keys and equal repeat numbers mean equal outcomes, times aside."""
    targets = [recipe[TARGET] for recipe in nested_recipes(setting.recipe)]
    return digest(
        {
            "setting": [setting.solver, setting.recipe, setting.from_sweep],
            "seed": seed,
            "data": dataset.fingerprint,
            "code": [_own_code(), *map(_outside_code, targets)],
        }
    )


def make_manifest(config: dict, dataset: Dataset, paper: dict) -> dict:
    targets = [recipe[TARGET] for recipe in nested_recipes(config["solver"])]
    outside = {_top_package(target) for target in targets} - {"svmrepro", "sklearn"}
    return {
        "format_version": FORMAT_VERSION,
        "versions": {
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in ("svmrepro", *_NUMERICAL_PACKAGES)},
            **{name: _module_version(name) for name in sorted(outside)},
        },
        "cpu": _cpu(),
        "blas": _blas(),
        "data_hashes": {config["dataset"]["name"]: dataset.fingerprint},
        "data": dataset.summary(),
        "paper": paper,
    }


@functools.cache
def _own_code() -> list[str]:
    sources = [
        path
        for path in sorted(PACKAGE_DIR.rglob("*.py"))
        if path.relative_to(PACKAGE_DIR).parts[0].removesuffix(".py") not in _NOT_NUMERICAL
    ]
    return [_hash_files(sources), *map(metadata.version, _NUMERICAL_PACKAGES)]


@functools.cache
def _outside_code(target: str) -> list[str]:
    """The version of the target's package, and the file that defines it, which may be edited."""
    source = getattr(sys.modules[locate(target).__module__], "__file__", None)
    return [_module_version(_top_package(target)), _hash_files([Path(source)] if source else [])]


def _top_package(target: str) -> str:
    return locate(target).__module__.partition(".")[0]


def _module_version(name: str) -> str:
    return str(getattr(sys.modules[name], "__version__", "unknown"))


def _hash_files(paths: Iterable[Path]) -> str:
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in paths])


def _cpu() -> str:
    # On Linux, platform.processor() gives the architecture at best.
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()


def _blas() -> str:
    libraries = {
        f"{library['internal_api']} {library['version']}"
        for library in threadpoolctl.threadpool_info()
        if library["user_api"] == "blas"
    }
    return ", ".join(sorted(libraries)) or "unknown"
