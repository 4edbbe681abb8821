"""The axes of a sweep: the parameters whose values tell one solver's settings apart.

Each axis is a column of the tables: C, the kernel's width as `sigma2` or as `gamma`,
`param_NAME` for each parameter that the key `grid` sweeps, and `train_size`.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

PARAMETER_PREFIX = "param_"
# The columns that hold what a search chose in a trial.
CHOSEN_PREFIX = "chosen_"


class Axis(NamedTuple):
    """One swept parameter.

    Attributes
    ----------
    column, symbol : str
        Its name in CSV files, and in reports and figures.
    logarithmic : bool
        Whether figures always draw it on a logarithmic scale.
    key : str
        The configuration key that lists its values.
    converted : tuple of str, or None
        The column and the symbol of the value that the estimator takes, if that is another.
    """

    column: str
    symbol: str
    logarithmic: bool
    key: str = "grid"
    converted: tuple[str, str] | None = None

    @property
    def name(self) -> str:
        """The column without its prefix."""
        return self.column.removeprefix(PARAMETER_PREFIX)

    def convert(self, value: Any) -> Any:
        """The value that the estimator takes."""
        return other_width(value) if self.converted else value


PENALTY = Axis("C", "C", True, "C")
SIGMA2 = Axis("sigma2", "σ²", True, "kernel.sigma2", converted=("gamma", "γ"))
GAMMA = Axis("gamma", "γ", True, "kernel.gamma")
# The share of the training rows. It is no parameter of a solver, so nothing ever chooses its value.
TRAIN_SIZE = Axis("train_size", "training share", False, "train_size")
# In the order of the columns. Down a table, the first axis changes fastest.
AXES = (PENALTY, SIGMA2, GAMMA, TRAIN_SIZE)


def other_width(width: Any) -> Any:
    """Turn σ² into γ, or γ into σ². Each is 1 / (2 × the other)."""
    return 1 / (2 * width)


def axis(column: str) -> Axis:
    """The axis of a column that `axis_columns` returned."""
    by_column = {known.column: known for known in AXES}
    return by_column.get(column) or Axis(column, column.removeprefix(PARAMETER_PREFIX), False)


def axis_columns(table: Iterable) -> list[str]:
    """The columns that hold an axis. Takes a DataFrame, or the names of its columns.

    If a table has both `sigma2` and `gamma`, only `sigma2` is an axis, since `gamma` follows from
    it.
    """
    columns = list(table)
    width = SIGMA2 if SIGMA2.column in columns else GAMMA
    known = [known.column for known in (PENALTY, width) if known.column in columns]
    swept = [column for column in columns if str(column).startswith(PARAMETER_PREFIX)]
    return known + swept + [TRAIN_SIZE.column] * (TRAIN_SIZE.column in columns)


def setting_columns(table: Iterable) -> list[str]:
    """The columns that together identify a setting."""
    return ["solver", *axis_columns(table)]
