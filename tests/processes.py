"""Real processes for the tests of faults. Nothing here waits for a fixed time."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

PATIENCE_SECONDS = 180


def wait_until(condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.005)
    return result


class Process:
    """`python -m ...` in a process group of its own, which ends with the `with` block."""

    def __init__(self, command, folder, **options):
        handle, self._log = tempfile.mkstemp(".log", dir=folder)
        self.popen = subprocess.Popen(
            [sys.executable, "-m", *map(str, command)],
            cwd=folder,
            stdout=handle,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            # A test run in the background would hand down an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
        os.close(handle)
        self.pid = self.popen.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.popen.wait()

    @property
    def printed(self):
        return Path(self._log).read_text(encoding="utf-8")

    def until(self, condition):
        """Wait for something that happens while the process lives."""

        def check():
            assert self.popen.poll() is None, self.printed
            return condition()

        return wait_until(check)

    def exit_code(self):
        return self.popen.wait(PATIENCE_SECONDS)

    def children(self):
        return psutil.Process(self.pid).children(recursive=True)


def have_ended(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(lives, processes))


def hold_after(user_dir, n_fits):
    """Let the solver `probe` make this many fits in all, and make later ones wait."""
    (user_dir / "fits").touch()
    (user_dir / "hold").write_text(str(n_fits))


def release(user_dir):
    hold_after(user_dir, 10**9)


def held(user_dir, at_least=1):
    """The ids of the processes in which a fit waits, once there are enough."""
    pids = [int(path.name.removeprefix("held-")) for path in user_dir.glob("held-*")]
    return pids if len(pids) >= at_least else []


def assert_same_numbers(run, other):
    numbers = (r.trials.drop(columns=["fit_seconds", "solve_seconds"]) for r in (run, other))
    pd.testing.assert_frame_equal(*numbers, check_exact=True)
    if run.boundaries is not None:
        pd.testing.assert_frame_equal(run.boundaries, other.boundaries, check_exact=True)
