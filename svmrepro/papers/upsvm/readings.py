"""The plain readings of the UPSVM paper's two examples, beside those that give its tables."""

import pandas as pd

from svmrepro.analysis.summary import usable
from svmrepro.analysis.sweep import Analysis
from svmrepro.analysis.verdicts import VERDICTS, numeric_cells
from svmrepro.common.text import count, listing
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


def readings_outcome(analyses: dict[str, Analysis]) -> list[str]:
    """Say how the plain readings fare, if they could be judged."""
    outcomes = []
    for example, readings in _READINGS.items():
        preset, reading = list(readings.items())[-1]
        if len(verdicts := _accuracy_verdicts(analyses[preset])):
            differing = (verdicts == "differs").sum()
            outcomes.append(
                f"{differing} of {count(len(verdicts), 'cell')} of {example} ({reading})"
            )
    if not outcomes:
        return []
    return [
        "We depart from the paper's text in two places. Read plainly, it gives "
        f"accuracies that differ from its tables in {listing(outcomes)}."
    ]


def readings_section(analyses: dict[str, Analysis]) -> Section:
    from svmrepro.report.figures.curves import score_figure

    groups = [
        [
            Row(["" if number else example, reading, *_verdict_counts(analyses[preset])])
            for number, (preset, reading) in enumerate(readings.items())
        ]
        for example, readings in _READINGS.items()
    ]
    header = ["", "Reading", "Bayes (%)", *VERDICTS]
    caption = "Verdicts on the paper's numeric accuracy cells under each reading"
    blocks: list[Block] = [Paragraph(_EXPLANATION), Table(caption, header, groups, text_columns=2)]
    plain = [analyses[list(readings)[-1]] for readings in _READINGS.values()]
    if plain := [analysis for analysis in plain if len(usable(analysis.summary))]:
        blocks.append(score_figure(plain, "plain_readings"))
    return Section("Why we depart from the text", blocks)


def _verdict_counts(analysis: Analysis) -> list[str]:
    verdicts = _accuracy_verdicts(analysis)
    counts = [(verdicts == v).sum() if len(verdicts) else float("nan") for v in VERDICTS]
    return [fixed(analysis.bayes or float("nan")), *(fixed(number, 0) for number in counts)]


def _accuracy_verdicts(analysis: Analysis) -> pd.Series:
    if analysis.comparison is None:
        return pd.Series([], dtype=str)
    cells = numeric_cells(analysis.comparison)
    return cells.loc[(cells["quantity"] == "accuracy") & (cells["verdict"] != "not_run"), "verdict"]
