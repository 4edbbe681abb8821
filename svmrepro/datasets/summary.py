"""What was read from a real data set, as a record for the manifest and as lines for the user."""

from svmrepro.common.text import count, listing
from svmrepro.common.validation import Record


class DataSummary(Record):
    """The `data` field of a run's manifest.

    Attributes
    ----------
    source, rows
        The name of the file or of the bundled data set, and the number of its rows that are used.
    test_source, test_rows
        The same for the test file. Without one they are None.
    folds, leave_one_out, test_size
        The protocol. Leave-one-out has a fold for each row, and a holdout or a test file has none.
    features
        The number of feature columns, before one-hot coding.
    label
        The label column's name, or else its position.
    classes
        Each class's label and number of rows.
    notes, warnings
        Sentences about what the reader guessed, skipped or changed, and about likely mistakes.
    leaks
        The warnings about columns that may give the label away.
    row_numbers
        The columns that were left out for numbering the rows. None in a run of the first release.
    axes
        The features' names, if there are just two numeric ones and so the data can be plotted.
    """

    source: str
    test_source: str | None
    rows: int
    test_rows: int | None
    features: int
    label: str
    classes: list[tuple[str, int]]
    folds: int | None
    notes: list[str]
    warnings: list[str]
    axes: tuple[str, str] | None
    leave_one_out: bool = False
    test_size: float | None = None
    leaks: list[str] = []  # noqa: RUF012 (pydantic copies a default)
    row_numbers: list[str] | None = None

    @property
    def overlap(self) -> float:
        """Test rows ÷ training rows, where repeats reuse the same rows, and otherwise 0."""
        if self.test_size:
            return self.test_size / (1 - self.test_size)
        return 1 / (self.folds - 1) if self.folds else 0

    @property
    def protocol(self) -> str:
        """What the solvers are tested on, in words."""
        if self.test_source:
            return self.test_source
        if self.test_size:
            return f"stratified holdouts of {100 * self.test_size:g}% of the rows"
        if self.leave_one_out:
            return "each row in turn (leave-one-out)"
        return f"{self.folds} stratified folds"


def describe(summary: DataSummary) -> list[str]:
    """The summary as lines of plain text, without its warnings."""
    classes = [f"{label} ({size:,})" for label, size in summary.classes]
    if summary.test_rows is None:
        protocol = f"Tested on {summary.protocol}, the same for every solver."
    else:
        protocol = f"Tested on {summary.test_source}: {count(summary.test_rows, 'row')}."
    return [
        f"Read {summary.source}: {count(summary.rows, 'row')}, "
        f"{count(summary.features, 'feature')}. Label column: {summary.label}.",
        f"{len(classes)} classes: {listing(classes, 30)}.",
        *summary.notes,
        protocol,
    ]
