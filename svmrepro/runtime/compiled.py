"""Compiling inner loops with numba, and timing solves without the compiler."""

import hashlib
import inspect
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import is_jitted


def compiled(function: Callable[..., Any], *, any_order: bool = False) -> Any:
    """Compile `function` on first use, releasing the GIL and caching the code where possible."""
    # numba's cache misses an edit to a callee in another file, but it does key on the name.
    for callee in filter(is_jitted, function.__globals__.values()):
        if callee.py_func.__module__ != function.__module__:
            function.__qualname__ += _digest(inspect.getfile(callee.py_func))
    fastmath = {"contract", "reassoc", "nsz"} if any_order else {"contract"}
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(**options)(function)


def compiled_sum(function: Callable[..., Any]) -> Any:
    """Like `compiled`, but sums may be reordered, without which they do not vectorise."""
    return compiled(function, any_order=True)


@cache
def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:6]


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
