"""Versions and hashes of the code that an outcome depends on."""

import ast
import functools
import importlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import metadata, util
from importlib.machinery import PathFinder
from pathlib import Path

from svmrepro.common.hashing import checksum, digest
from svmrepro.harness.recipes import locate
from svmrepro.locations import PACKAGE_DIR

_NUMERICAL_PACKAGES = ("svmrepro", "numpy", "scipy", "scikit-learn", "numba")
# These are known by `own_code`, so their files are not searched for imports.
_KNOWN_MODULES = {*_NUMERICAL_PACKAGES, "sklearn", "__main__", *sys.stdlib_module_names}
# The modules that can change a trial's outcome. An edit to one of them retrains stored trials.
NUMERICAL_MODULES = (
    "__init__.py",
    "columns/*.py",
    "common/hashing.py",
    "datasets/**/*.py",
    "estimators/**/*.py",
    "harness/measure/*.py",
    "harness/plan.py",
    "harness/predictions.py",
    "harness/randomness.py",
    "harness/recipes.py",
    "kernels/**/*.py",
    "runtime/**/*.py",
    "solvers/**/*.py",
)

# For each class that was hashed, the file and the checksum of each module that it depends on.
_hashed: dict[str, dict[str, tuple[Path, str]]] = {}


def code_versions(targets: Iterable[str]) -> dict[str, str]:
    """A version or a hash for our own code, and for each class that `targets` names."""
    return own_code() | {target: outside_code(target) for target in targets}


def package_versions(targets: Iterable[str]) -> dict[str, str]:
    """The versions of the numerical packages, and of those that define `targets`."""
    outside = sorted({_top(locate(target).__module__) for target in targets} - _KNOWN_MODULES)
    versions = {name: _installed_version(name) for name in _NUMERICAL_PACKAGES}
    return versions | {name: _imported_version(name) for name in outside}


@functools.cache
def own_code() -> dict[str, str]:
    sources = sorted(path for pattern in NUMERICAL_MODULES for path in PACKAGE_DIR.glob(pattern))
    source_hash = checksum(b"\0".join(path.read_bytes() for path in sources))
    return package_versions([]) | {"svmrepro source": source_hash}


@functools.cache
def report_code() -> str:
    """A hash of all the code that a report depends on."""
    sources = [checksum(path.read_bytes()) for path in sorted(PACKAGE_DIR.rglob("*.py"))]
    return digest([sources, own_code(), *map(_installed_version, ("matplotlib", "pandas"))])


def outside_code(target: str) -> str:
    """A hash of the files that the class depends on, and the versions of its packages."""
    if target not in _hashed:
        _hashed[target] = _with_checksums(source_files(modules_of(target)))
    packages = sorted(set(map(_top, modules_of(target))) - _KNOWN_MODULES)
    source_hash = digest({name: found for name, (_, found) in _hashed[target].items()})[:16]
    return f"{source_hash} (version {', '.join(map(_imported_version, packages)) or 'unknown'})"


def code_of_modules(modules: Iterable[str]) -> dict[str, list[str]]:
    """The checksum and the package's version of these modules, and of those that they import."""
    return {
        name: [found, _imported_version(_top(name))]
        for name, (_, found) in _with_checksums(source_files(modules)).items()
    }


def forget_edited_modules() -> None:
    """Unload the solver modules that were edited, so that the next sweep imports them again."""
    for files in list(_hashed.values()):
        if not all(
            path.is_file() and checksum(path.read_bytes()) == old for path, old in files.values()
        ):
            forget_modules(name for name, (path, _) in files.items() if not _is_installed(path))


def forget_modules(names: Iterable[str]) -> None:
    """Unload the whole packages of these modules, since a package keeps its modules alive."""
    packages = set(map(_top, names))
    for name in [name for name in sys.modules.copy() if _top(name) in packages]:
        del sys.modules[name]
    importlib.invalidate_caches()
    locate.cache_clear()
    _hashed.clear()


def modules_of(target: str) -> list[str]:
    """The module in which `target` is looked up, and those that define it and its base classes."""
    named = target.replace(":", ".").rpartition(".")[0]
    return [named, *(base.__module__ for base in locate(target).__mro__)]


def source_files(modules: Iterable[str]) -> dict[str, Path]:
    """The files of these modules and of those that they import, at any depth, by module.

    The imports are read from the source, so that one inside a function counts too. They are not
    followed into another installed package.
    """
    waiting = [name for name in modules if _top(name) not in _KNOWN_MODULES]
    own_packages, seen, files = set(map(_top, waiting)), {""}, {}
    while waiting:
        if (name := waiting.pop()) in seen or _top(name) in _KNOWN_MODULES:
            continue
        seen.add(name)
        path = _file_of(name)
        if path and (_top(name) in own_packages or not _is_installed(path)):
            files[name] = path
            waiting += [name.rpartition(".")[0], *_imports(name, path)]
    return files


def _file_of(name: str) -> Path | None:
    """Find a module's file without importing it or its packages."""
    top, *below = name.split(".")
    try:
        spec = util.find_spec(top)
        for part in below:
            places = spec and spec.submodule_search_locations
            spec = PathFinder.find_spec(part, list(places)) if places else None
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.origin and Path(spec.origin).is_file() else None


def _imports(module: str, path: Path) -> Iterator[str]:
    """Each name in an import statement. Some may be those of classes or functions."""
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    # A compiled extension has no source to parse.
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _with_checksums(files: dict[str, Path]) -> dict[str, tuple[Path, str]]:
    return {name: (path, checksum(path.read_bytes())) for name, path in files.items()}


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _top(module: str) -> str:
    return module.partition(".")[0]


_installed_version = functools.cache(metadata.version)


def _imported_version(package: str) -> str:
    return str(getattr(sys.modules.get(package), "__version__", "unknown"))
