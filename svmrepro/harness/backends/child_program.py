"""The program of a `Child`: read a trial, run it within its time, write its outcome, and so on."""

import faulthandler
import gc
import os
import pickle
import time
from contextlib import suppress
from typing import BinaryIO

from numba.core import event

from svmrepro.harness.backends.processes import import_libraries, prepare_worker
from svmrepro.harness.measure.trial import run_trial

_SHORTEST_TIMER_SECONDS, _LONGEST_TIMER_SECONDS = 1e-3, 1e9


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Keep a solver's input and output away from these two streams.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    prepare_worker(os.getppid())
    import_libraries()
    watchdog, imported = _Watchdog(answers), set()
    event.register("numba:compiler_lock", watchdog)
    while requests.peek(1):
        content, trial, timeout = pickle.load(requests)
        if content:
            dataset = pickle.loads(content)
        # Import the solver before its time starts. If that fails, the trial fails and reports it.
        if trial.setting.solver not in imported:
            imported.add(trial.setting.solver)
            with suppress(Exception, SystemExit):
                trial.setting.estimator(trial.random_state)
        watchdog.allow(timeout)
        # The warm-up, which only a process's first trial has, must not use up that trial's time.
        outcome = run_trial(dataset, trial, after_warm_up=watchdog.restart)
        watchdog.allow(None)
        pickle.dump(outcome, answers)
        answers.flush()
        gc.collect(1)


class _Watchdog(event.Listener):
    """Ends this process when its time is up. It first writes a traceback to `file`.

    The parent recognises a timeout by that text, which is not a pickle. faulthandler's timer is a C
    thread that needs no GIL. It is paused while numba compiles.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._compiling = 0
        self.allow(None)

    def allow(self, seconds: float | None) -> None:
        self._allowed = seconds
        self.restart()

    def restart(self) -> None:
        self._set(self._allowed)

    def on_start(self, _: event.Event) -> None:
        if not self._compiling:
            self._left = self._deadline and self._deadline - time.monotonic()
            self._set(None)
        self._compiling += 1

    def on_end(self, _: event.Event) -> None:
        self._compiling -= 1
        if not self._compiling:
            self._set(self._left)

    def _set(self, seconds: float | None) -> None:
        faulthandler.cancel_dump_traceback_later()
        self._deadline: float | None = None
        if seconds is not None:
            self._deadline = time.monotonic() + seconds
            delay = min(max(seconds, _SHORTEST_TIMER_SECONDS), _LONGEST_TIMER_SECONDS)
            faulthandler.dump_traceback_later(delay, file=self._file, exit=True)
