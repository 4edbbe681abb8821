"""The confusion matrix of each solver's best setting."""

import pandas as pd

from svmrepro.analysis.sweep import Analysis
from svmrepro.datasets.base import label_key
from svmrepro.report import wording
from svmrepro.report.document import Block, Row, Table

# Past this many classes a matrix is wider than a page, and the commonest errors are listed.
_MOST_CLASSES, _MOST_ERRORS = 15, 10


def confusion_tables(analysis: Analysis) -> list[Block]:
    if (confusions := analysis.best_confusions) is None:
        return []
    labels = sorted({*confusions["label"], *confusions["predicted"]}, key=_numbers_first)
    counted = "Test samples" + ", summed over all repeats" * (analysis.repeats > 1)
    tables: list[Block] = []
    for best in analysis.best.to_dict("records"):
        counts = confusions[confusions["solver"] == best["solver"]]
        if len(labels) <= _MOST_CLASSES:
            caption = f"Confusion matrix of {wording.setting(best)}"
            note = f"{counted}. A row is a true class, and a column the predicted one."
            tables.append(_matrix(counts, labels, caption, note))
        else:
            caption = f"The most frequent confusions of {wording.setting(best)}"
            tables.append(_errors(counts, caption, f"{counted}. confusions.csv has the rest."))
    return tables


def _matrix(counts: pd.DataFrame, labels: list[str], caption: str, note: str) -> Table:
    matrix = counts.pivot_table("count", "label", "predicted", aggfunc="sum", fill_value=0)
    matrix = matrix.reindex(index=labels, columns=labels, fill_value=0).to_numpy(int)
    rows = [
        Row([label, *(f"{n:,}" for n in row), _recall(row[place], row.sum())], bold={place + 1})
        for place, (label, row) in enumerate(zip(labels, matrix, strict=True))
    ]
    return Table(caption, ["True class", *labels, "Recall (%)"], [rows], note=note)


def _errors(counts: pd.DataFrame, caption: str, note: str) -> Table:
    errors = counts[counts["label"] != counts["predicted"]].nlargest(_MOST_ERRORS, "count")
    rows = [Row([e["label"], e["predicted"], f"{e['count']:,}"]) for e in errors.to_dict("records")]
    rows = rows or [Row([wording.MISSING, wording.MISSING, "0"])]
    return Table(caption, ["True class", "Predicted", "Samples"], [rows], 2, note)


def _recall(correct: int, tested: int) -> str:
    return wording.fixed(100 * correct / tested, 1) if tested else wording.MISSING


def _numbers_first(label: str) -> tuple:
    key = label_key(label)
    return isinstance(key, str), key, label
