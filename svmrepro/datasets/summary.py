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
        The same for the test file. Without one they are None; with one, `folds` is None.
    features
        The number of feature columns, before one-hot coding.
    label
        The label column's name, or else its position.
    classes
        Each class's label and number of rows.
    notes, warnings
        Sentences about what the reader guessed, skipped or changed, and about likely mistakes.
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


def describe(summary: DataSummary) -> list[str]:
    """The summary as lines of plain text, without its warnings."""
    classes = [f"{label} ({size:,})" for label, size in summary.classes]
    if summary.test_rows is None:
        protocol = f"Tested on {summary.folds} stratified folds, the same for every solver."
    else:
        protocol = f"Tested on {summary.test_source}: {count(summary.test_rows, 'row')}."
    return [
        f"Read {summary.source}: {count(summary.rows, 'row')}, "
        f"{count(summary.features, 'feature')}. Label column: {summary.label}.",
        f"{len(classes)} classes: {listing(classes, 30)}.",
        *summary.notes,
        protocol,
    ]
