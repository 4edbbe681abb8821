"""The lines that `verbose=True` prints."""

import math
import time

_SECONDS_BETWEEN_UPDATES = 1.0


class Progress:
    """Prints the stages of a fit with the time since it began. Without a name, it is silent."""

    def __init__(self, name: str = "") -> None:
        self._name, self._started, self._printed = name, time.perf_counter(), -math.inf

    def say(self, text: str) -> None:
        if self._name:
            self._printed = time.perf_counter()
            print(f"[{self._name} {self._printed - self._started:.1f} s] {text}", flush=True)

    def update(self, text: str) -> None:
        """Like `say`, for a step of a loop. Steps that follow each other quickly are skipped."""
        if self._name and time.perf_counter() - self._printed >= _SECONDS_BETWEEN_UPDATES:
            self.say(text)


SILENT = Progress()
