"""What a caller asks of a solve, and the work that the solve has done."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event

import numpy as np
from numpy import ndarray

from svmrepro.runtime.memory import affordable

# The most of the available memory that a cache takes, whatever its size was set to. A shrunken
# problem and the block solver need room beside it.
SHARE_OF_MEMORY = 0.4


@dataclass(frozen=True)
class Options:
    """How to solve. None stands for an automatic choice."""

    selection: str = "second_order"
    working_set_size: int | None = None
    tol: float = 1e-3
    max_steps: int | None = None
    cache_megabytes: float = 200
    libsvm_path: bool = False  # with an indefinite kernel, reach the local optimum of LIBSVM
    shrinking: bool = True  # LIBSVM's setting, on which that optimum depends
    # Without this, the gradient may have single precision where that cannot affect the gap.
    whole_gradient: bool = False
    route: str | None = None  # the name of a route of `solve.py`, to take wherever it can be taken

    def is_default(self) -> bool:
        """Whether the choice of steps is left to the solver, which may then take any route."""
        return self.selection == "second_order" and self.working_set_size is None

    def cache_floats(self, n_samples: int, share_of_memory: float = SHARE_OF_MEMORY) -> int:
        """How many float64 values the cache may hold in a problem of this size."""
        asked = int(self.cache_megabytes * 2**20 / 8)
        # More than a few kernel matrices are never used, and so need not be available.
        usable = min(asked, 4 * n_samples**2)
        granted = affordable(usable, share_of_memory)
        return asked if granted == usable else granted

    def step_limit(self, n_samples: int) -> int:
        """`max_steps`, or by default a limit that is lower where each step costs more."""
        few = self.selection == "max_gain" or 2 < (self.working_set_size or 0) < 32
        automatic = max(10**5 if few else 5 * 10**6, 100 * n_samples)
        return automatic if self.max_steps is None else self.max_steps


@dataclass(slots=True)
class Control:
    """The limits of one solve, and the work that it has done."""

    options: Options
    cache_floats: int
    max_steps: int
    ceiling: float = np.inf  # as in `Problem`
    is_indefinite: bool = False
    cancelled: Event | None = None  # stops a solve in a thread that Ctrl-C does not reach
    steps: int = 0
    diverged: bool = False
    # The entries of K computed: an array, so that compiled code can add to it.
    evaluations: ndarray = field(default_factory=lambda: np.zeros(1, dtype=int))

    def steps_left(self) -> int:
        """How many more steps may be taken."""
        return 0 if self.diverged else max(0, self.max_steps - self.steps)

    def slice_of_steps(self, n_rows: int) -> int:
        """Steps to take before returning to Python, where Ctrl-C is noticed."""
        return min(self.steps_left(), max(16, 2**21 // n_rows))

    @contextmanager
    def at_most(self, steps: int) -> Iterator[None]:
        """Allow only so many more steps, for a while."""
        limit, self.max_steps = self.max_steps, min(self.max_steps, self.steps + steps)
        yield
        self.max_steps = limit

    def record(self, steps: int, beta: ndarray) -> None:
        """Count steps, and stop the solve if a multiplier has reached the ceiling or is NaN."""
        self.steps += steps
        if self.ceiling < np.inf and not np.abs(beta).max() < self.ceiling:
            self.diverged = True
        if self.cancelled is not None and self.cancelled.is_set():
            raise CancelledError
