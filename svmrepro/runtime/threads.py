"""The solvers' threads. They use as many as threadpoolctl allows BLAS."""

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
_this_thread = threading.local()


class _Limit:
    """Holds some BLAS libraries to one thread, from the first entry to the last exit."""

    def __init__(self, libraries: list[Any]) -> None:
        self.libraries = libraries
        self._lock = threading.Lock()
        self._entries = 0
        self._counts: list[int] = []

    def __enter__(self) -> list[int]:
        with self._lock:
            if self._entries == 0:
                self._counts = [library.get_num_threads() for library in self.libraries]
                for library, count in zip(self.libraries, self._counts, strict=True):
                    if count != 1:
                        _set_threads(library, 1)
            self._entries += 1
            return self._counts

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entries -= 1
            if self._entries == 0:
                for library, count in zip(self.libraries, self._counts, strict=True):
                    # A limit that another thread has set in the meantime stands.
                    if count != 1 and library.get_num_threads() == 1:
                        _set_threads(library, count)


def _set_threads(library: Any, count: int) -> None:
    # From threadpoolctl 3.8, the public method gives OpenBLAS to the first thread that calls it and
    # ignores all others. Fits in several threads could then not restore the limit, nor could users.
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


def _limits_each_thread(library: Any) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


_libraries = ThreadpoolController().select(user_api="blas").lib_controllers
_process_limit = _Limit([library for library in _libraries if not _limits_each_thread(library)])


def _thread_limit() -> _Limit:
    if not hasattr(_this_thread, "limit"):
        _this_thread.limit = _Limit(list(filter(_limits_each_thread, _libraries)))
    return _this_thread.limit


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield the number of threads that it was allowed before."""
    with _process_limit as shared_counts, _thread_limit() as own_counts:
        yield min(shared_counts + own_counts, default=0) or _threads_of_unseen_blas()


def _threads_of_unseen_blas() -> int:
    """threadpoolctl cannot see Apple's Accelerate, so follow the variables that limit threads."""
    limits = [os.environ.get(name, "") for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")]
    return max(1, min([os.cpu_count() or 1, *map(int, filter(str.isdecimal, limits))]))


def spans(length: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` items that cover `length` items."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Map in order over threads. Keep each item short: after Ctrl-C, those under way run on."""
    if len(items) < 2 or getattr(_this_thread, "is_worker", False):
        yield from map(function, items)
        return
    with serial_blas() as threads:
        yield from start_map(function, items, threads)


def start_map(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Queue all the calls now, inside `serial_blas`. With one thread, each runs when it is read."""
    if threads == 1 or getattr(_this_thread, "is_worker", False):
        return map(function, items)

    def call(item: Item) -> Result:
        with _thread_limit():
            return function(item)

    return _pool(threads, os.getpid()).map(call, items)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Each process has its own pool, since a forked child inherits no threads."""
    return ThreadPoolExecutor(threads, "svmrepro", setattr, (_this_thread, "is_worker", True))


def interruptible(function: Callable[[], Result]) -> Result:
    """Run one long call that releases the GIL, so that Ctrl-C need not wait for it."""
    outcome: Future[Result] = Future()
    counts = [(library, library.get_num_threads()) for library in _thread_limit().libraries]

    def call() -> None:
        try:
            for library, count in counts:  # a new thread does not inherit its caller's limit
                _set_threads(library, count)
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=call, daemon=True, name=_LONG_CALL).start()
    return outcome.result()


@atexit.register
def _wait_for_abandoned_calls() -> None:
    """Let interrupted calls finish, since OpenBLAS hangs if it is unloaded while in use.

    A script that ends with an uncaught Ctrl-C unloads nothing, and so need not wait.
    """
    interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    if hasattr(sys, "ps1") or not interrupted:
        for thread in threading.enumerate():
            if thread.name == _LONG_CALL:
                thread.join()
