"""The page that compares solvers over many data sets."""

from collections import defaultdict

from svmrepro.analysis.across_datasets import ALPHA, datasets_needed, friedman
from svmrepro.analysis.study import StudyAnalysis
from svmrepro.columns.metrics import Metric
from svmrepro.common.text import count, listing
from svmrepro.report import conclusion, notes, protocol
from svmrepro.report.choices import edge_caution, skipped_caution
from svmrepro.report.document import Block, Bullets, Page, Paragraph, Row, Section, Table
from svmrepro.report.output import report_files
from svmrepro.report.sweep_page import Additions
from svmrepro.report.tables import legend, ranked_text
from svmrepro.report.wording import MISSING, fixed, solver_name

STUDY_FILES = report_files(
    ["datasets.csv", "ranks.csv", "pairs.csv", "table.tex"], ["critical_difference"]
)


def study_page(study: StudyAnalysis, additions: Additions, links: bool = True) -> Page:
    """`links` adds a link to each data set's own report, which exists only in a folder."""
    findings: list[Block] = [*map(Paragraph, [*additions.findings, *_findings(study)])]
    cautions = [*additions.cautions, *_cautions(study)]
    edges = Paragraph(edge_caution(study.sweeps))
    scores = Section("Scores", [*score_tables(study).values(), edges, _dataset_table(study)])
    body = [*additions.sections, scores]
    if len(study.solvers) > 1:
        # matplotlib is slow to import, and `verify` draws nothing.
        from svmrepro.report.figures.ranks import rank_figure

        figure = rank_figure(study)
        body.append(Section("Pairs of solvers", [_pair_table(study)]))
        body.append(Section("Ranks", [figure], in_terminal=False))
    if links:
        reports = {name: f"{name}/report.html" for name in study.sweeps}
        own = Paragraph("Each data set has a report of its own:", links=reports)
        body.append(Section("Reports", [own], in_terminal=False))
    solvers = count(len(study.solvers), "solver")
    return Page(
        f"{solvers} on {count(len(study.sweeps), 'data set')}",
        Section("Conclusion", [*findings, Bullets(cautions)]),
        body,
    )


def score_tables(study: StudyAnalysis) -> dict[str, Table]:
    """A table for each metric, by its column."""
    return {metric.column: _score_table(study, metric) for metric in study.metrics}


def _score_table(study: StudyAnalysis, metric: Metric) -> Table:
    ranks, rows = study.ranks(metric), []
    for name, own in study.best.groupby("dataset", sort=False):
        cells = []
        for setting in own.to_dict("records"):
            spread = setting[f"{metric.column}_sd"]
            cells.append(ranked_text(setting, metric.number(setting[metric.column], spread)))
        leads = (ranks.loc[name] == ranks.loc[name].min()) & own["status"].notna().to_numpy()
        label = f"{name} ({study.positives[str(name)]})" if metric.has_positive_class else str(name)
        rows.append(Row([label, *cells], bold=[at for at, it in enumerate(leads, 1) if it]))
    mean_ranks = [[Row(["Mean rank", *map(fixed, ranks.mean())])]] * (len(study.solvers) > 1)
    note = "Mean ± standard deviation over the repeats. The best of each row is in bold."
    as_before = f"The settings and the folds are those of the table of {study.metric.name}."
    method = _protocol(study) if metric == study.metric else as_before
    return Table(
        f"Test {metric.label} of each solver. {method}",
        [
            "Data set" + " (positive class)" * metric.has_positive_class,
            *map(solver_name, study.solvers),
        ],
        [rows, *mean_ranks],
        note=f"{note} {legend(rows, 1)}".strip(),
    )


def _protocol(study: StudyAnalysis) -> str:
    """All that a reader needs to repeat the study, since the table may be published alone."""
    tests, scales = defaultdict(list), defaultdict(list)
    for name, sweep in study.sweeps.items():
        tests[protocol.describe_tests(sweep)].append(name)
        scales[sweep.run.config.dataset.get("scale", "none")].append(name)
    first, config = study.first, study.first.run.config
    share = max(config.train_size or [1])
    sentences = [
        f"Tested on {_by_dataset(tests)}. Seed: {config.seed}. Scaling: {_by_dataset(scales)}.",
        f"Class weights: {config.class_weight}." * bool(config.class_weight),
        f"Trained on {share:.0%} of the training rows." * (share < 1),
        protocol.describe_kernels(first),
        protocol.describe_grids(first),
        protocol.describe_choice(first),
    ]
    return " ".join(filter(None, sentences))


