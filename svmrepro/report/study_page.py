"""The page that compares solvers over many data sets."""

import pandas as pd

from svmrepro.analysis.across_datasets import ALPHA, datasets_needed, friedman, ranks
from svmrepro.analysis.study import StudyAnalysis
from svmrepro.common.text import count, listing
from svmrepro.report import conclusion, notes
from svmrepro.report.choices import tuning_cautions
from svmrepro.report.document import Block, Bullets, Page, Paragraph, Row, Section, Table
from svmrepro.report.output import report_files
from svmrepro.report.sweep_page import Additions
from svmrepro.report.wording import fixed, solver_name

STUDY_FILES = report_files(
    ["datasets.csv", "ranks.csv", "pairs.csv", "table.tex"], ["critical_difference"]
)


def study_page(study: StudyAnalysis, additions: Additions, links: bool = True) -> Page:
    """`links` adds a link to each data set's own report, which exists only in a folder."""
    findings: list[Block] = [*map(Paragraph, [*additions.findings, *_findings(study)])]
    cautions = [*additions.cautions, *_cautions(study)]
    body = [*additions.sections, Section("Scores", [score_table(study), _dataset_table(study)])]
    if study.is_comparable:
        # matplotlib is slow to import, and `verify` draws nothing.
        from svmrepro.report.figures.ranks import critical_difference_figure

        figure = critical_difference_figure(study.ranks, len(study.scores))
        body.append(Section("Pairs of solvers", [_pair_table(study)]))
        body.append(Section("Ranks", [figure], in_terminal=False))
    if links:
        reports = {name: f"{name}/report.html" for name in study.sweeps}
        own = Paragraph("Each data set has a report of its own:", links=reports)
        body.append(Section("Reports", [own], in_terminal=False))
    solvers = count(len(study.first.run.config.solver), "solver")
    return Page(
        f"{solvers} on {count(len(study.sweeps), 'data set')}",
        Section("Conclusion", [*findings, *([Bullets(cautions)] if cautions else [])]),
        body,
    )


def score_table(study: StudyAnalysis) -> Table:
    metric, solvers, rows = study.metric, list(study.first.run.config.solver), []
    for name, own in study.datasets.groupby("dataset", sort=False):
        cells = [
            metric.number(score) + ("" if pd.isna(sd) else f" ± {metric.number(sd)}")
            for score, sd in zip(own["score"], own["sd"], strict=True)
        ]
        places = ranks(own[["score"]].T).iloc[0].to_numpy()
        best = [1 + at for at, place in enumerate(places) if place == pd.Series(places).min()]
        rows.append(Row([str(name), *cells], bold=best))
    means = study.ranks.set_index("solver")["mean_rank"].reindex(solvers)
    groups = [rows, [Row(["Mean rank", *map(fixed, means)])]] if study.is_comparable else [rows]
    chosen = "tuned on the training rows" if study.first.is_tuned else "at its best setting"
    return Table(
        f"Test {metric.label} of each solver, {chosen}",
        ["Data set", *map(solver_name, solvers)],
        groups,
        note="Mean ± standard deviation over the repeats. The best of each row is in bold.",
    )


def _findings(study: StudyAnalysis) -> list[str]:
    if not study.is_comparable:
        return ["No data set has scores of two solvers, so there is nothing to compare."]
    (n_datasets, n_solvers), means = study.scores.shape, study.ranks["mean_rank"]
    leaders = [solver_name(solver) for solver in study.ranks["solver"][means == means.min()]]
    overall = (
        f"{listing(leaders)} {'has' if len(leaders) == 1 else 'share'} the best mean rank in "
        f"{study.metric.name} over {count(n_datasets, 'data set')}: {means.min():.2f}, where 1 is "
        f"the best and {n_solvers} the worst."
    )
    if test := friedman(study.scores):
        found = "that the ranks differ" if test.p < ALPHA else "no difference among the ranks"
        overall += f" Friedman's test finds {found} (χ² = {test.statistic:.2f}, {_p(test.p)})."
    return [overall, _pair_findings(study)]


