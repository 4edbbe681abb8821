"""The Markdown page with every study's question, method, figure and conclusion."""

import os
import textwrap
from pathlib import Path

import pandas as pd

from experiments.studies.study import SAME_TIME, Study
from svmrepro.common.files import write_text
from svmrepro.harness.storage.manifest import cpu_name


def write_page(
    path: Path, output: Path, results: dict[str, tuple[Study, pd.DataFrame]], quick: bool
) -> None:
    """Write the page to `path`, with links to the figures and tables in `output`."""
    folder = Path(os.path.relpath(output, path.parent)).as_posix()
    blocks = ["# Studies", *map(_wrap, _introduction(quick))]
    for name, (study, table) in results.items():
        blocks += [
            f"## {study.title}",
            _wrap(f"**Question.** {study.question}"),
            _wrap(f"**Method.** {study.method(table)}"),
            f"![{study.title}]({folder}/{name}.png)",
            f"**Conclusion**, from [{name}.csv]({folder}/{name}.csv):",
            bullets(study.conclude(table)),
        ]
    write_text(path, "\n\n".join(blocks) + "\n")


def bullets(sentences: list[str]) -> str:
    return "\n".join(f"- {sentence}" for sentence in sentences)


def _introduction(quick: bool) -> list[str]:
    paragraphs = [
        "`make studies` writes this page, and computes each conclusion's numbers and verdicts from "
        "the study's table. To change the text, edit the study's module in `experiments/studies/`. "
        '`make studies ARGS="tolerance --quick"` tries one study, small, in `results/runs/`.',
        "The UPSVM paper is *A Fast Training Algorithm for Unbiased Proximal SVM*. The "
        "decomposition paper is *Learning Algorithm of Svm Reduce The Optimization Error And Give "
        "The Maximum Accuracy of The QP*.",
        f"Times were taken on one thread of this CPU: {cpu_name()}. They are medians of solves "
        "that take turns after a warm-up, with the kernel matrix and without validation. Times "
        f"within a factor of {SAME_TIME} count as the same.",
    ]
    if quick:
        paragraphs.append("**This was a quick run, too small for its conclusions to be trusted.**")
    return paragraphs


def _wrap(paragraph: str) -> str:
    return textwrap.fill(paragraph, 120, break_long_words=False, break_on_hyphens=False)
