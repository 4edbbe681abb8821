"""Setting up a process that times fits, so that the command and its workers time them alike."""

import atexit
import ctypes
import gc
import os
import sys

# Read by each library as it loads. They are the only way to limit Apple's Accelerate (VECLIB).
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "BLIS")}
ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"

# Dask sets this for its workers. It makes glibc return freed memory at once.
TRIM_VARIABLE = "MALLOC_TRIM_THRESHOLD_"

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# The highest value to which glibc raises the threshold by itself.
_MMAP_BYTES = 32 * 2**20
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def prepare_process() -> None:
    """Call this before NumPy is imported, and only in a process that belongs to svmrepro."""
    os.environ.update(ONE_THREAD)
    os.environ.pop(TRIM_VARIABLE, None)
    # glibc adapts these thresholds to what the process has freed so far. Left alone, they make
    # the page faults of a fit, and so its time, depend on what ran before it.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, _MMAP_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _MMAP_BYTES)
    # The libraries' objects are many and never garbage. Searching them slows imports and the exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