def _pair_findings(study: StudyAnalysis) -> str:
    n_datasets, n_solvers = study.scores.shape
    if n_datasets < (needed := datasets_needed(n_solvers)):
        return (
            f"There are too few data sets to conclude anything about which solver is better. With "
            f"{n_solvers} solvers, even one that wins everywhere needs {needed} data sets to pass "
            "Wilcoxon's test at the 5% level."
        )
    sentences, scores = [], study.scores
    for pair in study.pairs[study.pairs["p_holm"] < ALPHA].itertuples():
        # The sizes of the differences decide the test, and may favour the lower-ranked solver.
        gaps = scores[pair.solver] - scores[pair.other]
        leads = gaps.abs().rank()[gaps > 0].sum() > gaps.abs().rank()[gaps < 0].sum()
        better, worse = (pair.solver, pair.other) if leads else (pair.other, pair.solver)
        sentences.append(
            f"{solver_name(better)} is better than {solver_name(worse)}: it wins on "
            f"{pair.wins if leads else pair.losses} of {n_datasets} ({_p(pair.p_holm)})."
        )
    if len(sentences) < len(study.pairs):
        sentences.append(
            f"No {'other ' * bool(sentences)}pair of solvers differs by more than chance explains, "
            "which does not show that they are equally good."
        )
    return " ".join(sentences)


def _cautions(study: StudyAnalysis) -> list[str]:
    cautions, sweeps = [], study.sweeps
    if not study.first.is_tuned and any(sweep.swept_axes for sweep in sweeps.values()):
        cautions.append(
            "Each solver's best setting was chosen on the test folds. That flatters its score, "
            "and the more so the more settings it has. Add tune=5 to choose on the training rows."
        )
    for solver, rows in study.datasets[study.datasets["score"].isna()].groupby("solver"):
        left_out = "those data sets" if solver in study.scores else "that solver"
        cautions.append(
            f"{solver_name(str(solver))} has no usable setting on {listing(rows['dataset'])}, "
            f"because its fits failed or saturated. The ranks and tests leave out {left_out}."
        )
    doubtful = [
        f"{solver_name(row.solver)} on {name} ({row.status})"
        for name, sweep in sweeps.items()
        for row in sweep.best[sweep.best["status"] != "ok"].itertuples()
    ]
    if doubtful:
        cautions.append(f"Some scores rest on fits with a problem: {listing(doubtful)}.")
    if edged := [name for name, sweep in sweeps.items() if sweep.best["edge"].notna().any()]:
        cautions.append(
            f"A best setting lies on the edge of its grid on {listing(edged)}, so a wider grid may "
            "score higher."
        )
    by_content: dict[str, list[str]] = {}
    for name, sweep in sweeps.items():
        own = [*(sweep.data.leaks if sweep.data else ()), conclusion.majority_caution(sweep)]
        own += tuning_cautions(sweep)
        cautions += [f"{name}: {caution}" for caution in own if caution]
        by_content.setdefault(str([*sweep.run.manifest.data_hashes.values()]), []).append(name)
    cautions += [
        f"{listing(names)} hold the same data, which the tests count as independent evidence."
        for names in by_content.values()
        if len(names) > 1
    ]
    return cautions + notes.run_cautions(list(sweeps.values()))


def _dataset_table(study: StudyAnalysis) -> Table:
    rows = []
    for name, sweep in study.sweeps.items():
        if data := sweep.data:
            sizes = [data.rows, data.features, len(data.classes)]
            rows.append(
                Row([name, data.protocol.description, *(f"{n:,}" for n in (*sizes, sweep.repeats))])
            )
        else:
            n_train = sweep.run.config.dataset["n_train"]
            rows.append(Row([name, "fresh samples", f"{n_train:,}", "", "2", f"{sweep.repeats:,}"]))
    header = ["Data set", "Tested by", "Rows", "Features", "Classes", "Repeats"]
    return Table("The data sets", header, [rows], text_columns=2)


def _pair_table(study: StudyAnalysis) -> Table:
    rows = [
        Row(
            [
                *map(solver_name, (pair.solver, pair.other)),
                *map(str, (pair.wins, pair.ties, pair.losses)),
                *(f"{p:.2g}" for p in (pair.p, pair.p_holm)),
            ]
        )
        for pair in study.pairs.itertuples()
    ]
    return Table(
        "Each solver against each lower-ranked one, over the data sets",
        ["Solver", "Against", "Wins", "Ties", "Losses", "p", "Adjusted p"],
        [rows],
        text_columns=2,
        note="p is that of Wilcoxon's signed-rank test, two-sided. Holm's method adjusts it for "
        "the number of pairs, and the conclusion counts an adjusted p below 0.05.",
    )


def _p(value: float) -> str:
    return f"p = {value:.2g}"
