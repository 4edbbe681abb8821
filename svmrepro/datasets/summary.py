"""Puts what was read into words."""

from collections.abc import Sequence

_MOST_LISTED = 12


def describe(summary: dict) -> list[str]:
    """The plain-text lines for a `Dataset.summary`, all but its warnings."""
    classes = [f"{label} ({count:,})" for label, count in summary["classes"]]
    if summary["test_source"] is None:
        protocol = f"Tested on {summary['folds']} stratified folds, the same for every solver."
    else:
        protocol = f"Tested on {summary['test_source']}: {counted(summary['test_rows'], 'row')}."
    return [
        f"Read {summary['source']}: {counted(summary['rows'], 'row')}, "
        f"{counted(summary['features'], 'feature')}. Label column: {summary['label']}.",
        f"{len(classes)} classes: {listed(classes, 30)}.",
        *summary["notes"],
        protocol,
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[object], most: int = _MOST_LISTED) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + rest
