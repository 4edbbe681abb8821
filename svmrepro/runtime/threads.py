"""Our own threads, as many as threadpoolctl allows BLAS."""

import atexit
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_LONG_CALL = "svmrepro long call"
_lock = threading.Lock()
_holders = 0
_saved_counts: list[int] = []
_this_thread = threading.local()


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield the number that it was allowed before.

    The limit is process-wide, so fits in several threads share it and the last one restores it.
    """
    global _holders
    libraries = _blas_libraries()
    with _lock:
        if _holders == 0:
            _saved_counts[:] = [library.get_num_threads() for library in libraries]
            for library in libraries:
                library.set_num_threads(1)
        _holders += 1
    try:
        yield min(_saved_counts, default=1)
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                for library, count in zip(libraries, _saved_counts, strict=True):
                    library.set_num_threads(count)


def spans(length: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` items that cover `length` items."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Map in order over threads. Keep each item short: after Ctrl-C, those under way run on."""
    if len(items) < 2 or getattr(_this_thread, "is_worker", False):
        yield from map(function, items)
        return
    with serial_blas() as threads:
        if threads == 1:
            yield from map(function, items)
            return
        yield from _pool(threads, os.getpid()).map(function, items)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool a process, since a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(threads, "svmrepro", setattr, (_this_thread, "is_worker", True))


def interruptible(function: Callable[[], Result]) -> Result:
    """Run one long call that releases the GIL, so that Ctrl-C need not wait for it."""
    outcome: Future[Result] = Future()

    def call() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=call, daemon=True, name=_LONG_CALL).start()
    return outcome.result()


@atexit.register
def _wait_for_abandoned_calls() -> None:
    """OpenBLAS hangs if it is unloaded in use. A script that dies of Ctrl-C never unloads it."""
    interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    if hasattr(sys, "ps1") or not interrupted:
        for thread in threading.enumerate():
            if thread.name == _LONG_CALL:
                thread.join()
