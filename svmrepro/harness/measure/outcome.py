"""The record of one trial, as a worker returns it and the store keeps it."""

from dataclasses import dataclass, field
from typing import Any, Self, TypedDict

from svmrepro.common.text import printable

FAILED = "failed"


class Contour(TypedDict):
    """One polyline, along which the decision function equals `level`."""

    level: int
    points: list[list[float]]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What one trial measured. A failed trial has an `error` and no numbers.

    The fields up to `n_support` are columns of trials.csv, where they follow the task's scores.

    Attributes
    ----------
    scores : dict
        The scores that the task always records, and the sweep's metrics, by column.
    parts : list of dict
        The same on parts of the test rows, where repeats share those rows. See `part_scores`.
    chosen : dict
        What a search chose, by column.
    n_skipped : int or None
        The settings that tuning could not choose, because they failed on an inner fold.
    confusion : list
        The test set's confusion matrix, as the true label, the predicted label and their count.
    coefficients : dict
        w1, w2, ... and b, for a small linear binary classifier.
    score_denominators : dict
        For each score, a number n such that one changed prediction moves it by at most 100 / n.
    boundaries : list of Contour
        Traced in the first repeat, if there are two features.
    predictions : bytes
        For real data, as predictions.py packs them. They are large, so only the store keeps them.
    machine, blas, numerics : str
        Where the trial ran. See `this_machine`.
    """

    fit_seconds: float | None = None
    solve_seconds: float | None = None
    status: str
    n_iter: int | None = None
    n_support: int | None = None
    error: str | None = None
    scores: dict[str, float] = field(default_factory=dict)
    parts: list[dict[str, float]] = field(default_factory=list)
    chosen: dict[str, Any] = field(default_factory=dict)
    n_skipped: int | None = None
    confusion: list[list] = field(default_factory=list)
    coefficients: dict[str, float] = field(default_factory=dict)
    score_denominators: dict[str, int] = field(default_factory=dict)
    boundaries: list[Contour] = field(default_factory=list)
    predictions: bytes = b""
    machine: str | None = None
    blas: str | None = None
    numerics: str | None = None

    @classmethod
    def failure(cls, error: str) -> Self:
        return cls(status=FAILED, error=printable(error, keep="\n"))

    def columns(self) -> dict[str, Any]:
        """This trial's cells in trials.csv, by column."""
        cells = {name: getattr(self, name) for name in MEASURED_COLUMNS}
        cells |= self.scores | self.chosen
        cells |= {"n_skipped": self.n_skipped} if self.n_skipped else {}
        return cells | self.coefficients | ({"error": self.error} if self.error else {})


_FIELDS = list(Outcome.__annotations__)
MEASURED_COLUMNS = _FIELDS[: _FIELDS.index("error")]
