"""What was read from a real data set, as a record for the manifest and as lines for the user."""

import math
from typing import Any, NamedTuple

from pydantic import field_validator, model_validator

from svmrepro.common.text import count, listing
from svmrepro.common.validation import Record, choice
from svmrepro.datasets.fold_rules import RULES
from svmrepro.datasets.protocols import Folds, Holdout, LeaveOneOut, Protocol

_ONE_TEST_SET = "A test file gives one set of test rows, so there are no intervals."


class ReadingRules(NamedTuple):
    """The reader's behaviours that changed between releases.

    A saved run is verified and refitted under the rules that it was saved with.
    """

    version: int = 4
    knows_arff_and_kernel_files: bool = True
    drops_row_numbers: bool = True
    ignores_final_full_stop: bool = True
    drops_and_groups_by_identifiers: bool = True
    reads_gaps_as_absent: bool = True
    spreads_lists: bool = True
    keeps_labels_like_007: bool = True
    obeys_declared_roles: bool = True
    chooses_best_sheet: bool = True
    reads_test_file_as_training: bool = True
    prefers_rarer_class: bool = True
    applies_fold_rule_to_test_file: bool = True
    skips_total_row: bool = True


LATEST_RULES = ReadingRules()
_RULES_1 = ReadingRules(1, **dict.fromkeys(ReadingRules._fields[1:], False))
_RULES_2 = _RULES_1._replace(
    version=2,
    knows_arff_and_kernel_files=True,
    drops_row_numbers=True,
    ignores_final_full_stop=True,
)
_RULES_3 = ReadingRules(3, applies_fold_rule_to_test_file=False, skips_total_row=False)
EARLIER_RULES = {1: _RULES_1, 2: _RULES_2, 3: _RULES_3}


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
    stratified, fold_key, fold_column, fold_values
        The rule for the folds: a `dataset.*` key such as `groups`, its column, and the number of
        distinct values in that column.
    features
        The number of feature columns, before one-hot coding.
    label
        The label column's name, or else its position.
    classes
        Each class's label and number of rows. A numeric target has none.
    positive
        The positive class of two. None for more classes, and in a run with `rules` below 3.
    notes, warnings
        Sentences about what the reader guessed, skipped or changed, and about likely mistakes.
    leaks
        The warnings about columns that may give the label away.
    identifiers
        The columns that were left out because they identify or number the rows.
    rules
        The version of the `ReadingRules` by which the data were read.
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
    identifiers: list[str] = []  # noqa: RUF012
    positive: str | None = None
    rules: int
    stratified: bool = True
    fold_key: str = ""
    fold_column: str | None = None
    fold_values: int = 0

    @model_validator(mode="before")
    @classmethod
    def _from_unrecorded_rules(cls, fields: Any) -> Any:
        """Rules 1 and 2 were not recorded. Only rules 2 list the identifiers, as `row_numbers`."""
        if not isinstance(fields, dict) or "rules" in fields:
            return fields
        fields = dict(fields)
        listed = fields.pop("row_numbers", None)
        return {"rules": 1 if listed is None else 2, "identifiers": listed or []} | fields

    @field_validator("fold_key")
    @classmethod
    def _check_fold_key(cls, key: str) -> str:
        return choice("fold_key", key, RULES)

    @property
    def protocol(self) -> Protocol:
        rule = RULES[self.fold_key](self.stratified, self.fold_column)
        if self.test_source:
            # Repeats show how the solver's seed matters, but not how the test rows do.
            return Protocol(
                rule=rule,
                description=self.test_source,
                overlap=math.nan,
                no_intervals=_ONE_TEST_SET,
            )
        if self.test_size:
            return Holdout.of(rule, self.test_size, self.fold_values)
        if self.leave_one_out:
            return LeaveOneOut.of(rule, self.rows)
        return Folds.of(rule, self.folds or 0, self.fold_values)


def describe(summary: DataSummary) -> list[str]:
    """The summary as lines of plain text, without its warnings."""
    if summary.test_rows is None:
        protocol = f"Tested on {summary.protocol.description}, the same for every solver."
    else:
        protocol = f"Tested on {summary.test_source}: {count(summary.test_rows, 'row')}."
    return [*describe_rows(summary), protocol]


def describe_rows(summary: DataSummary) -> list[str]:
    classes = [f"{label} ({size:,})" for label, size in summary.classes]
    return [
        f"Read {summary.source}: {count(summary.rows, 'row')}, "
        f"{count(summary.features, 'feature')}. Label column: {summary.label}.",
        f"{len(classes)} classes: {listing(classes, 30)}." if classes else "The label is a number.",
        *summary.notes,
    ]
