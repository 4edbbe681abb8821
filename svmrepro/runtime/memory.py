"""Refusing a problem before it exhausts the memory."""

from pathlib import Path

import psutil

from svmrepro.errors import TooLargeError

_ALWAYS_FITS = 2**26
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """The least of the machine's free memory, the container's limit and `ulimit -v` or `-d`."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    if psutil.LINUX:
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit = process.rlimit(resource)[0]
            if limit != psutil.RLIM_INFINITY:
                room.append(limit - taken)
        limits = [
            path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.exists()
        ]
        room += [int(limit) - used.rss for limit in limits if limit.isdigit()]
    return max(0, min(room))


def require_memory(n_floats: float, purpose: str, way_out: str) -> None:
    """Raise `TooLargeError` unless `n_floats` more float64 values fit."""
    needed = 8 * n_floats
    if needed > _ALWAYS_FITS and needed + _ALWAYS_FITS > (available := available_bytes()):
        raise TooLargeError(
            f"{purpose} needs {needed / 2**30:,.2f} GiB of memory, and "
            f"{available / 2**30:,.2f} GiB is available. {way_out}"
        )
