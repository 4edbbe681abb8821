"""The report's words on the claims: was the paper right, and is it still true today?"""

import pandas as pd

from svmrepro.common.text import count, listing
from svmrepro.papers.upsvm.judging import (
    DIRECTION_ONLY,
    FAILS,
    HOLDS,
    MODERN,
    NOT_JUDGED,
    PLATT,
    UNCLEAR,
)
from svmrepro.papers.upsvm.speed import SPEED_CLAIMS
from svmrepro.papers.upsvm.time_ratios import BETWEEN_RUNS
from svmrepro.report.document import Block, Bullets, Paragraph, Row, Table

# What is said of one claim with each verdict, and of several.
_PREDICATES = {
    HOLDS: ("holds", "hold"),
    DIRECTION_ONLY: ("holds in direction only", "hold in direction only"),
    UNCLEAR: ("is unclear", "are unclear"),
    FAILS: ("does not hold", "do not hold"),
    NOT_JUDGED: ("cannot be judged from this run",) * 2,
}
_OWN_PROGRAMS = (
    "Ratios of times belong to a program and a machine. We time our own programs, in which both "
    "SMOs are compiled and cache the kernel, so a claim of speed that falls short here may "
    "still be true of the authors' programs."
)
_INTERVALS = (
    "Each ratio of times has its interval in brackets. That covers the spread over the repeats, "
    f"interruptions by other programs, and {BETWEEN_RUNS:.0%} for what changes between runs. "
    "A claim is unclear if an interval straddles its threshold, or with under six repeats. "
    "A claim of being so much faster "
    "also holds if UPSVM is faster still."
)


def answers(judged: pd.DataFrame) -> list[Block]:
    """The two answers, each with the claims that it doubts."""
    modern = judged.assign(measured=judged["measured_modern"], verdict=judged["verdict_modern"])
    other_times = judged["id"].isin(list(SPEED_CLAIMS)) & (modern["measured"] != judged["measured"])
    changed = modern[other_times | (modern["verdict"] != judged["verdict"])]
    return [
        Paragraph(
            f"It timed {PLATT}. Against that, {_tallies(judged)}.",
            lead="Was the paper right?",
        ),
        _doubted(judged),
        Paragraph(f"Against today's {MODERN}, {_tallies(modern)}.", lead="Is it still true?"),
        _doubted(changed),
        Paragraph(_OWN_PROGRAMS),
    ]


def blocks(judged: pd.DataFrame) -> list[Block]:
    groups = []
    for row in judged.itertuples():
        both = {
            "Platt's": (row.measured, row.verdict),
            "today's": (row.measured_modern, row.verdict_modern),
        }
        if both["Platt's"] == both["today's"]:
            both = {"either": both["Platt's"]}
        claims = [row.claim, ""]
        groups.append([Row([claims.pop(0), smo, *finding]) for smo, finding in both.items()])
    header = ["Claim", "SMO", "Measured", "Verdict"]
    caption = "What the paper says, and what we measured"
    return [Table(caption, header, groups, text_columns=4), Paragraph(_INTERVALS)]


def _tallies(judged: pd.DataFrame) -> str:
    """Count the claims of speed apart, since the others are no evidence about speed."""
    of_speed = judged["id"].isin(list(SPEED_CLAIMS))
    return (
        f"of its {of_speed.sum()} claims about speed, {_tally(judged[of_speed])}. Of its "
        f"{(~of_speed).sum()} claims about accuracy, saturation and variance, "
        f"{_tally(judged[~of_speed])}"
    )


def _tally(judged: pd.DataFrame) -> str:
    counts = judged["verdict"].value_counts()
    return listing(
        count(counts[key], *words) for key, words in _PREDICATES.items() if key in counts
    )


def _doubted(judged: pd.DataFrame) -> Bullets:
    items = [
        f"“{row.claim[:-1]}” {_PREDICATES[verdict][0]}. {row.measured}"
        for verdict in (FAILS, DIRECTION_ONLY, UNCLEAR)
        for row in judged[judged["verdict"] == verdict].itertuples()
    ]
    return Bullets(items)
