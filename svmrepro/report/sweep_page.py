"""The page that reports one sweep."""

from collections.abc import Sequence
from typing import NamedTuple

from svmrepro.analysis.sweep import Analysis
from svmrepro.common.text import count
from svmrepro.datasets import describe
from svmrepro.report import conclusion, notes, protocol, tables
from svmrepro.report.best_tables import best_tables
from svmrepro.report.choices import choice_tables
from svmrepro.report.confusion import confusion_tables
from svmrepro.report.document import Block, Bullets, Page, Paragraph, Section
from svmrepro.report.figures import SWEEP_FIGURES, sweep_pictures
from svmrepro.report.output import report_files

SWEEP_FILES = report_files(
    ["summary.csv", "best.csv", "differences.csv", "comparison.csv"],
    list(SWEEP_FIGURES),
)


class Additions(NamedTuple):
    """The sentences that a paper adds to a sweep's page. Its figures are `Analysis.comparison`."""

    findings: Sequence[str] = ()  # they open the conclusion
    cautions: Sequence[str] = ()
    remarks: Sequence[str] = ()  # they end the description of the sweep
    sections: Sequence[Section] = ()  # they open the body


def sweep_page(analysis: Analysis, additions: Additions) -> Page:
    findings = map(Paragraph, [*additions.findings, conclusion.outcome(analysis)])
    cautions = [*additions.cautions, *notes.run_cautions([analysis])]
    cautions += conclusion.cautions(analysis)
    description = [
        f"{count(len(analysis.trials), 'trial')}, tested on {protocol.describe_tests(analysis)}.",
        protocol.describe_kernels(analysis),
        # Without tuning, the tables show the grids.
        *(
            [protocol.describe_grids(analysis), protocol.describe_choice(analysis)]
            * analysis.is_tuned
        ),
        *additions.remarks,
    ]
    return Page(
        f"Sweep on {analysis.title}" if analysis.comparison is None else analysis.title,
        Section("Conclusion", [*findings, Bullets(cautions)]),
        [
            *additions.sections,
            Section("Sweep", [Paragraph(" ".join(description))]),
            Section("Tables", _tables(analysis)),
            Section("Solvers" if analysis.is_tuned else "Best settings", best_tables(analysis)),
            Section("Chosen settings", choice_tables(analysis)),
            Section("Confusion matrices", confusion_tables(analysis), in_terminal=False),
            Section("Fits to look at", [Bullets(notes.problem_fits(analysis))]),
            Section("Figures", sweep_pictures(analysis), in_terminal=False),
            notes.provenance(analysis),
        ],
        preface=[Section("What was read", _what_was_read(analysis))],
    )


def _what_was_read(analysis: Analysis) -> list[Block]:
    if not analysis.data:
        return []
    warnings = [Paragraph(f"Warning: {warning}") for warning in analysis.data.warnings]
    return [Bullets(describe(analysis.data)), *warnings]


def _tables(analysis: Analysis) -> list[Block]:
    # The table of the tuned solvers has all their scores.
    if (
        analysis.is_tuned
        and not analysis.swept_axes
        and len(analysis.best) == len(analysis.solvers)
    ):
        return []
    has_variances = analysis.only_shown(analysis.variances)["variance"].notna().any()
    variances = [tables.variance_table(analysis)] if has_variances else []
    return [*tables.score_tables(analysis), *variances]
