"""Compiling inner loops with numba, and timing solves without the compiler."""

import hashlib
import inspect
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import is_jitted


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that creates no arrays, without numba's reference counting."""
    return _compile(function, fastmath={"contract"}, _nrt=False)


def inlined(function: Callable[..., Any]) -> Any:
    """Like `compiled`, for a function whose many array arguments cost more to pass than it does."""
    return _compile(function, fastmath={"contract"}, _nrt=False, forceinline=True)


def compiled_sum(function: Callable[..., Any]) -> Any:
    """Like `compiled`, but sums may be reordered, without which they do not vectorise."""
    return _compile(function, fastmath={"contract", "reassoc", "nsz"}, _nrt=False)


def compiled_with_arrays(function: Callable[..., Any]) -> Any:
    """Like `compiled`, for a function that creates arrays."""
    return _compile(function, fastmath={"contract"}, _nrt=True)  # or it would follow its caller


def compiled_inner(function: Callable[..., Any]) -> Any:
    """Like `compiled`, and quicker to compile, for a function that Python must never call."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return _compile(function, fastmath={"contract"}, _nrt=False, **wrappers)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, releasing the GIL and caching the code where possible."""
    # numba's cache misses an edit to a callee in another file, so their hash goes into the name.
    function.__qualname__ += _digest(frozenset(_other_files(function)))
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        dispatcher._cache = _ForgivingCache(function)
    return dispatcher


class _ForgivingCache(FunctionCache):
    """numba's cache, except that a damaged file or a full disk costs only a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # an empty index lets the new code be saved
            return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, code)


def _other_files(function: Callable[..., Any]) -> set[str]:
    """The files of the compiled functions that this one's module imports, directly or not."""
    files = set()
    for callee in filter(is_jitted, function.__globals__.values()):
        if callee.py_func.__module__ != function.__module__:
            files |= {inspect.getfile(callee.py_func), *_other_files(callee.py_func)}
    return files


@cache
def _digest(paths: frozenset[str]) -> str:
    contents = b"".join(Path(path).read_bytes() for path in sorted(paths))
    return "_" + hashlib.sha256(contents).hexdigest()[:8] if paths else ""


class _CompilerClock(event.Listener):
    """Adds up the time during which any thread compiles or loads compiled code."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0
        self._lock = threading.Lock()

    def on_start(self, event: Any) -> None:
        with self._lock:
            if self._depth == 0:
                self._started = time.perf_counter()
            self._depth += 1

    def on_end(self, event: Any) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self.seconds += time.perf_counter() - self._started


_compiler = _CompilerClock()
event.register("numba:compiler_lock", _compiler)


def clock() -> float:
    """Seconds on a clock that stands still while numba compiles."""
    return time.perf_counter() - _compiler.seconds
