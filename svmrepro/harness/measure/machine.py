"""The processor and the BLAS that a trial runs on."""

import functools
import os
import platform
from pathlib import Path

from svmrepro.common.hashing import digest
from svmrepro.harness.code_versions import own_code


@functools.cache
def this_machine() -> dict[str, str]:
    """The fields of an `Outcome` that say where it was measured.

    `machine` and `blas` are for a reader. `numerics` is a hash of all that decides how numbers are
    rounded, so two trials with the same hash agree to the last bit.
    """
    import llvmlite.binding
    import numpy as np
    import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, whichever solver ran first)
    import threadpoolctl

    libraries = [found for found in threadpoolctl.threadpool_info() if found["user_api"] == "blas"]
    names = {f"{library['internal_api']} {library['version']}" for library in libraries}
    blas = ", ".join(sorted(names)) or "unknown"
    instructions = [
        llvmlite.binding.get_host_cpu_features().flatten(),
        os.environ.get("NUMBA_CPU_NAME"),
        np.show_config(mode="dicts").get("SIMD Extensions"),
        sorted({library.get("architecture", "") for library in libraries}),
    ]
    numerics = digest([own_code(), blas, platform.libc_ver(), instructions])[:16]
    return {"machine": cpu_name(), "blas": blas, "numerics": numerics}


def cpu_name() -> str:
    import llvmlite.binding

    # On Linux, platform.processor() gives the architecture at best.
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    name = names[0] if names else platform.processor() or platform.machine()
    # Virtual machines give one name to several generations of processor.
    return f"{name} ({llvmlite.binding.get_host_cpu_name()})"
