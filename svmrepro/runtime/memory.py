"""Refusing a problem before it exhausts the memory."""

import mmap
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from svmrepro.errors import TooLargeError

_ALWAYS_FITS = 2**26
_WORTH_ASKING = 2**28  # `available_bytes` takes a millisecond, which a small fit would notice
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def available_bytes() -> int:
    """The least of the machine's free memory, the cgroups' limits and `ulimit -v` or `-d`."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    if psutil.LINUX:
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit = process.rlimit(resource)[0]
            if limit != psutil.RLIM_INFINITY:
                room.append(limit - taken)
        room += [limit - used.rss for limit in _cgroup_limits()]
    return max(0, min(room))


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's cgroup and of all above it. SLURM and systemd nest theirs."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, own = line.split(":", 2)
        # Version 2 of cgroups names no controller. Version 1 has a tree for each.
        file = "memory.limit_in_bytes" if controllers else "memory.max"
        for group in (Path(own.lstrip("/")), *Path(own.lstrip("/")).parents):
            path = _CGROUP_ROOT / controllers / group / file
            if os.access(path, os.R_OK) and (limit := path.read_text().strip()).isdigit():
                yield int(limit)


def affordable(n_floats: int, share: float) -> int:
    """`n_floats`, or as many float64 values as fill this share of the available memory if fewer."""
    if 8 * n_floats <= _ALWAYS_FITS:
        return n_floats
    if 8 * n_floats <= _WORTH_ASKING:
        # Mapping the memory fails under a `ulimit` on addresses, yet allocates nothing.
        with suppress(OSError), mmap.mmap(-1, int(8 * n_floats / share), access=mmap.ACCESS_COPY):
            return n_floats
    return min(n_floats, int(share * available_bytes() / 8))


def require_memory(n_floats: float, purpose: str, way_out: str) -> None:
    """Raise `TooLargeError` unless `n_floats` more float64 values fit."""
    needed = 8 * n_floats
    if needed > _ALWAYS_FITS and needed + _ALWAYS_FITS > (available := available_bytes()):
        raise TooLargeError(
            f"{purpose} needs {needed / 2**30:,.2f} GiB of memory, and "
            f"{available / 2**30:,.2f} GiB is available. {way_out}"
        )
