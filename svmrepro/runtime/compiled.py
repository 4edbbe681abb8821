"""Compiling inner loops with numba, and timing solves without the compiler."""

import threading
import time
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from svmrepro.runtime.code_cache import CodeCache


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
    # Without `_nrt`, numba gives a function its caller's setting.
    return _compile(function, fastmath={"contract"}, _nrt=True)


def compiled_inner(function: Callable[..., Any]) -> Any:
    """Like `compiled`, and quicker to compile, for a function that Python must never call."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return _compile(function, fastmath={"contract"}, _nrt=False, **wrappers)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, releasing the GIL and keeping the machine code on disk."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = CodeCache(function)
    return dispatcher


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