def _by_dataset(names: dict[str, list[str]]) -> str:
    """Each text with the data sets that it holds for, unless it holds for all."""
    parts = [f"{text} ({listing(own, len(own))})" for text, own in names.items()]
    return "; ".join(parts if len(names) > 1 else names)


def _findings(study: StudyAnalysis) -> list[str]:
    if len(study.solvers) < 2 or study.best["status"].isna().all():
        return ["There are no scores of two solvers, so there is nothing to compare."]
    means = study.mean_ranks.set_index("solver")["mean_rank"]
    leaders = list(map(solver_name, means.index[means == means.min()]))
    overall = (
        f"{listing(leaders)} {'has' if len(leaders) == 1 else 'share'} the best mean rank in "
        f"{study.metric.name} over {count(len(study.sweeps), 'data set')}: {means.min():.2f}, "
        f"where 1 is the best and {len(means)} the worst."
    )
    if study.metric.has_positive_class:
        datasets = defaultdict(list)
        for name, positive in study.positives.items():
            datasets[positive].append(name)
        overall += f" The positive class is {_by_dataset(datasets)}."
    if test := friedman(study.ranks(study.metric)):
        found = "that the ranks differ" if test.p < ALPHA else "no difference among the ranks"
        overall += f" Friedman's test finds {found} (χ² = {test.statistic:.2f}, {_p(test.p)})."
    return [overall, _pair_findings(study)]


def _pair_findings(study: StudyAnalysis) -> str:
    n_datasets = len(study.sweeps)
    if n_datasets < (needed := datasets_needed(len(study.pairs))):
        return (
            f"There are too few data sets to conclude anything about which solver is better. With "
            f"{count(len(study.pairs), 'pair')}, even a solver that wins everywhere "
            f"needs {needed} data sets to pass Wilcoxon's test at the 5% level."
        )
    sentences = []
    for pair in study.pairs[study.pairs["p_holm"] < ALPHA].itertuples():
        better, worse = (pair.solver, pair.other) if pair.ahead else (pair.other, pair.solver)
        sentences.append(
            f"{solver_name(better)} is better than {solver_name(worse)}: it wins on "
            f"{pair.wins if pair.ahead else pair.losses} of {n_datasets} ({_p(pair.p_holm)})."
        )
    if len(sentences) < len(study.pairs):
        sentences.append(
            f"No {'other ' * bool(sentences)}tested pair differs by more than chance explains, "
            "which does not show that they are equally good."
        )
    return " ".join(sentences)


def _cautions(study: StudyAnalysis) -> list[str]:
    sweeps = study.sweeps
    cautions = list(filter(None, [conclusion.optimism_caution(list(sweeps.values()))]))
    for solver, failed in study.failed.items():
        if failed.any():
            cautions.append(
                f"Fits of {solver_name(str(solver))} failed on {listing(failed.index[failed])}, so "
                "it ranks there below every solver without failures."
            )
    doubtful = [
        f"{solver_name(row.solver)} on {name} ({row.status})"
        for name, sweep in sweeps.items()
        for row in sweep.best[~sweep.best["status"].isin(["ok", "failed"])].itertuples()
    ]
    if doubtful:
        cautions.append(f"Some scores rest on fits with a problem: {listing(doubtful)}.")
    by_content: dict[str, list[str]] = {}
    for name, sweep in sweeps.items():
        own = [*(sweep.data.leaks if sweep.data else ()), conclusion.baseline_caution(sweep)]
        own.append(skipped_caution(sweep))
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
            sizes = [data.rows, data.features, len(data.classes) or None]
            cells = [MISSING if n is None else f"{n:,}" for n in (*sizes, sweep.repeats)]
            rows.append(Row([name, data.protocol.description, *cells]))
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
        f"{solver_name(study.control)} against each other solver, over the data sets"
        if study.control
        else "Each solver against each lower-ranked one, over the data sets",
        ["Solver", "Against", "Wins", "Ties", "Losses", "p", "Adjusted p"],
        [rows],
        text_columns=2,
        note="p is that of Wilcoxon's signed-rank test, two-sided. Holm's method adjusts it for "
        "the number of pairs, and the conclusion counts an adjusted p below 0.05.",
    )


def _p(value: float) -> str:
    return f"p = {value:.2g}"
