"""Records each solver's grid, so that a report need not import the solver's class."""

from numbers import Real
from typing import Any

from svmrepro.columns.axes import PARAMETER_PREFIX, axis
from svmrepro.columns.cells import Cell, in_order, parse_cell
from svmrepro.common.validation import Record
from svmrepro.harness.measure.search import own_search
from svmrepro.harness.plan import solver_settings
from svmrepro.harness.recipes import to_cell
from svmrepro.harness.settings import SweepConfig

SMALLEST, LARGEST = "smallest", "largest"


class Grid(Record):
    """The values among which a solver's setting is chosen, as text.

    Attributes
    ----------
    axes : dict
        The values on each axis that the solver takes, by column.
    limits : list of str
        The ends past which a parameter has no values, such as "smallest param_p".
    own_search : dict
        The values that the solver tries by itself, by parameter. A distribution has none.
    """

    axes: dict[str, list[str]]
    limits: list[str] = []  # noqa: RUF012 (pydantic copies a default)
    own_search: dict[str, list[str]] = {}  # noqa: RUF012

    @classmethod
    def of(cls, axes: dict[str, list[Cell]], estimator: Any = None) -> "Grid":
        """Without the estimator, its limits are guessed, and no search of its own is known."""
        return cls(
            axes={column: list(map(str, cells)) for column, cells in axes.items() if cells},
            limits=[
                f"{end} {column}"
                for column, cells in axes.items()
                if column.startswith(PARAMETER_PREFIX) and _is_range(cells)
                for end in _limits(estimator, axis(column).name, cells)
            ],
            own_search=_tried_by(estimator),
        )

    @property
    def offers_choice(self) -> bool:
        return any(len(values) > 1 for values in self.axes.values())

    def cells(self, column: str) -> list[Cell]:
        return list(map(parse_cell, self.axes[column]))

    def open_ends(self) -> list[tuple[str, str, Cell]]:
        """Each end past which the grid could go on, with its column and its value."""
        return [
            (end, column, value)
            for column in self.axes
            if _is_range(cells := self.cells(column))
            for end, value in ((SMALLEST, min(cells)), (LARGEST, max(cells)))
            if f"{end} {column}" not in self.limits and value != float("inf")
        ]


def describe_grid(name: str, config: SweepConfig) -> Grid:
    settings = solver_settings(name, config)
    axes = {c: in_order(one.params[c] for one in settings) for c in settings[0].params}
    return Grid.of(axes, settings[0].estimator(random_state=0))


def check_parameters(estimator: Any) -> None:
    """Raise the error that `fit` would raise for a parameter, as far as that can be told."""
    from sklearn.base import BaseEstimator

    # scikit-learn has no public way to check parameters short of fitting. Our estimators override
    # its private check. The one that others inherit needs a table of constraints, which many lack.
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, BaseEstimator) and (
            hasattr(part, "_parameter_constraints")
            or type(part)._validate_params is not BaseEstimator._validate_params
        ):
            part._validate_params()


def _is_range(cells: list[Cell]) -> bool:
    """An axis with one value, or with words such as None for no limit, has no ends."""
    return len(cells) > 1 and all(isinstance(cell, Real) for cell in cells)


def _limits(estimator: Any, parameter: str, cells: list[Any]) -> list[str]:
    """The ends past which the estimator refuses the parameter."""
    low, high, is_whole = min(cells), max(cells), all(isinstance(cell, int) for cell in cells)
    if estimator is None or _accepts(estimator, parameter, object()):
        # The estimator does not check this parameter, so assume a lower limit of 0, or 1 for a
        # count.
        return [SMALLEST] * (low == 0 or (is_whole and low == 1))
    is_count = is_whole and not _accepts(estimator, parameter, low + 0.5)
    steps = [1 if is_count else 1e-6 * (abs(value) or 1) for value in (low, high)]
    beyond = {SMALLEST: low - steps[0], LARGEST: high + steps[1]}
    limits = [end for end, value in beyond.items() if not _accepts(estimator, parameter, value)]
    # Below p = 1, Minkowski's formula is no distance, although scikit-learn takes it.
    return limits + [SMALLEST] * (parameter.rpartition("__")[2] == "p" and low == 1)


def _accepts(estimator: Any, parameter: str, value: Any) -> bool:
    from sklearn.base import clone

    try:
        check_parameters(clone(estimator).set_params(**{parameter: value}))
    except Exception:
        return False
    return True


def _tried_by(estimator: Any) -> dict[str, list[str]]:
    """What SVMCV, UPSVMCV or one of scikit-learn's searches tries, also inside a Pipeline."""
    tried: dict[str, Any] = {}
    for part in (estimator, *(estimator.get_params().values() if estimator is not None else ())):
        lists = {name: getattr(part, listed) for name, listed in own_search(part).items()}
        tried |= {name: values for name, values in lists.items() if values is not None}
        given = getattr(part, "param_grid", None) or getattr(part, "param_distributions", None)
        for grid in given if isinstance(given, list) else [given]:
            tried |= grid if isinstance(grid, dict) else {}
    return {
        name: [str(to_cell(value)) for value in values] if hasattr(values, "__len__") else []
        for name, values in tried.items()
    }
