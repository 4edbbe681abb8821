"""Versions and hashes of the code that an outcome depends on."""

import functools
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from svmrepro.common.hashing import checksum
from svmrepro.harness.recipes import locate
from svmrepro.locations import PACKAGE_DIR

_NUMERICAL_PACKAGES = ("svmrepro", "numpy", "scipy", "scikit-learn", "numba")
# The modules that can change a trial's outcome. An edit to one of them retrains stored trials.
NUMERICAL_MODULES = (
    "__init__.py",
    "columns/*.py",
    "common/hashing.py",
    "datasets/**/*.py",
    "estimators/**/*.py",
    "harness/measure/*.py",
    "harness/plan.py",
    "harness/recipes.py",
    "kernels/**/*.py",
    "runtime/**/*.py",
    "solvers/**/*.py",
)


def code_versions(targets: Iterable[str]) -> dict[str, str]:
    """A version or a hash for our own code, and for each class that `targets` names."""
    return own_code() | {target: outside_code(target) for target in targets}


def package_versions(targets: Iterable[str]) -> dict[str, str]:
    """The versions of the numerical packages, and of those that define `targets`."""
    outside = sorted(set(map(_package_of, targets)) - {"svmrepro", "sklearn"})
    versions = {name: metadata.version(name) for name in _NUMERICAL_PACKAGES}
    return versions | {name: _imported_version(name) for name in outside}


@functools.cache
def own_code() -> dict[str, str]:
    sources = sorted(path for pattern in NUMERICAL_MODULES for path in PACKAGE_DIR.glob(pattern))
    return package_versions([]) | {"svmrepro source": _hash_files(sources)}


@functools.cache
def outside_code(target: str) -> str:
    """A hash of the file that defines the class, which a user may edit, and its package version."""
    source = getattr(sys.modules[locate(target).__module__], "__file__", None)
    source_hash = _hash_files([Path(source)] if source else [])
    return f"{source_hash} (version {_imported_version(_package_of(target))})"


def _package_of(target: str) -> str:
    return locate(target).__module__.partition(".")[0]


def _imported_version(package: str) -> str:
    return str(getattr(sys.modules[package], "__version__", "unknown"))


def _hash_files(paths: Iterable[Path]) -> str:
    return checksum(b"\0".join(path.read_bytes() for path in paths))
