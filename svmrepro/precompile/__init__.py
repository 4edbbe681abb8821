"""Compiling every route ahead of time, for `svmrepro compile` and for the wheel."""

import multiprocessing
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from joblib import cpu_count

from svmrepro.errors import InputError
from svmrepro.precompile.fits import FITS
from svmrepro.runtime.code_cache import unsaved

# More processes would mostly compile the same callees side by side.
_MOST_PROCESSES = 4


def compile_all() -> None:
    """Fill the cache of machine code."""
    processes = min(cpu_count(), _MOST_PROCESSES)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        if not all(pool.map(_run, FITS)):
            raise InputError(
                "The compiled code cannot be stored. Set NUMBA_CACHE_DIR to a writable folder "
                "with 30 MB of free space."
            )


def _run(fits: Callable[[], None]) -> bool:
    """Returns whether all that this process has compiled could be stored."""
    with warnings.catch_warnings(action="ignore"):
        fits()
    return not unsaved
