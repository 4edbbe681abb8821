"""Sets up the processes that train, and runs trials in a child process that may hang or crash."""

import ctypes
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

import psutil

from svmrepro.harness.measure.outcome import Outcome
from svmrepro.harness.plan import Trial
from svmrepro.runtime.process import ONE_THREAD, prepare_process

_PARENT_POLL_SECONDS = 1
_PR_SET_PDEATHSIG = 1
_CHILD_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from svmrepro.harness.backends.child_program import serve; serve()"
)


class PickledData(NamedTuple):
    """A data set on its way to another process, which unpickles it only if it lacks it."""

    fingerprint: str
    content: Any  # bytes, or an array of them


def prepare_worker(command_pid: int) -> None:
    """Set up a worker of our own. It leaves Ctrl-C to the command, and exits if that dies."""

    # The command need not be this process's parent: a fork server may stand between them.
    def exit_with_command() -> None:
        with suppress(psutil.NoSuchProcess):
            command = psutil.Process(command_pid)
            while command.is_running() and command.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    prepare_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_command, daemon=True).start()
    # That thread stalls while a fit holds the GIL. On Linux, the kernel ends the worker even then.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def import_libraries() -> None:
    import_module("svmrepro.harness.measure.trial")
    for name in ("SVM", "UPSVM"):
        getattr(import_module("svmrepro"), name)
    gc.freeze()


class Child:
    """A process that trains for this one, so that a trial that hangs or crashes ends only it.

    It does not use `multiprocessing`, which forbids children of a daemon such as a Dask worker.
    """

    def __init__(self) -> None:
        self._process: Any = None
        self._fingerprint: str | None = None

    def start(self) -> None:
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-c", _CHILD_PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD,
            start_new_session=True,
        )

    def train(self, data: PickledData, timeout: float | None, trial: Trial) -> Outcome | None:
        """The trial's outcome, or None if the child died."""
        self.start()
        process, answer = self._process, b""
        content = None if data.fingerprint == self._fingerprint else bytes(data.content)
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            pickle.dump((content, trial, timeout), process.stdin)
            process.stdin.flush()
            self._fingerprint = data.fingerprint
            if (answer := process.stdout.peek(1)[:1]) == pickle.PROTO:
                return pickle.load(process.stdout)
        self.stop()
        if timeout and answer not in (b"", pickle.PROTO):
            return Outcome.failure(f"It ran longer than timeout={timeout:g} seconds.")
        return None

    def stop(self) -> None:
        process, self._process, self._fingerprint = self._process, None, None
        if process:
            with suppress(OSError), process:
                # The whole group, since a solver may have started programs of its own.
                process.kill() if os.name == "nt" else os.killpg(process.pid, signal.SIGKILL)
