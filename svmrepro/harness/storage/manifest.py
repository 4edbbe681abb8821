"""What a result depends on besides its settings: code, package versions and the machine."""

import functools
import hashlib
import os
import platform
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import llvmlite.binding
import numpy as np
import threadpoolctl

from svmrepro.common.hashing import digest
from svmrepro.datasets import Dataset
from svmrepro.harness.plan import Setting
from svmrepro.harness.recipes import locate, targets_of
from svmrepro.harness.storage.run_folder import FORMAT_VERSION
from svmrepro.locations import PACKAGE_DIR

_NUMERICAL_PACKAGES = ("svmrepro", "numpy", "scipy", "scikit-learn", "numba")
# The parts of this package that an outcome does not pass through.
_NOT_NUMERICAL = ("report", "config", "cli", "__main__")
_SHORT_HASH = 16


def setting_key(setting: Setting, dataset: Dataset, seed: int) -> str:
    """Equal keys and equal repeat numbers mean equal outcomes, times aside."""
    return digest(
        {
            "setting": [setting.solver, setting.recipe, setting.from_sweep],
            "seed": seed,
            "data": dataset.fingerprint,
            "code": code_versions(targets_of(setting.recipe)),
        }
    )


def code_versions(targets: Iterable[str]) -> dict[str, str]:
    """A version or a hash for each piece of code that the outcomes of `targets` pass through."""
    return _own_code() | {target: outside_code(target) for target in targets}


@functools.cache
def this_machine() -> dict[str, str]:
    """What a worker adds to each outcome.

    `machine` describes the CPU for a reader. Where `numerics` is equal too, so are the last bits.
    """
    instructions = [
        llvmlite.binding.get_host_cpu_features().flatten(),
        os.environ.get("NUMBA_CPU_NAME"),
        np.show_config(mode="dicts").get("SIMD Extensions"),
        sorted({library.get("architecture", "") for library in _blas_libraries()}),
    ]
    numerics = digest([_own_code(), _blas(), platform.libc_ver(), instructions])
    return {"machine": cpu_name(), "numerics": numerics[:_SHORT_HASH]}


def make_manifest(config: dict, dataset: Dataset, paper: dict, outcomes: list[dict]) -> dict:
    packages = {_top_package(target) for target in targets_of(config["solver"])}
    outside = packages - {"svmrepro", "sklearn"}

    def distinct(key: str) -> list[str]:
        return sorted({outcome[key] for outcome in outcomes if key in outcome})

    return {
        "format_version": FORMAT_VERSION,
        "versions": {
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _NUMERICAL_PACKAGES},
            **{name: _module_version(name) for name in sorted(outside)},
        },
        "code": digest(code_versions(targets_of(config["solver"])))[:_SHORT_HASH],
        "cpu": cpu_name(),
        "blas": _blas(),
        "machines": distinct("machine"),
        "numerics": distinct("numerics"),
        "data_hashes": {config["dataset"]["name"]: dataset.fingerprint},
        "data": dataset.summary(),
        "paper": paper,
    }


@functools.cache
def _own_code() -> dict[str, str]:
    sources = [
        path
        for path in sorted(PACKAGE_DIR.rglob("*.py"))
        if path.relative_to(PACKAGE_DIR).parts[0].removesuffix(".py") not in _NOT_NUMERICAL
    ]
    versions = {name: metadata.version(name) for name in _NUMERICAL_PACKAGES}
    return versions | {"svmrepro source": _hash_files(sources)}


@functools.cache
def outside_code(target: str) -> str:
    """The version of the target's package, and the file that defines it, which may be edited."""
    source = getattr(sys.modules[locate(target).__module__], "__file__", None)
    source_hash = _hash_files([Path(source)] if source else [])
    return f"{source_hash} (version {_module_version(_top_package(target))})"


def _top_package(target: str) -> str:
    return locate(target).__module__.partition(".")[0]


def _module_version(name: str) -> str:
    return str(getattr(sys.modules[name], "__version__", "unknown"))


def _hash_files(paths: Iterable[Path]) -> str:
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in paths])[:_SHORT_HASH]


def cpu_name() -> str:
    # On Linux, platform.processor() gives the architecture at best.
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    name = names[0] if names else platform.processor() or platform.machine()
    # Virtual machines give one name to several generations of processor.
    return f"{name} ({llvmlite.binding.get_host_cpu_name()})"


def _blas() -> str:
    names = {f"{library['internal_api']} {library['version']}" for library in _blas_libraries()}
    return ", ".join(sorted(names)) or "unknown"


def _blas_libraries() -> list[dict]:
    return [library for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas"]
