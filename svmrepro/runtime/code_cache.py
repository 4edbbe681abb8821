"""Keeping numba's machine code on disk, under a hash of all that it was compiled from.

numba's own cache notices a change only in the file that defines a function, although the machine
code also holds the function's callees and constants. It also writes its index before its data, so
that a failed write leaves the index pointing at older code. This cache has no index: each file's
path says what the file was compiled from.
"""

import hashlib
import multiprocessing
import pickle
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

from svmrepro.common.files import write_file
from svmrepro.common.hashing import digest
from svmrepro.errors import InputError
from svmrepro.locations import PACKAGE_DIR

# Every compiled function, and all that it reads, must lie in one of these.
COMPILED_PACKAGES = ("kernels", "runtime", "solvers")
_FROM_WHEEL = PACKAGE_DIR / "machine_code"
_IN_PACKAGE = PACKAGE_DIR / "__pycache__" / "machine_code"
_SETTINGS: Any = numba.config  # whose attributes are made from the environment


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            yield entry.name.encode() + b"\0" + entry.read_bytes()
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry)


def _hash_sources() -> str:
    package = resources.files("svmrepro")  # unlike a path, this also reads a zip file
    sources = (source for name in COMPILED_PACKAGES for source in _sources(package / name))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:16]


_SOURCE_HASH = _hash_sources()
# The files that this process could write to no folder.
unsaved: list[str] = []


def _folders() -> list[Path]:
    """Where code that is compiled after installation goes: the first of these that allows it."""
    chosen = [Path(_SETTINGS.CACHE_DIR, "svmrepro")] if _SETTINGS.CACHE_DIR else []
    roots = [*chosen, _IN_PACKAGE, Path(user_cache_dir("svmrepro", appauthor=False))]
    return [root / _SOURCE_HASH for root in roots]


class CodeCache(NullCache):
    """One function's machine code. A damaged file or a full disk costs only a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        # numba would refresh the whole context here, which takes 0.3 s and serves only compiling.
        rtsys.initialize(context)
        name = self._file_name(signature, context.codegen())
        for folder in (_FROM_WHEEL / _SOURCE_HASH, *_folders()):
            with suppress(Exception):  # unpickling a damaged file can raise anything
                return CompileResult._rebuild(context, *pickle.loads((folder / name).read_bytes()))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # these are addresses in this process
            return
        with suppress(OSError):
            # After an upgrade under a running process, its modules may be of either version.
            if _hash_sources() == _SOURCE_HASH:
                name = self._file_name(signature, result.codegen)
                _save(name, serialize.dumps(result._reduce()))

    def _file_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        place = function.__module__, function.__qualname__, function.__code__.co_firstlineno
        tools = sys.implementation.cache_tag, numba.__version__
        options = _SETTINGS.BOUNDSCHECK, _SETTINGS.OPT
        key = digest([place, repr((closure, signature, options)), tools, codegen.magic_tuple()])
        return f"{function.__name__}-{key[:24]}.nbc"


def _save(name: str, content: bytes) -> None:
    for folder in _folders():
        with suppress(InputError):
            write_file(folder / name, content)
            # Other installations may share the other folders, and still need their versions.
            if folder.parent == _IN_PACKAGE:
                for outdated in set(_IN_PACKAGE.iterdir()) - {folder}:
                    shutil.rmtree(outdated, ignore_errors=True)
            return
    unsaved.append(name)


@cache
def _announce_compiling() -> None:
    """Explain the wait to someone at a terminal, once, and not from every worker."""
    if multiprocessing.parent_process() is None and sys.stderr and sys.stderr.isatty():
        advice = "`svmrepro compile` does all of it ahead of time."
        print(f"svmrepro is compiling its solvers for first use. {advice}", file=sys.stderr)
