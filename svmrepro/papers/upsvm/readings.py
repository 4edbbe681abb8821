"""The plain readings of the UPSVM paper's two examples, beside those that give its tables."""

import pandas as pd

from svmrepro.analysis.sweep import Analysis
from svmrepro.analysis.verdicts import VERDICTS
from svmrepro.common.text import count, listing
from svmrepro.papers.agreement import tally
from svmrepro.papers.upsvm.comparison import numeric_cells
from svmrepro.report.document import Block, Paragraph, Row, Section, Table
from svmrepro.report.wording import fixed

# Each example's presets: the reading that we use, then the plain one.
_READINGS = {
    "Example 1": {
        "circles": "uniform radius and angle",
        "circles_by_area": "uniform over the area",
    },
    "Example 2": {"gaussians": "covariance I", "gaussians_as_printed": "covariance 0.5 I"},
}
_EXPLANATION = (
    "The text puts Example 1's points “inside a circle”, and in our copy it gives class 1 of "
    "Example 2 the covariance 0.5 I and quotes a Bayes accuracy of 81.51%. The tables above use "
    "each example's first reading below. The second is the plain one."
)
_WHY = (
    "We depart from the paper's text in two places. We give class 1 of Example 2 the covariance I, "
    "not 0.5 I, because the paper's own 81.51% is the Bayes accuracy under I. We draw Example 1's "
    "points uniformly in radius, not over the area, because that gives the paper's accuracies for "
    "PSVM at small C."
)


def readings_outcome(analyses: dict[str, Analysis]) -> list[str]:
    """Say why we depart from the text, and how the plain readings fare, if they could be judged."""
    ours, plain = (
        pd.concat([_cells(analyses[preset]) for preset in presets])
        for presets in zip(*_READINGS.values(), strict=True)
    )
    if plain.empty:
        return []
    text = f"{_WHY} Read plainly, of {count(len(plain), 'cell')}, {tally(plain['verdict'])}"
    text += f"; read our way, {tally(ours['verdict'])}." if len(ours) else "."
    differing = [
        f"{count(number, *nouns)} of {example}"
        for example, readings in _READINGS.items()
        for nouns, verdicts in _by_kind(analyses[list(readings)[-1]]).items()
        if (number := int((verdicts == "differs").sum()))
    ]
    return [f"{text} The plain reading misses {listing(differing)}." if differing else text]


def readings_section(analyses: dict[str, Analysis]) -> Section:
    from svmrepro.report.figures.curves import score_figure

    groups = [
        [
            Row([example, reading, nouns[1], *_counts(analyses[preset], verdicts)])
            for preset, reading in readings.items()
            for nouns, verdicts in _by_kind(analyses[preset]).items()
        ]
        for example, readings in _READINGS.items()
    ]
    header = ["", "Reading", "Cells", "Bayes (%)", *VERDICTS]
    caption = "Verdicts on the paper's numeric cells under each reading"
    blocks: list[Block] = [Paragraph(_EXPLANATION), Table(caption, header, groups, text_columns=3)]
    plain = [analyses[list(readings)[-1]] for readings in _READINGS.values()]
    if plain := [analysis for analysis in plain if len(analysis.shown)]:
        blocks.append(score_figure(plain, "plain_readings"))
    return Section("Why we depart from the text", blocks)


def _counts(analysis: Analysis, verdicts: pd.Series) -> list[str]:
    counts = [(verdicts == v).sum() if len(verdicts) else float("nan") for v in VERDICTS]
    return [fixed(analysis.bayes or float("nan")), *(fixed(number, 0) for number in counts)]


def _by_kind(analysis: Analysis) -> dict[tuple[str, str], pd.Series]:
    """The verdicts on accuracies and on any variances, by the noun's singular and plural."""
    cells = _cells(analysis)
    is_accuracy = cells["quantity"] == "accuracy"
    kinds = {("accuracy", "accuracies"): cells.loc[is_accuracy, "verdict"]}
    if not is_accuracy.all():
        kinds["variance", "variances"] = cells.loc[~is_accuracy, "verdict"]
    return kinds


def _cells(analysis: Analysis) -> pd.DataFrame:
    """The numeric cells that were judged."""
    if analysis.comparison is None:
        return pd.DataFrame({"quantity": [], "verdict": []}, dtype=str)
    cells = numeric_cells(analysis.comparison)
    return cells.loc[cells["verdict"] != "not_run", ["quantity", "verdict"]]
