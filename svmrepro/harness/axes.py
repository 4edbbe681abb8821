"""The axes of a sweep: the parameters whose values tell one solver's settings apart.

Each axis is a column of the tables. To add one, add it to `AXES`.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from svmrepro.harness.recipes import C_PARAMETER, Recipe
from svmrepro.harness.settings import SweepConfig

PARAMETER_PREFIX = "param_"


class Axis(NamedTuple):
    """One swept parameter.

    Attributes
    ----------
    column, symbol : str
        Its name in CSV files, and in reports and figures.
    logarithmic : bool
        Whether figures draw it on a logarithmic scale.
    key : str
        The configuration key that lists its values.
    values : callable
        Takes the configuration, and returns those values, or None if it has none.
    parameter : callable
        Takes a solver's recipe, and returns the name of the estimator's parameter that the axis
        sets, or None if the solver ignores it.
    convert : callable
        Turns a value of the axis into that parameter's value.
    converted : tuple of str, or None
        The column and the symbol of the converted value, where it differs from the axis's own.
    """

    column: str
    symbol: str
    logarithmic: bool
    key: str = ""
    values: Callable[[SweepConfig], Sequence | None] = lambda config: None
    parameter: Callable[[Recipe], str | None] = lambda recipe: None
    convert: Callable[[Any], Any] = lambda value: value
    converted: tuple[str, str] | None = None


# In the order of the columns. Down a table, the first axis changes fastest.
AXES = (
    Axis(
        "C",
        "C",
        logarithmic=True,
        key="C",
        values=lambda config: config.C,
        parameter=lambda recipe: recipe[C_PARAMETER],
    ),
    Axis(
        "sigma2",
        "σ²",
        logarithmic=True,
        key="kernel.sigma2",
        values=lambda config: config.kernel.sigma2,
        parameter=lambda recipe: None if recipe.get("kernel") == "linear" else "gamma",
        convert=lambda sigma2: 1 / (2 * sigma2),
        converted=("gamma", "γ"),
    ),
)


def axis(column: str) -> Axis:
    """The axis of a column that `axis_columns` returned."""
    by_column = {known.column: known for known in AXES}
    return by_column.get(column) or Axis(column, column.removeprefix(PARAMETER_PREFIX), False)


def axis_columns(table: Iterable) -> list[str]:
    """The columns that hold an axis. Takes a DataFrame, or the names of its columns."""
    columns = list(table)
    known = [known.column for known in AXES if known.column in columns]
    return known + [column for column in columns if str(column).startswith(PARAMETER_PREFIX)]


def setting_columns(table: Iterable) -> list[str]:
    """The columns that together identify a setting."""
    return ["solver", *axis_columns(table)]
